"""Primitives that look at a node and change nothing."""

import errno
import grp
import os
import pwd
import sys

from distgl_core import Call, raw, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, Optional

CHUNK = 1 << 18
ABSENT = (errno.ENOENT, errno.ENOTDIR)


def look_up(table: "Callable[[Any], Any]", key: object) -> "Any":
    """Return an entry of the user or group database, or None."""
    try:
        return table(key)
    except (KeyError, OverflowError):
        return None


def hasher(algorithm: str, size: int) -> "Any":
    """Start a hash. Loading OpenSSL for `hashlib` pays only for a large file."""
    if algorithm == "sha1" and size <= CHUNK and "_sha1" in sys.builtin_module_names:
        return __import__("_sha1").sha1()
    import hashlib

    return hashlib.new(algorithm)


def digest(call: Call, path: bytes, state: "Any") -> str:
    """Hash a file."""
    with open(path, "rb", buffering=0) as file:
        for count, chunk in enumerate(iter(lambda: file.read(CHUNK), b""), 1):
            state.update(chunk)
            if count % 64 == 0:
                call.emit(b"")
    return str(state.hexdigest())


def stat(call: Call, path: str, *, follow: bool, checksum: "Optional[str]") -> "Optional[Dict[str, Any]]":
    """Describe a path. None if nothing is there."""
    name = raw(path)
    try:
        status = os.stat(name, follow_symlinks=follow)
    except OSError as error:
        if error.errno in ABSENT:
            return None
        raise
    fields = ("mode", "uid", "gid", "size", "ino", "dev", "nlink", "atime", "mtime", "ctime")
    found = {field: getattr(status, "st_" + field) for field in (*fields, "blocks", "blksize", "rdev")}
    user, group = look_up(pwd.getpwuid, status.st_uid), look_up(grp.getgrgid, status.st_gid)
    file_type = status.st_mode & 0o170000
    found.update(
        owner=user and user.pw_name,
        group=group and group.gr_name,
        readable=os.access(name, os.R_OK),
        writable=os.access(name, os.W_OK),
        executable=os.access(name, os.X_OK),
        real_path=text(os.path.realpath(name)),
        link_target=text(os.readlink(name)) if file_type == 0o120000 else None,
    )
    if checksum and file_type == 0o100000 and found["readable"]:
        found["checksum"] = digest(call, name, hasher(checksum, status.st_size))
    return found


def read(call: Call, path: str) -> bool:
    """Send a file's content as output. False if nothing is there."""
    try:
        with open(raw(path), "rb", buffering=0) as file:
            for chunk in iter(lambda: file.read(CHUNK), b""):
                if call.cancelled:
                    break
                call.emit(chunk)
    except OSError as error:
        if error.errno in ABSENT:
            return False
        raise
    return True


def list_directory(_: Call, path: str) -> "Optional[List[str]]":
    """List a folder's names, sorted. None if there is no such folder."""
    try:
        return sorted(text(name) for name in os.listdir(raw(path)))
    except OSError as error:
        if error.errno in ABSENT:
            return None
        raise


def glob(_: Call, pattern: str) -> "List[str]":
    """List the paths that match a shell pattern."""
    if not any(mark in pattern for mark in "*?["):
        return [pattern] if os.path.lexists(raw(pattern)) else []
    from glob import iglob

    return sorted(text(path) for path in iglob(raw(pattern)))


def which(_: Call, program: str, folders: "List[str]") -> "Optional[str]":
    """Find a program in the first of `folders` that has it."""
    paths = (raw(os.path.join(folder, program)) for folder in folders)
    return next((text(path) for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def user(_: Call, name: str) -> "Optional[Dict[str, Any]]":
    """Look a user up by name or, failing that, by number."""
    entry = look_up(pwd.getpwnam, name) or (name.isdigit() and look_up(pwd.getpwuid, int(name)))
    return dict(zip(("name", "password", "uid", "gid", "comment", "home", "shell"), entry)) if entry else None


def group(_: Call, name: str) -> "Optional[Dict[str, Any]]":
    """Look a group up by name or, failing that, by number."""
    entry = look_up(grp.getgrnam, name) or (name.isdigit() and look_up(grp.getgrgid, int(name)))
    return dict(zip(("name", "password", "gid"), entry)) if entry else None
