"""Brings the workspace's mount to the wanted state. Runs as root."""

from __future__ import annotations

import os
from pathlib import Path

from distgl_mounts import mounts_at
from node import Failure, Json, has_systemd, read_record, run, within, write_record

# The kernel does not report options as they were given. Like the mount, this goes at a reboot.
MOUNTED = Path("/run/distgl-mount.json")
NETWORK_TYPES = ("nfs", "nfs4", "cifs", "smb3", "autofs")


def converge(wanted: Json, previous: str, username: str, password: str, check: bool) -> Json:
    """Mount `wanted`, which may be empty, in place of what distgl mounted on `previous`."""
    if wanted and previous in ("", wanted["path"]) and _is_healthy(wanted):
        return {}
    paths = {previous, wanted.get("path", "")} - {""}
    occupied = [p for p in paths if any(m["type"] in NETWORK_TYPES for m in mounts_at(p))]
    if not check:
        for path in occupied:
            unmount(path)
        if has_systemd() and (occupied or wanted.get("type") == "nfs"):
            run("systemctl", "daemon-reload")
        if wanted:
            _mount(wanted, username, password)
            write_record(MOUNTED, {"mounts": {**_mounted(), wanted["path"]: wanted}})
    return {"changed": bool(wanted or occupied)}


def _mounted() -> Json:
    """By path. distgl 0.1.0 recorded a single `mount`."""
    record = read_record(MOUNTED)
    return {record["mount"]["path"]: record["mount"]} if "mount" in record else dict(record.get("mounts", {}))


def _answers(path: str, seconds: float) -> bool:
    """Only statfs goes to the server: stat succeeds on a dead mount."""
    try:
        within(seconds, lambda: os.statvfs(path))
    except OSError:
        return False
    return True


def _is_healthy(wanted: Json) -> bool:
    path = wanted["path"]
    if not mounts_at(path) or _mounted().get(path, wanted) != wanted:
        return False
    # This also triggers an automount, and gives a master that has just booted time to serve.
    if not _answers(path, 40):
        return False
    mounts = mounts_at(path)
    if wanted["type"] == "nfs" and has_systemd() and mounts[0]["type"] != "autofs":
        return False
    return bool(mounts[-1]["source"].replace("\\", "/") == wanted["source"])


def _unit(path: str, kind: str) -> str:
    return run("systemd-escape", "--path", f"--suffix={kind}", path).strip()


def unmount(path: str) -> None:
    for mount in reversed(mounts_at(path)):
        if mount["type"] == "autofs":
            run("systemctl", "stop", "--", _unit(path, "automount"))
        elif mount["type"] in NETWORK_TYPES:
            dead = [] if _answers(path, 8) else ["--force", "--lazy"]
            try:
                run("umount", "--no-canonicalize", "--internal-only", *dead, path)
            except Failure as error:
                raise Failure(
                    f"cannot unmount {mount['source']} from {path}: {error}; "
                    f"end what uses it (`fuser -vm` lists that), and run again"
                ) from None


def _mount(wanted: Json, username: str, password: str) -> None:
    path, source = wanted["path"], wanted["source"]
    command = ("mount", "-t", wanted["type"], "-o", wanted["options"], "--", source, path)
    os.makedirs(path, exist_ok=True)
    if wanted["type"] == "cifs":
        if "," in username:
            raise Failure("mount_username holds a comma, which CIFS mounts cannot take")
        try:
            run(*command, stdin=password, env={"USER": username, "PASSWD_FD": "0"})
        except Failure as error:
            raise Failure(
                f"cannot mount {source}: {str(error).splitlines()[0]}; "
                "check mount_src, mount_username, mount_password and mount_domain"
            ) from None
        return
    try:
        if has_systemd():
            _automount(path)
        else:
            run("timeout", "90", *command)
    except Failure as error:
        fix = "check that this node reaches the master on TCP port 2049, and that its kernel has NFS"
        if "denied" in str(error):  # nfs-utils 1.3 squashes root on the folders above an export, too.
            fix = (
                "check that the master sees this node at its cluster address, and lets others "
                "pass through the folders above its workspace (`chmod o+x`)"
            )
        raise Failure(f"cannot mount {source}: {error}; {fix}") from None


def _automount(path: str) -> None:
    mount = _unit(path, "mount")
    run("systemctl", "restart", "--", _unit(path, "automount"))
    try:
        run("systemctl", "start", "--", mount)
    except Failure:
        log = run("journalctl", "--boot", "--lines=6", "--output=cat", f"--unit={mount}")
        said = [line for line in log.splitlines() if line.startswith("mount")]
        raise Failure(said[-1] if said else "no answer") from None
