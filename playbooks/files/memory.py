"""Reads what earlier runs recorded on this node."""

from __future__ import annotations

from node import STATE, Json, read_record


def recall() -> Json:
    """What earlier runs chose, and the nodes that they saw."""
    settings: Json = {}
    for name in ("workspace.json", "python.json"):
        settings.update(state(name).get("settings", {}))
    nodes = read_record(STATE / "nodes.json", "nodes", recovery="delete it and run setup again, without -l")
    return {"settings": settings, "nodes": nodes.get("nodes", {})}


def state(name: str) -> Json:
    recovery = "delete it and run setup again; if no other node has the file, repeat the -e settings that you chose"
    return read_record(STATE / name, "settings", recovery=recovery)
