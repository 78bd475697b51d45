"""Primitives that find, await and stop supervisors. None of them touches the workspace."""

import _socket
import os
import time

import distgl_note
from distgl_core import Call, RefusedError
from distgl_json import pack, unpack
from distgl_ledger import Ledger, unguarded_jobs
from distgl_system import job_socket, job_sockets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

LEAVING_SECONDS = 15
ANSWER_SECONDS = 15
# What a stop may take beyond its grace: to kill, to write logs and the record, and to replace a supervisor.
STOPPING_SECONDS = 30


def owner_of(job: str) -> "Optional[int]":
    """Return the user as whom a job runs on this node, if it does."""
    return next((uid for uid, _, other in job_sockets() if other == job), None)


def workspace_of(_: Call, job: str) -> "Optional[str]":
    """Say in which workspace one of the caller's jobs was started, if its ledger is there to tell."""
    ledger = Ledger.load(job)
    return str(ledger.entries["workspace"]) if ledger else None


def traces(_: Call, jobs: "List[str]") -> "List[Dict[str, Any]]":
    """Say what this node knows of runs whose records show no end."""
    running = {job for _, _, job in job_sockets()}
    found = []
    for job in jobs:
        ledger, note = Ledger.load(job), distgl_note.read(job)
        if job in running or (ledger and ledger.is_guarded()):
            found.append({"kind": "running"})
        elif note and note["end"]:
            found.append({"kind": "ended", **note["end"]})
        else:
            found.append({"kind": "vanished" if note else "nothing"})
    return found


def forget(_: Call, jobs: "List[str]") -> None:
    """Remove the notes of runs whose records are gone."""
    for job in jobs:
        distgl_note.discard(job)


def sweep_ledgers() -> "List[Dict[str, int]]":
    """Remove what the ledgers of this user's dead jobs list."""
    return [ledger.sweep() for ledger in Ledger.load_all() if not ledger.is_guarded()]


def sweep(_: Call) -> "Dict[str, int]":
    """Remove what this user's dead jobs left on this node, and count it."""
    counts = sweep_ledgers()
    lost = (job for job in unguarded_jobs() if not Ledger.load(job))
    counts.extend(Ledger.blank(job).sweep() for job in lost)
    return {key: sum(each[key] for each in counts) for key in ("processes", "files", "survivors")}


def ask(call: Call, address: str, request: "Optional[Dict[str, Any]]", seconds: float) -> bytes:
    """Return a supervisor's answer, or the record that it sends when it ends. Empty if it is gone, or is killed."""
    line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    answer, deadline = b"", time.monotonic() + seconds
    try:
        line.connect(address)
        if request:
            line.sendall(pack(request) + b"\n")
        line.settimeout(0.5)
        while not call.cancelled and not answer.endswith(b"\n"):
            if time.monotonic() > deadline:
                raise RefusedError(f"the job's supervisor gave no answer in {seconds:g} s")
            try:
                data = line.recv(1 << 16)
            except _socket.timeout:
                continue
            if not data:
                return b""
            answer += data
    except OSError:
        return b""
    finally:
        line.close()
    return answer


def is_of_first_release(ledger: "Optional[Ledger]") -> bool:
    """A supervisor of 0.1.0 takes no question, and a stop only as a code and a reason."""
    return not ledger or "stop_grace" not in ledger.entries


def inquire(call: Call, number: int, job: str, question: str) -> "Any":
    """Return the answer of one of the caller's supervisors. None if there is none here that can answer."""
    if is_of_first_release(Ledger.load(job)):
        return None
    answer = ask(call, job_socket(os.geteuid(), number, job), {"ask": question}, ANSWER_SECONDS)
    reply = unpack(answer) if answer.endswith(b"\n") else {}
    return reply.get("answer")


def wait(call: Call, number: int, job: str, stop: "Optional[Dict[str, Any]]", *, at_once: bool = False) -> "Any":
    """Return once nothing of a job is left here, with this node's record if its supervisor gave it."""
    # Another user's supervisor answers nobody else, but anyone can see when it is gone.
    while not stop and owner_of(job) not in (None, os.geteuid()) and not call.cancelled:
        time.sleep(0.2)
    ledger = Ledger.load(job)
    if stop and at_once and not is_of_first_release(ledger):
        stop = dict(stop, at_once=True)
    seconds = STOPPING_SECONDS + (ledger.entries.get("stop_grace", 0) if ledger else 0) if stop else float("inf")
    address = job_socket(os.geteuid(), number, job)
    answer = ask(call, address, stop, seconds)
    # The keeper may replace a supervisor that was killed.
    while not answer.endswith(b"\n") and owner_of(job) == os.geteuid() and not call.cancelled:
        time.sleep(0.05)
        answer = ask(call, address, stop, seconds)
    deadline = time.monotonic() + LEAVING_SECONDS
    while ledger and ledger.is_guarded() and time.monotonic() < deadline and not call.cancelled:
        time.sleep(0.005)
    ledger = Ledger.load(job)
    if ledger and not ledger.is_guarded():
        ledger.sweep()
    return unpack(answer) if answer.endswith(b"\n") else None
