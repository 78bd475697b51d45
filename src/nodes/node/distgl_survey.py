"""The survey that follows every login. It touches no mount and no name server, so it always answers."""

import os

from distgl_core import Call, RefusedError
from distgl_state import absolute, read_record
from distgl_system import job_sockets, user_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Optional


def folder(given: "Optional[str]", record: str, name: str, default: str) -> "Dict[str, Any]":
    """Describe the folder that the user gave or, failing that, that `distgl setup` chose."""
    damage = None
    try:
        given = given or read_record(record).get("settings", {}).get(name)
    except RefusedError as error:
        damage = str(error)
    return {"path": absolute(given or default), "is_default": not given, "damage": damage}


def survey(_: Call, workspace: "Optional[str]", virtualenv: "Optional[str]") -> "Dict[str, Any]":
    """Describe this node. The arguments are what the inventory says of it."""
    return {
        "user": user_name(os.geteuid()),
        "host_name": os.uname()[1],
        "cpus": len(os.sched_getaffinity(0)),
        "workspace": folder(workspace, "workspace", "workspace", "workspace"),
        "virtualenv": folder(virtualenv, "python", "virtualenv_path", "venvs/dgl"),
        "jobs": [
            {"user": user_name(uid), "is_own": uid == os.geteuid(), "number": number, "id": job}
            for uid, number, job in job_sockets()
        ],
    }
