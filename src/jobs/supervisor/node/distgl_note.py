"""A small note on each node's own disk, which tells how a run ended where its workspace cannot.

It is written when the job starts, so it has room even if the disk fills up later. It is removed once
the workspace has the node's record. A note that is left with no verdict shows that the supervisor
vanished, as at a reboot. Any user may read it, so it holds no text from the job.
"""

import os
import time

from distgl_json import pack, unpack
from distgl_system import remove, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Optional

    from distgl_messages import End

VERSION = 1
SIZE = 512


def path_of(job: str) -> str:
    """Say where a job's note is. Unlike /tmp, this folder outlasts a reboot."""
    return "/var/tmp/distgl-run-" + job


def write(job: str, end: "Optional[Dict[str, Any]]", *, durable: bool = False) -> None:
    """Write the note in place. A node that has no room for it still runs the job."""
    content = pack({"version": VERSION, "end": end}).ljust(SIZE)
    flags = os.O_WRONLY | os.O_NOFOLLOW | (0 if end else os.O_CREAT | os.O_EXCL)
    try:
        with open(os.open(path_of(job), flags), "wb", buffering=0) as file:
            os.fchmod(file.fileno(), 0o644)
            file.write(content)
            if durable:
                os.fsync(file.fileno())
    except OSError:
        return


def begin(job: str) -> None:
    """Note that a supervisor has the job."""
    write(job, None)


def record_of(job: "Dict[str, Any]", ending: "End") -> "Dict[str, Any]":
    """Begin this node's record."""
    record = {"version": VERSION, "attempt": job["attempt"], "node": job["node"]}
    return dict(record, ended=time.time(), verdict=ending["verdict"], processes=[])


def conclude(job: "Dict[str, Any]", ending: "End") -> None:
    """Note how the run ended. One that could start again must not do so after a power cut."""
    end = dict(record_of(job, ending), verdict=dict(ending["verdict"], reason=""))
    write(job["id"], end, durable=job["restarts"] > 0)


def discard(job: str) -> None:
    """Remove the note."""
    if job.isalnum():
        remove(path_of(job))


def read(job: str) -> "Optional[Dict[str, Any]]":
    """Return the note, if this node has one."""
    try:
        note = unpack(slurp(path_of(job))) if job.isalnum() and os.path.isfile(path_of(job)) else None
    except ValueError:
        return None
    return note if isinstance(note, dict) and note.get("version") == VERSION else None
