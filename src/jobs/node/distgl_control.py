"""Primitives that start, find, await and stop supervisors. None of them touches the workspace."""

import _socket
import _thread
import json
import os
import pwd
import sys
import time

from distgl_core import Call, RefusedError, load, raw, text
from distgl_ledger import Ledger
from distgl_system import JOB_SOCKET, abstract_sockets, job_socket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, NoReturn, Optional

LEAVING_SECONDS = 15


def start(_: Call, job: "Dict[str, Any]", modules: "List[List[str]]", hook: str) -> None:
    """Start the job's keeper, the last of `modules`. It outlives this login.

    It is a fork of the executor, since a second Python would cost about as much as the login did.
    """
    reader, writer = os.pipe()
    keeper = os.fork()
    if not keeper:
        become_keeper(writer, job, modules, hook)
    os.close(writer)
    with open(reader, "rb") as answer:
        lines = text(answer.read()).splitlines() or ["it ended without a word"]
    _thread.start_new_thread(os.waitpid, (keeper, 0))
    if lines[-1] != "started":
        raise RefusedError("the supervisor did not start: " + lines[-1])


def become_keeper(answer: int, job: "Dict[str, Any]", modules: "List[List[str]]", hook: str) -> "NoReturn":
    """Leave the login's session and channel behind, and keep the job."""
    try:
        os.setsid()
        os.chdir("/")
        os.dup2(answer, 1)
        os.closerange(3, 1024)
        for name, source in modules:
            if name not in sys.modules:
                load(raw(name + "\0" + source))
        sys.modules[modules[-1][0]].main(job, hook)
    except Exception as error:  # noqa: BLE001 - the executor reports it
        os.write(1, raw(repr(error)))
    finally:
        os._exit(1)


def user_name(uid: int) -> str:
    """Name a user."""
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def running(_: Call) -> "List[Dict[str, Any]]":
    """List the jobs on this node. Only the caller's own have a `workspace`."""
    jobs = []
    for name in abstract_sockets(JOB_SOCKET):
        parts = name.split("/")
        if len(parts) == 3 and all(part.isdecimal() and len(part) <= 10 for part in parts[:2]):
            ledger = Ledger.load(parts[2])
            workspace = ledger.entries["workspace"] if ledger else None
            jobs.append(
                {"user": user_name(int(parts[0])), "number": int(parts[1]), "id": parts[2], "workspace": workspace}
            )
    return jobs


def sweep(_: Call) -> "Dict[str, int]":
    """Remove what this user's dead jobs left on this node, and count it."""
    counts = [ledger.sweep() for ledger in Ledger.load_all() if not ledger.is_guarded()]
    return {key: sum(each[key] for each in counts) for key in ("processes", "files", "survivors")}


def ask(call: Call, address: str, stop: "Optional[Dict[str, Any]]") -> bytes:
    """Return a supervisor's last words. Empty if it is gone, or goes without any."""
    line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    answer = b""
    try:
        line.connect(address)
        if stop:
            line.sendall(json.dumps(stop).encode() + b"\n")
        line.settimeout(0.5)
        while not call.cancelled and not answer.endswith(b"\n"):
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


def wait(call: Call, number: int, job: str, stop: "Optional[Dict[str, Any]]") -> "Any":
    """Return once nothing of a job is left here, with this node's record if its supervisor gave it."""
    ledger = Ledger.load(job)
    answer = ask(call, job_socket(number, job), stop)
    deadline = time.monotonic() + LEAVING_SECONDS
    while ledger and ledger.is_guarded() and time.monotonic() < deadline and not call.cancelled:
        time.sleep(0.005)
    ledger = Ledger.load(job)
    if ledger and not ledger.is_guarded():
        ledger.sweep()
    return json.loads(answer.decode()) if answer.endswith(b"\n") else None
