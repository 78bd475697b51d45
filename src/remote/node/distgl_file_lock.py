"""A lock on one file's name, which holds between hosts that share its folder.

The lock is a folder beside the file, with the holder's new file inside. A rename takes it, since
the file server renames a folder only over one that is absent or empty. Renaming the new file into
place frees it in the same step. The lock of a dead holder is broken by deleting that new file, so
a holder that was only slow has nothing left to put in place.

`flock` would not do: on NFS, renaming over a file that is open leaves its name missing for a moment.
"""

import errno
import os
import time

from distgl_core import Call, RefusedError, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import List, Optional

# A holder needs milliseconds.
ABANDONED_SECONDS = 10
LONGEST_PAUSE_SECONDS = 0.02
MOST_UNEXPLAINED_FAILURES = 3


def temporary_beside(path: bytes) -> bytes:
    """Name a file that a rename can turn into `path`. Folders such as cron.d skip dotted names."""
    return os.path.join(os.path.dirname(path), b".distgl-" + os.urandom(6).hex().encode() + b".tmp")


def discard(path: bytes) -> None:
    """Remove a temporary file if it is still there."""
    if os.path.lexists(path):
        os.unlink(path)


def holders_of(lock: bytes) -> "Optional[List[bytes]]":
    """List what is in a lock, as far as this user may. None if there is no lock."""
    try:
        return os.listdir(lock)
    except OSError:
        return [] if os.path.lexists(lock) else None


def break_lock(lock: bytes, holders: "List[bytes]") -> None:
    """Remove an abandoned lock, unless somebody else has taken it meanwhile."""
    try:
        for name in holders:
            if not (name.startswith(b".distgl-") and name.endswith(b".tmp")):
                raise OSError(errno.EPERM, "it holds other files")
            os.unlink(os.path.join(lock, name))
        os.rmdir(lock)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTEMPTY, errno.ESTALE):
            reason = str(error.strerror)
            raise RefusedError("cannot clear the lock " + text(lock) + ": " + reason + "; remove it") from None


class FileLock:
    """Locks `path`. Entering moves `candidate`, a temporary file, into the lock, and gives its new path."""

    def __init__(self, call: Call, path: bytes, candidate: bytes) -> None:
        self.call, self.path, self.candidate = call, path, candidate
        self.folder = temporary_beside(path)

    def inside(self) -> bytes:
        return os.path.join(self.folder, os.path.basename(self.candidate))

    def __enter__(self) -> bytes:
        try:
            os.mkdir(self.folder, 0o755)
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.path) from None
        try:
            os.rename(self.candidate, self.inside())
            self.take()
        except BaseException:
            self.__exit__()
            raise
        return self.inside()

    def take(self) -> None:
        parent, name = os.path.split(self.path)
        lock = os.path.join(parent, b".distgl-" + name[:200] + b".lock")
        known, since, unexplained = None, time.monotonic(), 0
        # A bucket that is mounted as a folder may rename no folders. It gets no lock.
        while unexplained < MOST_UNEXPLAINED_FAILURES:
            if self.call.cancelled:
                raise RefusedError("the write was interrupted")
            try:
                os.rename(self.folder, lock)
                self.folder = lock
                return
            except OSError as error:
                holders = holders_of(lock)
                is_busy = holders is not None or error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ESTALE)
            unexplained = 0 if is_busy else unexplained + 1
            if holders != known:
                known, since = holders, time.monotonic()
            elif holders is not None and time.monotonic() - since > ABANDONED_SECONDS:
                break_lock(lock, holders)
            time.sleep(LONGEST_PAUSE_SECONDS * os.urandom(1)[0] / 255)

    def __exit__(self, *_: object) -> None:
        for remove, path in ((os.unlink, self.inside()), (os.rmdir, self.folder)):
            try:
                remove(path)
            except OSError:
                continue  # The file is in place, or the next holder has the folder.
