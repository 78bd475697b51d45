"""Runs the command of an `async` task so that it outlives the connection.

Its state is kept in a JSON file, where a later run's `async_status` finds it.
"""

import json
import os
import signal
import subprocess
import time

from distgl_core import Call, RefusedError, raw, text
from distgl_processes import popen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Optional

FORMAT_VERSION = 1
KEPT_OUTPUT = 16 << 20


def store(path: str, state: "Dict[str, Any]") -> None:
    """Replace the job's file, which only its owner may read."""
    with open(os.open(raw(path + ".tmp"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(dict(state, version=FORMAT_VERSION, started=True), file)
    os.rename(raw(path + ".tmp"), raw(path))


def supervise(command: "Dict[str, Any]", stdin: bytes, limit: float) -> "Dict[str, Any]":
    """Run the command for at most `limit` seconds, and describe how that went."""
    try:
        child = popen(command["argv"], command["directory"], command["environment"], with_input=True)
    except OSError as error:
        return {"rc": error.errno, "stdout": "", "stderr": str(error)}
    try:
        stdout, stderr = child.communicate(stdin, timeout=limit)
    except subprocess.TimeoutExpired:
        os.killpg(child.pid, signal.SIGKILL)
        return {"msg": "Timeout exceeded"}
    return {"rc": child.returncode, "stdout": text(stdout[-KEPT_OUTPUT:]), "stderr": text(stderr[-KEPT_OUTPUT:])}


def status(_: Call, path: str) -> "Optional[Dict[str, Any]]":
    """Read a job's file. None if there is none."""
    try:
        with open(raw(path), "rb") as file:
            return dict(json.loads(text(file.read())))
    except FileNotFoundError:
        return None


def run(call: Call, path: str, command: "Dict[str, Any]", limit: float) -> "Optional[Dict[str, Any]]":
    """Start the command, say so with empty output, and wait for it while somebody listens."""
    stdin = b"".join(call.chunks())
    os.makedirs(raw(os.path.dirname(path)), mode=0o700, exist_ok=True)
    store(path, {"finished": False})
    supervisor = os.fork()
    if not supervisor:
        try:
            os.setsid()
            os.closerange(3, 1024)  # The channel and the host's lock must not stay open.
            store(path, dict(supervise(command, stdin, limit), finished=True))
        finally:
            os._exit(0)
    call.emit(b"")
    while not os.waitpid(supervisor, os.WNOHANG)[0]:
        if call.cancelled:
            raise RefusedError("nobody waits for this job")
        time.sleep(0.02)
    return status(call, path)
