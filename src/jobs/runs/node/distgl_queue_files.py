"""The files that a scheduler's run has in its folder, beside those of any run.

`queue.json` names the scheduler's job. `queue-end.json` closes the record, with a verdict if the supervisors' own is
missing or misleads. Until then, the folder `queue`, which only the owner can open, holds what starts and stops the run.
"""

import os
import time

from distgl_core import Call
from distgl_json import pack, unpack
from distgl_records import RUNS, is_node_file, numbers
from distgl_run_files import write_file
from distgl_system import names_in, native, refresh, remove, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

    Json = Dict[str, Any]

TICKET, END, PRIVATE = "queue.json", "queue-end.json", "queue"
PROGRAM, ORDER, STOP = "queue/start.py", "queue/order.json", "queue/stop.json"
QUESTION, ANSWER = "queue/question.json", "queue/answer.json"
# The state and the exit code for each cause that a scheduler can give. runs/verdict.rs explains them.
CAUSES = {
    "finished": ("succeeded", 0),
    "never_started": ("failed", 1),
    "supervisor_killed": ("failed", 4),
    "node_failed": ("failed", 4),
    "preempted": ("failed", 4),
    "stop_requested": ("stopped", 99),
    "time_limit": ("timed out", 124),
}


def verdict(cause: str, reason: str, code: "Optional[int]" = None) -> "Json":
    """Make a verdict that blames no process."""
    state, usual_code = CAUSES[cause]
    return {"state": state, "code": code or usual_code, "reason": reason, "process": None, "cause": cause}


def command_for(program: str) -> "List[str]":
    """Return the words that call a scheduler's program, or none. At many sites only a login shell finds it."""
    import shutil
    import subprocess

    if shutil.which(program):
        return [program]
    asking = ["bash", "-lc", 'command -v "$0"', program]
    if subprocess.run(
        asking, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ).returncode:
        return []
    return ["bash", "-lc", 'exec "$0" "$@"', program]


class QueuedRun:
    """One such run. Each look goes past NFS's cache, since other machines write here."""

    def __init__(self, workspace: str, number: int) -> None:
        self.workspace, self.number = workspace, number
        self.folder = os.path.join(workspace, RUNS, str(number))

    def path(self, name: str) -> str:
        """Return the path of one of its files."""
        parent = refresh(self.workspace, f"{RUNS}/{self.number}/{os.path.dirname(name)}")
        return os.path.join(parent, os.path.basename(name))

    def has(self, name: str) -> bool:
        """Say whether a file is there."""
        return os.path.exists(self.path(name))

    def read(self, name: str) -> "Json":
        """Read a JSON object. Empty if it is missing or damaged."""
        try:
            return {**unpack(slurp(self.path(name)))}
        except (ValueError, TypeError):
            return {}

    def write(self, name: str, content: "Json") -> None:
        """Write a file whole, with the record's permissions."""
        write_file(self.workspace, self.path(name), pack(content) + b"\n")

    def is_own(self) -> bool:
        """Say whether this user may change the record."""
        return os.geteuid() in (0, os.stat(self.path(TICKET)).st_uid)

    def is_open(self) -> bool:
        """Say whether it was submitted, and its record is not closed yet."""
        return self.has(TICKET) and not self.has(END)

    def has_started(self) -> bool:
        """Say whether it has had its nodes."""
        return bool(self.read("run.json").get("attempts"))

    def own_verdicts(self) -> "Dict[str, Json]":
        """Return the supervisors' verdicts, by the names of their files."""
        ends = ((name, self.read(name)) for name in names_in(self.path("")) if is_node_file(name))
        return {name: end["verdict"] for name, end in ends if "verdict" in end}

    def last_words(self, log: str, lines: int = 4) -> str:
        """Return the end of the scheduler's log as one line, without the frames of tracebacks and Java's chatter."""
        said = slurp(self.path(log))[-65536:].decode("utf-8", "replace").splitlines()
        return "; ".join([line for line in said if line[:1].strip() and " INFO " not in line][-lines:])

    def remove_private(self) -> None:
        """Remove what only a run that has not ended needs. That includes its secrets."""
        folder = self.path(PRIVATE)
        for name in names_in(folder):
            remove(os.path.join(folder, name))
        try:
            os.rmdir(folder)
        except OSError:
            return

    def close(self, overruling: "Optional[Json]") -> "Json":
        """Close the record, if this user can. Returns the end in any case."""
        end = {"ended": time.time(), "verdict": overruling}
        try:
            if self.is_own():
                self.remove_private()
                self.write(END, end)
        except OSError:
            return end
        return end


def open_runs(workspace: str) -> "List[QueuedRun]":
    """List the runs of all users whose records are open."""
    runs = (QueuedRun(workspace, number) for number in numbers(workspace))
    return [run for run in runs if os.path.exists(os.path.join(run.folder, TICKET)) and run.is_open()]


def list_open(_: Call, workspace: str) -> "List[Json]":
    """Describe those runs as a survey describes the running jobs."""
    records = ((run, run.read("run.json")) for run in open_runs(native(workspace)))
    return [
        dict(number=run.number, is_own=run.is_own(), is_queued=True, user=it.get("user", "?"), id=it.get("id", ""))
        for run, it in records
    ]
