"""The detached process that a job starts from on each node.

It forks the supervisor, and adopts every orphan of the job, so that none can hide by leaving its
session. If the supervisor is killed, it cleans up, and forks another if the job may start again.
"""

import _signal  # type: ignore[import-not-found]  # `signal` is slow to import
import ctypes
import os
import resource
import time

import distgl_activation
import distgl_note
from distgl_family import exit_code
from distgl_ledger import GUARD_NAME, Ledger
from distgl_supervisor import HANG_UP_SECONDS, Supervisor, store
from distgl_verdict import describe_exit, verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, NoReturn, Optional

    from distgl_messages import End

PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 15, 36
WANTED_OPEN_FILES = 65536


def answer(line: str) -> None:
    """Tell the executor whether the supervisor started, and close the pipe to it."""
    os.write(1, line.encode("utf-8", "replace") + b"\n")
    detach()


def detach() -> None:
    """Close the pipes to the executor."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    os.close(nowhere)


def supervise(job: "Dict[str, Any]", ledger: Ledger, sockets: "List[int]", lapse: "Optional[End]") -> "NoReturn":
    """Be the supervisor."""
    try:
        ledger.add_guard()
        supervisor = Supervisor(job, ledger, sockets)
    except OSError as error:
        ledger.discard()
        answer(str(error))
        os._exit(0)
    distgl_note.begin(job["id"])
    answer("started")
    supervisor.run(lapse)
    os._exit(0)


class Keeper:
    """`sockets` are the one for callers, then the claims."""

    def __init__(self, job: "Dict[str, Any]", sockets: "List[int]") -> None:
        self.job, self.sockets, self.ledger = job, sockets, Ledger.create(job)
        self.subject = f"its supervisor on {job['nodes'][job['node']]['name']}"
        self.supervisor, self.was_signalled = 0, False

    def keep(self) -> None:
        """Return when the run has ended here."""
        vanished = verdict("supervisor_killed", self.subject + " vanished, as at a reboot")
        lapse = None if self.job["attempt"] else vanished
        for _ in range(self.job["restarts"] + 1):
            status = self.await_supervisor(lapse)
            if not status:
                return
            lapse = self.clean_up_after(status)
            if lapse["is_final"] or self.job["attempt"] > self.job["restarts"]:
                break
        if lapse:
            store(self.job, lapse, {})
        self.ledger.close()

    def pass_on_signal(self, *_: object) -> None:
        """Have the supervisor stop the job."""
        self.was_signalled = True
        if self.supervisor:
            os.kill(self.supervisor, _signal.SIGTERM)

    def await_supervisor(self, lapse: "Optional[End]") -> int:
        """Fork one, and return its wait status. A suspended one would hang the job unseen, so it is woken."""
        supervisor = self.supervisor = os.fork()
        if not supervisor:
            supervise(self.job, self.ledger, self.sockets, lapse)
        while self.sockets and not self.job["restarts"]:
            os.close(self.sockets.pop())
        detach()
        _signal.signal(_signal.SIGTERM, self.pass_on_signal)
        while True:
            pid, status = os.waitpid(-1, os.WUNTRACED)
            if pid == supervisor and os.WIFSTOPPED(status):
                os.kill(pid, _signal.SIGCONT)
            elif pid == supervisor:
                self.supervisor = 0
                return status

    def clean_up_after(self, status: int) -> "End":
        """Remove what a killed supervisor left, and say how the attempt ended."""
        self.ledger = Ledger.load(self.job["id"]) or self.ledger
        self.job["attempt"] = self.ledger.entries.get("attempt", self.job["attempt"])
        survivors = self.ledger.clear()["survivors"]
        del self.ledger.entries["guards"][1:]
        self.ledger.restore(self.job["hook"])
        ending = verdict("supervisor_killed", f"{self.subject} {describe_exit(exit_code(status))}")
        note = distgl_note.read(self.job["id"])
        if note and note["end"]:
            decided = dict(note["end"]["verdict"], reason="the run was ending when " + ending["verdict"]["reason"])
            ending["verdict"].update(decided)  # type: ignore[typeddict-item]
        if self.was_signalled:
            time.sleep(HANG_UP_SECONDS)
        ending["is_final"] = bool(survivors or self.was_signalled or (note and note["end"]))
        return ending


def main(job: "Dict[str, Any]", sockets: "List[int]") -> "NoReturn":
    """Keep the job until nothing of it is left."""
    # DGL holds a socket for each pair of client and server.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, WANTED_OPEN_FILES)), hard))
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_NAME, GUARD_NAME)
    prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if job["virtualenv"]:
        distgl_activation.hold(job["virtualenv"])
    Keeper(job, sockets).keep()
    os._exit(0)
