"""Measures what a node, its cards and some families of processes use. readings/mod.rs describes a reading."""

import _thread
import os
import resource
import time

import distgl_nvidia
from distgl_system import slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Tuple

    Json = Dict[str, Any]
    # The process ids of each family, by its name.
    Families = Dict[str, List[int]]

TICKS = os.sysconf("SC_CLK_TCK")
# Each kind of reading waits this many times the processor time that it took, so it costs at most 0.25% of a core.
THRIFT = 400
CARD_SECONDS, LONGEST_CARD_SECONDS = 5, 300


def sizes_in(path: str, names: "Tuple[bytes, ...]") -> "List[int]":
    """Read some lines of a file such as /proc/meminfo, in bytes. A missing line counts as 0."""
    text = slurp(path)
    return [int((text.partition(name + b":")[2].split(None, 1) or [b"0"])[0]) << 10 for name in names]


def processor_seconds(pids: "List[int]") -> float:
    """Add up the time of these processes, and of the children that they have waited for."""
    rows = (slurp(f"/proc/{pid}/stat").rpartition(b")")[2].split()[11:15] for pid in pids)
    return sum(int(field) for row in rows for field in row) / TICKS


def traffic(interface: "Optional[str]") -> "Dict[str, float]":
    """Count the bytes through one interface, or else through all but loopback."""
    lines = (line.partition(":") for line in slurp("/proc/net/dev").decode("utf-8", "replace").splitlines()[2:])
    rows = {name.strip(): numbers.split() for name, _, numbers in lines if name.strip() != "lo"}
    device = (interface or "").partition(":")[0]
    chosen = [rows[device]] if device in rows else list(rows.values())
    return {"received": sum(int(row[0]) for row in chosen), "sent": sum(int(row[8]) for row in chosen)}


def mean_load(cards: "List[Json]") -> "Json":
    """Return the mean load of those cards that tell theirs."""
    loads = [card["gpu"] for card in cards if card["gpu"] is not None]
    return {"gpu": round(sum(loads) / len(loads), 1)} if loads else {}


class Cards:
    """Asks nvidia-smi in a thread of its own, since that can take long."""

    def __init__(self) -> None:
        self.cards: Dict[str, Json] = {}
        self.users: List[Json] = []
        self.is_asking, self.due = False, 0.0

    def refresh(self) -> None:
        """Ask again, if it is time."""
        if not self.is_asking and time.monotonic() >= self.due:
            self.is_asking = True
            _thread.start_new_thread(self.ask, ())

    def ask(self) -> None:
        """Take in the answer. One that hangs is not asked again, since each try would leave a process."""
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        try:
            self.cards, self.users = distgl_nvidia.read_load()
        except distgl_nvidia.ToolError as error:
            self.cards, self.users = {}, []
            if error.code is None:
                return
        cost = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        pause = max(CARD_SECONDS, THRIFT * cost) if self.cards else LONGEST_CARD_SECONDS / 5
        self.is_asking, self.due = False, time.monotonic() + min(pause, LONGEST_CARD_SECONDS)

    def of_node(self) -> "Json":
        """Add up all cards."""
        cards = list(self.cards.values())
        sums = {name: sum(card[name] or 0 for card in cards) for name in ("gpu_memory", "gpu_memory_total")}
        return {**mean_load(cards), **sums} if cards else {}

    def of_family(self, pids: "List[int]") -> "Json":
        """Return the memory that these processes hold, and the load of the cards on which they hold it."""
        uses, cards = [use for use in self.users if use["pid"] in pids], self.cards
        load = mean_load([cards[use["card"]] for use in uses if use["card"] in cards])
        return {**load, "gpu_memory": sum(use["memory_mib"] or 0 for use in uses) << 20} if uses else {}


class Meter:
    """Each reading covers the time since the one before, or since the meter was made."""

    def __init__(self, interface: "Optional[str]", families: "Families") -> None:
        self.interface, self.cards = interface, Cards()
        self.cards.refresh()
        self.at, self.counts = time.monotonic(), self.count(families)

    def count(self, families: "Families") -> "Dict[str, float]":
        """Read the counters, which only ever grow."""
        user, nice, system, _, _, hard, soft = map(int, slurp("/proc/stat").split(None, 8)[1:8])
        counts = {name: processor_seconds(pids) for name, pids in families.items()}
        return {"cpu": (user + nice + system + hard + soft) / TICKS, **traffic(self.interface), **counts}

    def read(self, families: "Families") -> "Json":
        """Take a reading."""
        now, counts = time.monotonic(), self.count(families)
        seconds = max(now - self.at, 0.01)
        rates = {name: max(count - self.counts.get(name, 0), 0) / seconds for name, count in counts.items()}
        self.at, self.counts = now, counts
        total, available = sizes_in("/proc/meminfo", (b"MemTotal", b"MemAvailable"))
        node = {"cpu": round(rates["cpu"], 2), "cpus": os.cpu_count(), "memory": total - available}
        node.update(memory_total=total, received=round(rates["received"]), sent=round(rates["sent"]))
        if os.path.isdir("/dev/shm"):
            room = os.statvfs("/dev/shm")
            node.update(shm=(room.f_blocks - room.f_bfree) * room.f_frsize, shm_total=room.f_blocks * room.f_frsize)
        processes = {name: {"cpu": round(rates[name], 2), **self.holdings(pids)} for name, pids in families.items()}
        cards = {
            str(it["index"]): {name: it[name] for name in it if name != "index"} for it in self.cards.cards.values()
        }
        reading = {"time": round(time.time(), 1), "seconds": round(seconds, 2), "processes": processes}
        reading.update(node={**node, **self.cards.of_node()}, cards=cards)
        self.cards.refresh()
        return reading

    def holdings(self, pids: "List[int]") -> "Json":
        """Add up a family's memory. The kernel's own mark also catches a peak between two readings."""
        rows = [sizes_in(f"/proc/{pid}/status", (b"VmRSS", b"RssShmem", b"VmHWM")) for pid in pids]
        memory, shm = sum(row[0] for row in rows), sum(row[1] for row in rows)
        peak = max([memory, *(row[2] for row in rows)])
        return {"memory": memory, "peak_memory": peak, "shm": shm, **self.cards.of_family(pids)}
