"""The key with which Slurm's nodes trust each other. Runs as root, and its tasks are `no_log`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterator

import daemons
from node import Json, run
from steps import Step

KEY = Path("/etc/munge/munge.key")
# The node's own key, or an empty file if it had none.
ORIGINAL = KEY.with_name("munge.key.before-distgl")


def current() -> bytes:
    return KEY.read_bytes() if KEY.exists() else b""


def choose(renew: bool) -> Json:
    """On the master: the cluster's key. A node that has left must not keep a valid one."""
    is_ours = ORIGINAL.exists() and current() not in (b"", ORIGINAL.read_bytes())
    return {"key": (current() if is_ours and not renew else os.urandom(128)).hex()}


def install(key: str, check: bool) -> Json:
    if current() == bytes.fromhex(key):
        return {}
    if not check:
        if not ORIGINAL.exists():
            daemons.put(ORIGINAL, current(), 0o600, "munge")
        daemons.put(KEY, bytes.fromhex(key), 0o600, "munge")
    return {"changed": True}


def undoing() -> Iterator[Step]:
    def put_back() -> None:
        ORIGINAL.replace(KEY)
        if current():
            run("systemctl", "try-restart", "munge")
        else:
            daemons.stop("munge")
            KEY.unlink()

    if ORIGINAL.exists():
        yield Step("replace the cluster's munge key by the node's own", put_back)
