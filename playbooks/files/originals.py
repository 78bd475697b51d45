"""Notes what a node was like before distgl touched it, so that a teardown can put that back.

absent     the paths that did not exist
present    those that did, so that a later run does not take them for distgl's
texts      the lines of files that setup rewrites
"""

from __future__ import annotations

import os
from pathlib import Path

from node import STATE, Json, escape, read_record, read_text

RECORD = STATE / "originals.json"
HOSTS = Path("/etc/hosts")
FSTAB = Path("/etc/fstab")
KNOWN_HOSTS = Path("/etc/ssh/ssh_known_hosts")
CLOUD_TEMPLATE = Path("/etc/cloud/templates/hosts.debian.tmpl")
LINGER = Path("/var/lib/systemd/linger")
STARTUP_FILES = (".bashrc", ".zshenv", ".config/fish/conf.d/distgl.fish", ".cshrc", ".profile")
LINE_MARK = "# distgl"


def read() -> Json:
    return read_record(RECORD, "texts", recovery="delete it; teardown then says what it cannot put back")


def note(user: str, home: str, workspace: str, store: str) -> Json:
    """The record, with the paths of this run added. Empty where an earlier distgl, which noted nothing, came first."""
    record = read()
    if not record:
        if any(STATE.glob("*.json")) or any(STATE.glob("users/*/*.json")) or LINE_MARK in read_text(HOSTS):
            return {}
        texts = {str(path): read_text(path).splitlines() for path in (HOSTS, CLOUD_TEMPLATE)}
        record = {"version": 1, "absent": [], "present": [], "texts": {**texts, str(FSTAB): []}}
    own = [Path(home, name) for name in (".ssh/config", ".ssh/authorized_keys", *STARTUP_FILES)]
    shared = [KNOWN_HOSTS, FSTAB, Path("/etc/exports.d"), LINGER / user]
    shared += [CLOUD_TEMPLATE] * CLOUD_TEMPLATE.parent.exists()
    for path in (*own, *shared, Path(workspace), Path(store).parent):
        if str(path) in (*record["present"], *record["absent"]):
            continue
        if _is_there(path):
            record["present"].append(str(path))
        else:
            missing = [str(it) for it in (path, *path.parents) if not _is_there(it)]
            record["absent"] = sorted({*record["absent"], *missing})
        if path == Path(workspace):
            record["texts"][str(FSTAB)] += [it for it in read_text(FSTAB).splitlines() if _mounts(it, workspace)]
    return record


def _is_there(path: Path) -> bool:
    """By its folder's list, as a look at a dead mount would hang. A closed folder may hold it."""
    try:
        return path == path.parent or path.name in os.listdir(path.parent)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def _mounts(line: str, path: str) -> bool:
    """A line with a password is left out, as all may read the record."""
    words = line.split()
    is_plain = len(words) > 1 and not line.startswith("#") and "x-distgl" not in line and "pass" not in line
    return is_plain and words[1].rstrip("/") == escape(path)


def restored_hosts(lines: list[str], original: list[str]) -> list[str]:
    """Undoes templates/hosts.j2, and keeps what others have changed since."""

    def words(line: str) -> list[str]:
        return line.partition("#")[0].split()

    ours = {name for line in lines if line.endswith(LINE_MARK) for name in words(line)[1:]}
    result = [line for line in lines if not line.endswith(LINE_MARK)]
    for position, line in enumerate(original):
        address, *names = words(line) or [""]
        kept = [name for name in names if name not in ours]
        if line in result or kept == names:
            continue
        if not kept:
            result.insert(position, line)
        elif " ".join([address, *kept]) in result:
            result[result.index(" ".join([address, *kept]))] = line
    return result
