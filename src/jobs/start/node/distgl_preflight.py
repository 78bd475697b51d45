"""Primitives that find out whether, and how, a job can run on this node."""

import os

import distgl_activation
import distgl_control
import distgl_holdings
import distgl_shm
import distgl_system
from distgl_core import Call, RefusedError, text
from distgl_system import native, readable, refresh, user_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

LARGEST_FILE = 16 << 20


def inspect(call: Call, workspace: str, virtualenv: str) -> "Dict[str, Any]":
    """Look at what any job needs: its two folders, and what other programs and jobs hold."""
    folder = distgl_activation.hold(virtualenv)
    return {
        "has_workspace": os.path.isdir(native(workspace)),
        "can_write_workspace": os.access(native(workspace), os.W_OK | os.X_OK),
        "virtualenv": distgl_holdings.virtualenv(call, folder),
        "virtualenv_folder": folder,
        "busy_ports": distgl_system.busy_ports(),
        "claims": distgl_system.abstract_sockets(distgl_system.CLAIM_SOCKET),
    }


def read_files(_: Call, workspace: str, paths: "List[str]", if_readable: "List[str]") -> "Dict[str, str]":
    """Return the text of those files that exist. One of `if_readable` is left out where another is an error."""
    found = {}
    for path in [*paths, *if_readable]:
        name = os.path.join(native(workspace), native(path))
        try:
            if os.path.isfile(name):
                if os.path.getsize(name) > LARGEST_FILE:
                    raise RefusedError(f"{path} is larger than {LARGEST_FILE >> 20} MiB")
                with open(name, "rb") as file:
                    found[path] = text(file.read())
        except (OSError, RefusedError):
            if path in paths:
                raise
    return found


def shared_memory(patterns: "List[str]") -> "Dict[str, Any]":
    """Say how much room there is, and who has files under the names that the job will use."""
    files = {name: row for name, row in distgl_shm.listing().items() if distgl_shm.matches(name, patterns)}
    used = distgl_shm.held_by(distgl_system.processes(), for_writing=False) if files else set()
    taken = [
        {"name": readable(name), "owner": user_name(owner), "in_use": inode in used}
        for name, (inode, _, owner) in sorted(files.items())
        if inode in used or owner != os.geteuid()
    ]
    room = os.statvfs(distgl_shm.FOLDER) if os.path.isdir(distgl_shm.FOLDER) else None
    return {"free": room.f_bavail * room.f_frsize if room else 0, "taken": taken}


def verify(
    _: Call,
    workspace: str,
    virtualenv: "Optional[str]",
    files: "List[str]",
    programs: "List[str]",
    ports: "List[int]",
    shared_memory_names: "List[str]",
    sweep: bool,
) -> "Dict[str, Any]":
    """Look up what a planned job needs, after clearing what dead ones left."""
    workspace = native(workspace)
    if sweep:
        distgl_control.sweep_ledgers()
    search_path = distgl_activation.variables(virtualenv, {}).get("PATH", os.defpath).split(":")

    def size(path: str) -> "Optional[int]":
        name = os.path.join(workspace, native(path))
        if not os.path.exists(name):
            refresh(workspace, native(os.path.dirname(path)))
        return os.path.getsize(name) if os.path.exists(name) else None

    def can_run(program: str) -> bool:
        folders = [""] if "/" in program else search_path
        paths = (os.path.join(workspace, folder, native(program)) for folder in folders)
        return any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)

    return {
        "sizes": [size(path) for path in files],
        "missing_programs": [program for program in programs if not can_run(program)],
        "held_ports": distgl_holdings.held_ports(ports),
        "shared_memory": shared_memory(shared_memory_names),
    }
