"""Reads what `distgl setup` recorded on this node."""

import os

from distgl_core import RefusedError
from distgl_json import unpack
from distgl_system import native, readable, slurp, user_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict


def absolute(path: str) -> str:
    """Resolve a folder against the home folder, without looking at it."""
    return readable(os.path.normpath(os.path.join(os.path.expanduser("~"), os.path.expanduser(native(path)))))


def record_path(record: str) -> str:
    """Say where `distgl setup` keeps a record: this user's own, or else the cluster's."""
    own = f"/var/lib/distgl/users/{user_name(os.geteuid())}/{record}.json"
    return own if os.path.exists(own) else f"/var/lib/distgl/{record}.json"


def read_record(record: str) -> "Dict[str, Any]":
    """Return what `distgl setup` recorded, which is nothing where it never ran."""
    path = record_path(record)
    if not os.path.exists(path):
        return {}
    try:
        state = unpack(slurp(path))
    except ValueError:
        state = None
    if not isinstance(state, dict) or not isinstance(state.get("settings", {}), dict):
        raise RefusedError(f"{path} is damaged or unreadable")
    return state
