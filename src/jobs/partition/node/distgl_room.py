"""Estimates the memory that partitioning takes, and compares it with what this process may have."""

import os
import re

from distgl_input import InputError
from distgl_system import slurp

# Fitted to DGL 0.9.0's peaks; docs/partition.md has the measurements.
LIBRARY_BYTES = 250 << 20
BYTES_PER_EDGE, BYTES_PER_EDGE_OF_ONE_PART = 260, 110
BYTES_PER_NODE = 200
# A part's rows are copied out of the whole, and again into its file.
COPIES_OF_A_PART = 2


def amount(size: float) -> str:
    """Spell a number of bytes."""
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.1f} MiB"


def available() -> int:
    """Return what the node has free, or the limit of a control group above this process if that is less."""
    found = re.search(rb"MemAvailable: *(\d+) kB", slurp("/proc/meminfo"))
    limits = [int(found.group(1)) << 10] if found else []
    for line in os.fsdecode(slurp("/proc/self/cgroup")).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        names = group.split("/")
        for depth in range(len(names)):
            folder = os.path.join("/sys/fs/cgroup", controllers, *names[: depth + 1])
            limit = slurp(os.path.join(folder, "memory.limit_in_bytes" if controllers else "memory.max")).strip()
            limits += [int(limit)] if limit.isdigit() else []
    return min(limits, default=2**63)


class Room:
    """Made before anything is read."""

    def __init__(self, parts: int, is_enforced: bool) -> None:
        self.parts, self.is_enforced = parts, is_enforced
        self.available = available()

    def require(self, edges: int, nodes: int, data_bytes: int, how: str) -> str:
        """Return the estimate in words, or refuse. `how` is `about` or `at least`."""
        per_edge = BYTES_PER_EDGE if self.parts > 1 else BYTES_PER_EDGE_OF_ONE_PART
        needed = LIBRARY_BYTES + edges * per_edge + nodes * BYTES_PER_NODE
        needed += data_bytes + data_bytes * COPIES_OF_A_PART // self.parts
        words = f"needs {how} {amount(needed)} of memory, and this node has {amount(self.available)} available"
        if needed > self.available and self.is_enforced:
            raise InputError(f"the graph {words}: name a larger node with --on, or try anyway with --ignore-memory")
        return words
