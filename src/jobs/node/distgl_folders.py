"""Where the workspace and the venv are. It is apart from the survey so that a transfer starts quickly."""

import os

from distgl_core import Call, loads, text
from distgl_system import native, readable, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Optional


def setting(given: "Optional[str]", record: str, name: str) -> "Optional[str]":
    """Return a folder that the user gave or, failing that, that `distgl setup` chose."""
    if not given:
        try:
            state = loads(text(slurp(f"/var/lib/distgl/{record}.json")))
        except Exception:  # noqa: BLE001 - absent or damaged; which error says so depends on the Python
            state = None
        given = state.get("settings", {}).get(name) if isinstance(state, dict) else None
    return absolute(given) if given else None


def absolute(path: str) -> str:
    """Resolve a folder against the home folder, without looking at it."""
    return readable(os.path.normpath(os.path.join(os.path.expanduser("~"), os.path.expanduser(native(path)))))


def find_workspace(_: Call, workspace: "Optional[str]") -> str:
    """Say where the workspace should be. Waits for no mount."""
    return setting(workspace, "workspace", "workspace") or absolute("workspace")
