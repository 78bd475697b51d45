"""Forks a worker for each byte that distgl sends, and beside it a process that minds it."""

import os
import select
import signal
import socket
import sys
import traceback
from typing import Callable

KEPT_OUTPUT = 4096

Work = Callable[[socket.socket], None]


def connect(path: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(path)
    return connection


def serve(path: str, work: Work) -> None:
    """Returns when distgl has ended."""
    control = connect(path)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while control.recv(1):
        with connect(path) as lifeline, connect(path) as talk:
            if os.fork() == 0:
                try:
                    control.close()
                    mind(lifeline, talk, work)
                finally:
                    os._exit(0)


def mind(lifeline: socket.socket, talk: socket.socket, work: Work) -> None:
    """Tell distgl why the worker died, or kill it and its children once distgl drops it."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    output, written = os.pipe()
    worker = os.fork()
    if worker == 0:
        lifeline.close()
        os.close(output)
        live(talk, written, work)
    talk.close()
    os.close(written)
    said = b""
    while True:
        ready = select.select([lifeline.fileno(), output], [], [], 1)[0]
        more = os.read(output, KEPT_OUTPUT) if output in ready else None
        said = (said + (more or b""))[-KEPT_OUTPUT:]
        if lifeline.fileno() in ready:
            os.killpg(worker, signal.SIGKILL)
            return
        # A child of the worker's may keep the pipe open, so its end is not the only sign.
        ended, status = (0, 0) if more else os.waitpid(worker, os.WNOHANG if more is None else 0)
        if ended:
            lifeline.sendall(said + b"\n" + describe(status).encode())
            return


def live(talk: socket.socket, output: int, work: Work) -> None:
    try:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(output, 1)
        os.dup2(output, 2)
        sys.stdout = sys.stderr = open(2, "w", buffering=1, errors="replace")
        work(talk)
    except BaseException as error:
        print(*traceback.format_exception_only(type(error), error))
    finally:
        os._exit(1)


def describe(status: int) -> str:
    if os.WIFSIGNALED(status):
        return "it was killed by " + signal.Signals(os.WTERMSIG(status)).name
    return "it exited with {}".format(os.WEXITSTATUS(status))
