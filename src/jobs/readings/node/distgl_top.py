"""Primitives with which `top` and `jobs RUN` get readings."""

import os
import time

from distgl_core import Call, text
from distgl_meter import Meter
from distgl_records import RUNS, is_node_file, numbers
from distgl_system import job_sockets, names_in, native, refresh, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

FIRST_SECONDS, CARD_SECONDS = 0.3, 3
# This login's one meter, once it has been asked.
meters: "List[Meter]" = []


def measure(_: Call) -> "Dict[str, Any]":
    """Take a reading of a node that no supervisor reads."""
    if not meters:
        meters.append(Meter(None, {}))
        deadline = time.monotonic() + CARD_SECONDS
        time.sleep(FIRST_SECONDS)
        while meters[0].cards.is_asking and time.monotonic() < deadline:
            time.sleep(0.05)
    return meters[0].read({})


def running(_: Call) -> "List[int]":
    """List the numbers of the jobs on this node, whichever workspace they are of."""
    return [number for _, number, _ in job_sockets()]


def unended(_: Call, workspace: str) -> "List[int]":
    """List the runs whose end no node has recorded."""
    folder = os.path.join(native(workspace), RUNS)
    listings = {number: names_in(f"{folder}/{number}") for number in numbers(native(workspace))}
    return [number for number, names in listings.items() if "run.json" in names and not any(map(is_node_file, names))]


def read_series(_: Call, workspace: str, number: int, slot: int, latest: "Optional[int]") -> "Dict[str, Any]":
    """Return the whole lines of a node's series, or only the `latest` of them, and this node's time."""
    folder = refresh(native(workspace), f"{RUNS}/{number}")
    lines = text(slurp(f"{folder}/readings-{slot}.jsonl")).split("\n")[:-1]
    return {"lines": lines[-latest:] if latest else lines, "now": time.time()}
