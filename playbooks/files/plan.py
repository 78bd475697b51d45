"""Turns the nodes' surveys into one description of the cluster, and finds what forbids the run."""

from __future__ import annotations

import os
import re
from typing import Any, Iterator, TypedDict

import builds
import layout
import locks
import packages
import people_plan
import retirement
import rules
import slurm_plan
import spark_plan
import versions
from node import Json, escape, warn

NFS_OPTIONS = "vers=4.2,hard"
# With these a worker boots while its master is down, and mounts on first use.
BOOT_OPTIONS = "_netdev,nofail,x-systemd.automount,x-systemd.mount-timeout=30"
# The options are distgl's mark in fstab, too.
FSTAB_OPTIONS = f"{NFS_OPTIONS},{BOOT_OPTIONS},x-distgl"
PEOPLES_PACKAGES = ("acl", "openssh-client")


class Run(TypedDict):
    """What the command line asks for."""

    command: str
    tags: list[str]
    skip_tags: list[str]
    selected: list[str]
    retired: list[str]
    force: bool
    has_mount_username: bool
    has_mount_password: bool


class WorkspaceSettings(TypedDict):
    workspace: str
    sharing: str
    mount_src: str
    mount_domain: str
    mount_ops: str


class OptionSettings(TypedDict):
    """What a cluster gets only if it is asked for."""

    slurm: bool
    spark: bool
    cluster_users: Any
    extra_apt_packages: Any


def plan(
    run: Run,
    inventory: list[list[str]],
    surveyed: list[Json],
    recalled: Json,
    package_settings: packages.PackageSettings,
    package_sources: packages.Sources,
    workspace_settings: WorkspaceSettings,
    option_settings: OptionSettings,
) -> Json:
    """`inventory` has each member's name, ansible_host and cluster_address, master first.

    `surveyed` has the selected nodes and the master, and may have others.
    """
    command, selected, settings = run["command"], run["selected"], workspace_settings
    parts = rules.selected_parts(run["tags"], run["skip_tags"])
    surveys = {survey["name"]: survey for survey in surveyed}
    members = [
        {"name": name, "inventory_address": str(address or name), "cluster_address": stated or ""}
        for name, address, stated in inventory
    ]
    for answer in (recalled, *surveyed):
        for warning in answer["warnings"]:
            warn(warning)
    master = members[0]["name"]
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
    if command == "remove":
        parts = ["network", *["ssh"] * surveys[master]["has_master_key"], "people", "slurm", "spark"]
        problems += retirement.problems(run["retired"], [it["name"] for it in members], recalled["nodes"])

    extra_packages = option_settings["extra_apt_packages"] if "system" in parts and command != "restart" else []
    if list(rules.apt_problems(extra_packages)):
        problems, extra_packages = [*problems, *rules.apt_problems(extra_packages)], []
    people: Json = {}
    if "people" in parts and (option_settings["cluster_users"] or any(it["has_people"] for it in here.values())):
        people = _people(option_settings["cluster_users"], here, surveys[master], recalled, len(selected) < len(nodes))
        problems += people["problems"]
        if option_settings["cluster_users"] and settings["sharing"] == "cifs":
            problems.append("a CIFS mount belongs to one user, so cluster_users needs NFS or shared_workspace=true")
    slurm = slurm_plan.plan(option_settings["slurm"], parts, here, surveys[master])
    if slurm["action"] == "converge":
        problems += slurm_plan.problems(here)
    spark = spark_plan.plan(option_settings["spark"], parts, here, surveys[master], recalled, nodes)
    problems += spark_plan.problems(spark["action"], parts, here, surveys[master], run["force"])
    if not run["force"] and (rules.DISRUPTIVE & set(parts) or slurm["action"] == "undo"):
        problems += _job_problems(command, surveys)
    if settings["sharing"] == "cifs" and {"system", "nfs"} & set(parts):
        is_set = {"mount_username": run["has_mount_username"], "mount_password": run["has_mount_password"]}
        problems += rules.cifs_problems(dict(settings), [name for name in is_set if not is_set[name]])
    mounts = {name: _mount(name, here[name], nodes, surveys[master], settings) for name in here}
    if {"nfs", "dgl"} & set(parts):
        problems += _path_problems("workspace", "workspace", here)
    if "nfs" in parts:
        problems += _workspace_problems(here, mounts, settings)
        if settings["sharing"] == "nfs":
            problems += _uid_problems(nodes)
    environment: Json = {}
    if "python" in parts:
        problems += _path_problems("virtualenv_path", "virtualenv", here)
        problems += _virtualenv_problems(here)
        problems += _adopt_python(package_settings, here, remembered.get("python_version", "3.9"))
        problems += packages.problems(package_settings)
        if not problems:
            choice = builds.Choice(package_settings, package_sources, here, surveys[master]["virtualenv"]["lock"])
            choice.make(remembered.get("cuda_failure", {}), is_limited=len(selected) < len(nodes))
            environment = _environment(choice.first, package_sources, remembered, surveys, master)
            environment["fallback"] = choice.fallback and _environment(
                choice.fallback, package_sources, remembered, surveys, master
            )
            problems += _machine_problems(package_settings, environment["wanted"], here, remembered) or choice.problems
    if master not in selected:
        problems += _limit_problems(master, parts, settings, remembered, environment)
    elif environment and not environment["lock"] and remembered and len(selected) < len(nodes):
        warn("the nodes outside the limit keep their old packages; run again without -l")

    serves_nfs = settings["sharing"] == "nfs" and len(nodes) > 1
    export = escape(surveys[master]["workspace"]["real"])
    # Where the lock brings a Python, apt is not asked for one again.
    needless = f"python{package_settings['python_version']}-venv" if "python" in environment.get("lock", {}) else ""
    return {
        "problems": list(dict.fromkeys(problems)),
        "parts": parts,
        "keeps_records": bool(
            {"network", "nfs", "python"} & set(parts)
            or ("system" in parts and command != "restart")
            or people
            or slurm["action"]
            or spark["action"]
        ),
        "selected": selected,
        "master_survey": surveys[master],
        "order": list(nodes),
        "nodes": nodes,
        "ambiguous_names": layout.ambiguous_names(nodes),
        "serves_nfs": serves_nfs,
        "export": export,
        "exports": _exports(export if serves_nfs else "", nodes, surveys[master]["workspace"]["others_exports"]),
        "mounts": mounts,
        "stale_fstab_lines": {name: _stale_fstab_lines(here[name]["workspace"], mounts[name]) for name in here},
        "missing_packages": {
            name: [
                package
                for package in dict.fromkeys(
                    (
                        *_apt_packages(parts, name == master, settings["sharing"], serves_nfs, package_settings),
                        *slurm["packages"][name],
                        *(PEOPLES_PACKAGES if people else ()),
                        *["default-jre-headless"] * (spark["action"] == "converge"),
                        *extra_packages,
                    )
                )
                if package not in survey["installed"] and package != needless
            ]
            for name, survey in here.items()
        },
        "python_version": package_settings["python_version"],
        "environment": environment,
        "people": people,
        "slurm": slurm,
        "spark": spark,
        "token": os.urandom(8).hex(),
    }


def _people(given: Any, here: dict[str, Json], master: Json, recalled: Json, is_limited: bool) -> Json:
    malformed = list(people_plan.problems(given))
    if malformed:
        return {"problems": malformed}
    record = recalled["options"].get("people", {})
    people = people_plan.plan(given, {master["name"]: master, **here}, record, is_limited)
    if master["name"] not in here and people["listed"] != record.get("settings", {}).get("cluster_users", []):
        people["problems"].append(
            f"the master has other cluster_users; run again without -l, or include {master['name']}"
        )
    return {**people, "lacks_packages": any(set(PEOPLES_PACKAGES) - set(it["installed"]) for it in here.values())}


def _apt_packages(
    parts: list[str], is_master: bool, sharing: str, nfs: bool, settings: packages.PackageSettings
) -> Iterator[str]:
    if "ssh" in parts and is_master:
        yield "openssh-client"
    if "nfs" in parts and nfs:
        yield "nfs-kernel-server" if is_master else "nfs-common"
    if "nfs" in parts and sharing == "cifs":
        yield from ("cifs-utils", "keyutils")  # The kernel needs the second to look up a server's name.
    if "python" in parts and not settings["python_executable"]:
        yield f"python{settings['python_version']}-venv"
    if "python" in parts and settings["framework"] == "dgl":
        yield "libgomp1"


def _mount(name: str, survey: Json, nodes: Json, master: Json, settings: WorkspaceSettings) -> Json:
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


def _exports(path: str, nodes: Json, others: list[str]) -> list[str]:
    """The other users' lines stay, and `path`, unless empty, goes to this inventory's workers alone."""
    workers = list(nodes.values())[1:] if path else []
    own = [f"{path} {node['address']}(rw,sync,root_squash,no_subtree_check)" for node in workers]
    lines = own + [line for line in others if line.split()[0] != path]
    return sorted(lines, key=lambda line: line.split()[0])


def _stale_fstab_lines(workspace: Json, mount: Json) -> str:
    """A pattern for distgl's lines that neither this mount nor another user's needs."""
    needed = [*workspace["others_mounts"], *([mount["path"]] if "fstab_line" in mount else [])]
    spared = "".join(rf"(?!{re.escape(escape(path))}\s)" for path in needed)
    return rf"^\S+\s+{spared}\S+\s.*,x-distgl "


def _environment(
    build: Json, sources: packages.Sources, remembered: Json, surveys: dict[str, Json], master: str
) -> Json:
    """The master's packages are the cluster's, for as long as the same ones are wanted from the same sources."""
    lock = surveys[master]["virtualenv"]["lock"]
    oldest = min((survey["glibc"] for survey in surveys.values()), key=versions.parse)
    return {
        **build,
        "lock": lock if locks.holds(lock, build["wanted"], {**sources, **build["source_changes"]}, remembered) else {},
        "cuda_failure": {} if "cuda" in build["wanted"] else remembered.get("cuda_failure", {}),
        "machine": {"architecture": surveys[master]["architecture"], "glibc": oldest},
    }


def _machine_problems(
    settings: packages.PackageSettings, wanted: Json, surveys: dict[str, Json], remembered: Json
) -> list[str]:
    """Also tells why a new cluster does not get the usual versions."""
    for name, survey in surveys.items():
        if survey["virtualenv"]["lock"].get("wanted") == wanted:
            continue  # It has taken a training step with them.
        machine: versions.Machine = {"architecture": survey["architecture"], "glibc": survey["glibc"]}
        problems = versions.misfits(settings, machine, name)
        if problems:
            return problems
        fitting = versions.fitting(machine)
        if (
            fitting
            and "pytorch_version" not in remembered
            and settings["pytorch_version"] == fitting["pytorch_version"]
        ):
            taken = ", ".join(it for it in wanted["requirements"] if it.startswith(("torch==", "dgl==")))
            warn(f"the usual versions cannot run here, as {fitting['reason']}; taking {taken}")
    return []


def _job_problems(command: str, surveys: dict[str, Json]) -> Iterator[str]:
    busy = {f"job {job}": name for name, survey in surveys.items() for job in survey["jobs"]}
    busy = busy or {f"Slurm's job {job}": name for name, it in surveys.items() for job in it["slurm"]["jobs"]}
    for job, name in busy.items():
        yield (
            f"{job} is running on {name}, and {command} could reboot, upgrade or remount "
            f"under it; wait for it, end it with `{'scancel' if 'Slurm' in job else 'distgl stop'}`, or add --force"
        )


def _path_problems(variable: str, key: str, surveys: dict[str, Json]) -> Iterator[str]:
    for name, survey in surveys.items():
        yield from rules.path_problems(variable, survey[key]["path"], survey["home"], name)


def _workspace_problems(surveys: dict[str, Json], mounts: Json, settings: WorkspaceSettings) -> Iterator[str]:
    sharing = settings["sharing"]
    for name, survey in surveys.items():
        workspace, wanted = survey["workspace"], mounts[name]
        path, mounted = workspace["path"], workspace["mount"]
        other = workspace["others_mounts"].get(workspace["real"])
        # A CIFS mount belongs to one user.
        if wanted and other and "cifs" in (sharing, other["sharing"]):
            yield (
                f"{path} on {name} is where {other['user']}'s workspace is mounted; choose another "
                "workspace, or set shared_workspace=true to use that mount as it is"
            )
        elif wanted and mounted:
            is_ours = workspace["previous"] == workspace["real"] or other or mounted["type"] == "autofs"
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
        if "source" in survey["virtualenv"]["lock"]:
            yield (
                f"{path} on {name} is a project's venv from `distgl env sync`; "
                "choose another virtualenv_path, or first run `distgl env remove`"
            )
        if survey["virtualenv"]["other_owner"]:
            yield f"{path} on {name} is {survey['virtualenv']['other_owner']}'s venv; choose another virtualenv_path"
        yield from rules.nesting_problems(survey["workspace"]["path"], path)
    architectures = sorted({survey["architecture"] for survey in surveys.values()})
    if len(architectures) > 1:
        yield f"the nodes mix {' and '.join(architectures)}; one set of packages needs one kind"


def _adopt_python(settings: packages.PackageSettings, surveys: dict[str, Json], usual: str) -> list[str]:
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
    master: str, parts: list[str], settings: WorkspaceSettings, remembered: Json, environment: Json
) -> Iterator[str]:
    """Workers follow their master, so a run that leaves it out cannot change the cluster."""
    fix = f"run again without -l, or include {master}"
    if "nfs" in parts and any(remembered.get(k) != settings.get(k) for k in ("sharing", "workspace")):
        yield f"the master {master} does not share this workspace yet; {fix}"
    if environment and not environment["lock"]:
        yield f"the master {master} lacks these package versions, and all nodes must agree; {fix}"
