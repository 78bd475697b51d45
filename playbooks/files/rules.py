"""What the settings must be, whatever the nodes are like.

distgl calls `check_given` on the controller, before any login. The plan applies the same rules again, once the nodes
have told the settings that they remember.
"""

from __future__ import annotations

import os
import re
from typing import Any, Iterator

import packages
import people_plan
from node import Json

PARTS = ("system", "network", "ssh", "nfs", "python", "dgl", "people", "slurm", "spark")
# These may reboot, upgrade or remount under a job.
DISRUPTIVE = {"system", "nfs", "python"}


def selected_parts(tags: list[str], skip_tags: list[str]) -> list[str]:
    """The parts of the playbook that these tags run. The tag `dgl` stands for `python` too."""

    def named(names: list[str]) -> set[str]:
        return {*names, "python"} if "dgl" in names else set(names)

    chosen = set(PARTS) if not tags or {"all", "tagged"} & set(tags) else named(tags)
    return [part for part in PARTS if part in chosen - named(skip_tags)]


def check_given(command: str, tags: list[str], skip_tags: list[str], nodes: list[Json]) -> Json:
    """`nodes` has, for each node, the variables that the user set. One whose value only the run can tell is None."""
    parts = set(selected_parts(tags, skip_tags))
    problems = [problem for given in nodes for problem in _given_problems(command, parts, given)]
    return {"problems": list(dict.fromkeys(problems))}


def _given_problems(command: str, parts: set[str], given: Json) -> Iterator[str]:
    if command == "teardown":
        return
    known = {name: value for name, value in given.items() if value is not None}
    is_cifs = given.get("use_cifs") is True and given.get("shared_workspace", False) is False
    if command == "remove":
        parts = {"people"}
    if command == "restart":
        # It touches an NFS workspace only if the nodes remember one.
        parts = parts & {"system", "nfs"} if is_cifs else set()
    if is_cifs and {"system", "nfs"} & parts:
        missing = [name for name in ("mount_username", "mount_password") if given.get(name, False) is False]
        if missing and "mount_src" not in given:
            missing.append("mount_src (unless the nodes remember it)")
        yield from cifs_problems({name: str(value or "") for name, value in known.items()}, missing)

    if "system" in parts and command != "restart":
        yield from apt_problems(known.get("extra_apt_packages", []))
    if "people" in parts:
        yield from people_plan.problems(known.get("cluster_users") or [])
    workspace = given.get("workspace", given.get("workspace_path"))
    if workspace is not None and {"nfs", "dgl"} & parts:
        yield from path_problems("workspace", str(workspace))
    if "python" not in parts:
        return
    if "virtualenv_path" in known:
        yield from path_problems("virtualenv_path", str(known["virtualenv_path"]))
        if workspace:
            yield from nesting_problems(str(workspace), str(known["virtualenv_path"]))
    if given.get("python_executable", "") != "":
        known.pop("python_version", None)  # The node's Python decides.
    if given.get("framework", "") is None:
        known.pop("dgl_version", None)  # It may turn out not to be dgl.
    yield from packages.problems(known)


def apt_problems(given: Any) -> Iterator[str]:
    names = re.findall(r"[^,\s]+", given) if isinstance(given, str) else given
    for name in names if isinstance(names, list) else [names]:
        if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]", name):
            yield f"extra_apt_packages has {name!r}; give plain names of packages, such as tmux,htop"


def cifs_problems(settings: Json, missing_secrets: list[str]) -> Iterator[str]:
    """A setting that is absent is not judged."""
    source = settings.get("mount_src")
    missing = missing_secrets + (["mount_src"] if source == "" else [])
    if missing:
        yield (
            f"the workspace is a CIFS share, which cannot be mounted without {', '.join(missing)}; "
            "pass them with `-e .secrets.yml`, or go back to NFS with `-e use_cifs=false`"
        )
    elif source and not re.fullmatch(r"[/\\]{2}[^/\\,]+[/\\][^,]+", source):
        yield f"mount_src is {source!r}; write it as //server/share"
    if re.search(r"(^|,)\s*(pass(word)?2?|user(name)?)=", settings.get("mount_ops", "")):
        yield "mount_ops holds a user or password; move those to mount_username and mount_password"
    if "," in settings.get("mount_domain", ""):
        yield "mount_domain holds a comma; put further mount options in mount_ops"


def path_problems(variable: str, path: str, home: str = "", node: str = "") -> Iterator[str]:
    """With the `home` of a `node`, `path` is as that node expanded it. Without, it may still start with ~."""
    starts = "/" if home else ("/", "~")
    # A colon would split PATH, and Ansible's file modules expand $NAME in any path.
    if not path.startswith(starts) or re.search(r"[\x00-\x1f:]|\$[\w{]", path):
        yield (
            f"{variable} is {path!r}; give a path that starts with / or ~, without $NAME, colons or control characters"
        )
    elif _contains(path, home or "~") or os.path.normpath(path) == "/":
        yield f"{variable} {path} holds the home folder on {node or 'the nodes'}; choose a folder of its own"


def nesting_problems(workspace: str, virtualenv_path: str) -> Iterator[str]:
    if _contains(workspace, virtualenv_path):
        yield f"virtualenv_path {virtualenv_path} is inside the workspace; choose a path outside it"


def _contains(folder: str, path: str) -> bool:
    return (os.path.normpath(path) + "/").startswith(os.path.normpath(folder).rstrip("/") + "/")
