"""The node's half of `pull`: lists a folder, then sends the files that the controller asks for."""

import os
import struct
from stat import S_ISDIR, S_ISLNK, S_ISREG

from distgl_core import Call, RefusedError, raw, text
from distgl_stream import Reader
from distgl_tree import CONTENT, ENTRY, LENGTH, PARTIAL, SPOILED, WHOLE, excluder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

    # A path, its status, and a link's target or why a folder could not be listed whole.
    Found = Tuple[bytes, os.stat_result, bytes]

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


def list_folder(
    root: bytes, folder: bytes, is_excluded: "Callable[[bytes, bool], bool]"
) -> "Tuple[List[Found], Optional[OSError]]":
    """Return what can be seen in a folder, and what hid the rest."""
    found, problem = [], None
    try:
        names = sorted(os.listdir(root + folder))
    except OSError as error:
        return [], error
    for path in (folder + name for name in names if not name.startswith(PARTIAL)):
        try:
            status = os.lstat(root + path)
            if not is_excluded(path, S_ISDIR(status.st_mode)):
                found.append((path, status, os.readlink(root + path) if S_ISLNK(status.st_mode) else b""))
        except FileNotFoundError:
            continue
        except OSError as error:
            problem = problem if is_excluded(path, True) else error  # noqa: FBT003
    return found, problem


def walk(root: bytes, is_excluded: "Callable[[bytes, bool], bool]") -> "Iterator[Found]":
    """Yield each path under `root`, a folder before what it holds. Follows no link."""
    waiting, problem = list_folder(root, b"", is_excluded)
    if problem:
        raise problem
    waiting.reverse()
    while waiting:
        path, status, target = waiting.pop()
        if S_ISDIR(status.st_mode):
            inside, problem = list_folder(root, path + b"/", is_excluded)
            waiting += reversed(inside)
            target = raw(problem.strerror or "it cannot be read") if problem else b""
        yield path, status, target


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


def send(call: Call, folder: str, only: "Optional[str]", excludes: "List[Dict[str, Any]]") -> "Dict[str, List[str]]":
    """Offer a folder's contents, or `only` one file of it."""
    root, is_excluded = raw(folder) + b"/", excluder(excludes)
    if only:
        is_wanted = not is_excluded(raw(only), False)  # noqa: FBT003
        found = iter([(raw(only), os.stat(root + raw(only)), b"")] if is_wanted else [])
    else:
        found = walk(root, is_excluded)
    paths, records, special = [], [], []
    for path, status, target in found:
        mode = status.st_mode
        if S_ISREG(mode) or S_ISDIR(mode) or S_ISLNK(mode):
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
