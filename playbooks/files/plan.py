"""Turns the nodes' surveys into one description of the cluster, and finds what forbids the run."""

from __future__ import annotations

import json
import os
import re
import secrets
from typing import Iterator

import layout
import packages
from node import Json, escape, warn

NFS_OPTIONS = "vers=4.2,hard"
# With these a worker boots while its master is down, and mounts on first use.
BOOT_OPTIONS = "_netdev,nofail,x-systemd.automount,x-systemd.mount-timeout=30"
# The options are distgl's mark in fstab, too.
FSTAB_OPTIONS = f"{NFS_OPTIONS},{BOOT_OPTIONS},x-distgl"


def plan(
    command: str,
    parts: list[str],
    member_names: list[str],
    inventory_addresses: list[str],
    cluster_addresses: list[str],
    selected: list[str],
    answers: dict[str, str],
    recalled: Json,
    settings: Json,
    missing_secrets: list[str],
    force: bool,
) -> Json:
    """`answers` has the surveys of the `selected` nodes and the master, and may have others."""
    surveys = {name: json.loads(answer) for name, answer in answers.items()}
    members = [
        {"name": name, "inventory_address": str(address or name), "cluster_address": stated or ""}
        for name, address, stated in zip(member_names, inventory_addresses, cluster_addresses)
    ]
    for answer in (recalled, *surveys.values()):
        for warning in answer["warnings"]:
            warn(warning)
    master = member_names[0]
    nodes, problems = layout.describe_nodes(members, surveys, recalled["nodes"])
    here = {name: surveys[name] for name in selected}
    remembered = recalled["settings"]
    if command == "restart":
        # A restart restores what setup made, and adds nothing.
        restorable = {
            "system": True,
            "network": bool(recalled["nodes"]),
            "nfs": "sharing" in remembered or settings["sharing"] == "cifs",
        }
        parts = [part for part in parts if restorable.get(part)]

    if not force and {"system", "nfs", "python"} & set(parts):
        problems += _job_problems(command, surveys)
    if settings["sharing"] == "cifs" and {"system", "nfs"} & set(parts):
        problems += _cifs_problems(settings, missing_secrets)
    mounts = {name: _mount(name, here[name], nodes, surveys[master], settings) for name in here}
    if {"nfs", "dgl"} & set(parts):
        problems += _path_problems("workspace", "workspace", here)
    if "nfs" in parts:
        problems += _workspace_problems(here, mounts, settings["sharing"])
        if settings["sharing"] == "nfs":
            problems += _uid_problems(nodes)
    environment: Json = {}
    if "python" in parts:
        problems += _path_problems("virtualenv_path", "virtualenv", here)
        problems += _virtualenv_problems(here)
        problems += _adopt_python(settings, here, remembered.get("python_version", "3.9"))
        problems += packages.problems(settings)
        if not problems:
            environment = _environment(packages.wanted(settings), surveys[master])
    if master not in selected:
        problems += _limit_problems(master, parts, settings, remembered, environment)
    elif environment and not environment["lock"] and remembered and len(selected) < len(nodes):
        warn("the nodes outside the limit keep their old packages; run again without -l")

    serves_nfs = settings["sharing"] == "nfs" and len(nodes) > 1
    return {
        "problems": problems,
        "parts": parts,
        "selected": selected,
        "master_survey": surveys[master],
        "order": list(nodes),
        "nodes": nodes,
        "ambiguous_names": layout.ambiguous_names(nodes),
        "serves_nfs": serves_nfs,
        "export": escape(surveys[master]["workspace"]["real"]),
        "mounts": mounts,
        "missing_packages": {
            name: [
                package
                for package in _apt_packages(parts, name == master, serves_nfs, settings)
                if package not in survey["installed"]
            ]
            for name, survey in here.items()
        },
        "python_version": settings["python_version"],
        "environment": environment,
        "token": secrets.token_hex(8),
    }


def _apt_packages(parts: list[str], is_master: bool, nfs: bool, settings: Json) -> Iterator[str]:
    if "ssh" in parts and is_master:
        yield "openssh-client"
    if "nfs" in parts and nfs:
        yield "nfs-kernel-server" if is_master else "nfs-common"
    if "nfs" in parts and settings["sharing"] == "cifs":
        yield "cifs-utils"
    if "python" in parts and not settings["python_executable"]:
        yield f"python{settings['python_version']}-venv"
    if "python" in parts and settings["framework"] == "dgl":
        yield "libgomp1"


def _mount(name: str, survey: Json, nodes: Json, master: Json, settings: Json) -> Json:
    """What this node mounts on its workspace; empty if nothing."""
    master_name = next(iter(nodes))
    path = survey["workspace"]["real"]
    if settings["sharing"] == "cifs":
        options = [f"uid={survey['uid']}", f"gid={survey['gid']}"]
        options += [f"domain={settings['mount_domain']}"] if settings["mount_domain"] else []
        options += [settings["mount_ops"]] if settings["mount_ops"] else []
        source = settings["mount_src"].replace("\\", "/").rstrip("/")
        return {"path": path, "type": "cifs", "source": source, "options": ",".join(options)}
    if settings["sharing"] == "nfs" and name != master_name:
        source = f"{nodes[master_name]['address']}:{master['workspace']['real']}"
        return {
            "path": path,
            "type": "nfs",
            "source": source,
            "options": NFS_OPTIONS,
            "fstab_line": f"{escape(source)} {escape(path)} nfs {FSTAB_OPTIONS} 0 0",
            "fstab_pattern": rf"^[^#\s]+\s+{re.escape(escape(path))}/?\s",
        }
    return {}


def _environment(wanted: Json, master: Json) -> Json:
    """The master's packages are the cluster's, for as long as the same ones are wanted."""
    lock = master["virtualenv"]["lock"]
    return {"wanted": wanted, "lock": lock if lock.get("wanted") == wanted else {}}


def _job_problems(command: str, surveys: dict[str, Json]) -> Iterator[str]:
    busy = {job: name for name, survey in surveys.items() for job in survey["jobs"]}
    for job, name in busy.items():
        yield (
            f"job {job} is running on {name}, and {command} could reboot, upgrade or remount "
            "under it; wait for it, end it with `distgl stop`, or add --force"
        )


def _cifs_problems(settings: Json, missing_secrets: list[str]) -> Iterator[str]:
    missing = missing_secrets + ([] if settings["mount_src"] else ["mount_src"])
    if missing:
        yield (
            f"the workspace is a CIFS share, which cannot be mounted without {', '.join(missing)}; "
            "pass them with `-e .secrets.yml`, or go back to NFS with `-e use_cifs=false`"
        )
    elif not re.fullmatch(r"[/\\]{2}[^/\\,]+[/\\][^,]+", settings["mount_src"]):
        yield f"mount_src is {settings['mount_src']!r}; write it as //server/share"
    if re.search(r"(^|,)\s*(pass(word)?2?|user(name)?)=", settings["mount_ops"]):
        yield "mount_ops holds a user or password; move those to mount_username and mount_password"
    if "," in settings["mount_domain"]:
        yield "mount_domain holds a comma; put further mount options in mount_ops"


def _path_problems(variable: str, key: str, surveys: dict[str, Json]) -> Iterator[str]:
    for name, survey in surveys.items():
        path = survey[key]["path"]
        # A colon would split PATH, and Ansible's file modules expand $NAME in any path.
        if not os.path.isabs(path) or re.search(r"[\x00-\x1f:]|\$[\w{]", path):
            yield (
                f"{variable} is {path!r}; give a path that starts with / or ~, "
                "without $NAME, colons or control characters"
            )
            return
        if _contains(path, survey["home"]):
            yield f"{variable} {path} holds the home folder on {name}; choose a folder of its own"


def _contains(folder: str, path: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def _workspace_problems(surveys: dict[str, Json], mounts: Json, sharing: str) -> Iterator[str]:
    for name, survey in surveys.items():
        workspace, wanted = survey["workspace"], mounts[name]
        path, mounted = workspace["path"], workspace["mount"]
        if wanted and mounted:
            is_ours = workspace["previous"] == workspace["real"] or mounted["type"] == "autofs"
            if not is_ours and mounted["source"].replace("\\", "/") != wanted["source"]:
                yield (
                    f"{path} on {name} is already a mount of {mounted['source']}; unmount it, or "
                    "set shared_workspace=true if all nodes see the same files there"
                )
        elif wanted and workspace["files"]:
            yield (
                f"{path} on {name} holds files ({', '.join(workspace['files'])}) that the "
                f"{sharing.upper()} mount would hide; move them away, choose another workspace, or "
                "set shared_workspace=true if all nodes already see them"
            )
        elif not wanted and workspace["exists"] and not workspace["usable"]:
            yield (
                f"{path} on {name} is not a folder that {survey['user']} can write to; "
                "change its owner, or choose another workspace"
            )


def _uid_problems(nodes: dict[str, Json]) -> Iterator[str]:
    (master, first), *workers = nodes.items()
    for name, node in workers:
        if node.get("uid", first["uid"]) != first["uid"]:
            yield (
                f"{node['user']} has uid {node['uid']} on {name} but {first['user']} has uid "
                f"{first['uid']} on {master}, and NFS grants access by uid; make them equal "
                f"(`usermod -u {first['uid']} {node['user']}` on {name}), or use CIFS"
            )
    if workers and first["uid"] == 0:
        yield "NFS does not let root write from a worker; log in as another user (-u), or use CIFS"


def _virtualenv_problems(surveys: dict[str, Json]) -> Iterator[str]:
    for name, survey in surveys.items():
        path = survey["virtualenv"]["path"]
        if survey["virtualenv"]["foreign"]:
            yield (
                f"{path} on {name} was not made by distgl, which will not replace it; "
                "move it away, or choose another virtualenv_path"
            )
        if _contains(survey["workspace"]["path"], path):
            yield f"virtualenv_path {path} is inside the workspace; choose a path outside it"
            return
    architectures = sorted({survey["architecture"] for survey in surveys.values()})
    if len(architectures) > 1:
        yield f"the nodes mix {' and '.join(architectures)}; one set of packages needs one kind"


def _adopt_python(settings: Json, surveys: dict[str, Json], usual: str) -> list[str]:
    """Sets python_version from python_executable, if there is one. Returns the problems."""
    executable = settings["python_executable"]
    if not executable:
        return []
    pythons = {name: survey["python"] for name, survey in surveys.items()}
    broken = [
        f"python_executable {executable} cannot make a venv on {name} ({python['error']}); "
        "install it there, or unset python_executable"
        for name, python in pythons.items()
        if "error" in python
    ]
    if broken:
        return broken
    versions = sorted({python["version"] for python in pythons.values()})
    if len(versions) > 1:
        return [f"python_executable {executable} is {' and '.join(versions)}; make the nodes equal"]
    if settings["python_version"] not in (usual, versions[0]):
        return [
            f"python_version is {settings['python_version']} but python_executable {executable} "
            f"is {versions[0]}; change one, or use apt's Python with `-e python_executable=`"
        ]
    settings["python_version"] = versions[0]
    return []


def _limit_problems(
    master: str, parts: list[str], settings: Json, remembered: Json, environment: Json
) -> Iterator[str]:
    """Workers follow their master, so a run that leaves it out cannot change the cluster."""
    fix = f"run again without -l, or include {master}"
    if "nfs" in parts and any(remembered.get(k) != settings[k] for k in ("sharing", "workspace")):
        yield f"the master {master} does not share this workspace yet; {fix}"
    if environment and not environment["lock"]:
        yield f"the master {master} lacks these package versions, and all nodes must agree; {fix}"
