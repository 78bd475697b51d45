"""What every node does with a run's files: it writes its own, and follows its logs."""

import os
import time

from distgl_core import Call
from distgl_permissions import FILE_BITS, match
from distgl_system import native, refresh, write_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Optional

VERSION = 1
CHUNK = 1 << 16
UNFINISHED = 1 << 31


def write_file(workspace: str, path: str, content: bytes) -> None:
    """Write one of a record's files whole."""
    write_whole(path, content, prepare=lambda descriptor: match(descriptor, os.stat(workspace), FILE_BITS))


def follow(call: Call, workspace: str, logs: "List[str]", offsets: "List[int]", successor: "Optional[str]") -> bool:
    """Send logs as they grow, until the input ends or the folder `successor` appears. Says whether it did.

    Each piece comes behind its log's index. A last line with no end may yet be redrawn, so it is
    marked as UNFINISHED, is sent again whenever it changes, and counts towards no offset.
    """
    paths = [os.path.join(native(workspace), native(log)) for log in logs]
    files: Dict[int, int] = {}
    shown = [b""] * len(logs)

    def is_succeeded() -> bool:
        return bool(successor and os.path.isdir(os.path.join(native(workspace), successor)))

    def send_news(index: int) -> bool:
        # Each log gets its turn, however fast another grows.
        size, start = os.fstat(files[index]).st_size, offsets[index]
        while offsets[index] < size and not call.cancelled:
            data = os.pread(files[index], CHUNK, offsets[index])
            whole = data.rfind(b"\n") + 1 or (CHUNK if len(data) == CHUNK else 0)
            if not whole:
                if data != shown[index]:
                    call.emit((index | UNFINISHED).to_bytes(4, "big") + data)
                shown[index] = data
                break
            call.emit(index.to_bytes(4, "big") + data[:whole])
            offsets[index], shown[index] = offsets[index] + whole, b""
        return offsets[index] > start

    try:
        while not call.cancelled:
            is_last_pass = bool(call.inbox) or is_succeeded()
            if is_last_pass:
                # NFS shows all of another node's writes only to one who opens the file afterwards.
                refresh(native(workspace), os.path.dirname(native(logs[0])))
                while files:
                    os.close(files.popitem()[1])
                has_successor = is_succeeded()
            for index, path in enumerate(paths):
                if index not in files and os.path.exists(path):
                    files[index] = os.open(path, os.O_RDONLY)
            grown = [index for index in sorted(files) if send_news(index)]
            if is_last_pass:
                return has_successor
            if not grown:
                time.sleep(0.05)
        return False
    finally:
        for descriptor in files.values():
            os.close(descriptor)
