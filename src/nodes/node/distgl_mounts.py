"""Reads the kernel's table of mounts. Unlike stat, that cannot hang on a dead server."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Optional

    # Its keys are `path`, `type` and `source`.
    Mount = Dict[str, str]


def table() -> "List[Mount]":
    """List this process's mounts, oldest first."""
    with open("/proc/self/mountinfo", "rb") as file:
        return parse(file.read())


def parse(mountinfo: bytes) -> "List[Mount]":
    """Read the text of /proc/self/mountinfo. Names come out as the `os` functions spell them."""
    mounts = []
    # Not splitlines: the kernel leaves a carriage return in a name as it is.
    for line in filter(None, mountinfo.split(b"\n")):
        own, _, filesystem = line.partition(b" - ")
        kind, source = filesystem.split(b" ")[:2]
        mounts.append({"path": _unescape(own.split(b" ")[4]), "type": _unescape(kind), "source": _unescape(source)})
    return mounts


def _unescape(word: bytes) -> str:
    """Decode the octal escapes. A backslash in a name is itself escaped, so each one starts an escape."""
    start, *escaped = word.split(b"\\")
    return os.fsdecode(start + b"".join(bytes([int(part[:3], 8)]) + part[3:] for part in escaped))


def mounts_at(path: str, mounts: "Optional[List[Mount]]" = None) -> "List[Mount]":
    """List what is mounted on `path`, bottom first."""
    return [mount for mount in (table() if mounts is None else mounts) if mount["path"] == path]


def mount_holding(path: str, mounts: "Optional[List[Mount]]" = None) -> "Optional[Mount]":
    """Return the topmost mount on `path`, or on the nearest folder above it. Links are not followed."""
    found = None
    for mount in table() if mounts is None else mounts:
        holds_path = (path + "/").startswith(mount["path"].rstrip("/") + "/")
        if holds_path and (found is None or len(mount["path"]) >= len(found["path"])):
            found = mount
    return found
