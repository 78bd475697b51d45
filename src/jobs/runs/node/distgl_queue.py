"""Primitives that learn from its scheduler how a run stands, close its record, and stop it.

A scheduler is a module `distgl_NAME` with `submit`, `reports` and `cancel`, and with `Crew` and `join` for its tasks.
A report has a `kind`: `waiting` or `unknown` with a `reason`, `running`, `forgotten`, or `ended` with a `cause` and a
`reason`. The cause is None where the scheduler knows no better than the supervisors.
"""

import _socket
import binascii
import os
import sys
import time

from distgl_core import Call, RefusedError
from distgl_queue_files import ANSWER, END, PRIVATE, QUESTION, STOP, TICKET, QueuedRun, open_runs, verdict
from distgl_system import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

    Json = Dict[str, Any]

SUBMITTING_SECONDS = 600
LOOKING_SECONDS = 0.2
# Sites ask that their scheduler is not polled much faster, and Slurm forgets a job 300 s after its end.
SLOWEST_ASKING_SECONDS = 20
STOPPING_SECONDS = 30
ANSWER_SECONDS = 18


def scheduler(name: str) -> "Any":
    """Return a scheduler's module."""
    if "distgl_" + name not in sys.modules:
        raise RefusedError(f"this distgl knows no scheduler `{name}`")
    return sys.modules["distgl_" + name]


def final_verdict(run: QueuedRun, report: "Json") -> "Optional[Json]":
    """Say what overrules the supervisors. A scheduler signals all processes at once, so they may blame a rank."""
    own, stop, ticket = run.own_verdicts(), run.read(STOP), run.read(TICKET)
    cause, reason = report.get("cause"), report["reason"]
    if own.get("node-0.json", {}).get("state") == "succeeded":
        return None
    if stop and cause in (None, "stop_requested", "never_started"):
        return verdict("stop_requested", stop["reason"], stop["code"])
    if cause and not (own and cause == "finished"):
        return verdict(cause, "" if cause == "finished" else reason)
    # The scheduler signals the others when it loses the first node, and with it the log that would say so.
    if own and "node-0.json" not in own and all(it["state"] == "stopped" for it in own.values()):
        return verdict("supervisor_killed", f"its first node left no verdict, and {reason}")
    if own:
        return None
    said = run.last_words(ticket["via"] + ".log")
    cause = "supervisor_killed" if run.has_started() else "never_started"
    return verdict(cause, f"{reason}: {said}" if said else reason)


def standing_of(run: QueuedRun, report: "Json") -> "Json":
    """Turn a scheduler's report into a run's standing, and close the record if the job is over."""
    if report["kind"] == "forgotten" and not run.is_own():
        return {"kind": "unknown", "reason": report["reason"]}  # A site may hide other users' jobs.
    if report["kind"] in ("ended", "forgotten"):
        return {"kind": "ended", **(run.read(END) or run.close(final_verdict(run, report)))}
    if report["kind"] == "running" and not run.has_started():
        return {"kind": "waiting", "reason": report["reason"]}
    return {"kind": "running"} if report["kind"] == "running" else report


def reports_on(runs: "List[QueuedRun]") -> "Dict[int, Json]":
    """Ask each scheduler once."""
    reports: Dict[int, Json] = {}
    asked: Dict[str, Dict[QueuedRun, Json]] = {}
    for run in runs:
        ticket = run.read(TICKET)
        if not ticket:
            reports[run.number] = {"kind": "unknown", "reason": TICKET + " cannot be read"}
        elif ticket["job"]:
            asked.setdefault(ticket["via"], {})[run] = ticket
        elif time.time() - ticket["submitted"] < SUBMITTING_SECONDS:
            reports[run.number] = {"kind": "waiting", "reason": "it is being submitted"}
        else:
            reports[run.number] = {"kind": "forgotten", "reason": "its submission was interrupted"}
    for name, tickets in asked.items():
        try:
            reports.update(scheduler(name).reports(tickets))
        except RefusedError as error:
            reports.update((run.number, {"kind": "unknown", "reason": str(error)}) for run in tickets)
    return reports


def reconcile(runs: "List[QueuedRun]") -> "List[Json]":
    """Return each run's standing."""
    ends = {run.number: run.read(END) for run in runs}
    reports = reports_on([run for run in runs if not ends[run.number]])
    return [
        {"kind": "ended", **ends[run.number]} if ends[run.number] else standing_of(run, reports[run.number])
        for run in runs
    ]


def standings(_: Call, workspace: str, runs: "List[int]") -> "List[Json]":
    """Return the ticket and the standing of these runs."""
    found = [QueuedRun(native(workspace), number) for number in runs]
    return [{**run.read(TICKET), "standing": standing} for run, standing in zip(found, reconcile(found))]


def wait_for_change(call: Call, run: QueuedRun, known: "Json", seconds: float = float("inf")) -> "Json":
    """Return the standing once it is another. The files tell of most changes, so the scheduler is seldom asked."""
    deadline, asking, pause, seen = time.monotonic() + seconds, 0.0, 0.0, None
    while not call.cancelled and time.monotonic() < deadline:
        signs = (run.has(END), run.has(PRIVATE), known["kind"] == "running" or run.has_started())
        if signs != seen or time.monotonic() > asking:
            pause = min(pause * 1.5, SLOWEST_ASKING_SECONDS) if signs == seen else 1
            [standing], seen, asking = reconcile([run]), signs, time.monotonic() + pause
            if standing != known:
                return standing
        time.sleep(LOOKING_SECONDS)
    return known


def await_change(call: Call, workspace: str, number: int, known: "Json") -> "Json":
    """Return a run's standing once it is no longer the one `known`."""
    return wait_for_change(call, QueuedRun(native(workspace), number), known)


def wait_for_end(call: Call, run: QueuedRun, standing: "Json", seconds: float) -> "Json":
    """Return the standing once the run has ended, or the time is over."""
    deadline = time.monotonic() + seconds
    while standing["kind"] != "ended" and time.monotonic() < deadline and not call.cancelled:
        standing = wait_for_change(call, run, standing, deadline - time.monotonic())
    return standing


def stop(call: Call, workspace: str, number: int, request: "Json", *, at_once: bool) -> None:
    """End a run. One that has started is asked first, since a scheduler would cut its grace period short."""
    run = QueuedRun(native(workspace), number)
    [standing] = reconcile([run])
    try:
        run.write(STOP, dict(request, at_once=at_once))
        if run.has_started() and standing["kind"] != "waiting":
            grace = run.read("spec.json").get("stop_grace") or 0
            standing = wait_for_end(call, run, standing, grace + STOPPING_SECONDS)
    except OSError:
        [standing] = reconcile([run])  # It has ended, or the disk is full.
    if standing["kind"] != "ended":
        ticket = run.read(TICKET)
        if ticket["job"]:
            scheduler(ticket["via"]).cancel(ticket)
        if wait_for_end(call, run, standing, 2 * STOPPING_SECONDS)["kind"] != "ended":
            raise RefusedError(f"run {number} was told to stop, and its scheduler has not ended it yet")


def inquire(call: Call, workspace: str, number: int, question: str) -> "List[Any]":
    """Put a question to a run's supervisors, through its driver. Returns the answers that came in time."""
    run, asked = QueuedRun(native(workspace), number), os.urandom(8).hex()
    answers: List[Any] = []
    run.write(QUESTION, {"id": asked, "question": question})
    deadline, slots = time.monotonic() + ANSWER_SECONDS, run.read(TICKET)["slots"]
    while len(answers) < slots and time.monotonic() < deadline and run.has(PRIVATE) and not call.cancelled:
        time.sleep(LOOKING_SECONDS)
        answers = run.read(ANSWER).get(asked, answers)
    return answers


def own_open_runs(workspace: str) -> "List[QueuedRun]":
    """List the open runs that this user can close."""
    return [run for run in open_runs(workspace) if run.is_own()]


def watch(workspace: str) -> None:
    """Close the records of runs that their scheduler ends, until none is open. A user's workspace has one."""
    name = f"\0distgl-queue/{os.geteuid()}/{binascii.crc32(os.fsencode(workspace))}"
    # The name is given up before the last look, so a run that is submitted meanwhile has some watcher.
    while own_open_runs(workspace):
        lock = _socket.socket(_socket.AF_UNIX)
        lock.bind(name)
        while True:
            runs = own_open_runs(workspace)
            if not runs:
                break
            deadline = time.monotonic() + SLOWEST_ASKING_SECONDS
            while time.monotonic() < deadline and any(run.is_open() for run in runs):
                time.sleep(1)
            reconcile([run for run in runs if run.is_open()])
        lock.close()


def start_watcher(workspace: str) -> None:
    """Leave `watch` running after the login. A run that is cancelled in the queue has no process to close it."""
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            os.chdir("/")
            os.closerange(3, 1024)
            with open("/proc/self/comm", "w") as name:
                name.write("distgl-queue")
            watch(workspace)
    finally:
        os._exit(0)
