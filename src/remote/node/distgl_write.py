"""Primitives that change files, and mostly return the new status. A file is replaced whole or not at all."""

import errno
import os

import distgl_read
from distgl_core import Call, RefusedError, raw, text
from distgl_file_lock import FileLock, discard, temporary_beside
from distgl_processes import attend, start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterable, Iterator, List, Optional

    # `owner` and `group`, as names or numbers, and `mode`. None leaves one as it is.
    Attributes = Dict[str, Any]
    Status = Optional[Dict[str, Any]]

CHUNK = 1 << 18
CHUNKS_PER_WRITEBACK = 128


def numeric_id(name: "Optional[str]", kind: str) -> int:
    """Resolve an owner or a group for chown, where -1 keeps the present one."""
    import grp
    import pwd

    if name is None:
        return -1
    if name.isdigit():
        return int(name)
    try:
        return pwd.getpwnam(name).pw_uid if kind == "user" else grp.getgrnam(name).gr_gid
    except KeyError:
        action = "chown" if kind == "user" else "chgrp"
        raise RefusedError(action + " failed: failed to look up " + kind + " " + name) from None


def apply_attributes(path: bytes, attributes: "Attributes") -> None:
    """Set the owner first, because chown clears the setuid bit. Links have no mode."""
    ids = numeric_id(attributes["owner"], "user"), numeric_id(attributes["group"], "group")
    if ids != (-1, -1):
        os.lchown(path, *ids)
    if attributes["mode"] is not None and not os.path.islink(path):
        os.chmod(path, attributes["mode"])


def set_attributes(call: Call, path: str, attributes: "Attributes") -> "Status":
    """Set owner, group and mode of the path itself, not of a link's target."""
    apply_attributes(raw(path), attributes)
    return distgl_read.stat(call, path, follow=False, checksum=None)


def chunks_of(path: bytes) -> "Iterator[bytes]":
    """Yield a file's content."""
    with open(path, "rb", buffering=0) as file:
        yield from iter(lambda: file.read(CHUNK), b"")


def fill(path: bytes, content: "Iterable[bytes]", flags: int, mode: int, *, durable: bool = True) -> None:
    """Write all of `content` from the file's start, and through to the disk if it is to be `durable`."""
    with open(os.open(path, os.O_WRONLY | flags, mode), "wb") as file:
        for count, chunk in enumerate(content, 1):
            file.write(chunk)
            if count % CHUNKS_PER_WRITEBACK == 0 and hasattr(os, "posix_fadvise"):
                # This starts the disk's work, so that little is left to wait for at the end.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        file.flush()
        file.truncate()
        if durable:
            os.fsync(file.fileno())


def inherit(path: bytes, model: bytes) -> None:
    """Give a new file the owner, mode and extended attributes of the one that it replaces."""
    old = os.stat(model)
    try:
        os.chown(path, old.st_uid, old.st_gid)
        for name in os.listxattr(model) if hasattr(os, "listxattr") else []:
            os.setxattr(path, name, os.getxattr(model, name))
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOTSUP):
            raise
    os.chmod(path, old.st_mode & 0o7777)


def validate(call: Call, candidate: bytes, options: "Dict[str, Any]") -> None:
    """Raise unless the validating command, with `%s` for the file, accepts it."""
    said: List[bytes] = []
    argv = [word.replace("%s", text(candidate)) for word in options["validate"]]
    child = start(argv, None, options["environment"], with_input=False)
    code = attend(call, child, lambda data, _: said.append(data))
    if code:
        raise RefusedError("failed to validate: rc:" + str(code) + " error:" + text(b"".join(said)))


def back_up(call: Call, path: bytes, backup: bytes) -> None:
    """Copy a file with its owner, mode and times."""
    Replacement(call, backup, {"attributes": {"owner": None, "group": None, "mode": 0o600}}).replace(chunks_of(path))
    inherit(backup, path)
    old = os.stat(path)
    os.utime(backup, ns=(old.st_atime_ns, old.st_mtime_ns))


def takes_new_files(path: bytes) -> bool:
    """Try whether a file can be made beside `path`. Under /sys, even root cannot."""
    trial = temporary_beside(path)
    try:
        os.close(os.open(trial, os.O_CREAT | os.O_EXCL, 0o600))
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT):
            return False
        raise
    os.unlink(trial)
    return True


class Replacement:
    """One write of the file at `path`. `options` is `WriteOptions` in files.rs."""

    def __init__(self, call: Call, path: bytes, options: "Dict[str, Any]") -> None:
        self.call, self.path, self.options = call, path, options

    def put(self, content: "Iterable[bytes]") -> None:
        """Replace the file, or overwrite it where that is allowed and the only way."""
        in_place = self.options["unsafe_writes"] and not takes_new_files(self.path)
        (self.overwrite if in_place else self.replace)(content)

    def prepare(self, candidate: bytes, content: "Iterable[bytes]", *, durable: bool) -> None:
        """Write the new file. It is private until its final mode is set, unless that mode is the umask's own."""
        attributes = self.options["attributes"]
        inherits = os.path.isfile(self.path) and not os.path.islink(self.path)
        private = inherits or attributes["mode"] is not None
        fill(candidate, content, os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666, durable=durable)
        if inherits:
            inherit(candidate, self.path)
        apply_attributes(candidate, attributes)

    def replace(self, content: "Iterable[bytes]") -> None:
        """Write a new file beside the old one, and install it."""
        path, existed = self.path, os.path.isfile(self.path)
        candidate = temporary_beside(path)
        try:
            self.prepare(candidate, content, durable=True)
            if self.options.get("validate"):
                validate(self.call, candidate, self.options)
            if self.options.get("backup") and existed:
                back_up(self.call, path, raw(self.options["backup"]))
            self.install(candidate)
        except OSError as error:
            if error.filename in (None, candidate):
                error.filename = path
            raise
        finally:
            discard(candidate)

    def install(self, candidate: bytes) -> None:
        """Take the lock, so that this write cannot fall between an edit's check and its rename."""
        if not os.path.isfile(self.path):
            self.move_into_place(candidate)
            return
        with FileLock(self.call, self.path, candidate) as locked:
            self.move_into_place(locked)

    def move_into_place(self, candidate: bytes) -> None:
        """Rename. A bind mount cannot be renamed over, so it is rewritten once there is room."""
        try:
            os.rename(candidate, self.path)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            with open(self.path, "r+b") as file:
                self.check()
                os.posix_fallocate(file.fileno(), 0, max(os.path.getsize(candidate), 1))
            fill(self.path, chunks_of(candidate), 0, 0)
            apply_attributes(self.path, self.options["attributes"])

    def overwrite(self, content: "Iterable[bytes]") -> None:
        """Write in place, once all of `content` has arrived and is valid."""
        import tempfile

        with tempfile.NamedTemporaryFile() as staged:
            fill(raw(staged.name), content, 0, 0)
            if self.options.get("validate"):
                validate(self.call, raw(staged.name), self.options)
            if self.options.get("backup"):
                back_up(self.call, self.path, raw(self.options["backup"]))
            self.check()
            with open(self.path, "wb") as file:
                file.writelines(chunks_of(raw(staged.name)))
        apply_attributes(self.path, self.options["attributes"])

    def check(self) -> None:
        """Raise if the old file must stay. A plain write replaces any."""


def write(call: Call, path: str, source: "Optional[str]", options: "Dict[str, Any]") -> "Status":
    """Write the call's input, or a copy of the node's file `source`."""
    Replacement(call, raw(path), options).put(chunks_of(raw(source)) if source else call.chunks())
    return distgl_read.stat(call, path, follow=False, checksum=None)


def make_directory(call: Call, path: str, attributes: "Attributes") -> "Status":
    """Make a folder and its missing parents, each with `attributes`."""
    name = raw(path)
    parent = os.path.dirname(path.rstrip("/"))
    if parent and not os.path.isdir(raw(parent)):
        make_directory(call, parent, attributes)
    numeric_id(attributes["owner"], "user")  # An unknown owner must not leave a folder behind.
    numeric_id(attributes["group"], "group")
    try:
        os.mkdir(name, 0o777 if attributes["mode"] is None else 0o700)
    except FileExistsError:
        # Another node may have just made it on a shared folder.
        if not os.path.isdir(name):
            raise
    apply_attributes(name, attributes)
    return distgl_read.stat(call, path, follow=False, checksum=None)


def link(call: Call, path: str, target: str, *, hard: bool) -> "Status":
    """Point `path` at `target`, replacing a file or link that is there."""
    candidate = temporary_beside(raw(path))
    try:
        if hard:
            os.link(raw(target), candidate)
        else:
            os.symlink(raw(target), candidate)
        os.rename(candidate, raw(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror, raw(path)) from None
    finally:
        discard(candidate)
    return distgl_read.stat(call, path, follow=False, checksum=None)


def remove(_: Call, path: str) -> None:
    """Remove a file, a link, or a folder with all in it."""
    name = raw(path.rstrip("/") or path)
    try:
        if os.path.isdir(name) and not os.path.islink(name):
            import shutil

            shutil.rmtree(name)
        else:
            os.unlink(name)
    except FileNotFoundError:
        if os.path.lexists(name):
            raise
