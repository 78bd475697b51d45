"""Changes that are made only while a file is as the plan saw it.

`expected` is `Expected` in edits.rs, and each primitive returns a `Verdict` of that file.
"""

import errno
import fcntl
import os
import time

import distgl_read
import distgl_write
from distgl_core import STDOUT, Call, raw
from distgl_file_lock import FileLock, discard, temporary_beside
from distgl_processes import attend, run, start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

    Fields = Dict[str, Any]

LARGEST_SENT_BACK = 16 << 20
WRITER_PATIENCE_SECONDS = 0.25
SIGURG = 23
STICKY = 0o1000


class OutdatedError(Exception):
    """The file is no longer as the plan saw it."""


def appended(path: bytes, content: "Fields") -> "Optional[bytes]":
    """Return what follows the expected content in a file. None if it does not begin with that."""
    try:
        with open(path, "rb") as file:
            state = distgl_read.hasher("sha1", content["size"])
            state.update(file.read(content["size"]))
            return file.read() if state.hexdigest() == content["sha1"] else None
    except OSError as error:
        if error.errno in (*distgl_read.ABSENT, errno.ESTALE):
            return None
        raise


def require(path: bytes, expected: "Fields") -> None:
    """Raise unless the file is exactly as expected."""
    content = expected["content"]
    if os.path.exists(path) if content is None else appended(path, content) != b"":
        raise OutdatedError


def append(path: bytes, data: "Optional[bytes]") -> None:
    """Add to a file's end, as a service that logs there would."""
    if data:
        with open(os.open(path, os.O_WRONLY | os.O_APPEND), "wb") as file:
            file.write(data)


def may_have_writer(path: bytes) -> bool:
    """Whether a process has the file open for writing, or the kernel will not tell, as on NFS."""
    try:
        with open(path, "rb") as file:
            # A broken lease sends a signal, and this one is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except (OSError, AttributeError):
        return True
    return False


class Edit(distgl_write.Replacement):
    """Replaces the file that a plan read, and keeps what a service appends to it meanwhile."""

    def __init__(self, call: Call, path: bytes, options: "Fields", expected: "Fields") -> None:
        super().__init__(call, path, options)
        self.expected, self.is_in_place = expected, False
        # A second name, by which the old file can still be read after the rename.
        self.former = temporary_beside(path)

    def keep_former(self) -> None:
        """Give the old file its second name, where the file system and the permissions allow it."""
        try:
            is_sticky = os.stat(os.path.dirname(self.path) or b".").st_mode & STICKY
            can_unlink = not is_sticky or os.geteuid() in (0, os.lstat(self.path).st_uid)
            if can_unlink and not os.path.islink(self.path):
                os.link(self.path, self.former)
        except OSError:
            return

    def is_same_file(self) -> bool:
        """Whether nobody has replaced the file. Another host's edit always does."""
        try:
            return os.path.samefile(self.former, self.path)
        except OSError:
            return False

    def check(self) -> None:
        require(self.path, self.expected)

    def is_outdated_by(self, error: OSError) -> bool:
        """Whether an error only comes from the old file going away during the write."""
        content = self.expected["content"]
        may_be = content and not self.is_in_place and error.errno in (errno.ENOENT, errno.ESTALE)
        return bool(may_be) and appended(self.path, content) != b""

    def install(self, candidate: bytes) -> None:
        if self.expected["content"] is None:
            self.create(candidate)
        else:
            self.supersede(candidate)

    def create(self, candidate: bytes) -> None:
        """Unlike a rename, a link never replaces a file, so it needs no lock."""
        try:
            os.link(candidate, self.path)
        except OSError:
            with FileLock(self.call, self.path, candidate) as locked:
                self.check()
                self.move_into_place(locked)

    def supersede(self, candidate: bytes) -> None:
        content = self.expected["content"]
        sees_writers = not may_have_writer(candidate)
        with FileLock(self.call, self.path, candidate) as locked:
            tail, is_same_file = appended(self.path, content), self.is_same_file()
            # What was appended while the new file went to disk comes after this edit, and stays.
            # Without that, a slow disk would never let a busy file be edited.
            if tail is None or (tail and (self.options.get("validate") or not is_same_file)):
                raise OutdatedError
            try:
                append(locked, tail)
                self.move_into_place(locked)
            except FileNotFoundError:
                raise OutdatedError from None  # Another host took this one for dead.
        self.is_in_place = True
        if is_same_file:
            deadline = time.monotonic() + WRITER_PATIENCE_SECONDS
            while sees_writers and may_have_writer(self.former) and time.monotonic() < deadline:
                time.sleep(0.001)
            append(self.path, (appended(self.former, content) or b"")[len(tail) :])


def refusal(call: Call, path: str, expected: "Fields") -> "Fields":
    """Say what is there now. A file that the plan had read is sent as output."""
    try:
        status = distgl_read.stat(call, path, follow=True, checksum=None)
        is_wanted = expected["was_read"] and status and status["size"] <= LARGEST_SENT_BACK
        sent = is_wanted and os.path.isfile(raw(path)) and distgl_read.read(call, path)
    except OSError:
        sent = False  # The next plan asks for itself, and meets the error if it lasts.
    return {"refused": status if sent else None}


def write(call: Call, path: str, source: "Optional[str]", options: "Fields", expected: "Fields") -> "Fields":
    """As `distgl_write.write`."""
    edit = Edit(call, raw(path), options, expected)
    try:
        if expected["content"]:
            edit.keep_former()
        edit.check()
        edit.put(distgl_write.chunks_of(raw(source)) if source else call.chunks())
    except (OutdatedError, OSError) as error:
        if isinstance(error, OSError) and not edit.is_outdated_by(error):
            raise
        if options["backup"]:
            discard(raw(options["backup"]))
        return refusal(call, path, expected)
    finally:
        discard(edit.former)
    return {"made": distgl_read.stat(call, path, follow=False, checksum=None)}


def link(call: Call, path: str, target: str, *, hard: bool) -> "Fields":
    """As `distgl_write.link`, where the plan saw nothing."""
    try:
        (os.link if hard else os.symlink)(raw(target), raw(path))
    except FileExistsError:
        if os.path.exists(raw(path)):
            return {"refused": None}
        return {"made": distgl_write.link(call, path, target, hard=hard)}
    return {"made": distgl_read.stat(call, path, follow=False, checksum=None)}


def remove(call: Call, path: str, expected: "Fields") -> "Fields":
    """Remove a file that the plan read."""
    name, token = raw(path), temporary_beside(raw(path))
    try:
        open(token, "xb").close()
        with FileLock(call, name, token):
            require(name, expected)
            os.unlink(name)
    except OutdatedError:
        return refusal(call, path, expected)
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None
    finally:
        discard(token)
    return {"made": None}


def rewrite(call: Call, reader: "List[str]", seen: str, writer: "List[str]", environment: "Dict[str, str]") -> "Fields":
    """Run `writer` on the call's input, if `reader` still prints `seen`. Gives its exit code."""
    said: List[bytes] = []
    child = start(reader, None, environment, with_input=False)
    attend(call, child, lambda data, stream: said.append(data if stream == STDOUT else b""))
    if b"".join(said) != raw(seen):
        return {"refused": None}
    return {"made": run(call, writer, None, environment)}
