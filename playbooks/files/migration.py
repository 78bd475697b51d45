"""Moves the records of distgl 0.1.0 to the user who made them. Runs as root."""

from __future__ import annotations

import json
import os

import memory
from node import STATE, Json, write_atomically


def migrate(user: str, check: bool) -> Json:
    """`user` is the login user. python.json goes last, as until then it tells whose the others are."""
    if check or not memory.is_old():
        return {"changed": memory.is_old()}
    for name in ("nodes.json", *memory.SETTINGS):
        old = memory.cluster_record(name)
        if old.get("version") != 1:
            continue
        owner, status = old.get("user", user), (STATE / name).stat()
        os.umask(0o022)
        (memory.USERS / owner).mkdir(parents=True, exist_ok=True)
        os.umask(0o077 if name == "python.json" else 0o022)
        write_atomically(memory.USERS / owner / name, _text(memory.record_of(owner, name, asking=user)))
        os.chown(memory.USERS / owner / name, status.st_uid, status.st_gid)
        os.umask(0o022)
        if name == "nodes.json":
            (STATE / name).unlink()
        else:
            public = {**memory.without_logins(old), "version": memory.CLUSTER_FORMAT, "user": owner}
            write_atomically(STATE / name, _text(public))
    return {"changed": True}


def _text(record: Json) -> bytes:
    return json.dumps(record, indent=4, sort_keys=True).encode() + b"\n"
