"""Tells the controller when a new login or sudo would get other groups, limits or environment.

The files that decide this are looked at after each call that may have changed one. The notice
goes out ahead of that call's result, so it costs no round trip.
"""

import _thread
import os
import sys

import distgl_core
from distgl_core import NOTICE, Call, encode, hold, raw, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, Iterable, List, Optional, Set, Tuple

    Stamp = Optional[Tuple[int, ...]]

PASSWD, GROUP = b"/etc/passwd", b"/etc/group"
# Read by sudo, by PAM, by a shell as it starts, or once by this process.
FILES = b"""/etc/sudoers /etc/sudo.conf /etc/login.defs /etc/nsswitch.conf /etc/sssd/sssd.conf /etc/environment
    /etc/default/locale /etc/profile /etc/bash.bashrc /etc/zsh/zshenv /etc/ssh/sshrc /etc/localtime""".split()
FOLDERS = b"/etc/sudoers.d /etc/pam.d /etc/security /etc/security/limits.d /etc/profile.d".split()
IN_A_HOME = b""".bashrc .bash_aliases .bash_profile .bash_login .profile .zshenv .zprofile .cshrc .tcshrc
    .config/fish/config.fish .pam_environment .ssh/environment .ssh/rc""".split()
# A line of these starts with the user or the group that it is for.
RULES = (b"/etc/sudoers", b"/etc/security/limits")
# Where the stock bashrc files end, for a shell that runs a command.
RETURNS = (
    b'\n[ -z "$PS1" ] && return\n',
    b'\n[ -z "${PS1-}" ] && return\n',
    b"\ncase $- in\n    *i*) ;;\n      *) return;;\nesac\n",
)

looking = _thread.allocate_lock()
# `None` stands for the system.
places: "Set[Optional[bytes]]" = set()
stamps: "Dict[bytes, Stamp]" = {}
# Of the files whose lines tell whom a change concerns. `None` if this user may not read it.
contents: "Dict[bytes, Optional[bytes]]" = {}


def stamp(path: bytes) -> "Stamp":
    """Return what changes when a file is replaced or written. The first two say which file it is."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def stamps_in(homes: "Iterable[Optional[bytes]]") -> "Dict[bytes, Stamp]":
    """Stamp the files of these homes, or of the system. A home that is replaced or mounted over counts too."""
    paths, found = [], {}
    for home in homes:
        if home is not None:
            found[home] = (stamp(home) or ())[:2] or None
            paths += [home + b"/" + name for name in IN_A_HOME]
            continue
        paths += [PASSWD, GROUP, *FILES, os.fsencode(sys.executable)]
        for folder in FOLDERS:
            try:
                paths += [folder + b"/" + name for name in os.listdir(folder)]
            except OSError:
                paths.append(folder)
    return {**found, **{path: stamp(path) for path in paths}}


def read(path: bytes) -> None:
    """Note a file's content, if that can tell whom a change concerns."""
    if path in (PASSWD, GROUP) or path.startswith(RULES) or path.endswith(b"bashrc"):
        try:
            with open(path, "rb") as file:
                contents[path] = file.read()
        except OSError as error:
            contents[path] = b"" if isinstance(error, FileNotFoundError) else None


def entries(path: bytes, table: bytes) -> "Set[Tuple[bytes, bytes]]":
    """Pair each user with its line of the passwd file, or with the number of each group that lists it."""
    rows = [line.split(b":") for line in table.splitlines()]
    if path == PASSWD:
        return {(row[0], b":".join(row)) for row in rows}
    return {(user, row[2]) for row in rows if row[3:] for user in row[3].split(b",") if user}


def users_of(rule: bytes) -> "Optional[Set[bytes]]":
    """Name those whom a line of sudoers or limits.conf is for. `None` unless that is one user or local group."""
    subject, second, *_ = [*rule.split(), b"", b""]
    if subject in (b"", b"#"):
        return set()
    name = subject[1:] if subject[:1] in b"%@" else subject
    if not (name.islower() and name.translate(None, b"_.-").isalnum()) or second.startswith(b","):
        return None
    if name == subject:
        return {name}
    groups, users = ([row.split(b":") for row in (contents.get(it) or b"").splitlines()] for it in (GROUP, PASSWD))
    for group in groups:
        if group[0] == name and group[3:]:
            return {*group[3].split(b","), *(user[0] for user in users if user[3:4] == group[2:3])} - {b""}
    return None


def concerned(path: bytes, old: "Optional[bytes]", new: "Optional[bytes]") -> "Optional[Set[bytes]]":
    """Name the users whom a file's change concerns. `None` for all."""
    if old is None or new is None:
        return None
    if path in (PASSWD, GROUP):
        return {user for user, _ in entries(path, old) ^ entries(path, new)}
    if path.endswith(b"bashrc"):
        is_same = any(end in old and old.partition(end)[:2] == new.partition(end)[:2] for end in RETURNS)
        return set() if is_same else None
    if not path.startswith(RULES) or b"\\\n" in old + new:
        return None
    # The order of the rules counts, so all between the first and the last difference has changed.
    before, after = old.splitlines(), new.splitlines()
    for _ in range(2):
        while before and after and before[-1] == after[-1]:
            del before[-1], after[-1]
        before, after = before[::-1], after[::-1]
    return union(map(users_of, before + after))


def union(parts: "Iterable[Optional[Set[bytes]]]") -> "Optional[Set[bytes]]":
    """Join sets of users, where `None` is all."""
    users: Set[bytes] = set()
    for part in parts:
        if part is None:
            return None
        users |= part
    return users


def look() -> None:
    """Send a notice with the users that something has changed for, or with `None` for all."""
    with looking:
        present = stamps_in(places)
        if present == stamps:
            return
        changed = [path for path in {*present, *stamps} if present.get(path) != stamps.get(path)]
        old = dict(contents)
        for path in changed:
            read(path)
        users = union(concerned(path, old.get(path, b""), contents.get(path)) for path in changed)
        stamps.clear()
        stamps.update(present)
        if users != set():
            hold(NOTICE, 0, encode(users and sorted(map(text, users))))


def watch(_: Call, homes: "List[str]", *, with_own: bool) -> "List[str]":
    """Watch the system, `homes` and, if asked, the home that this process started in. Returns the homes."""
    try:
        watched = [*map(raw, homes), *([os.getcwdb()] if with_own else [])]
    except OSError:
        watched = [*map(raw, homes)]
    with looking:
        added = stamps_in({None, *watched} - places)
        places.update([None, *watched])
        stamps.update(added)
        for path in added:
            read(path)
    distgl_core.after_change = look
    return [text(home) for home in watched]
