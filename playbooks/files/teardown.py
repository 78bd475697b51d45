"""Undoes on one node what `setup` did there, for all its users. Runs as root."""

from __future__ import annotations

import glob
import os
import pwd
import re
import shutil
import socket
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Iterator

import edits
import environment
import firewall
import memory
import mounts
import originals
import people
import slurm
import slurm_survey
import spark
import spark_survey
from distgl_mounts import mounts_at
from node import STATE, Failure, Json, has_systemd, is_foreign_venv, read_text, run, store_of, venv_record, warn
from originals import CLOUD_TEMPLATE, FSTAB, HOSTS, KNOWN_HOSTS, LINE_MARK, LINGER, STARTUP_FILES
from steps import Step, carry_out, removal
from survey import running_jobs

BLOCK = "distgl"
# The folders in which jobs list their processes.
LEDGERS = "/tmp/distgl-jobs-*"  # noqa: S108
UNKNOWN = "an earlier distgl set this node up and did not note what was there before, so"


def undo(user: str, force: bool, check: bool) -> Json:
    """`user` is the login user. The records go last, so a killed run can be repeated."""
    _refuse_harm(user, force)
    noted = originals.read()
    names = {user, *(path.name for path in memory.USERS.glob("*"))}
    names |= {memory.cluster_record(name).get("user", user) for name in memory.SETTINGS}
    users = list(filter(None, map(edits.account, sorted(names))))
    mounted = {memory.record_of(name, "workspace.json", asking=user).get("mounted", "") for name in names} - {""}
    steps = [*slurm.undoing(), *spark.undoing(), *_unsharing(mounted, noted), *people.undoing()]
    for account in users:
        venvs = memory.record_of(account.pw_name, "python.json", asking=user).get("virtualenvs", {})
        with edits.acting_as(account):
            steps += [*_home(account), *(step for path in venvs for step in _venv(account, Path(path)))]
        if not noted and STATE.exists() and (LINGER / account.pw_name).exists():
            warn(f"{UNKNOWN} {account.pw_name} still lingers; `loginctl disable-linger {account.pw_name}` ends that")
    steps += [*_without_block(KNOWN_HOSTS), *_network(noted), *_emptied(noted, mounted), *removal(STATE)]
    if not noted and STATE.exists():
        warn(f"{UNKNOWN} files and folders that are left empty stay, and a line of fstab that it replaced is lost")
    return carry_out(steps, check)


def _refuse_harm(user: str, force: bool) -> None:
    jobs = [f"job {it}" for it in running_jobs()] or [f"Slurm's job {it}" for it in slurm_survey.running_jobs()]
    jobs += ["a Spark application"] * spark_survey.is_busy()
    if jobs and not force:
        raise Failure(f"{jobs[0]} is running here; wait for it, end it with `distgl stop`, or add --force")
    if f"\n{user} " in "\n" + read_text(people.SUDOERS):
        raise Failure(f"{user} has sudo from cluster_users, and would lose it halfway; log in as another user (-u)")


def _rewriting(path: Path, lines: list[str], text: str) -> Iterator[Step]:
    if lines != edits.read(path).splitlines():
        yield Step(text, partial(edits.write, path, "".join(f"{line}\n" for line in lines)))


def _unsharing(mounted: set[str], noted: Json) -> Iterator[Step]:
    for path in sorted(mounted):
        if any(mount["type"] in mounts.NETWORK_TYPES for mount in mounts_at(path)):
            yield Step(f"unmount {path}", partial(mounts.unmount, path))
    lines = edits.read(FSTAB).splitlines()
    kept = [line for line in lines if ",x-distgl " not in line]
    if kept != lines:
        kept += [line for line in noted.get("texts", {}).get(str(FSTAB), []) if line not in kept]
        yield from _rewriting(FSTAB, kept, f"take the workspace out of {FSTAB}")
        yield from [Step("have systemd read that", partial(run, "systemctl", "daemon-reload"))] * has_systemd()
    yield from removal(mounts.MOUNTED)
    if memory.EXPORTS.exists():
        yield Step("stop exporting the workspace", _unexport)


def _unexport() -> None:
    memory.EXPORTS.write_bytes(b"")
    with suppress(FileNotFoundError):  # The server's package is gone.
        run("exportfs", "-ra")
    memory.EXPORTS.unlink()


def _without_block(path: Path, user: pwd.struct_passwd | None = None) -> Iterator[Step]:
    def take_out() -> None:
        edits.write(path, edits.with_block(edits.read(path), BLOCK, []))

    if edits.with_block(edits.read(path), BLOCK, []) != edits.read(path):
        yield Step(f"take distgl's lines out of {path}", take_out, user)


def _home(user: pwd.struct_passwd) -> Iterator[Step]:
    home = Path(user.pw_dir)
    for name in (*STARTUP_FILES, ".ssh/config"):
        yield from _without_block(home / name, user)
    keys, line = home / ".ssh/authorized_keys", re.compile(r"^.* distgl-master$\n?", re.MULTILINE)
    if line.search(edits.read(keys)):
        yield Step(
            f"take the master's key out of {keys}", lambda: edits.write(keys, line.sub("", edits.read(keys))), user
        )
    yield from removal(*sorted(home.glob(".ssh/distgl_ed25519*")), user=user)


def _venv(user: pwd.struct_passwd, path: Path) -> Iterator[Step]:
    store = Path(store_of(str(path)))
    if is_foreign_venv(str(path)) or "source" in venv_record(path).get("lock", {}):
        return  # It has since become the user's own, or that of `distgl env`.
    if store.is_dir() and not store.is_symlink():
        yield Step(f"remove the venv {path}", partial(_empty_store, store), user)
    if store.is_dir() or path.is_symlink():
        owner = user if os.access(path.parent, os.W_OK) else None
        yield Step(f"remove {store} and the link to it", partial(_remove_store, store, path), owner)


def _empty_store(store: Path) -> None:
    """Nodes that share a home folder do this at the same time."""
    for entry in list(store.glob("*")):
        with suppress(FileNotFoundError):
            if not environment.remove(entry):
                raise Failure(f"a job is using {entry}; end it with `distgl stop`, and run again")


def _remove_store(store: Path, link: Path) -> None:
    if link.is_symlink():
        link.unlink(missing_ok=True)
    shutil.rmtree(store, ignore_errors=True)
    if store.exists():
        warn(f"{store} could not be removed whole")


def _network(noted: Json) -> Iterator[Step]:
    lines, texts = edits.read(HOSTS).splitlines(), noted.get("texts", {})
    original = texts.get(str(HOSTS), [])
    own = [line for line in lines if line.endswith(LINE_MARK) and socket.gethostname() in line.split()]
    if own and not noted:
        original = [own[0][: -len(LINE_MARK)].strip()]
        warn(f"{UNKNOWN} {HOSTS} keeps `{original[0]}`; any other line that had a node's name is lost")
    restored = originals.restored_hosts(lines, original)
    yield from _rewriting(HOSTS, restored, f"take the cluster's names out of {HOSTS}")
    if LINE_MARK in edits.read(CLOUD_TEMPLATE):
        if not noted:
            warn(f"{UNKNOWN} {CLOUD_TEMPLATE} stays a copy of {HOSTS}; cloud-init's package has the original")
        yield from _rewriting(CLOUD_TEMPLATE, texts.get(str(CLOUD_TEMPLATE), restored), f"put back {CLOUD_TEMPLATE}")
    yield from removal(Path("/etc/cloud/cloud.cfg.d/99-distgl.cfg"))
    if os.path.exists("/usr/sbin/ufw") and firewall.admit([], check=True)["changed"]:
        yield Step("remove distgl's rules from ufw", partial(firewall.admit, [], check=False))


def _emptied(noted: Json, mounted: set[str]) -> Iterator[Step]:
    """Deepest first. A mount point is not looked at while it may be dead."""
    made = [path for path in reversed(noted.get("absent", [])) if path in mounted or os.path.lexists(path)]
    made += sorted(glob.glob(LEDGERS))
    if made:
        yield Step(f"remove each of these if it is empty by then: {', '.join(made)}", partial(_remove_empty, made))


def _remove_empty(paths: list[str]) -> None:
    for path in map(Path, paths):
        with suppress(OSError, KeyError), edits.acting_as(pwd.getpwuid(path.parent.stat().st_uid)):
            if path.is_dir():
                path.rmdir()
            elif not path.is_symlink() and path.stat().st_size == 0:
                path.unlink()
