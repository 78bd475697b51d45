"""Asks a job's Pythons where they are. It needs no root, and no right to trace.

distgl_hook.py has each of them write its main thread's stack to a file on SIGURG, which works even
inside a call that holds the interpreter's lock. A process without that handler ignores the signal.
"""

import os
import time
from _signal import SIGURG  # type: ignore[import-not-found]

from distgl_ledger import HOME, send_signal
from distgl_system import open_files, processes, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Optional

    from distgl_child import Child
    from distgl_messages import Stack
    from distgl_system import Process

ANSWER_SECONDS = 3
MOST_PYTHONS = 16
HELPERS = (b"multiprocessing.resource_tracker", b"multiprocessing.semaphore_tracker")


def file_of(pid: int) -> "Optional[str]":
    """Find the file that this very process opened. One that was merely forked, as a data loader is, has none."""
    if any(name in slurp(f"/proc/{pid}/cmdline") for name in HELPERS):
        return None
    ending = f"/stack-{pid} (deleted)"
    return next((link for link, to in open_files(pid).items() if to.startswith(HOME) and to.endswith(ending)), None)


def ask(pythons: "List[Process]", files: "Dict[int, str]") -> "Dict[int, bytes]":
    """Return what each wrote in time."""
    for each in pythons:
        try:
            os.truncate(files[each.pid], 0)
        except OSError:
            continue
    awake = {each.pid: each.started for each in pythons if not each.is_suspended}
    send_signal(awake, SIGURG)
    deadline = time.monotonic() + ANSWER_SECONDS
    written: Dict[int, bytes] = {}
    while True:
        time.sleep(0.1)
        written, earlier = {pid: slurp(files[pid]) for pid in awake}, written
        if (written == earlier and all(written.values())) or time.monotonic() > deadline:
            return written


def collect(children: "List[Child]") -> "List[Stack]":
    """Describe each process that runs, and the Pythons that it started."""
    table = processes()
    children = list(children)
    families = {child: child.own(table) for child in children}
    files = {pid: file for family in families.values() for pid in family for file in [file_of(pid)] if file}
    by_age = sorted((table[pid] for pid in files), key=lambda each: (each.started, each.pid))
    pythons = {child: [each for each in by_age if each.pid in families[child]][:MOST_PYTHONS] for child in children}
    written = ask([each for some in pythons.values() for each in some], files)

    def describe(python: "Process") -> str:
        if python.is_suspended:
            return "is suspended"
        frames = written[python.pid].decode("utf-8", "replace").splitlines()[1:]
        return "\n".join(frame.strip() for frame in reversed(frames)) or "gave no answer: it may wait in the kernel"

    stacks: List[Stack] = []
    for child, family in families.items():
        texts = [child.mask(describe(python)) for python in pythons[child]] or ["runs no Python that can be asked"]
        for number, text in enumerate(texts if family else ["has ended"]):
            stacks.append({"process": child.index, "child": number, "text": text})
    return stacks
