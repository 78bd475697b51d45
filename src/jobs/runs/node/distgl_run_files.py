"""What every node does with a run's files: it writes its own, and follows its logs."""

import os
import time

from distgl_core import Call
from distgl_permissions import FILE_BITS, match
from distgl_system import native, write_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List

VERSION = 1
CHUNK = 1 << 16


def write_file(workspace: str, path: str, content: bytes) -> None:
    """Write one of a record's files whole."""
    write_whole(path, content, prepare=lambda descriptor: match(descriptor, os.stat(workspace), FILE_BITS))


def follow(call: Call, workspace: str, logs: "List[str]") -> None:
    """Send logs as they grow, each piece behind its log's index, until the input ends."""
    paths = [os.path.join(native(workspace), native(log)) for log in logs]
    files: Dict[int, int] = {}
    try:
        while not call.cancelled:
            is_last_pass, was_idle = bool(call.inbox), True
            for index, path in enumerate(paths):
                if index not in files and os.path.exists(path):
                    files[index] = os.open(path, os.O_RDONLY)
                # Each log gets its turn, however fast another grows.
                left = os.fstat(files[index]).st_size - os.lseek(files[index], 0, os.SEEK_CUR) if index in files else 0
                while left > 0 and not call.cancelled:
                    data = os.read(files[index], CHUNK)
                    call.emit(index.to_bytes(4, "big") + data)
                    left, was_idle = left - (len(data) or left), False
            if is_last_pass:
                return
            if was_idle:
                time.sleep(0.05)
    finally:
        for descriptor in files.values():
            os.close(descriptor)
