"""Primitives that change files, and mostly return the new status. A file is replaced whole or not at all."""

import errno
import os

import distgl_read
from distgl_core import Call, RefusedError, raw, text
from distgl_processes import attend, start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterable, Iterator, List, Optional

    # `owner` and `group`, as names or numbers, and `mode`. None leaves one as it is.
    Attributes = Dict[str, Any]
    Status = Optional[Dict[str, Any]]

CHUNK = 1 << 18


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


def temporary_beside(path: bytes) -> bytes:
    """Name a file that a rename can turn into `path`. Folders such as cron.d skip dotted names."""
    return os.path.join(os.path.dirname(path), b".distgl-" + os.urandom(6).hex().encode() + b".tmp")


def discard(path: bytes) -> None:
    """Remove a temporary file if it is still there."""
    if os.path.lexists(path):
        os.unlink(path)


def chunks_of(path: bytes) -> "Iterator[bytes]":
    """Yield a file's content."""
    with open(path, "rb", buffering=0) as file:
        yield from iter(lambda: file.read(CHUNK), b"")


def fill(path: bytes, content: "Iterable[bytes]", flags: int, mode: int) -> None:
    """Write all of `content` from the file's start, through to the disk."""
    with open(os.open(path, os.O_WRONLY | flags, mode), "wb") as file:
        for chunk in content:
            file.write(chunk)
        file.flush()
        file.truncate()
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


def check(call: Call, candidate: bytes, options: "Dict[str, Any]") -> None:
    """Raise unless the validating command, with `%s` for the file, accepts it."""
    said: List[bytes] = []
    argv = [word.replace("%s", text(candidate)) for word in options["validate"]]
    child = start(argv, None, options["environment"], with_input=False)
    code = attend(call, child, lambda data, _: said.append(data))
    if code:
        raise RefusedError("failed to validate: rc:" + str(code) + " error:" + text(b"".join(said)))


def move_into_place(candidate: bytes, path: bytes, attributes: "Attributes") -> None:
    """Rename. A bind mount cannot be renamed over, so it is rewritten once there is room."""
    try:
        os.rename(candidate, path)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        with open(path, "r+b") as file:
            os.posix_fallocate(file.fileno(), 0, max(os.path.getsize(candidate), 1))
        fill(path, chunks_of(candidate), 0, 0)
        apply_attributes(path, attributes)


def replace(call: Call, path: bytes, content: "Iterable[bytes]", options: "Dict[str, Any]") -> None:
    """Put `content` at `path`. `options` are the fields of `Write` in plan.rs."""
    attributes, existed = options["attributes"], os.path.isfile(path)
    candidate = temporary_beside(path)
    try:
        # Private until its final mode is set, unless that mode is the umask's own.
        inherits = existed and not os.path.islink(path)
        private = inherits or attributes["mode"] is not None
        fill(candidate, content, os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
        if inherits:
            inherit(candidate, path)
        apply_attributes(candidate, attributes)
        if options.get("validate"):
            check(call, candidate, options)
        if options.get("backup") and existed:
            back_up(call, path, raw(options["backup"]))
        move_into_place(candidate, path, attributes)
    except OSError as error:
        if error.filename in (None, candidate):
            error.filename = path
        raise
    finally:
        discard(candidate)


def back_up(call: Call, path: bytes, backup: bytes) -> None:
    """Copy a file with its owner, mode and times."""
    replace(call, backup, chunks_of(path), {"attributes": {"owner": None, "group": None, "mode": 0o600}})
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


def overwrite(call: Call, path: bytes, content: "Iterable[bytes]", options: "Dict[str, Any]") -> None:
    """Write in place, once all of `content` has arrived and is valid."""
    import tempfile

    with tempfile.NamedTemporaryFile() as staged:
        fill(raw(staged.name), content, 0, 0)
        if options.get("validate"):
            check(call, raw(staged.name), options)
        if options.get("backup"):
            back_up(call, path, raw(options["backup"]))
        with open(path, "wb") as file:
            file.writelines(chunks_of(raw(staged.name)))
    apply_attributes(path, options["attributes"])


def put(call: Call, path: bytes, content: "Iterable[bytes]", options: "Dict[str, Any]") -> None:
    """Replace a file, or overwrite it where that is allowed and the only way."""
    in_place = options["unsafe_writes"] and not takes_new_files(path)
    (overwrite if in_place else replace)(call, path, content, options)


def write(call: Call, path: str, source: "Optional[str]", options: "Dict[str, Any]") -> "Status":
    """Write the call's input, or a copy of the node's file `source`."""
    put(call, raw(path), chunks_of(raw(source)) if source else call.chunks(), options)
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
