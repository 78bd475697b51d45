"""The detached process that a job starts from on each node.

It forks the supervisor, adopts every orphan of the job, so that none can hide by leaving its
session, and cleans up if the supervisor is killed.
"""

import ctypes
import os
import resource
import signal

import distgl_activation
import distgl_note
from distgl_child import describe_exit
from distgl_family import exit_code
from distgl_ledger import GUARD_NAME, Ledger
from distgl_schedule import verdict
from distgl_supervisor import Supervisor, store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, NoReturn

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


def supervise(job: "Dict[str, Any]", ledger: Ledger, sockets: "List[int]") -> "NoReturn":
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
    supervisor.run()
    os._exit(0)


def main(job: "Dict[str, Any]", sockets: "List[int]") -> "NoReturn":
    """Keep the job until nothing of it is left. `sockets` are the one for callers, then the claims."""
    # DGL holds a socket for each pair of client and server.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, WANTED_OPEN_FILES)), hard))
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_NAME, GUARD_NAME)
    prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if job["virtualenv"]:
        distgl_activation.hold(job["virtualenv"])
    ledger = Ledger.create(job)
    supervisor = os.fork()
    if not supervisor:
        supervise(job, ledger, sockets)
    for descriptor in sockets:
        os.close(descriptor)
    detach()
    signal.signal(signal.SIGTERM, lambda *_: os.kill(supervisor, signal.SIGTERM))
    pid, status = os.wait()
    while pid != supervisor:
        pid, status = os.wait()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if status:
        (Ledger.load(job["id"]) or ledger).sweep()
        reason = f"its supervisor on {job['nodes'][job['node']]['name']} {describe_exit(exit_code(status))}"
        store(job, verdict("supervisor_killed", reason), [])
    os._exit(0)
