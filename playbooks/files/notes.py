"""Proves that the workspace is shared: each node leaves a note there, and reads another node's."""

from __future__ import annotations

import glob
import time
from pathlib import Path

from node import Failure, Json, read_text, within

# A restarted NFS server refuses to open files for its first 90 s.
PATIENCE = 240


def leave(workspace: str, writer: int, token: str) -> Json:
    def write() -> int:
        for old in glob.glob(f"{glob.escape(workspace)}/.distgl-note-{writer}-*"):
            Path(old).unlink(missing_ok=True)
        return _note(workspace, writer, token).write_text(token)

    try:
        within(PATIENCE, write)
    except OSError as error:
        raise Failure(f"cannot write to the workspace {workspace}: {error}; check its mount and its owner") from None
    return {}


def take(workspace: str, writer: int, writer_name: str, token: str) -> Json:
    note = _note(workspace, writer, token)
    deadline = time.monotonic() + 5  # Some shared file systems show new names late.
    while within(PATIENCE, lambda: read_text(note)) != token:
        if time.monotonic() > deadline:
            raise Failure(
                f"the workspace {workspace} is not shared: a file that {writer_name} wrote there "
                "is missing here; mount the same storage on all nodes, or let distgl share it "
                "with `-e shared_workspace=false`"
            )
        time.sleep(0.2)
    note.unlink()
    return {}


def _note(workspace: str, writer: int, token: str) -> Path:
    return Path(workspace, f".distgl-note-{writer}-{token}")
