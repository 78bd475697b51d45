"""What must happen to a folder on a node to match the controller's manifest."""

import os
from stat import S_IFMT, S_IMODE, S_IRWXU, S_ISDIR, S_ISREG

from distgl_core import text
from distgl_tree import ENTRY, RECORDS, SECRETS, excluder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

    # Path, mode, size, time in nanoseconds, and a link's target or why a folder was not listed whole.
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
        self.obstacles: Set[bytes] = set()
        # Folders that cannot be read here, with the reason; and those within them, with none.
        self.closed: Dict[bytes, Optional[str]] = {}
        self.shut_out = 0
        for index, entry in enumerate(entries_of(manifest)):
            path, mode, size, time, target = entry
            self.paths.add(path)
            try:
                is_new = self.new_folders and path.rpartition(b"/")[0] in self.new_folders
                found = None if is_new else self.look(path)
            except OSError as error:
                if b"/" not in path:
                    raise
                self.closed.setdefault(path.rpartition(b"/")[0], error.strerror)
                if S_ISDIR(mode):
                    self.closed[path] = None
                self.shut_out += not S_ISDIR(mode)
                continue
            if found and S_ISDIR(found.st_mode) != S_ISDIR(mode):
                self.obstacles.add(path)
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
        self.folders = [entry for entry in self.folders if entry[0] not in self.closed]

    def look(self, path: bytes) -> "Optional[os.stat_result]":
        """Describe what is at a path now."""
        try:
            return os.lstat(self.root + path)
        except FileNotFoundError:
            return None

    def remove(self, paths: "List[bytes]") -> None:
        """Remove files and emptied folders."""
        for path in paths:
            found = self.look(path)
            if found:
                (os.rmdir if S_ISDIR(found.st_mode) else os.unlink)(self.root + path)

    def open_folders(self) -> None:
        """Let the owner write to read-only folders, until `close_folders`."""
        for path, mode, _, _, problem in self.folders:
            if mode & S_IRWXU != S_IRWXU and not problem and path not in self.new_folders:
                os.chmod(self.root + path, S_IMODE(mode) | S_IRWXU)

    def make_folders(self) -> None:
        """Make the missing folders."""
        os.makedirs(self.root, exist_ok=True)
        for path, mode, *_ in self.folders:
            if path in self.new_folders:
                os.makedirs(self.root + path, S_IMODE(mode) | S_IRWXU, exist_ok=True)

    def close_folders(self) -> None:
        """Set modes and times last, since writing into a folder changes its time."""
        for path, mode, _, time, problem in reversed(self.folders):
            if problem:  # The mode that kept the source's folder from being read must not lock this one.
                continue
            found = os.lstat(self.root + path)
            if found.st_mode != mode:
                os.chmod(self.root + path, S_IMODE(mode))
            if not is_same_time(found.st_mtime_ns, time):
                os.utime(self.root + path, ns=(time, time))


class Extras:
    """What a folder holds and the manifest lacks, without what must be kept."""

    def __init__(
        self, changes: Changes, excludes: "List[Dict[str, Any]]", left_out: "List[str]", in_use: "List[List[int]]"
    ) -> None:
        self.changes = changes
        self.is_excluded = excluder(excludes)
        incomplete = {path for path, _, _, _, problem in changes.folders if problem} - changes.obstacles
        self.untouched = {*map(bytes.fromhex, left_out), *incomplete, *changes.closed}
        self.marks = set(map(tuple, in_use))
        # A folder comes after what it holds.
        self.paths: List[bytes] = []
        self.in_use: List[bytes] = []
        self.extra_files = self.all_files = 0

    def find(self, folder: bytes) -> bool:
        """Go through a folder. Says whether anything stays in it."""
        changes, stays = self.changes, False
        for item in list(os.scandir(changes.root + folder)):
            path, is_folder = folder + item.name, item.is_dir(follow_symlinks=False)
            is_listed = path in changes.paths and path not in changes.obstacles
            self.all_files += not is_folder
            if is_listed and not is_folder:
                stays = True
                continue
            is_kept = item.name in (RECORDS, SECRETS) or path in self.untouched or self.is_excluded(path, is_folder)
            found = None if is_kept else changes.look(path)
            if found and (found.st_ino, found.st_mtime_ns) in self.marks:
                is_kept = True
                self.in_use += [] if is_listed else [path]
            elif found and is_folder:
                is_kept = self.find_if_readable(path)
            if is_kept or is_listed:
                stays = True
            else:
                self.extra_files += not is_folder
                self.paths.append(path)
        return stays

    def find_if_readable(self, folder: bytes) -> bool:
        """As `find`. A folder that cannot be read stays."""
        try:
            return self.find(folder + b"/")
        except OSError as error:
            self.changes.closed[folder] = error.strerror
            return True

    def findings(self) -> "Dict[str, Any]":
        """Fill in `Findings` of guards.rs."""
        return {
            "extras": [text(path) for path in self.paths],
            "extra_files": self.extra_files,
            "all_files": self.all_files,
            "in_use": [text(path) for path in self.in_use],
            "closed": [f"{text(path)}/: {why}" for path, why in self.changes.closed.items() if why],
            "shut_out": self.changes.shut_out,
        }
