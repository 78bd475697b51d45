"""What the optional services share: their files, their systemd units and their record. Runs as root."""

from __future__ import annotations

import hashlib
import json
import os
import pwd
from contextlib import suppress
from pathlib import Path

from node import Failure, read_text, run, write_atomically

UNITS = Path("/etc/systemd/system")


def differs(path: Path, text: str) -> bool:
    return not path.exists() or read_text(path) != text


def put(path: Path, data: bytes, mode: int = 0o644, owner: str = "") -> None:
    """The file never has more rights than `mode`."""
    os.umask(0o022)
    path.parent.mkdir(parents=True, exist_ok=True)
    os.umask(0o777 & ~mode)
    write_atomically(path, data)
    os.umask(0o022)
    path.chmod(mode)
    if owner:
        os.chown(path, *pwd.getpwnam(owner)[2:4])


def digest(*parts: object) -> str:
    """Noted after a restart, it tells a daemon that has read its files from one whose run was killed before."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def is_up(*units: str) -> bool:
    """Whether they all run, now and after a boot."""
    shown = run("systemctl", "show", "--property=ActiveState,UnitFileState", *units).split()
    return set(shown) == {"ActiveState=active", "UnitFileState=enabled"}


def restart(unit: str) -> None:
    run("systemctl", "enable", unit)
    try:
        run("systemctl", "restart", unit)
    except Failure:
        raise Failure(f"{unit} does not start:\n{log_of(unit)}") from None


def log_of(unit: str) -> str:
    return run("journalctl", "--boot", "--lines=8", "--output=cat", f"--unit={unit}").strip()


def stop(*units: str) -> None:
    """For good. A unit that this node lacks is passed over."""
    for unit in units:
        if "not-found" not in run("systemctl", "show", "--property=LoadState", unit):
            run("systemctl", "disable", "--now", unit)
            with suppress(Failure):  # It fails for a unit that systemd has already forgotten.
                run("systemctl", "reset-failed", unit)
