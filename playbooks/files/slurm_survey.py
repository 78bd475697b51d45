"""What a node has of Slurm, as any user sees it."""

from __future__ import annotations

import os
import re
from pathlib import Path

from node import Json, read_text, run

# The second is Ubuntu 20.04's.
FOLDERS = (Path("/etc/slurm"), Path("/etc/slurm-llnl"))
SPOOL = Path("/var/spool/distgl-slurm")
MARK = "# Written by distgl"


def survey(is_wanted: bool) -> Json:
    """`foreign` is the path of something that belongs to another Slurm."""
    files = [folder / "slurm.conf" for folder in FOLDERS]
    foreign = [str(file) for file in files if os.path.exists(file) and not read_text(file).startswith(MARK)]
    foreign += filter(os.path.exists, ["/run/slurm/conf/slurm.conf", "/usr/local/sbin/slurmd"])
    return {
        "is_ours": SPOOL.exists(),
        "foreign": "".join(foreign[:1]),
        "version": version() if is_wanted else "",
        "jobs": running_jobs(),
    }


def version() -> str:
    """The release, such as 20.11, that is installed or else that apt offers. Empty if apt has no lists yet."""
    found = re.search(r"(?:Installed|Candidate): (\d+\.\d+)", run("apt-cache", "policy", "slurmd"))
    return found[1] if found else ""


def running_jobs() -> list[str]:
    """Each step listens on a socket, so this also holds while the controller is down."""
    return sorted(set(re.findall(rf"{SPOOL}/node/\S+_(\d+)\.\d+", read_text("/proc/net/unix"))), key=int)
