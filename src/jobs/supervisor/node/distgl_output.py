"""Keeps one process's output: in its log, with secrets masked, and its last lines in memory."""

import os
import time
from _bisect import bisect_right

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Optional, Set

MASK = b"********"
TAIL_BYTES = 16 << 10
HEAD_BYTES = 12
# A longer line is no progress bar, and is not held for a redraw.
LONGEST_LINE = 64 << 10


class Masker:
    """Masks a stream as the controller masks text: secrets that overlap become one mask."""

    def __init__(self, secrets: "List[str]") -> None:
        self.secrets = sorted(secret.encode() for secret in secrets)
        self.longest = max(map(len, self.secrets), default=0)
        alike: Dict[bytes, Set[bytes]] = {}
        for secret in self.secrets:
            alike.setdefault(secret[:4], set()).add(secret[:HEAD_BYTES])
        # The output is searched once for each head, so secrets with the same first bytes share one.
        self.heads = [head for start, heads in alike.items() for head in (heads if len(heads) <= 4 else [start])]
        self.held_back = b""
        self.already_masked = 0

    def starts(self, data: bytes) -> "List[int]":
        """List the places where a secret may start."""
        places = set(range(max(0, len(data) - HEAD_BYTES), len(data)))
        for head in self.heads:
            place = data.find(head)
            while place >= 0:
                places.add(place)
                place = data.find(head, place + 1)
        return sorted(places)

    def longest_in_front_of(self, text: bytes) -> int:
        """Return the length of the longest secret that `text` starts with, or 0."""
        while True:
            place = bisect_right(self.secrets, text)
            if not place or self.secrets[place - 1][:4] != text[:4]:
                return 0
            nearest = self.secrets[place - 1]
            if text.startswith(nearest):
                return len(nearest)
            text = os.path.commonprefix([nearest, text]) or b""

    def is_unfinished(self, text: bytes) -> bool:
        """Tell whether more output could turn `text` into a secret."""
        place = bisect_right(self.secrets, text)
        return place < len(self.secrets) and self.secrets[place].startswith(text)

    def mask(self, data: bytes, is_last: bool = False) -> bytes:
        """Mask the next piece. An end that may be the start of a secret waits for the one after."""
        if not self.secrets:
            return data
        data = self.held_back + data
        pieces, done, cut = [], self.already_masked, len(data)
        for start in self.starts(data):
            text = data[start : start + self.longest]
            if not is_last and self.is_unfinished(text):
                cut = start
                break
            length = self.longest_in_front_of(text)
            if length:
                if start >= done:
                    pieces += [data[done:start], MASK]
                done = max(done, start + length)
        self.held_back, self.already_masked = data[cut:], max(0, done - cut)
        return b"".join(pieces) + data[done:cut]


def last_drawing(line: bytes) -> bytes:
    """Drop what a later carriage return drew over."""
    drawn = line.rstrip(b"\r")
    return drawn.rpartition(b"\r")[2] + line[len(drawn) :][:1]


class Output:
    """`has_matched` once the pattern has appeared. The log's unfinished last line is replaced when it is redrawn."""

    def __init__(self, log: int, secrets: "List[str]", pattern: "Optional[str]") -> None:
        self.log = log
        self.masker = Masker(secrets)
        self.pattern = None
        if pattern:
            import re

            self.pattern = re.compile(pattern.encode(), re.MULTILINE)
        self.has_matched = False
        self.added_at = time.monotonic()
        # The log has `settled` bytes that end with `recent`, and then `line`.
        self.settled, self.recent, self.line = 0, b"", b""
        self.trouble: Optional[str] = None

    @property
    def tail(self) -> bytes:
        """Return the end of the output."""
        return (self.recent + self.line)[-TAIL_BYTES:]

    def add(self, data: bytes) -> None:
        """Take a piece of output."""
        self.added_at = time.monotonic()
        self.keep(self.masker.mask(data))

    def keep(self, data: bytes) -> None:
        """Store output. A full disk costs the log, not the job."""
        if self.pattern and not self.has_matched:
            self.has_matched = bool(self.pattern.search(self.tail + data))
        start, shown, text = self.settled, self.line, self.line + data
        if b"\r" in text:
            text = b"\n".join(map(last_drawing, text.split(b"\n")))
        whole = text.rfind(b"\n") + 1
        whole = whole if len(text) - whole < LONGEST_LINE else len(text)
        self.settled, self.recent, self.line = start + whole, (self.recent + text[:whole])[-TAIL_BYTES:], text[whole:]
        written = len(shown) if text.startswith(shown) else 0
        try:
            if len(text) < len(shown):
                os.ftruncate(self.log, start + len(text))
            while written < len(text):
                written += os.pwrite(self.log, text[written:], start + written)
        except OSError as error:
            self.trouble = f"its log is incomplete: {error.strerror}"
            self.settled, self.line = start + written, b""  # So that what comes later leaves no hole.

    def close(self) -> None:
        """Finish the log. On NFS, this is what makes all of it visible to other nodes."""
        self.keep(self.masker.mask(b"", is_last=True))
        try:
            os.close(self.log)
        except OSError as error:
            self.trouble = f"its log is incomplete: {error.strerror}"
