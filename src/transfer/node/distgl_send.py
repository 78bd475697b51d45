"""The node's half of `pull`: lists a folder, then sends the files that the controller asks for."""

import os
import struct
from stat import S_ISDIR, S_ISLNK, S_ISREG

from distgl_core import Call, RefusedError, raw, text
from distgl_tree import CONTENT, ENTRY, LENGTH, PARTIAL, SPOILED, WHOLE, Reader, excluder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable, Dict, Iterator, List, Optional, Tuple

CHUNK = 1 << 18


class Writer:
    """Packs small pieces into frames."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.pieces: List[bytes] = []
        self.size = 0

    def write(self, data: bytes) -> None:
        """Send `data`, now or with what follows."""
        self.pieces.append(data)
        self.size += len(data)
        if self.size >= CHUNK:
            self.flush()

    def flush(self) -> None:
        """Send what has gathered."""
        if self.call.cancelled:
            raise RefusedError("the transfer was interrupted")
        self.call.emit(b"".join(self.pieces))
        self.pieces, self.size = [], 0


def walk(root: bytes, is_excluded: "Callable[[bytes], bool]") -> "Iterator[Tuple[bytes, os.stat_result]]":
    """Yield each path under `root`, a folder before what it holds. Follows no link."""
    folders = [b""]
    while folders:
        folder = folders.pop()
        for name in sorted(os.listdir(root + folder)):
            path = folder + name
            if name.startswith(PARTIAL) or is_excluded(path):
                continue
            try:
                status = os.lstat(root + path)
            except FileNotFoundError:
                continue
            yield path, status
            if S_ISDIR(status.st_mode):
                folders.append(path + b"/")


def send_file(writer: Writer, path: bytes) -> "Optional[str]":
    """Send one file's content. Returns what spoiled it, if anything did."""
    descriptor, left, problem = None, None, None
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        before = os.fstat(descriptor)
        writer.write(CONTENT.pack(before.st_size, before.st_mtime_ns))
        left = before.st_size
        while left:
            data = os.read(descriptor, min(left, CHUNK))
            if not data:
                break
            writer.write(data)
            left -= len(data)
        after = os.fstat(descriptor)
        if left or (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
            problem = "it changed while it was read"
    except OSError as error:
        problem = error.strerror or "it cannot be read"
    finally:
        if descriptor is not None:
            os.close(descriptor)
    if left is None:
        writer.write(CONTENT.pack(0, 0))
    for rest in range(left or 0, 0, -CHUNK):
        writer.write(bytes(min(rest, CHUNK)))
    writer.write(SPOILED if problem else WHOLE)
    return problem


def send(call: Call, folder: str, only: "Optional[str]", excludes: "List[str]") -> "Dict[str, List[str]]":
    """Offer a folder's contents, or `only` one file of it."""
    root = raw(folder) + b"/"
    found = [(raw(only), os.stat(root + raw(only)))] if only else walk(root, excluder(excludes))
    paths, records, special = [], [], []
    for path, status in found:
        mode = status.st_mode
        if S_ISREG(mode) or S_ISDIR(mode) or S_ISLNK(mode):
            target = os.readlink(root + path) if S_ISLNK(mode) else b""
            records.append(ENTRY.pack(mode, status.st_size, status.st_mtime_ns, len(path), len(target)) + path + target)
            paths.append(path)
        else:
            special.append(text(path))
    writer = Writer(call)
    writer.write(LENGTH.pack(sum(map(len, records))))
    for record in records:
        writer.write(record)
    writer.flush()
    missed = []
    for (index,) in struct.iter_unpack(">I", Reader(call).block()):
        problem = send_file(writer, root + paths[index])
        if problem:
            missed.append(text(paths[index]) + ": " + problem)
    writer.flush()
    return {"special": special, "missed": missed}
