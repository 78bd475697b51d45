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
    from typing import Dict, List, Optional, Set, Tuple

    Stamp = Optional[Tuple[int, ...]]

PASSWD, GROUP = b"/etc/passwd", b"/etc/group"
# Read by sudo, by PAM, by a shell as it starts, or once by this process.
FILES = b"""/etc/sudoers /etc/sudo.conf /etc/login.defs /etc/nsswitch.conf /etc/sssd/sssd.conf /etc/environment
    /etc/default/locale /etc/profile /etc/bash.bashrc /etc/zsh/zshenv /etc/ssh/sshrc /etc/localtime""".split()
FOLDERS = b"/etc/sudoers.d /etc/pam.d /etc/security /etc/security/limits.d /etc/profile.d".split()
IN_A_HOME = b""".bashrc .bash_aliases .bash_profile .bash_login .profile .zshenv .zprofile .cshrc .tcshrc
    .config/fish/config.fish .pam_environment .ssh/environment .ssh/rc""".split()

looking = _thread.allocate_lock()
# By home folder, and under `None` for the system.
settings: "Dict[Optional[bytes], object]" = {}
accounts: "Dict[bytes, Tuple[Stamp, bytes]]" = {}


def stamp(path: bytes) -> "Stamp":
    """Return what changes when a file is replaced or written. The first two say which file it is."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def folder_stamps(folder: bytes) -> object:
    """Stamp a folder's files, or the folder itself if this user may not list it."""
    try:
        return {name: stamp(folder + b"/" + name) for name in os.listdir(folder)}
    except OSError:
        return stamp(folder)


def settings_of(home: "Optional[bytes]") -> object:
    """Stamp the system's files, or those of a home. A home that is replaced or mounted over counts too."""
    if home is None:
        return [*map(stamp, [*FILES, os.fsencode(sys.executable)]), *map(folder_stamps, FOLDERS)]
    return [(stamp(home) or ())[:2], *(stamp(home + b"/" + name) for name in IN_A_HOME)]


def content(path: bytes) -> bytes:
    """Read a file, which is empty if that fails."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def entries(path: bytes, table: bytes) -> "Set[Tuple[bytes, bytes]]":
    """Pair each user with its line of the passwd file, or with the number of each group that lists it."""
    rows = [line.split(b":") for line in table.splitlines()]
    if path == PASSWD:
        return {(row[0], b":".join(row)) for row in rows}
    return {(user, row[2]) for row in rows if row[3:] for user in row[3].split(b",") if user}


def changed_users() -> "List[str]":
    """Name the users whose account or groups differ from the last look."""
    users: Set[str] = set()
    for path, (old_stamp, old) in accounts.items():
        if stamp(path) != old_stamp:
            accounts[path] = stamp(path), content(path)
            users.update(text(user) for user, _ in entries(path, old) ^ entries(path, accounts[path][1]))
    return sorted(users)


def look() -> None:
    """Send a notice with the users that something has changed for, or with `None` for all."""
    with looking:
        present = {home: settings_of(home) for home in settings}
        users = changed_users()
        if users or present != settings:
            hold(NOTICE, 0, encode(users if present == settings else None))
        settings.update(present)


def watch(_: Call, homes: "List[str]", *, with_own: bool) -> "List[str]":
    """Watch the system, `homes` and, if asked, the home that this process started in. Returns the homes."""
    try:
        watched = [*map(raw, homes), *([os.getcwdb()] if with_own else [])]
    except OSError:
        watched = [*map(raw, homes)]
    with looking:
        settings.update({home: settings_of(home) for home in (None, *watched) if home not in settings})
        accounts.update({path: (stamp(path), content(path)) for path in (PASSWD, GROUP) if path not in accounts})
    distgl_core.after_change = look
    return [text(home) for home in watched]
