"""Hears of failures below one of a job's processes: from the hook in its Pythons, and from its pipelines.

They write to a pipe, which they reach through /proc, so it needs no file and no inherited descriptor.
A report is `STAKE CODE NAME`, a line end, a traceback, and a zero byte. spec/shell.rs explains the stakes.
"""

import os

from distgl_threads import Flag, in_background

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable, Optional

END = b"end"
STAKES = ("own", "decisive", "overlooked", "handled")


class Report:
    """`stake` is None where only the job's spec knows it, and `own` if the process itself is failing."""

    def __init__(self, message: bytes) -> None:
        head, _, self.traceback = message.decode("utf-8", "replace").partition("\n")
        stake, code, self.name = head.split(" ", 2)
        self.stake: Optional[str] = stake if stake in STAKES else None
        self.code = int(code)
        self.subject = "a Python" if self.name in ("", "-", "-c") else self.name


class Reports:
    """One process's pipe. It stays open while anything of the attempt lives, or its number could get stray reports."""

    def __init__(self) -> None:
        self.reader, self.writer = os.pipe()
        self.path = f"/proc/{os.getpid()}/fd/{self.writer}"
        self.heard_all = Flag()

    def listen(self, hear: "Callable[[Report], None]") -> None:
        """Hand each report to `hear`, in a thread of its own."""
        in_background(self.read, hear)

    def read(self, hear: "Callable[[Report], None]") -> None:
        """Read until it is closed, so that no writer waits. What comes after the process's end is dropped."""
        pending = b""
        for data in iter(lambda: os.read(self.reader, 1 << 16), b""):
            *messages, pending = (pending + data).split(b"\0")
            for message in messages:
                if message == END:
                    self.heard_all.set()
                elif not self.heard_all.is_set:
                    try:
                        report = Report(message)
                    except ValueError:
                        continue  # Two long reports were written at once.
                    hear(report)
        os.close(self.reader)

    def finish(self) -> None:
        """Return once all reports so far have been handled."""
        os.write(self.writer, b"\0" + END + b"\0")
        self.heard_all.wait()

    def close(self) -> None:
        """Close the pipe, unless the process's own thread may still write to it."""
        if self.heard_all.is_set:
            os.close(self.writer)
