"""Slurm: the run's driver is a batch job, and its tasks are one step, which srun links to the driver."""

import os
import shlex
import subprocess
import threading

from distgl_core import RefusedError, channel_in, channel_out, text
from distgl_json import pack, unpack
from distgl_queue_files import PROGRAM, QueuedRun, command_for
from distgl_system import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, Optional, Tuple

    Json = Dict[str, Any]
    Channel = Tuple[Callable[[Json], None], Callable[[], Optional[Json]]]

LOG = "slurm.log"
# Sets our lines apart from what a login script or a site's prolog prints.
MARK = "distgl|"
# srun keeps a task's line whole only up to a kilobyte.
PIECE = 900
ANSWER_SECONDS = 120
WAITS = {
    "None": "it was just submitted",
    "Resources": "its nodes are not free",
    "Priority": "other jobs come first",
    "BeginTime": "its start time has not come",
    "JobHeldUser": "it is held",
    "JobHeldAdmin": "an administrator holds it",
    "PartitionNodeLimit": "it wants more nodes than its partition allows",
    "PartitionConfig": "it wants more than its partition has",
    "PartitionTimeLimit": "it wants more time than its partition allows",
}
# For each final state: its cause, what happened, and how slurmstepd words that in the job's log.
ENDS = {
    "TIMEOUT": ("time_limit", "reached its time limit", "DUE TO TIME LIMIT"),
    "PREEMPTED": ("preempted", "was preempted", "DUE TO PREEMPTION"),
    "NODE_FAIL": ("node_failed", "lost a node", "DUE TO NODE FAILURE"),
    "CANCELLED": ("stop_requested", "was cancelled", "CANCELLED AT"),
    "DEADLINE": ("time_limit", "could not meet its deadline", None),
    "BOOT_FAIL": ("node_failed", "had a node that did not boot", None),
    "COMPLETED": ("finished", "completed", None),
    "FAILED": (None, "failed", None),
    "OUT_OF_MEMORY": (None, "ran out of memory", None),
}


def call_slurm(*argv: str, given: bytes = b"") -> "Tuple[str, str]":
    """Return what a command of Slurm's prints on each stream, or refuse in its words."""
    # These would filter what is listed or cancelled.
    variables = {name: it for name, it in os.environ.items() if not name.startswith(("SQUEUE_", "SACCT_", "SCANCEL_"))}
    program = command_for(argv[0])
    if not program:
        raise RefusedError(
            f"{argv[0]} is not on the PATH: list Slurm's login node first, or run `distgl setup -e slurm=true`"
        )
    try:
        done = subprocess.run(
            [*program, *argv[1:]], input=given, env=variables, stdout=-1, stderr=-1, timeout=ANSWER_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise RefusedError(f"{argv[0]} gave no answer in {ANSWER_SECONDS} s") from None
    if done.returncode:
        raise RefusedError(text(done.stderr or done.stdout).strip() or f"{argv[0]} exited with code {done.returncode}")
    return text(done.stdout), text(done.stderr).strip()


def submit(run: QueuedRun, driver: "List[str]", arguments: "List[str]") -> "Tuple[str, str]":
    """Queue the driver. Returns the job's id, and what sbatch remarked."""
    script = "#!/bin/sh\nexec " + " ".join(map(shlex.quote, driver)) + "\n"
    # Slurm expands each `%` in the log's whole path.
    log = os.path.join(run.folder, LOG).replace("%", "%%")
    own = ["--parsable", "--chdir=" + run.folder, "--output=" + log, "--open-mode=append"]
    name = f"--job-name=distgl-{run.number}"
    printed, remarks = call_slurm("sbatch", name, *map(native, arguments), *own, given=os.fsencode(script))
    jobs = [line.partition(";")[0] for line in printed.splitlines() if line.partition(";")[0].isdecimal()]
    if not jobs:
        raise RefusedError("sbatch named no job: " + (remarks or printed.strip()))
    return jobs[-1], remarks


def cancel(ticket: "Json") -> None:
    """End a job, whether it waits or runs."""
    call_slurm("scancel", ticket["job"])


def listed(jobs: "List[str]") -> "Dict[str, List[str]]":
    """Return the state, the reason and the folder of those jobs that Slurm still has."""
    try:
        printed, _ = call_slurm("squeue", "-ah", "-t", "all", "-j", ",".join(jobs), "-o", MARK + "%i|%T|%r|%Z")
    except RefusedError as error:
        if "Invalid job id" in str(error):
            return {}
        raise
    rows = (line.split("|", 4)[1:] for line in printed.splitlines() if line.startswith(MARK))
    return {row[0]: row[1:] for row in rows}


def remembered(run: QueuedRun, job: str) -> str:
    """Return the last state of a job that Slurm has dropped, from its accounts or else from the job's log."""
    try:
        printed, _ = call_slurm("sacct", "-nXP", "-j", job, "-o", "State,WorkDir")
    except RefusedError:
        printed = ""  # Accounting is optional.
    rows = [line.partition("|") for line in printed.splitlines()]
    states = [state.partition(" ")[0] for state, _, folder in rows if is_folder_of(run, folder)]
    said = run.last_words(LOG, 50)
    states.extend(state for state, (_, _, words) in ENDS.items() if words and words in said)
    return next((state for state in states if state in ENDS), "")


def is_folder_of(run: QueuedRun, folder: str) -> bool:
    """Tell the run's job from a later one with its id, which a Slurm that was set up anew may give out."""
    return folder.endswith(f".distgl/runs/{run.number}")


def report(run: QueuedRun, ticket: "Json", state: str, why: str) -> "Json":
    """Put a job's state and Slurm's reason for it into a report."""
    job = f"Slurm job {ticket['job']}"
    if not state:
        return {"kind": "forgotten", "reason": f"Slurm no longer lists job {ticket['job']}"}
    if state == "CANCELLED" and why == "DependencyNeverSatisfied":
        what = " or ".join(f"run {number}" for number in ticket["after"]) or "a job"
        return {"kind": "ended", "cause": "never_started", "reason": f"it waited for {what}, which did not succeed"}
    if state in ENDS:
        return {"kind": "ended", "cause": ENDS[state][0], "reason": f"{job} {ENDS[state][1]}"}
    if state in ("RUNNING", "CONFIGURING", "COMPLETING"):
        return {"kind": "running", "reason": f"{job} is {'ending' if state == 'COMPLETING' else 'starting'}"}
    if state != "PENDING":
        return {"kind": "waiting", "reason": f"{job} is {state.lower()}"}
    # Slurm gives `Dependency` as the reason only after its next round of scheduling.
    earlier = [f"run {number}" for number in ticket["after"] if QueuedRun(run.workspace, number).is_open()]
    if earlier:
        return {"kind": "waiting", "reason": f"{' and '.join(earlier)} must succeed first ({job})"}
    plain = WAITS.get(why)
    return {"kind": "waiting", "reason": f"{plain} ({job}: {why})" if plain else f"{job}: {why}"}


def reports(tickets: "Dict[QueuedRun, Json]") -> "Dict[int, Json]":
    """Report on each run, by its number."""
    rows, found = listed([ticket["job"] for ticket in tickets.values()]), {}
    for run, ticket in tickets.items():
        state, why, folder = rows.get(ticket["job"], ["", "", ""])
        found[run.number] = report(
            run, ticket, state if is_folder_of(run, folder) else remembered(run, ticket["job"]), why
        )
    return found


class Crew:
    """The tasks, as the driver sees them. `hear` gets each one's messages, and None once all are gone."""

    leaving_seconds = 5

    def __init__(self, run: QueuedRun, order: "Json", hear: "Callable[[Optional[Json]], None]") -> None:
        self.job, self.slots = os.environ["SLURM_JOB_ID"], order["slots"]
        layout = [f"--nodes={self.slots}", f"--ntasks={self.slots}", "--ntasks-per-node=1", "--cpu-bind=none"]
        # From 22.05, a step does not inherit this.
        layout.extend("--cpus-per-task=" + it for it in filter(None, [os.environ.get("SLURM_CPUS_PER_TASK")]))
        # The supervisors end each other, and Slurm's SIGKILL would leave them no time to clean up.
        conduct = ["--kill-on-bad-exit=0", "--wait=0", "--mpi=none", "--export=ALL", "--input=all", "--quiet"]
        task = [order["python"], "-IS", run.path(PROGRAM), "task", "slurm"]
        argv = [*(command_for("srun") or ["srun"]), *layout, *conduct, *task]
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        threading.Thread(target=self.listen, args=(hear,), daemon=True).start()

    def listen(self, hear: "Callable[[Optional[Json]], None]") -> None:
        """Put each task's pieces together."""
        pending: Dict[bytes, bytes] = {}
        for line in self.process.stdout or ():
            if not line.startswith(MARK.encode()):
                os.write(2, line)
                continue
            _, slot, piece = line[:-1].split(b"|", 2)
            if piece:
                pending[slot] = pending.get(slot, b"") + piece
            else:
                hear(unpack(pending.pop(slot)))
        hear(None)

    def tell(self, message: "Json") -> None:
        """Send a message to all tasks. If they are gone, `hear` says so."""
        try:
            if self.process.stdin:
                self.process.stdin.write(pack(message) + b"\n")
                self.process.stdin.flush()
        except OSError:
            return

    def is_undisturbed(self) -> bool:
        """Say whether Slurm is not ending the job for a reason of its own."""
        try:
            return listed([self.job]).get(self.job, [""])[0] == "RUNNING"
        except RefusedError:
            return False


def join(_: "List[str]") -> "Tuple[int, str, str, Channel]":
    """In a task: return its slot, its node's name and address, and how to send to the driver and receive."""
    slot, incoming = int(os.environ["SLURM_PROCID"]), open(channel_in, "rb")

    def send(message: "Json") -> None:
        body = pack(message)
        for start in range(0, len(body) + PIECE, PIECE):
            os.write(channel_out, b"%s%d|%s\n" % (MARK.encode(), slot, body[start : start + PIECE]))

    def receive() -> "Optional[Json]":
        line = incoming.readline()
        return unpack(line) if line.endswith(b"\n") else None

    return slot, os.environ["SLURMD_NODENAME"], os.environ["SLURMD_NODENAME"], (send, receive)
