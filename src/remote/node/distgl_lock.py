"""One run per host at a time.

The lock is an abstract socket: any user can take it, it needs no file, and the kernel frees it
when its holder dies. Whoever connects to it is told who holds it, and is handed the socket: the
executors of one run all keep it, so that any of them can be closed.
"""

import _socket
import _thread
import errno
import sys
import time

from distgl_core import Call, RefusedError, raw, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Optional, Tuple

DESCRIPTOR_SIZE = 4
ADDRESS = "\0distgl-run"


def answer_forever(lock: _socket.socket, holder: bytes) -> None:
    """Tell each caller who holds the lock."""
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, lock.fileno().to_bytes(DESCRIPTOR_SIZE, sys.byteorder))]
    while True:
        descriptor, _ = lock._accept()  # type: ignore[attr-defined]  # `socket` is slow to import
        caller = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, descriptor)
        try:
            caller.sendmsg([holder], rights)
        except OSError:
            continue
        finally:
            caller.close()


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


def current_holder() -> "Tuple[str, Optional[_socket.socket]]":
    """Ask the holder for its name, which is empty if it gives none, and for the lock."""
    asker = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    asker.settimeout(2)
    try:
        asker.connect(ADDRESS)
        name, rights, _, _ = asker.recvmsg(1024, _socket.CMSG_LEN(DESCRIPTOR_SIZE), _socket.MSG_CMSG_CLOEXEC)
    except OSError:
        return "", None
    finally:
        asker.close()
    if not rights:
        return text(name), None
    descriptor = int.from_bytes(rights[0][2], sys.byteorder)
    return text(name), _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, descriptor)


def take(call: Call, holder: str, patience: float) -> None:
    """Return once this run holds the lock, which another of its executors may have taken."""
    deadline = time.monotonic() + patience
    while not call.cancelled and not try_to_take(holder):
        other, lock = current_holder()
        if other == holder:
            if lock:
                _thread.start_new_thread(answer_forever, (lock, raw(holder)))
            return
        if lock:
            lock.close()
        if time.monotonic() > deadline:
            raise RefusedError("another run holds this host: " + (other or "it gives no name"))
        call.emit(raw(other))
        time.sleep(0.2)
