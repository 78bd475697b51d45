"""Lets the master resolve and download while apt works.

The answer waits in a named pipe. So it reaches no disk, and is gone once the process that found it is.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import locks
from node import Json, read_text, serve

PIPE = "head-start"


def begin(resolving: Json) -> Json:
    """Start `wheels.resolve` with this request, in a process that ends with the login at the latest."""
    pipe, python, login = Path(resolving["store"], PIPE), resolving["python"], _login_process()
    if not login or (python and not os.path.exists(python)) or _is_in_use(pipe):
        return {}
    pipe.unlink(missing_ok=True)
    try:
        os.mkfifo(pipe, 0o600)
    except OSError:
        return {}  # Some file systems have no pipes.
    end = os.open(pipe, os.O_RDWR)
    if os.fork():
        return {"changed": True}
    try:
        os.setsid()
        os.dup2(end, 1)
        os.dup2(end, 2)
        threading.Thread(target=_end_with, args=(login,), daemon=True).start()
        print(locks.digest(resolving), flush=True)
        # A build may need what apt is about to install.
        serve("wheels.resolve", json.dumps({**resolving, "may_build": False}))
        sys.stdout.flush()
        while pipe.exists():
            time.sleep(0.02)
    finally:
        os._exit(0)


def finish(resolving: Json) -> Json:
    """Wait for the head start, and take its answer. If it has none for this request, resolve now."""
    pipe = Path(resolving["store"], PIPE)
    is_for_this, answer = False, ""
    with suppress(FileNotFoundError), open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), encoding="utf-8") as lines:
        os.set_blocking(lines.fileno(), True)
        pipe.unlink()
        is_for_this = lines.readline().strip() == locks.digest(resolving)
        for line in lines:
            if line.startswith("{"):
                answer = line
            elif is_for_this:
                print(line, end="", file=sys.stderr, flush=True)
    if is_for_this and answer.endswith("\n"):
        return dict(json.loads(answer))
    import wheels

    return wheels.resolve(**resolving)


def _is_in_use(pipe: Path) -> bool:
    try:
        os.close(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _login_process() -> int:
    """The sshd above this process, or 0."""
    process = os.getppid()
    while process:
        name, _, rest = read_text(f"/proc/{process}/stat").partition("(")[2].rpartition(")")
        if name.startswith("sshd"):
            break
        process = int(rest.split()[1]) if rest else 0
    return process


def _end_with(login: int) -> None:
    while os.path.exists(f"/proc/{login}"):
        time.sleep(0.1)
    os.killpg(0, signal.SIGTERM)
