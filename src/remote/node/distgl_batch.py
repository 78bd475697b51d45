"""Makes many small files and their folders in one call, with one wait for the disk."""

import os

from distgl_core import Call, raw
from distgl_file_lock import discard, temporary_beside
from distgl_stream import Reader
from distgl_write import Replacement, apply_attributes, inherit, make_directory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Tuple

    Attributes = Dict[str, Any]


def stage(replacement: Replacement, candidate: bytes, content: bytes) -> int:
    """Write the new file as `Replacement.replace` does, but not yet through to the disk. Returns its device."""
    inherits = os.path.isfile(replacement.path) and not os.path.islink(replacement.path)
    attributes = replacement.options["attributes"]
    mode = 0o600 if inherits or attributes["mode"] is not None else 0o666
    with open(os.open(candidate, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb", len(content) + 2) as file:
        file.write(content)
        device = os.fstat(file.fileno()).st_dev
    if inherits:
        inherit(candidate, replacement.path)
    apply_attributes(candidate, attributes)
    return device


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
            staged.append((Replacement(call, path, {"attributes": attributes}), temporary_beside(path)))
            try:
                folders[stage(*staged[-1], reader.block())] = os.path.dirname(path) or b"."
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
