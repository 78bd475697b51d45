"""What a node has of distgl's Spark, as any user sees it."""

from __future__ import annotations

import glob
import os
from contextlib import suppress
from pathlib import Path

from node import Json, read_text

HOME = Path("/opt/distgl-spark")
PARTIAL = HOME.with_name(f".{HOME.name}.partial")
SPOOL = Path("/var/spool/distgl-spark")
COMMAND = Path("/usr/local/bin/spark-submit")


def survey() -> Json:
    is_ours = SPOOL.exists()
    return {
        "is_ours": is_ours,
        "has_other_command": os.path.lexists(COMMAND) and str(HOME) not in read_text(COMMAND),
        "is_busy": is_ours and is_busy(),
    }


def is_busy() -> bool:
    """Whether an application has an executor here."""
    for path in glob.glob("/proc/[0-9]*/cmdline"):
        with suppress(OSError):
            words = read_text(path)
            if "CoarseGrainedExecutorBackend" in words and str(HOME) in words:
                return True
    return False
