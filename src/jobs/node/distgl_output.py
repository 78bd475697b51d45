"""Keeps one process's output: in its log, with secrets masked, and its last lines in memory."""

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import List, Optional, Set

MASK = b"********"
TAIL_BYTES = 16 << 10


class Output:
    """`seen` holds those of the patterns that have appeared."""

    def __init__(self, path: str, secrets: "List[str]", patterns: "List[str]") -> None:
        self.log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        self.secrets = sorted((secret.encode() for secret in secrets), key=len, reverse=True)
        self.patterns = {pattern: re.compile(pattern.encode(), re.MULTILINE) for pattern in patterns}
        self.seen: Set[str] = set()
        self.held_back = b""
        self.tail = b""
        self.trouble: Optional[str] = None

    def add(self, data: bytes) -> None:
        """Take a piece of output. An end that may be the start of a secret waits for the next."""
        data = self.held_back + data
        for secret in self.secrets:
            data = data.replace(secret, MASK)
        starts = (size for secret in self.secrets for size in range(1, len(secret)) if data.endswith(secret[:size]))
        cut = len(data) - max(starts, default=0)
        self.held_back = data[cut:]
        self.keep(data[:cut])

    def keep(self, data: bytes) -> None:
        """Store output. A full disk costs the log, not the job."""
        recent = self.tail + data
        self.tail = recent[-TAIL_BYTES:]
        self.seen.update(
            [name for name, each in self.patterns.items() if name not in self.seen and each.search(recent)]
        )
        try:
            while data:
                data = data[os.write(self.log, data) :]
        except OSError as error:
            self.trouble = f"its log is incomplete: {error.strerror}"

    def close(self) -> None:
        """Finish the log. On NFS, this is what makes all of it visible to other nodes."""
        self.keep(self.held_back)
        try:
            os.close(self.log)
        except OSError as error:
            self.trouble = f"its log is incomplete: {error.strerror}"
