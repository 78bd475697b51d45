"""Edits, for root, of files that are not distgl's alone."""

from __future__ import annotations

import errno
import os
import pwd
import re
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from node import write_atomically


@contextmanager
def acting_as(user: pwd.struct_passwd) -> Iterator[None]:
    """In a home folder a link may lead anywhere, and on NFS root may not write."""
    groups = os.getgroups()
    os.initgroups(user.pw_name, user.pw_gid)
    os.setresgid(user.pw_gid, user.pw_gid, 0)
    os.setresuid(user.pw_uid, user.pw_uid, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(0, 0, 0)
        os.setgroups(groups)


def account(name: str) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(name)
    except KeyError:
        return None


def read(path: Path) -> str:
    """Byte for byte. Empty if there is no such file."""
    return os.fsdecode(path.read_bytes()) if path.exists() else ""


def write(path: Path, text: str, mode: int = 0o644) -> None:
    """`mode` is for a new file. One that exists keeps its own, and a link to it stays a link."""
    path = path.resolve()
    before = path.stat() if path.exists() else None
    os.umask(0o077)
    try:
        write_atomically(path, os.fsencode(text))
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        path.write_bytes(os.fsencode(text))  # A container's /etc/hosts is a bind mount.
    finally:
        os.umask(0o022)
    if before and os.getuid() == 0:
        os.chown(path, before.st_uid, before.st_gid)
    path.chmod(before.st_mode if before else mode)


def with_block(text: str, name: str, lines: list[str], is_first: bool = False) -> str:
    """Puts `lines` between the marks that blockinfile uses. With no lines, the marks go too."""
    begin, end = f"# BEGIN {name}", f"# END {name}"
    block = "".join(f"{line}\n" for line in (begin, *lines, end)) if lines else ""
    pattern = re.compile(rf"^{begin}\r?\n.*?^{end}\r?$\n?", re.MULTILINE | re.DOTALL)
    if pattern.search(text) or not block:
        return pattern.sub(lambda _: block, text, count=1)
    return block + text if is_first else text + ("\n" if text[-1:].strip("\n") else "") + block
