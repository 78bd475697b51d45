"""Gives the people of `cluster_users` their accounts and their access, and takes the access away. Runs as root.

people.json notes, before anything is changed, to whom this node has `granted` access, and the paths made for each.
"""

from __future__ import annotations

import grp
import json
import os
import pwd
import shlex
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Iterator

import commons
import edits
from node import STATE, Json, has_systemd, read_record, read_text, run, venv_record, warn
from originals import LINGER
from people_plan import GROUP
from steps import Step, carry_out, removal

RECORD = STATE / "people.json"
SUDOERS = Path("/etc/sudoers.d/distgl-people")
KEY = ".ssh/distgl_node_ed25519"
BLOCK = "distgl people"
# In the comment field of an account that distgl made. It outlasts a teardown.
MARK = ",,,,distgl"


def enrol(listed: list[Json], ids: dict[str, int], check: bool) -> Json:
    """Makes the accounts. Returns each person's public key for logins from this node."""
    record, names = read_record(RECORD), [person["name"] for person in listed]
    granted = {**{name: [] for name in names}, **record.get("granted", {})}
    steps = [*_recording({"settings": {}, **record, "granted": granted}), *_accounts(names, ids)]
    answer, keys = carry_out(steps, check), {}
    for user in filter(None, map(edits.account, names)):
        with edits.acting_as(user):
            key = Path(user.pw_dir, KEY)
            if not key.exists():
                answer["changed"] = True
                if not check:
                    _make_key(key)
            if key.exists():
                keys[user.pw_name] = " ".join(run("ssh-keygen", "-y", "-f", key).split()[:2])
    return {**answer, "public": keys}


def _accounts(names: list[str], ids: dict[str, int]) -> Iterator[Step]:
    if names and _members() is None:
        yield Step(f"add the group {GROUP}", partial(run, "groupadd", "--gid", str(ids[GROUP]), GROUP))
    for name in names:
        if not edits.account(name):
            options = ["--create-home", "--user-group", "--shell=/bin/bash", "--password=*", f"--comment={name}{MARK}"]
            yield Step(f"add {name}", partial(run, "useradd", *options, f"--uid={ids[name]}", name))
        elif _is_ours(name) and _is_expired(name):
            yield Step(f"let {name} log in again", partial(run, "usermod", "--expiredate=", name))
    for name in dict.fromkeys([*names, *commons.owners()] if names else []):
        if name not in (_members() or []):
            yield Step(f"add {name} to {GROUP}", partial(_change_group, "--add", name))


def _members() -> list[str] | None:
    try:
        return grp.getgrnam(GROUP).gr_mem
    except KeyError:
        return None


def _change_group(option: str, name: str) -> None:
    run("gpasswd", option, name, GROUP)
    if os.path.exists("/proc/net/rpc/auth.unix.gid"):
        with suppress(FileNotFoundError):
            run("exportfs", "-f")  # An NFS server remembers a user's groups for half an hour.


def _is_ours(name: str) -> bool:
    return pwd.getpwnam(name).pw_gecos.endswith(",distgl")


def _is_expired(name: str) -> bool:
    return any(line.startswith(f"{name}:") and line.endswith(":1:") for line in read_text("/etc/shadow").splitlines())


def _make_key(key: Path) -> None:
    key.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=key.parent) as folder:
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", f"{folder}/key")
        run("sync", f"{folder}/key")
        with suppress(FileExistsError):  # Another node that shares this home folder was first.
            os.link(f"{folder}/key", key)


def admit(listed: list[Json], ids: dict[str, int], node_keys: Json, nodes: list[Json], check: bool) -> Json:
    """`node_keys` has, for each node, what `enrol` returned there."""
    record = read_record(RECORD)
    before, granted = record.get("granted", {}), {}
    steps: list[Step] = []
    for name in sorted(before.keys() - {person["name"] for person in listed}):
        steps += _revoking(name, before[name])
    for person in listed:
        user = edits.account(person["name"])
        if user:
            made = before.get(user.pw_name, [])
            own = sorted({keys[user.pw_name] for keys in node_keys.values() if user.pw_name in keys})
            steps += _blocks(user, [*person["keys"], *own], _ssh_settings(nodes), _profile(user))
            granted[user.pw_name], more = _paths(user, made)
            steps += more
    steps += _sudo([person["name"] for person in listed if person["sudo"]])
    settings = {"cluster_users": listed}
    final = {"version": 1, "settings": settings, "ids": ids, "node_keys": node_keys, "granted": granted}
    both = {name: sorted({*before.get(name, []), *granted.get(name, [])}) for name in {*before, *granted}}
    if steps:
        steps[:0] = _recording({**final, "granted": both})
        steps.append(Step("record the people", partial(_record, final)))
    return carry_out(steps or _recording(final), check)


def _recording(record: Json) -> Iterator[Step]:
    if read_record(RECORD) != {**record, "version": 1}:
        yield Step("record the people", partial(_record, record))


def _record(record: Json) -> None:
    edits.write(RECORD, json.dumps({**record, "version": 1}, indent=4, sort_keys=True) + "\n")


def _ssh_settings(nodes: list[Json]) -> list[str]:
    """Naming one key turns ssh's default keys off."""
    keys = [f"  IdentityFile ~/{key}" for key in (KEY, ".ssh/id_rsa", ".ssh/id_ecdsa", ".ssh/id_ed25519")]
    hosts = [[f"Host {it['address']} {' '.join(it['names'])}", f"  Port {it.get('port', 22)}", *keys] for it in nodes]
    return [*(line for host in hosts for line in host), "Host *"]


def _profile(user: pwd.struct_passwd) -> list[str]:
    venv = commons.place_for(user, "virtualenv_path")
    if not venv:
        return []
    folders = venv_record(venv.target).get("lock", {}).get("wanted", {}).get("library_folders", [])
    libraries = "".join(f"$VIRTUAL_ENV/{folder}:" for folder in folders)[:-1]
    return [
        f"export VIRTUAL_ENV={shlex.quote(str(venv.target))}",
        'export PATH="$VIRTUAL_ENV/bin:$PATH" DGLBACKEND=pytorch',
        *([f'export LD_LIBRARY_PATH="{libraries}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"'] if folders else []),
    ]


def _blocks(user: pwd.struct_passwd, keys: list[str], ssh: list[str], profile: list[str]) -> list[Step]:
    steps = []
    files = {".ssh/authorized_keys": keys, ".ssh/config": ssh, ".bashrc": profile}
    files[".zshenv"] = profile if user.pw_shell.endswith("zsh") else []
    with edits.acting_as(user):
        for name, lines in files.items():
            path = Path(user.pw_dir, name)
            # The stock .bashrc returns early when ssh runs a command.
            text = edits.with_block(edits.read(path), BLOCK, lines, is_first=name == ".bashrc")
            if text != edits.read(path):
                verb = "update distgl's lines in" if lines else "take distgl's lines out of"
                steps.append(Step(f"{verb} {path}", partial(edits.write, path, text, 0o600), user))
    return steps


def _paths(user: pwd.struct_passwd, made: list[str]) -> tuple[list[str], list[Step]]:
    """The paths that are distgl's from now on, and the steps to them."""
    kept, steps = [], []
    linger = LINGER / user.pw_name
    if has_systemd() and (str(linger) in made or not linger.exists()):
        kept.append(str(linger))
        steps += [] if linger.exists() else [Step(f"let {user.pw_name} linger", partial(_linger, linger))]
    places = [commons.place_for(user, setting) for setting in commons.SETTINGS]
    with edits.acting_as(user):
        for link, target in (place for place in places if place and place.link != place.target):
            if link.is_symlink() and os.readlink(link) == str(target):
                kept.append(str(link))
            elif not os.path.lexists(link) or (link.is_symlink() and str(link) in made):
                kept.append(str(link))
                steps.append(Step(f"link {link} to {target}", partial(_link, link, target), user))
            else:
                warn(f"{user.pw_name} has a {link} of their own, which their jobs will use in place of {target}")
    return kept, [*_unmaking(user, [path for path in made if path not in kept]), *steps]


def _linger(path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    edits.write(path, "")


def _link(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def _unmaking(user: pwd.struct_passwd, made: list[str]) -> list[Step]:
    """A link that has become a folder, or the person's own venv, is no longer distgl's."""
    paths = [Path(path) for path in made]
    with edits.acting_as(user):
        links = [it for it in paths if it.is_symlink() and not os.readlink(it).startswith(user.pw_dir + "/")]
        steps = list(removal(*links, user=user))
    return [*steps, *removal(*(path for path in paths if path.parent == LINGER))]


def _sudo(names: list[str]) -> Iterator[Step]:
    """The accounts have no password that sudo could ask for."""
    text = "".join(f"{name} ALL=(ALL:ALL) NOPASSWD:ALL\n" for name in names)
    if not names:
        yield from removal(SUDOERS)
    elif text != read_text(SUDOERS):
        yield Step(f"give sudo to {', '.join(names)}", partial(edits.write, SUDOERS, text, 0o440))


def _revoking(name: str, made: list[str]) -> Iterator[Step]:
    user = edits.account(name)
    if not user:
        return
    if not _is_ours(name):
        warn(f"distgl did not make {name}'s account, so any other key or password of it still works")
    elif not _is_expired(name):
        # Taking the keys away is not enough, as the person may have added others.
        yield Step(f"bar {name} from logging in", partial(run, "usermod", "--expiredate=1970-01-02", name))
    if name in (_members() or []) and name not in commons.owners():
        yield Step(f"take {name} out of the group {GROUP}", partial(_change_group, "--delete", name))
    try:
        steps = [*_blocks(user, [], [], []), *_unmaking(user, made)]
        with edits.acting_as(user):
            steps += removal(Path(user.pw_dir, KEY), user=user)
    except OSError as error:
        if not _is_ours(name):
            raise
        steps = []  # What a person does to their own files must not keep them from being barred.
        warn(f"distgl's lines stay in {name}'s files: {error}")
    yield from steps


def undoing() -> Iterator[Step]:
    for name, made in read_record(RECORD).get("granted", {}).items():
        yield from _revoking(name, made)
    yield from _sudo([])
    yield from commons.passages(is_wanted=False)
