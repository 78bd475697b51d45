"""`distgl status`: each node describes itself, and one compares the descriptions. Needs no root."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any, Iterator

import distgl_nvidia
import memory
import packages
import people_plan
import slurm_survey
from distgl_mounts import mounts_at
from node import STATE, Failure, Json, is_foreign_venv, read_text, run, venv_record, within

# Left out are the URLs, which may hold a login.
SHOWN = (
    *("framework", "dgl_version", "pytorch_version", "python_version", "python_executable", "cuda"),
    *("extra_pip_packages", "virtualenv_path", "workspace", "sharing", "mount_src"),
    *("extra_apt_packages", "cluster_users", "slurm", "spark"),
)
SHARING = {"use_cifs": "cifs", "shared_workspace": "existing"}
MAIN_PACKAGES = ("torch", "dgl", "torchbiggraph")
PATIENCE = 8


def describe(workspace: str, virtualenv_path: str, is_first: bool) -> Json:
    settings = memory.recall("")["settings"]
    owner = memory.login_user()
    if not memory.record_of(owner, "nodes.json"):
        owner = memory.cluster_record("workspace.json").get("user", owner)
    venv = Path(os.path.realpath(virtualenv_path)) if is_foreign_venv(virtualenv_path) else Path(virtualenv_path)
    lock = venv_record(venv).get("lock", {})
    versions = {packages.release(name)[0]: name.split("-")[1] for name in lock.get("wheels", [])}
    system = re.search(r'^PRETTY_NAME="?([^"\n]*)', read_text("/etc/os-release"), re.MULTILINE)
    return {
        "host_name": os.uname().nodename,
        "system": system[1] if system else "unknown",
        "cpus": os.cpu_count(),
        "memory_mib": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20,
        "gpus": len(distgl_nvidia.read()["cards"]),
        "needs_reboot": os.path.exists("/var/run/reboot-required"),
        "settings": {name: settings[name] for name in SHOWN if name in settings},
        "members": memory.record_of(owner, "nodes.json").get("nodes", {}),
        "is_set_up": any(STATE.glob("*.json")),
        "workspace": _workspace(workspace),
        "python": lock.get("wanted", {}).get("python_version", ""),
        "packages": versions,
        "slurm": _slurm() if is_first and slurm_survey.SPOOL.exists() else None,
    }


def _workspace(path: str) -> Json:
    """Only statfs goes to the server. It also wakes an automount."""
    try:
        status, real = within(PATIENCE, lambda: (os.statvfs(path), os.path.realpath(path)))
    except OSError as error:
        return {"path": path, "problem": error.strerror or str(error)}
    source = "".join(mount["source"] for mount in mounts_at(real)[-1:])
    return {"path": path, "problem": None, "source": source, "free_mib": status.f_bavail * status.f_frsize >> 20}


def _slurm() -> Json:
    def ask(*argv: str) -> list[str]:
        return run("timeout", str(PATIENCE), *argv, "--noheader").splitlines()

    try:
        rows = [line.split("|", 2) for line in ask("sinfo", "--Node", "--format=%N|%T|%E")]
        states = ask("squeue", "--format=%T")
    except (Failure, OSError):
        return {"problem": "its controller does not answer", "nodes": {}}
    nodes = {name: state + ("" if reason == "none" else f" ({reason})") for name, state, reason in rows}
    counts = {"running": states.count("RUNNING"), "waiting": states.count("PENDING")}
    return {"problem": None, "version": slurm_survey.version(), "nodes": nodes, **counts}


def compare(inventory: list[Json], described: Json, given: Json) -> Json:
    """`inventory` has each member's `name` and `address`, master first, and whether it `is_selected`.

    `described` has those that answered, and `given` the settings of the inventory and of -e.
    """
    ordered = [described[it["name"]] for it in inventory if it["name"] in described]
    first = next((node for node in ordered if node["is_set_up"]), ordered[0])
    members: Json = next((node["members"] for node in ordered if node["members"]), {})
    differences = [*_membership(inventory, described, members), *_settings(first["settings"], given)]
    nodes, queue = [], ordered[0]["slurm"] or {"nodes": {}}
    for member in (member for member in inventory if member["is_selected"]):
        name, node = member["name"], described.get(member["name"])
        row = {"name": name, "is_master": member is inventory[0], "address": members.get(name, {}).get("address")}
        if node:
            is_worker = bool(members) and name in members and not node["members"]
            differences += _drift(name, node, first, is_worker) if node["is_set_up"] else []
            row.update({key: node[key] for key in ("host_name", "system", "cpus", "memory_mib", "gpus")})
            row["slurm"] = queue["nodes"].get(node["host_name"].partition(".")[0])
            if queue["nodes"] and node["is_set_up"] and not row["slurm"]:
                differences.append(f"{name} is not in Slurm; run `distgl setup --tags slurm`")
        state = "needs a reboot" if node and node["needs_reboot"] else "up"
        nodes.append({**row, "state": "unreachable" if not node else state if node["is_set_up"] else "not set up"})
    versions = {"python": first["python"], **{name: first["packages"].get(name) for name in MAIN_PACKAGES}}
    status = {
        "nodes": nodes,
        "versions": {name: version for name, version in versions.items() if version},
        "workspace": {**first["workspace"], "sharing": first["settings"].get("sharing")},
        "settings": first["settings"],
        "slurm": ordered[0]["slurm"],
        "differences": differences,
    }
    return {"status": status}


def _membership(inventory: list[Json], described: Json, members: Json) -> Iterator[str]:
    names = [member["name"] for member in inventory]
    for member in inventory:
        name, node = member["name"], described.get(member["name"])
        if (members and name not in members) or (node and not node["is_set_up"]):
            yield f"{name} is in the inventory, but not in the cluster; `distgl setup` adds it"
        elif name in members and member["address"] not in (None, members[name]["inventory_address"]):
            before = members[name]["inventory_address"]
            yield f"{name} was set up at {before}, not {member['address']}; run `distgl setup`"
    for name in members.keys() - set(names):
        yield f"{name} is in the cluster, but not in the inventory; `distgl remove {name}` retires it"
    if members and names[0] in described and not described[names[0]]["members"]:
        yield f"{names[0]} is the inventory's master, but not the cluster's"


def _settings(settings: Json, given: Json) -> Iterator[str]:
    if "workspace_path" in given:
        given = {"workspace": given["workspace_path"], **given}
    for name in (name for name in (*SHOWN, *SHARING) if name in given and settings):
        wanted = _plain(name, given[name])
        found = _plain(name, settings.get("sharing") == SHARING[name] if name in SHARING else settings.get(name))
        if name == "cluster_users" and wanted != found:
            changed = sorted({it["name"] for it in (*wanted, *found) if (it in wanted) != (it in found)})
            yield f"cluster_users differs for {', '.join(changed)}; `distgl setup --tags people` applies it"
        elif wanted != found:
            yield f"{name} is {json.dumps(wanted)} here, but {json.dumps(found)} in the cluster; run `distgl update`"


def _plain(name: str, value: Any) -> Any:
    """Equal for all ways to write one value."""
    if name == "cluster_users":
        for problem in people_plan.problems(value or []):
            raise Failure(problem)
        return sorted(people_plan.normalised(value or []), key=lambda person: person["name"])
    if name.startswith("extra_"):
        return sorted(re.findall(r"[^,\s]+", ",".join(map(str, value)) if isinstance(value, list) else value or ""))
    if name in ("slurm", "spark", *SHARING):
        return bool(value)
    return str(value or "").lower() if name == "cuda" else str(value or "")


def _drift(name: str, node: Json, first: Json, is_worker: bool) -> Iterator[str]:
    workspace, sharing = node["workspace"], first["settings"].get("sharing")
    if sharing and workspace["problem"]:
        yield f"{name} cannot reach its workspace ({workspace['problem']}); `distgl update` restores it"
    elif (sharing == "cifs" or (sharing == "nfs" and is_worker)) and not workspace["source"]:
        yield f"{name} has not mounted the workspace; `distgl update` restores it"
    if (node["python"], node["packages"]) != (first["python"], first["packages"]):
        yield f"{name} has other packages in its venv than {first['host_name']}; run `distgl update`"
    for setting in ("cluster_users", "slurm", "spark"):
        if _plain(setting, node["settings"].get(setting)) != _plain(setting, first["settings"].get(setting)):
            yield f"{name} has missed a change of {setting}; run `distgl update`"
