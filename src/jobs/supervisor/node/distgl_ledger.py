"""The ledger lists a job's processes and shared memory on this node, so that exactly those can be removed.

It lies on the node's own disk, so that it can be read after the supervisor was killed and while
the workspace does not answer.
"""

import os
import stat
import time
from _signal import SIGCONT, SIGKILL, SIGTERM  # type: ignore[import-not-found]  # `signal` is slow to import

import distgl_shm
from distgl_family import with_descendants
from distgl_json import pack, unpack
from distgl_system import (
    boot_id,
    is_alive,
    names_in,
    process,
    processes,
    remove,
    slurp,
    write_whole,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Container, Dict, Iterable, List, Optional, Set

    from distgl_system import Process

VERSION = 1
HOME = f"/tmp/distgl-jobs-{os.geteuid()}"
HOOK = "sitecustomize.py"
GUARD_NAME = b"distgl-job"
TERMINATION_SECONDS = 2
KILLING_SECONDS = 5


def is_private(folder: str) -> bool:
    """Say whether only this user can have put anything there."""
    try:
        status = os.lstat(folder)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077


def send_signal(identities: "Dict[int, int]", number: int) -> None:
    """Signal each process that is still the one recorded."""
    for pid, started in identities.items():
        try:
            if is_alive(pid, started):
                os.kill(pid, number)
        except OSError:
            continue


def environment_of(pid: int) -> "Dict[bytes, bytes]":
    """Return the variables that a process was started with, if this user may read them."""
    entries = slurp(f"/proc/{pid}/environ").split(b"\0")
    return dict(entry.partition(b"=")[::2] for entry in entries)


def unguarded_jobs() -> "Set[str]":
    """List the jobs that have processes here, and whose supervisor is gone."""
    found = set()
    for pid in processes():
        variables = environment_of(pid)
        job, supervisor = variables.get(b"DISTGL_JOB_ID", b""), variables.get(b"DISTGL_SUPERVISOR", b"")
        if job.isalnum() and supervisor.isdigit() and not is_guard(int(supervisor)):
            try:
                # Root can read everybody's variables, and sweeps only its own jobs.
                if os.stat(f"/proc/{pid}").st_uid == os.geteuid():
                    found.add(job.decode())
            except OSError:
                continue
    return found


def is_guard(pid: int) -> bool:
    """Say whether this is a living keeper or supervisor."""
    found = process(pid)
    return bool(found and not found.is_zombie and slurp(f"/proc/{pid}/comm").strip() == GUARD_NAME)


class Ledger:
    """`guards` are the keeper and the supervisor; `processes` are all the others."""

    def __init__(self, entries: "Dict[str, Any]") -> None:
        self.entries = entries
        self.folder = os.path.join(HOME, entries["id"])
        self.saved = b""

    @classmethod
    def blank(cls, job: str) -> "Ledger":
        """Make a ledger that lists nothing yet. What is in /dev/shm by now does not count as the job's."""
        entries: Dict[str, Any] = {"version": VERSION, "id": job, "boot": boot_id(), "guards": [], "processes": []}
        entries.update(shared_memory={}, shared_memory_names=[], shared_memory_before=distgl_shm.listing())
        entries.update(segments=[], segments_before=list(distgl_shm.private_segments()))
        return cls(entries)

    @classmethod
    def create(cls, job: "Dict[str, Any]") -> "Ledger":
        """Start a ledger, with this process as its first guard."""
        ledger = cls.blank(job["id"])
        ledger.entries.update((key, job[key]) for key in ("number", "workspace", "shared_memory_names", "stop_grace"))
        ledger.make_folder(job["hook"])
        ledger.add_guard()
        return ledger

    def make_folder(self, hook: str) -> None:
        """Make the ledger's folder, which is also where the job's Pythons find the hook."""
        os.makedirs(HOME, 0o700, exist_ok=True)
        if not is_private(HOME):
            raise OSError(HOME + " belongs to someone else or is open to others: remove it")
        os.makedirs(self.folder, 0o700, exist_ok=True)
        write_whole(os.path.join(self.folder, HOOK), hook.encode(), durable=False)

    def restore(self, hook: str) -> None:
        """Put the folder back if something has cleaned /tmp."""
        if not {HOOK, "ledger.json"}.issubset(names_in(self.folder)):
            try:
                self.make_folder(hook)
            except OSError:
                return
            self.saved = b""
            self.save()

    @classmethod
    def load(cls, job: str) -> "Optional[Ledger]":
        """Read a job's ledger, if it has one here."""
        try:
            entries = unpack(slurp(os.path.join(HOME, job, "ledger.json")))
        except ValueError:
            return None
        return cls(entries) if is_private(HOME) and entries.get("version") == VERSION else None

    @classmethod
    def load_all(cls) -> "List[Ledger]":
        """Read all of this user's ledgers."""
        return [ledger for ledger in map(cls.load, names_in(HOME)) if ledger]

    def save(self, *, must: bool = False) -> None:
        """Write what changed. A full disk is no reason to end a job that already runs."""
        content = pack(self.entries)
        try:
            if content != self.saved:
                write_whole(os.path.join(self.folder, "ledger.json"), content, durable=False)
                self.saved = content
        except OSError:
            if must:
                raise

    def add_guard(self) -> None:
        """Enter the calling process as one that watches over the job."""
        self.entries["guards"].append([os.getpid(), processes()[os.getpid()].started])
        self.save(must=True)

    def is_guarded(self) -> bool:
        """Say whether some process still watches over the job."""
        return self.entries["boot"] == boot_id() and any(is_alive(*guard) for guard in self.entries["guards"])

    def track(self, marked: "Iterable[int]" = ()) -> "Dict[int, Process]":
        """Enter the job's present processes and shared memory. Returns them, with the zombies."""
        entries, table = self.entries, processes()
        guards, known = (
            {pid for pid, started in entries[key] if pid in table and table[pid].started == started}
            for key in ("guards", "processes")
        )
        parents = {pid: each.parent for pid, each in table.items()}
        family = with_descendants(guards | known | (set(marked) & set(table)), parents) - guards
        makers = family.union(pid for pid, _ in entries["processes"])
        # A ledger of 0.1.0 lists no segments.
        entries["segments"] = [
            [segment, maker]
            for segment, (maker, _) in distgl_shm.private_segments().items()
            if [segment, maker] in entries.get("segments", [])
            or (maker in makers and segment not in entries.get("segments_before", []))
        ]
        # torch removes such a file just after making it, so a process that is killed in between leaves it unheld.
        names = [f"torch_{pid}_*" for pid in makers]
        entries["processes"] = [[pid, table[pid].started] for pid in sorted(family) if not table[pid].is_zombie]
        now = distgl_shm.listing()
        kept = {name: inode for name, inode in entries["shared_memory"].items() if name in now}
        fresh = {name: row for name, row in now.items() if kept.get(name) != row[0]}
        names.extend(entries["shared_memory_names"])
        made = distgl_shm.made_by(family, fresh, entries["shared_memory_before"], names)
        entries["shared_memory"] = {**kept, **made}
        self.save()
        return {pid: table[pid] for pid in family}

    def strays(self) -> "List[int]":
        """If a guard is gone, list the processes with the job's id in their environment, which it may have missed."""
        guards = self.entries["guards"]
        if guards and all(is_alive(*guard) for guard in guards):
            return []
        return [pid for pid in processes() if environment_of(pid).get(b"DISTGL_JOB_ID") == self.entries["id"].encode()]

    def living(self, marked: "Iterable[int]" = ()) -> "Dict[int, int]":
        """Return the start time of each of the job's processes."""
        self.track(marked)
        return dict(self.entries["processes"])

    def end_processes(self, already_leaving: "Container[int]" = ()) -> int:
        """Send SIGTERM to all processes, and later SIGKILL. Returns how many there were."""
        living = self.living(self.strays())
        count = len(living)
        send_signal({pid: living[pid] for pid in living if pid not in already_leaving}, SIGTERM)
        send_signal(living, SIGCONT)
        patience = time.monotonic() + TERMINATION_SECONDS
        while living and time.monotonic() < patience + KILLING_SECONDS:
            if time.monotonic() > patience:
                send_signal(living, SIGKILL)
            time.sleep(0.03)
            living = self.living()
        return count

    def clear(self, already_leaving: "Container[int]" = ()) -> "Dict[str, int]":
        """Remove the job's processes and shared memory, and count them. What cannot be ended stays in the ledger."""
        counts = {"processes": 0, "files": 0, "survivors": 0}
        if self.entries["boot"] == boot_id():
            counts["processes"] = self.end_processes(already_leaving)
            counts["files"] = distgl_shm.remove_unused(self.entries["shared_memory"])
            distgl_shm.remove_unused_segments(self.entries["segments"])
            counts["survivors"] = len(self.entries["processes"])
        return counts

    def close(self) -> None:
        """Remove the ledger, unless it lists a process that could not be ended."""
        if self.entries["boot"] != boot_id() or not self.entries["processes"]:
            self.discard()

    def sweep(self) -> "Dict[str, int]":
        """Remove all that the job has here, and count it."""
        counts = self.clear()
        self.close()
        return counts

    def discard(self) -> None:
        """Remove the ledger's folder."""
        for folder in (os.path.join(self.folder, "__pycache__"), self.folder):
            for name in names_in(folder):
                remove(os.path.join(folder, name))
            try:
                os.rmdir(folder)
            except OSError:
                continue
