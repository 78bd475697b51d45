"""Looks at one node, as the login user, and changes nothing."""

from __future__ import annotations

import glob
import grp
import os
import pwd
import re
import socket
from contextlib import suppress
from pathlib import Path

import distgl_addresses
import distgl_nvidia
import memory
import originals
import slurm_survey
import spark_survey
import versions
from distgl_mounts import mounts_at
from node import CUDA_ROOM, STATE, Failure, Json, has_systemd, is_foreign_venv, read_text, run, store_of, venv_record

# Files that distgl writes again by itself, so that a mount may hide them.
OWN_FILES = re.compile(r"ip_config\.txt|launch\.py|\.distgl.*")


def survey(
    name: str,
    inventory_address: str,
    cluster_address: str,
    workspace: str,
    virtualenv_path: str,
    python_executable: str,
    with_gpus: bool,
    options: Json,
) -> Json:
    user = pwd.getpwuid(os.getuid())
    connection = os.environ.get("SSH_CONNECTION", "").split()
    port = connection[3] if len(connection) == 4 else "22"
    gpus = distgl_nvidia.read() if with_gpus else {"cards": [], "driver": None, "problem": None}
    place, venv = _workspace(workspace), _virtualenv(virtualenv_path)
    return {
        "name": name,
        "user": user.pw_name,
        "uid": user.pw_uid,
        "gid": user.pw_gid,
        "home": user.pw_dir,
        "shell": os.path.basename(user.pw_shell),
        "names": _host_names(),
        **versions.this_machine(),
        "boot_id": read_text("/proc/sys/kernel/random/boot_id").strip(),
        "network": distgl_addresses.network(inventory_address, cluster_address),
        "port": int(port),
        "host_keys": _host_keys(port),
        "installed": _installed_packages(options["extra_apt_packages"]),
        "systemd": has_systemd(),
        "cloud_init": os.path.isdir("/etc/cloud/cloud.cfg.d"),
        "ufw": "ENABLED=yes" in read_text("/etc/ufw/ufw.conf").split(),
        "gpus": gpus,
        "has_nvidia_driver": bool(gpus["cards"]) or os.path.isdir("/sys/module/nvidia"),
        "jobs": running_jobs(),
        "slurm": slurm_survey.survey(options["slurm"]),
        "spark": spark_survey.survey(),
        "people": _people(options["cluster_users"]),
        "has_people": (STATE / "people.json").exists(),
        "has_master_key": os.path.exists(f"{user.pw_dir}/.ssh/distgl_ed25519"),
        "originals": originals.note(user.pw_name, user.pw_dir, place["real"], venv["store"]),
        "workspace": place,
        "virtualenv": venv,
        "python": _python(os.path.expanduser(python_executable)),
    }


def _host_names() -> list[str]:
    """The host name, after the full names that /etc/hosts has for it: `hostname -f` needs those."""
    name = socket.gethostname()
    lines = [line.partition("#")[0].split()[1:] for line in read_text("/etc/hosts").splitlines()]
    full = [n for names in lines if name in names for n in names if n.startswith(name + ".")]
    return [n for n in dict.fromkeys([*full, name]) if not n.startswith("localhost")]


def _host_keys(port: str) -> list[str]:
    keys = [read_text(path).split()[:2] for path in glob.glob("/etc/ssh/ssh_host_*_key.pub")]
    if not keys:
        try:
            scanned = run("ssh-keyscan", "-p", port, "127.0.0.1")
        except (Failure, FileNotFoundError):
            scanned = ""
        keys = [line.split()[1:3] for line in scanned.splitlines() if not line.startswith("#")]
    return sorted(" ".join(key) for key in keys if key)


def _installed_packages(extra: object) -> list[str]:
    """Of those that the playbooks may need."""
    if not os.path.exists("/var/lib/dpkg/status"):
        raise Failure("this node has no apt; distgl sets up Ubuntu and Debian only")
    names = "".join(f"|{re.escape(str(name))}" for name in (extra if isinstance(extra, list) else ()))
    ours = r"(?:acl|default-jre|nfs|cifs|keyutils|openssh|libgomp|munge|slurm|python3\.)\S*"
    pattern = rf"^Package: ({ours}{names})\nStatus: \w+ ok installed"
    return re.findall(pattern, read_text("/var/lib/dpkg/status"), re.MULTILINE)


def _people(listed: object) -> Json:
    """The `ids` that these people and their group have here, and all that are taken. The plan judges the list."""
    if not listed or not isinstance(listed, list):
        return {"ids": {}, "uids": [], "gids": []}
    ids = {}
    for name in (str(person.get("name")) for person in listed if isinstance(person, dict)):
        with suppress(KeyError):
            ids[name] = pwd.getpwnam(name).pw_uid
    with suppress(KeyError):
        ids["distgl"] = grp.getgrnam("distgl").gr_gid
    return {"ids": ids, "uids": [it.pw_uid for it in pwd.getpwall()], "gids": [it.gr_gid for it in grp.getgrall()]}


def running_jobs() -> list[str]:
    """A job's supervisor holds an abstract socket, which cannot outlive it."""
    return sorted(set(re.findall(r"@distgl-job/\d+/(\d+)/", read_text("/proc/net/unix"))))


def _expand(path: str) -> str:
    """Relative paths are left as they are, for the plan to refuse."""
    return os.path.normpath(os.path.expanduser(path))


def _needs_root(path: str) -> bool:
    """Whether only root could create `path`."""
    parent = next((p for p in Path(path).parents if os.path.exists(p)), "/")
    return not os.access(parent, os.W_OK)


def _workspace(setting: str) -> Json:
    path = _expand(setting)
    # Follow links by hand: realpath would touch the mount, which may be dead.
    real = path
    for _ in range(8):
        parent, name = os.path.split(real)
        real = os.path.join(os.path.realpath(parent), name)
        if mounts_at(real) or not os.path.islink(real):
            break
        real = os.path.normpath(os.path.join(os.path.dirname(real), os.readlink(real)))
    mounts = mounts_at(real)
    is_folder = not mounts and os.path.isdir(real)
    names = os.listdir(real) if is_folder and os.access(real, os.R_OK) else []
    records = memory.workspaces()
    previous = records.pop(memory.login_user(), {})
    mounted = {it["mounted"]: {"user": user, **it["settings"]} for user, it in records.items() if it.get("mounted")}
    exported = [record.get("exported") for record in records.values()]
    return {
        "path": path,
        "real": real,
        "mount": mounts[-1] if mounts else None,
        "exists": bool(mounts) or os.path.lexists(real),
        "usable": bool(mounts) or (is_folder and os.access(real, os.W_OK)),
        "needs_root": _needs_root(real),
        "files": sorted(name for name in names if not OWN_FILES.fullmatch(name))[:3],
        "previous": "" if previous.get("mounted") in mounted else previous.get("mounted", ""),
        "previous_export": previous.get("exported", ""),
        "was_exported": memory.EXPORTS.exists(),
        "others_mounts": mounted,
        "others_exports": [line for line in memory.export_lines() if line.split()[0] in exported],
    }


def _virtualenv(setting: str) -> Json:
    path = _expand(setting)
    store, foreign = store_of(path), is_foreign_venv(path)
    return {
        "path": path,
        "store": store,
        "needs_root": _needs_root(path),
        "foreign": foreign,
        "other_owner": _other_owner(store),
        "room": _room(Path(path), Path(store)),
        "lock": {} if foreign else venv_record(Path(path)).get("lock", {}),
    }


def _room(path: Path, store: Path) -> int:
    """The bytes that a new venv could take. Where those are few, what a killed run left in the store counts too."""
    status = os.statvfs(next(folder for folder in (store, *store.parents) if os.path.exists(folder)))
    free = status.f_bavail * status.f_frsize
    if free >= CUDA_ROOM or not os.access(store, os.R_OK):
        return free
    left = [entry for entry in store.iterdir() if entry.name != "wheels" and entry != path.resolve()]
    sizes = {it.st_ino: it.st_size for entry in left for it in map(os.lstat, entry.rglob("*"))}
    return free + sum(sizes.values())


def _other_owner(store: str) -> str:
    """The other user whose venvs the store holds, if any."""
    try:
        uid = os.stat(store).st_uid
        return "" if uid in (0, os.getuid()) else pwd.getpwuid(uid).pw_name
    except (OSError, KeyError):
        return ""


def _python(executable: str) -> Json:
    if not executable:
        return {}
    code = "import ensurepip, sys, venv; print('%d.%d' % sys.version_info[:2])"
    try:
        return {"executable": executable, "version": run(executable, "-Ic", code).strip()}
    except (Failure, OSError) as error:
        return {"executable": executable, "error": str(error).splitlines()[-1]}
