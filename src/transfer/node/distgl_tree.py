"""What sending and receiving a folder share. manifest.rs describes the format."""

import os
import struct

from distgl_core import Call, RefusedError, raw

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable, List

LENGTH = struct.Struct(">Q")
ENTRY = struct.Struct(">IQqHH")
CONTENT = struct.Struct(">Qq")
WHOLE, SPOILED = b"\1", b"\0"
PARTIAL = b".distgl-partial-"
RECORDS = b".distgl"


class Reader:
    """A call's input as one stream."""

    def __init__(self, call: Call) -> None:
        self.chunks = call.chunks()
        self.rest = memoryview(b"")

    def piece(self, most: int) -> memoryview:
        """Return at least one byte, without copying."""
        if not self.rest:
            self.rest = memoryview(next(self.chunks, b""))
            if not self.rest:
                raise RefusedError("the transfer was cut short")
        piece, self.rest = self.rest[:most], self.rest[most:]
        return piece

    def exactly(self, size: int) -> bytes:
        """Return this many bytes."""
        pieces = []
        while size:
            pieces.append(self.piece(size))
            size -= len(pieces[-1])
        return b"".join(pieces)

    def block(self) -> bytes:
        """Return bytes that come behind their length."""
        return self.exactly(LENGTH.unpack(self.exactly(LENGTH.size))[0])


def excluder(patterns: "List[str]") -> "Callable[[bytes], bool]":
    """Make a test of whether a pattern fits a path or, if it has no slash, the path's last name."""
    if not patterns:
        return lambda _: False
    from fnmatch import fnmatchcase

    def is_excluded(path: bytes) -> bool:
        whole = path.decode("utf-8", "replace")
        name = whole.rpartition("/")[2]
        return any(fnmatchcase(whole if "/" in each else name, each.lstrip("/")) for each in patterns)

    return is_excluded


def kind_of(_: Call, path: str) -> str:
    """Say what a path leads to."""
    if os.path.isdir(raw(path)):
        return "folder"
    try:
        os.stat(raw(path))
    except FileNotFoundError:
        return "missing"
    return "file" if os.path.isfile(raw(path)) else "special"
