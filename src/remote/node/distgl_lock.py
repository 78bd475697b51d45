"""One run per host at a time.

The lock is an abstract socket: any user can take it, it needs no file, and the kernel frees it
when its holder dies. Whoever connects to it is told who holds it.
"""

import _socket
import _thread
import errno
import os
import time

from distgl_core import Call, RefusedError, raw, text

ADDRESS = "\0distgl-run"


def answer_forever(lock: _socket.socket, holder: bytes) -> None:
    """Tell each caller who holds the lock."""
    while True:
        descriptor, _ = lock._accept()  # type: ignore[attr-defined]  # `socket` is slow to import
        try:
            os.write(descriptor, holder)
        except OSError:
            continue
        finally:
            os.close(descriptor)


def try_to_take(holder: str) -> bool:
    """Take the lock for the life of this process, unless it is held."""
    lock = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        lock.bind(ADDRESS)
    except OSError as error:
        lock.close()
        if error.errno == errno.EADDRINUSE:
            return False
        raise
    lock.listen(64)
    _thread.start_new_thread(answer_forever, (lock, raw(holder)))
    return True


def current_holder() -> str:
    """Ask the holder for its name. Empty if it gives none."""
    asker = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    asker.settimeout(2)
    try:
        asker.connect(ADDRESS)
        return text(asker.recv(1024))
    except OSError:
        return ""
    finally:
        asker.close()


def take(call: Call, holder: str, patience: float) -> None:
    """Return once this run holds the lock, here or in another of its executors."""
    deadline = time.monotonic() + patience
    while not call.cancelled and not try_to_take(holder):
        other = current_holder()
        if other == holder:
            return
        if time.monotonic() > deadline:
            raise RefusedError("another run holds this host: " + (other or "it gives no name"))
        call.emit(raw(other))
        time.sleep(0.2)
