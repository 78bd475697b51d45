"""Hears of failures below one of a job's processes: from the hook in its Pythons, and from its pipelines.

They write to a pipe, which they reach through /proc, so it needs no file and no inherited descriptor.
A report is `STAKE CODE NAME`, a line end, a traceback, and a zero byte. spec/shell.rs explains the stakes.
"""

import os
import threading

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
    """One process's pipe. It is never closed, since a new descriptor with its number would get stray reports."""

    def __init__(self) -> None:
        self.reader, self.writer = os.pipe()
        self.path = f"/proc/{os.getpid()}/fd/{self.writer}"
        self.heard_all = threading.Event()

    def listen(self, hear: "Callable[[Report], None]") -> None:
        """Hand each report to `hear`, in a thread of its own."""
        threading.Thread(target=self.read, args=(hear,), daemon=True).start()

    def read(self, hear: "Callable[[Report], None]") -> None:
        """Read for ever, so that no writer waits. What comes after the process's end is dropped."""
        pending = b""
        while True:
            *messages, pending = (pending + os.read(self.reader, 1 << 16)).split(b"\0")
            for message in messages:
                if message == END:
                    self.heard_all.set()
                elif not self.heard_all.is_set():
                    try:
                        report = Report(message)
                    except ValueError:
                        continue  # Two long reports were written at once.
                    hear(report)

    def finish(self) -> None:
        """Return once all reports so far have been handled."""
        os.write(self.writer, b"\0" + END + b"\0")
        self.heard_all.wait()
