"""Primitives that tell whether nodes share a folder: one leaves a mark there, and the others look for it."""

import os
import time

from distgl_core import Call
from distgl_system import native, refresh


def mark(call: Call, folder: str, name: str) -> None:
    """Keep an empty file in the folder until the input ends, or the controller does."""
    path = os.path.join(native(folder), name)
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o644))
    try:
        call.emit(b"marked")
        for _ in call.chunks():
            pass
    finally:
        os.unlink(path)


def sees(_: Call, folder: str, name: str) -> bool:
    """Say whether another node's mark is here. Its name is new, so no cache has an opinion."""
    for _attempt in range(3):
        if os.path.exists(os.path.join(refresh(native(folder)), name)):
            return True
        time.sleep(0.1)
    return False
