"""Makes many small files and their folders in one call, with one wait for the disk."""

import os

from distgl_core import Call, raw
from distgl_file_lock import discard, temporary_beside
from distgl_stream import Reader
from distgl_write import Replacement, make_directory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Tuple

    Attributes = Dict[str, Any]


def sync_file_system(folder: bytes) -> None:
    """Write one file system through to its disk. Syncing all could hang on a dead mount."""
    import ctypes

    syncfs = getattr(ctypes.CDLL(None, use_errno=True), "syncfs", None)
    if not syncfs or not os.access(folder, os.R_OK):
        return os.sync()
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), folder)
    finally:
        os.close(descriptor)
    return None


def write_all(call: Call, entries: "List[Tuple[str, bool, Attributes]]") -> None:
    """Make each path a folder or, from the input's next block, a file. No file is replaced unless all are whole."""
    reader = Reader(call)
    staged: List[Tuple[Replacement, bytes]] = []
    folders: Dict[int, bytes] = {}
    installed = 0
    try:
        for name, is_folder, attributes in entries:
            if is_folder:
                make_directory(call, name, attributes)
                continue
            path = raw(name)
            replacement, candidate = Replacement(call, path, {"attributes": attributes}), temporary_beside(path)
            staged.append((replacement, candidate))
            try:
                replacement.prepare(candidate, [reader.block()], durable=False)
                folders[os.stat(candidate).st_dev] = os.path.dirname(path) or b"."
            except OSError as error:
                raise OSError(error.errno, error.strerror, path) from None
        for folder in folders.values():
            sync_file_system(folder)
        for replacement, candidate in staged:
            replacement.install(candidate)
            installed += 1
    finally:
        for _, candidate in staged[installed:]:
            discard(candidate)
