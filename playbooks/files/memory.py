"""Reads what earlier runs recorded on this node."""

from __future__ import annotations

import versions
from node import STATE, Json, read_record


def recall() -> Json:
    """What earlier runs chose, the nodes that they saw, and the versions to take if the usual ones cannot run here."""
    settings: Json = {}
    for name in ("workspace.json", "python.json"):
        settings.update(state(name).get("settings", {}))
    nodes = read_record(STATE / "nodes.json", "nodes", recovery="delete it and run setup again, without -l")
    return {"settings": settings, "nodes": nodes.get("nodes", {}), "fitting": versions.fitting(versions.this_machine())}


def state(name: str) -> Json:
    recovery = "delete it and run setup again; if no other node has the file, repeat the -e settings that you chose"
    return read_record(STATE / name, "settings", recovery=recovery)
