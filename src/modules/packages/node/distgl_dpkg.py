"""Reads dpkg's and apt's state from their files, which is far quicker than asking them."""

import os
import time

from distgl_core import Call, raw, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterator, List, Optional

LISTS = "/var/lib/apt/lists"
FIELDS = (b"Package", b"Architecture", b"Version", b"Status", b"Provides", b"Section", b"Auto-Installed")


def load(path: str) -> bytes:
    """Read a file of stanzas, with a blank line at each end."""
    try:
        with open(path, "rb") as file:
            return b"\n\n" + file.read() + b"\n\n"
    except FileNotFoundError:
        return b""


def fields(stanza: bytes) -> "Dict[str, str]":
    """Pick the fields that matter out of a stanza."""
    pairs = (line.partition(b": ") for line in stanza.split(b"\n"))
    return {text(key): text(value) for key, _, value in pairs if key in FIELDS}


def stanzas_with(data: bytes, mark: bytes) -> "Iterator[bytes]":
    """Yield the stanzas that hold `mark`, which starts with a newline."""
    place = data.find(mark)
    while place >= 0:
        end = data.find(b"\n\n", place + 1)
        yield data[data.rfind(b"\n\n", 0, place + 1) : end]
        place = data.find(mark, end)


def records(data: bytes, names: "Optional[List[str]]") -> "List[Dict[str, str]]":
    """Describe the named packages, or all."""
    marks = [b"\nPackage: "] if names is None else [b"\nPackage: " + raw(name) + b"\n" for name in names]
    return [fields(stanza) for mark in marks for stanza in stanzas_with(data, mark)]


def names_in(folder: str) -> "Optional[List[str]]":
    """List a folder. None if it cannot be listed."""
    try:
        return os.listdir(folder)
    except OSError:
        return None


def is_at_work() -> bool:
    """Tell whether a process holds one of dpkg's locks, without taking it."""
    import fcntl
    import struct

    for path in ("/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock"):
        try:
            with open(path, "rb") as lock:
                answer = fcntl.fcntl(lock, fcntl.F_GETLK, struct.pack("h62x", fcntl.F_WRLCK))
        except OSError:
            continue
        if struct.unpack_from("h", answer)[0] != fcntl.F_UNLCK:
            return True
    return False


def state(_: Call, names: "Optional[List[str]]") -> "Dict[str, Any]":
    """Describe the named packages, or all, and the condition of dpkg and of apt's lists."""
    status = load("/var/lib/dpkg/status")
    has_journal = any(name.isdigit() for name in names_in("/var/lib/dpkg/updates") or [])
    stamps = [path for path in ("/var/lib/apt/periodic/update-success-stamp", LISTS) if os.path.exists(path)]
    lists = names_in(LISTS)
    return {
        "packages": records(status, names),
        "marks": records(load("/var/lib/apt/extended_states"), names),
        "native": next((dpkg["Architecture"] for dpkg in records(status, ["dpkg"])), None),
        "journal": ("Open" if is_at_work() else "Abandoned") if has_journal else "Empty",
        "lists": None if lists is None else sum("_Packages" in name for name in lists),
        "updated": os.path.getmtime(stamps[0]) if stamps else 0,
        "now": time.time(),
    }
