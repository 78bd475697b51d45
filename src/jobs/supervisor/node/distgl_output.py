"""Keeps one process's output: in its log, with secrets masked, and its last lines in memory."""

import bisect
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Optional, Set

MASK = b"********"
TAIL_BYTES = 16 << 10
HEAD_BYTES = 12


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
            place = bisect.bisect_right(self.secrets, text)
            if not place or self.secrets[place - 1][:4] != text[:4]:
                return 0
            nearest = self.secrets[place - 1]
            if text.startswith(nearest):
                return len(nearest)
            text = os.path.commonprefix([nearest, text]) or b""

    def is_unfinished(self, text: bytes) -> bool:
        """Tell whether more output could turn `text` into a secret."""
        place = bisect.bisect_right(self.secrets, text)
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


class Output:
    """`has_matched` once the pattern has appeared."""

    def __init__(self, log: int, secrets: "List[str]", pattern: "Optional[str]") -> None:
        self.log = log
        self.masker = Masker(secrets)
        self.pattern = None
        if pattern:
            import re

            self.pattern = re.compile(pattern.encode(), re.MULTILINE)
        self.has_matched = False
        self.tail = b""
        self.trouble: Optional[str] = None

    def add(self, data: bytes) -> None:
        """Take a piece of output."""
        self.keep(self.masker.mask(data))

    def keep(self, data: bytes) -> None:
        """Store output. A full disk costs the log, not the job."""
        recent = self.tail + data
        self.tail = recent[-TAIL_BYTES:]
        if self.pattern and not self.has_matched:
            self.has_matched = bool(self.pattern.search(recent))
        try:
            while data:
                data = data[os.write(self.log, data) :]
        except OSError as error:
            self.trouble = f"its log is incomplete: {error.strerror}"

    def close(self) -> None:
        """Finish the log. On NFS, this is what makes all of it visible to other nodes."""
        self.keep(self.masker.mask(b"", is_last=True))
        try:
            os.close(self.log)
        except OSError as error:
            self.trouble = f"its log is incomplete: {error.strerror}"
