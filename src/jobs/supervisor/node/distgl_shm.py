"""Tells a job's files in /dev/shm, and its System V segments, from everybody else's."""

import os

from distgl_system import names_in, open_files, processes, remove, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, Iterable, List, Set, Tuple

    # By name: inode, time of the last change, and owner.
    Listing = Dict[str, List[int]]

FOLDER = "/dev/shm/"
IPC_RMID = 0


def listing() -> "Listing":
    """List the files there."""
    found = {}
    for name in names_in(FOLDER):
        try:
            status = os.lstat(FOLDER + name)
        except OSError:
            continue
        found[name] = [status.st_ino, status.st_ctime_ns, status.st_uid]
    return found


def matches(name: str, patterns: "List[str]") -> bool:
    """Say whether any of the shell patterns fits."""
    from fnmatch import fnmatchcase

    return any(fnmatchcase(name, pattern) for pattern in patterns)


def held_by(pids: "Iterable[int]", *, for_writing: bool) -> "Set[int]":
    """List the inodes that these processes have open or mapped. A semaphore is mapped under another name."""
    inodes = set()
    for pid in pids:
        for line in slurp(f"/proc/{pid}/maps").splitlines():
            if b" /dev/shm/" in line and (not for_writing or line.split()[1] == b"rw-s"):
                inodes.add(int(line.split()[4]))
        for link, target in open_files(pid).items():
            try:
                if target.startswith(FOLDER) and (not for_writing or os.lstat(link).st_mode & 0o200):
                    inodes.add(os.stat(link).st_ino)
            except OSError:
                continue
    return inodes


def made_by(pids: "Iterable[int]", now: "Listing", before: "Listing", patterns: "List[str]") -> "Dict[str, int]":
    """Pick the files that are new and that `pids` write to, or that changed under a reserved name."""
    changed = {name: row[0] for name, row in now.items() if row[2] == os.geteuid() and row != before.get(name)}
    reserved = {name: inode for name, inode in changed.items() if matches(name, patterns)}
    older = {row[0] for row in before.values()}
    unexplained = {name: inode for name, inode in changed.items() if name not in reserved and inode not in older}
    held = held_by(pids, for_writing=True) if unexplained else set()
    return {**reserved, **{name: inode for name, inode in unexplained.items() if inode in held}}


def remove_unused(files: "Dict[str, int]") -> int:
    """Remove these very files, except those that some process uses. Returns how many went."""
    present = {name: row[0] for name, row in listing().items() if files.get(name) == row[0]}
    used = held_by(processes(), for_writing=False) if present else set()
    return sum(remove(FOLDER + name) for name, inode in present.items() if inode not in used)


def private_segments() -> "Dict[int, Tuple[int, int]]":
    """List this user's segments that have no key, each with its maker and the number of its users."""
    rows = (line.split() for line in slurp("/proc/sysvipc/shm").splitlines()[1:])
    return {int(row[1]): (int(row[4]), int(row[6])) for row in rows if (row[0], int(row[9])) == (b"0", os.geteuid())}


def remove_unused_segments(segments: "List[List[int]]") -> None:
    """Remove those of these, each an id and its maker, that no process uses."""
    present = private_segments() if segments else {}
    for segment, maker in segments:
        if present.get(segment) == (maker, 0):
            import ctypes

            ctypes.CDLL(None).shmctl(segment, IPC_RMID, None)
