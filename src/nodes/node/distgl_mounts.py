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
        words = {"path": own.split(b" ")[4], "type": kind, "source": source}
        mounts.append({name: os.fsdecode(unescape(word)) for name, word in words.items()})
    return mounts


def unescape(word: bytes) -> bytes:
    """Undo the octal escapes of the mount table and of fstab."""
    for letter in b" \t\n#\\":
        word = word.replace(b"\\%03o" % letter, bytes([letter]))
    return word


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
