"""Primitives for the modules that manage files."""

import os

import distgl_read
from distgl_core import Call, raw, text
from distgl_processes import output_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Set, Tuple, Union

    Status = Dict[str, Any]


def stat_all(call: Call, paths: "List[str]", checksum: "Optional[str]") -> "List[Optional[Status]]":
    """Describe many paths, without following links."""
    found = []
    for count, path in enumerate(paths, 1):
        found.append(distgl_read.stat(call, path, follow=False, checksum=checksum))
        if count % 256 == 0:
            call.emit(b"")
    return found


def walk(call: Call, path: str, depth: "Optional[int]", *, follow: bool) -> "Dict[str, Any]":
    """Describe all below a folder, from the top down. `follow` enters links to folders, except in a circle."""
    entries: List[Tuple[str, Status]] = []
    unreadable: Dict[str, str] = {}
    pending: List[Tuple[str, Set[bytes]]] = [("", set())]
    while pending and not call.cancelled:
        below, ancestors = pending.pop()
        folder = os.path.join(path, below)
        real = os.path.realpath(raw(folder))
        if real in ancestors:
            continue
        try:
            listed = sorted(os.listdir(raw(folder)))
            names = [os.path.join(below, text(name)) for name in listed if raw(text(name)) == name]
            statuses = stat_all(call, [os.path.join(path, name) for name in names], None)
        except OSError as error:
            unreadable[folder.rstrip("/")] = error.strerror or ""
            continue
        if len(names) < len(listed):
            unreadable[folder.rstrip("/")] = "it holds a name that is not UTF-8"
        call.emit(b"")
        found = [(name, status) for name, status in zip(names, statuses) if status]
        entries.extend(found)
        if depth is None or len(ancestors) + 1 < depth:
            pending.extend(
                (name, ancestors | {real})
                for name, status in reversed(found)
                if (follow or not status["link_target"]) and os.path.isdir(raw(os.path.join(path, name)))
            )
    return {"entries": entries, "unreadable": unreadable}


def ask_tool(call: Call, path: str, argv: "List[str]") -> "Optional[str]":
    """Return what a tool says about a path. None if either is missing, or the tool fails."""
    said = output_of(call, [*argv, "--", path]) if os.path.lexists(raw(path)) else None
    return None if said is None else text(said)


def recode(_: Call, data: str, source: str, target: str) -> str:
    """Convert text between two of Python's encodings. It comes and goes in hexadecimal."""
    return bytes.fromhex(data).decode(source).encode(target).hex()


def parse_time(_: Call, time_text: str, time_format: str) -> float:
    """Read a time in this node's zone."""
    import time

    return time.mktime(time.strptime(time_text, time_format))


def touch(_: Call, path: str, access: "Union[float, str, None]", modification: "Union[float, str, None]") -> None:
    """Set each time to seconds since the epoch, or to "now" by this node's clock. None keeps it."""
    import time

    if access == modification == "now":
        os.utime(raw(path))  # The one form that needs no ownership.
        return
    old = os.stat(raw(path))
    accessed, modified = (
        kept if wanted is None else int((time.time() if isinstance(wanted, str) else wanted) * 1e9)
        for wanted, kept in ((access, old.st_atime_ns), (modification, old.st_mtime_ns))
    )
    os.utime(raw(path), ns=(accessed, modified))


def make_temporary(_: Call, folder: "Optional[str]", prefix: str, suffix: str, *, directory: bool) -> str:
    """Make a private file or folder with a new name."""
    import tempfile

    place = raw(folder or tempfile.gettempdir())
    if directory:
        return text(os.path.abspath(tempfile.mkdtemp(raw(suffix), raw(prefix), place)))
    descriptor, name = tempfile.mkstemp(raw(suffix), raw(prefix), place)
    os.close(descriptor)
    return text(name)
