"""The node's half of `push`: compares a manifest with a folder, then takes in what differs."""

import os
import struct
from stat import S_IFMT, S_IMODE, S_IRWXU, S_ISDIR, S_ISLNK, S_ISREG

from distgl_core import Call, RefusedError, raw, text
from distgl_tree import CONTENT, ENTRY, PARTIAL, RECORDS, WHOLE, Reader, excluder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable, Iterator, List, Optional, Set, Tuple

    # Path, mode, size, time in nanoseconds, and a link's target.
    Entry = Tuple[bytes, int, int, int, bytes]

SECOND = 10**9


def entries_of(manifest: bytes) -> "Iterator[Entry]":
    """Decode a manifest."""
    end = 0
    while end < len(manifest):
        mode, size, time, path_length, target_length = ENTRY.unpack_from(manifest, end)
        start = end + ENTRY.size
        middle = start + path_length
        end = middle + target_length
        yield manifest[start:middle], mode, size, time, manifest[middle:end]


def is_same_time(kept: int, wanted: int) -> bool:
    """Allow for a file system that keeps only microseconds, or only seconds."""
    return kept // 1000 == wanted // 1000 or kept == wanted // SECOND * SECOND


class Changes:
    """What must happen to a folder. Finding that out changes nothing, and looks through no link."""

    def __init__(self, root: bytes, manifest: bytes) -> None:
        self.root = root
        self.paths: Set[bytes] = set()
        self.folders: List[Entry] = []
        self.new_folders: Set[bytes] = set() if os.path.isdir(root) else {b""}
        self.wanted: List[Tuple[int, Entry]] = []
        self.modes: List[Entry] = []
        # A folder where a file belongs, or the reverse.
        self.obstacles: List[bytes] = []
        for index, entry in enumerate(entries_of(manifest)):
            path, mode, size, time, target = entry
            self.paths.add(path)
            found = None if self.new_folders and path.rpartition(b"/")[0] in self.new_folders else self.look(path)
            if found and S_ISDIR(found.st_mode) != S_ISDIR(mode):
                self.obstacles.append(path)
            if found and S_IFMT(found.st_mode) != S_IFMT(mode):
                found = None
            if S_ISREG(mode):
                if not found or found.st_size != size or not is_same_time(found.st_mtime_ns, time):
                    self.wanted.append((index, entry))
                elif found.st_mode != mode:
                    self.modes.append(entry)
            elif S_ISDIR(mode):
                self.folders.append(entry)
                if not found:
                    self.new_folders.add(path)
            elif not found or os.readlink(root + path) != target:
                self.wanted.append((index, entry))

    def look(self, path: bytes) -> "Optional[os.stat_result]":
        """Describe what is at a path now."""
        try:
            return os.lstat(self.root + path)
        except FileNotFoundError:
            return None

    def extras(self, folder: bytes, is_excluded: "Callable[[bytes], bool]", found: "List[bytes]") -> bool:
        """List what the manifest lacks, a folder after what it holds. Says whether anything stays."""
        stays = False
        for item in list(os.scandir(self.root + folder)):
            path = folder + item.name
            is_kept = item.name == RECORDS or is_excluded(path)
            if not is_kept and item.is_dir(follow_symlinks=False):
                is_kept = self.extras(path + b"/", is_excluded, found)
            if is_kept or (path in self.paths and path not in self.obstacles):
                stays = True
            else:
                found.append(path)
        return stays

    def remove(self, paths: "List[bytes]") -> None:
        """Remove files and emptied folders."""
        for path in paths:
            found = self.look(path)
            if found:
                (os.rmdir if S_ISDIR(found.st_mode) else os.unlink)(self.root + path)

    def open_folders(self) -> None:
        """Let the owner write to read-only folders, until `close_folders`."""
        for path, mode, *_ in self.folders:
            if mode & S_IRWXU != S_IRWXU and path not in self.new_folders:
                os.chmod(self.root + path, S_IMODE(mode) | S_IRWXU)

    def make_folders(self) -> None:
        """Make the missing folders."""
        os.makedirs(self.root, exist_ok=True)
        for path, mode, *_ in self.folders:
            if path in self.new_folders:
                os.makedirs(self.root + path, S_IMODE(mode) | S_IRWXU, exist_ok=True)

    def close_folders(self) -> None:
        """Set modes and times last, since writing into a folder changes its time."""
        for path, mode, _, time, _ in reversed(self.folders):
            found = os.lstat(self.root + path)
            if found.st_mode != mode:
                os.chmod(self.root + path, S_IMODE(mode))
            if not is_same_time(found.st_mtime_ns, time):
                os.utime(self.root + path, ns=(time, time))


def write_file(reader: Reader, partial: bytes, mode: int) -> bool:
    """Write the next content of the stream. Says whether the sender vouches for it."""
    left, time = CONTENT.unpack(reader.exactly(CONTENT.size))
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        while left:
            piece = reader.piece(left)
            left -= len(piece)
            while piece:
                piece = piece[os.write(descriptor, piece) :]
        os.fchmod(descriptor, S_IMODE(mode))
        os.utime(descriptor, ns=(time, time))
    finally:
        os.close(descriptor)
    return reader.piece(1) == WHOLE


def place(reader: Reader, destination: bytes, entry: "Entry", partial_name: bytes) -> None:
    """Replace a file or a link in one step."""
    _, mode, _, time, target = entry
    partial = destination.rpartition(b"/")[0] + partial_name
    try:
        if S_ISLNK(mode):
            os.symlink(target, partial)
            os.utime(partial, ns=(time, time), follow_symlinks=False)
        elif not write_file(reader, partial, mode):
            os.unlink(partial)
            return
        os.rename(partial, destination)
    except Exception as error:
        if os.path.lexists(partial):
            os.unlink(partial)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, destination) from None
        raise


def receive(call: Call, folder: str, excludes: "List[str]", *, delete: bool, dry_run: bool) -> "List[str]":
    """Make a folder match the controller's. Returns what was deleted."""
    root, reader = raw(folder) + b"/", Reader(call)
    if delete and os.path.realpath(root) in (b"/", os.path.realpath(os.path.expanduser(b"~"))):
        raise RefusedError("--delete is refused for / and the home folder")
    changes = Changes(root, reader.block())
    if changes.obstacles and not delete:
        raise RefusedError(text(root + changes.obstacles[0]) + " is a folder on one side only; --delete replaces it")
    extras: List[bytes] = []
    if delete and b"" not in changes.new_folders:
        changes.extras(b"", excluder(excludes), extras)
    call.emit(struct.pack(f">{len(changes.wanted)}I", *(index for index, _ in changes.wanted)))
    if not dry_run:
        changes.open_folders()
        in_the_way = tuple(path + b"/" for path in changes.obstacles)
        changes.remove([path for path in extras if (path + b"/").startswith(in_the_way)])
        changes.make_folders()
        partial_name = b"/" + PARTIAL + os.urandom(6).hex().encode()
        for _, entry in changes.wanted:
            place(reader, root + entry[0], entry, partial_name)
        for path, mode, *_ in changes.modes:
            os.chmod(root + path, S_IMODE(mode))
        changes.remove([path for path in extras if not (path + b"/").startswith(in_the_way)])
        changes.close_folders()
    return [text(path) for path in extras]
