"""Opens the cluster's workspace and venv, which are those of its first user, to the group. Runs as root."""

from __future__ import annotations

import grp
import json
import os
import pwd
import stat
from functools import partial
from pathlib import Path
from typing import Iterator, NamedTuple

import edits
import memory
from node import STATE, Failure, Json, read_record, run, warn
from people_plan import GROUP
from steps import Step, carry_out

SETTINGS = {"workspace": "workspace.json", "virtualenv_path": "python.json"}
PASSAGES = STATE / "passages.json"
GROUP_BITS = stat.S_ISGID | stat.S_IRWXG


class Place(NamedTuple):
    """A setting that starts with ~ leads each person to a `link` in their own home folder."""

    link: Path
    target: Path


def owners() -> list[str]:
    users = (memory.cluster_record(name).get("user", "") for name in SETTINGS.values())
    return [user for user in users if edits.account(user)]


def _target(setting: str) -> Path | None:
    record = memory.cluster_record(SETTINGS[setting])
    owner = edits.account(record.get("user", ""))
    return _expanded(record["settings"][setting], owner) if owner else None


def _expanded(path: str, user: pwd.struct_passwd) -> Path:
    return Path(user.pw_dir, path[2:]) if path.startswith("~/") else Path(path).expanduser()


def place_for(user: pwd.struct_passwd, setting: str) -> Place | None:
    """None for a person who has set up their own."""
    target, name = _target(setting), SETTINGS[setting]
    if not target or (memory.USERS / user.pw_name / name).exists():
        return None
    return Place(_expanded(memory.cluster_record(name)["settings"][setting], user), target)


def share(names: list[str], is_master: bool, check: bool) -> Json:
    """Ends with the proof that each person can use both."""
    if check and not all(map(edits.account, names)):
        return {}
    workspace, venv = map(_target, SETTINGS)
    steps = [*passages(is_wanted=bool(names)), *(_opening(workspace) if names and is_master and workspace else ())]
    try:
        answer = carry_out(steps, check)
    except (Failure, OSError) as error:
        raise Failure(
            f"cannot open the workspace and the venv to the group {GROUP}: {error}; "
            "their file system, and that of the folders above them, needs POSIX ACLs"
        ) from None
    for name in () if check else names:
        with edits.acting_as(pwd.getpwnam(name)):
            if workspace and not os.access(workspace, os.W_OK | os.X_OK):
                raise Failure(f"{name} cannot write to {workspace}; give the group {GROUP} that right")
            if venv and not os.access(venv / "pyvenv.cfg", os.R_OK):
                warn(f"{name} cannot use {venv}; as its owner, run `chmod -R a+rX {venv}/` on all nodes")
    return answer


def _opening(workspace: Path) -> Iterator[Step]:
    """The files that are there already stay as they are. So does storage that someone else looks after."""
    owner = pwd.getpwnam(memory.cluster_record("workspace.json")["user"])
    gid = grp.getgrnam(GROUP).gr_gid
    with edits.acting_as(owner):
        status = workspace.stat()
        folders = [it for it in workspace.glob(".distgl/*") if it.is_dir()] + list(workspace.glob(".distgl"))
        folders = [it for it in (*folders, workspace) if it.stat().st_uid == owner.pw_uid]
    if status.st_uid == owner.pw_uid and (status.st_gid != gid or status.st_mode & GROUP_BITS != GROUP_BITS):
        for folder in folders:
            yield Step(f"open {folder} to {GROUP}", partial(_open, folder, gid), owner)


def _open(folder: Path, gid: int) -> None:
    try:
        run("setfacl", "--default", "--modify=group::rwx", f"{folder}/")
    except Failure:
        warn(f"{folder} takes no ACL, so people need `umask 002` to change each other's files there")
    os.chown(folder, -1, gid)
    folder.chmod(folder.stat().st_mode | GROUP_BITS)


def passages(is_wanted: bool) -> Iterator[Step]:
    """Lets the group pass through, but not list, closed folders above the two, such as a home folder on Ubuntu."""
    recorded = read_record(PASSAGES).get("folders", [])
    targets = [target for target in map(_target, SETTINGS) if target and is_wanted]
    above = {parent for it in targets for path in (it, it.resolve()) for parent in path.parents}
    wanted = sorted(str(folder) for folder in above if folder.exists() and not folder.stat().st_mode & stat.S_IXOTH)
    if set(wanted) - set(recorded):
        yield Step("record the folders", partial(_record, sorted({*wanted, *recorded})))
    for folder in filter(os.path.isdir, sorted({*wanted, *recorded})):
        is_open = f"group:{GROUP}:--x" in _entries(folder)
        if folder in wanted and not is_open:
            yield Step(f"let {GROUP} pass {folder}", partial(run, "setfacl", f"--modify=group:{GROUP}:x", folder))
        elif folder not in wanted and is_open:
            yield Step(f"close {folder} to the group {GROUP}", partial(_close, folder))
    if is_wanted and set(recorded) - set(wanted):
        yield Step("record the folders", partial(_record, wanted))


def _record(folders: list[str]) -> None:
    edits.write(PASSAGES, json.dumps({"version": 1, "folders": folders}) + "\n")


def _entries(folder: str) -> list[str]:
    return run("getfacl", "--absolute-names", "--omit-header", "--no-effective", folder).split()


def _close(folder: str) -> None:
    run("setfacl", f"--remove=group:{GROUP}", folder)
    if all("::" in entry and not entry.startswith("default") for entry in _entries(folder)):
        run("setfacl", "--remove-all", folder)
