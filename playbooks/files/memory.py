"""Reads what earlier runs recorded on this node.

    users/USER/python.json     the settings of the user's latest venv, and under `virtualenvs` those of each, by path
    users/USER/workspace.json  how the user's workspace is shared, and what is `mounted` and `exported` for it
    users/USER/nodes.json      on the master, the nodes as that user's run saw them
    python.json, workspace.json   the cluster's settings: a copy of those of the first `user`, with no login in a URL
    apt.json, people.json, slurm.json, spark.json   the options, whose `settings` stay when one is turned off

Format 1, of distgl 0.1.0, had only the three files at the top. They are read as the records of python.json's owner,
until migration.py moves them.
"""

from __future__ import annotations

import json
import os
import pwd
import re
from pathlib import Path

import versions
from node import STATE, Json, read_record, read_text

USERS = STATE / "users"
EXPORTS = Path("/etc/exports.d/distgl.exports")
CLUSTER_FORMAT = 2
SETTINGS = ("workspace.json", "python.json")
OPTIONS = ("apt", "people", "slurm", "spark")


def recall(virtualenv_path: str) -> Json:
    """What earlier runs chose, the nodes that they saw, and the versions to take if the usual ones cannot run here.

    `virtualenv_path` is empty unless the user names one. A venv that has no settings starts from the latest one's.
    """
    user = login_user()
    clusters = {name: cluster_record(name) for name in SETTINGS}
    own = {name: record_of(user, name) for name in (*SETTINGS, "nodes.json")}
    settings: Json = {}
    for name in SETTINGS:
        settings.update((own[name] or clusters[name]).get("settings", {}))
    if not own["python.json"]:
        settings = inherited(settings)
    virtualenvs = own["python.json"].get("virtualenvs", {})
    if virtualenv_path or not own["python.json"]:
        settings.pop("project", None)  # The requirements lie in the store of the one venv that got them.
    if virtualenv_path:
        settings.update(virtualenvs.get(os.path.normpath(os.path.expanduser(virtualenv_path)), {}))
    options = {name: _read(STATE / f"{name}.json") for name in OPTIONS}
    for record in options.values():
        settings.update(record.get("settings", {}))
    return {
        "settings": settings,
        "options": {name: record for name, record in options.items() if record},
        "virtualenvs": virtualenvs,
        "nodes": own["nodes.json"].get("nodes", {}),
        "leads": [name for name in SETTINGS if clusters[name].get("user", user) == user],
        "is_old": is_old(),
        "is_closed": _is_closed(STATE / "python.json") and not own["python.json"],
        "fitting": versions.fitting(versions.this_machine()),
    }


def recall_closed() -> Json:
    """For root: the cluster's settings, from a python.json of format 1 that only its owner may read."""
    return {"settings": inherited(without_logins(cluster_record("python.json")["settings"]))}


def inherited(settings: Json) -> Json:
    """A venv outside the home folder cannot be two users'."""
    return {name: it for name, it in settings.items() if name != "virtualenv_path" or str(it).startswith("~/")}


def without_logins(value: Json) -> Json:
    """A URL's query may hold a token too. The same rule as `public_settings` in the python role."""
    return dict(json.loads(re.sub('(?<=://)[^/"]*@|[?][^ "=]+=[^ "]*', "", json.dumps(value))))


def login_user() -> str:
    return pwd.getpwuid(os.getuid()).pw_name


def _is_closed(path: Path) -> bool:
    return path.exists() and not os.access(path, os.R_OK)


def _read(path: Path) -> Json:
    if path.name == "nodes.json":
        return read_record(path, "nodes", recovery="delete it and run setup again, without -l")
    recovery = "delete it and run setup again; if no other node has the file, repeat the -e settings that you chose"
    return read_record(path, "settings", recovery=recovery, newest=CLUSTER_FORMAT)


def cluster_record(name: str) -> Json:
    """Names its `user`, unless it is of format 1 and nothing tells whose it is."""
    record: Json = {"version": 1} if _is_closed(STATE / name) else _read(STATE / name)
    if record.get("version") != 1 or not (STATE / "python.json").exists():
        return record
    if name == "python.json" and "settings" in record:
        record["settings"].setdefault("cuda", "false")  # The cluster keeps the builds that its sources give.
    owner = {} if name == "python.json" else cluster_record("python.json")
    uid = (STATE / "python.json").stat().st_uid
    try:
        return {**record, "user": owner.get("user") or pwd.getpwuid(uid).pw_name}
    except KeyError:
        return {**record, "user": str(uid)}


def is_old() -> bool:
    return any(cluster_record(name).get("version") == 1 for name in (*SETTINGS, "nodes.json"))


def record_of(user: str, name: str, asking: str = "") -> Json:
    """A record of format 1 whose owner is not known is taken for that of the user who is `asking`."""
    record = _read(USERS / user / name)
    old = {} if record else cluster_record(name)
    if old.get("version") != 1 or old.pop("user", asking or login_user()) != user:
        return record
    if name == "python.json" and "virtualenv_path" in old.get("settings", {}):
        path = re.sub(r"^~(?=/)", lambda _: f"~{user}", old["settings"]["virtualenv_path"])
        old["virtualenvs"] = {os.path.normpath(os.path.expanduser(path)): old["settings"]}
    if name == "workspace.json":
        old["exported"] = next((line.split()[0] for line in export_lines()), "")
    return old


def export_lines() -> list[str]:
    return [line for line in read_text(EXPORTS).splitlines() if line.startswith("/")]


def workspaces() -> dict[str, Json]:
    """Each user's record of the workspace."""
    users = {path.parent.name for path in USERS.glob("*/workspace.json")}
    users.add(cluster_record("workspace.json").get("user", login_user()))
    return {user: record_of(user, "workspace.json") for user in sorted(users)}
