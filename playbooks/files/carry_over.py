"""Links the packages that stay the same from the venv in use into the new one, so that a small change is quick."""

from __future__ import annotations

import csv
import os
import shutil
from contextlib import suppress
from pathlib import Path

import packages
from node import VENV_RECORD, Json, venv_record


def unchanged(old: str, python: str, lock: Json) -> dict[str, list[str]]:
    """For each wheel of `lock` that `old` still has as it was installed, its files relative to `old`."""
    record = venv_record(Path(old)) if old else {}
    before = record.get("lock", {})
    # A venv that is built again from its own lock is being repaired, and nothing of it is trusted.
    if (
        before == lock
        or "uv" not in lock
        or (record.get("python"), before.get("python")) != (python, lock.get("python"))
    ):
        return {}
    same = (name for name in lock["wheels"] if before.get("sha256", {}).get(name) == lock["sha256"][name])
    wheels = {packages.release(name): name for name in same}
    built_at, found = Path(old, VENV_RECORD).stat().st_mtime_ns, {}
    for info in Path(old).glob("lib/*/site-packages/*.dist-info"):
        with suppress(OSError, KeyError), (info / "RECORD").open(encoding="utf-8", newline="") as listing:
            name, folder = wheels[packages.release(info.stem)], str(info.parent.relative_to(old))
            files = [os.path.normpath(f"{folder}/{row[0]}") for row in csv.reader(listing) if row]
            if all(os.stat(f"{old}/{file}").st_mtime_ns <= built_at for file in files):
                found[name] = files
    return found


def link(old: str, new: str, files: set[str]) -> None:
    """With their bytecode, which spares the first import its compiling."""
    for folder in {os.path.dirname(file) for file in files}:
        with suppress(FileNotFoundError):
            cached = (name for name in os.listdir(f"{old}/{folder}/__pycache__") if name.endswith(".pyc"))
            files |= {f"{folder}/__pycache__/{it}" for it in cached if f"{folder}/{it.partition('.')[0]}.py" in files}
    for folder in {os.path.dirname(file) for file in files}:
        os.makedirs(f"{new}/{folder}", exist_ok=True)
    for file in files:
        source, target = f"{old}/{file}", f"{new}/{file}"
        if file.startswith("bin/") and _is_script(source):  # Its first lines name the venv's Python.
            _copy_moved(source, target, old, new)
        else:
            _link(source, target)


def link_python(old: Path, new: Path) -> None:
    """A folder that uv unpacked a Python into. uv wrote the folder's path into its settings for builds."""
    for folder, subfolders, names in os.walk(old):
        place = f"{new}{folder[len(str(old)) :]}"
        os.mkdir(place)
        for name in (*subfolders, *names):
            source, target = f"{folder}/{name}", f"{place}/{name}"
            if os.path.islink(source):
                os.symlink(os.readlink(source).replace(str(old), str(new)), target)
            elif name.startswith("_sysconfigdata") and name.endswith(".py"):
                _copy_moved(source, target, str(old), str(new))
            elif name not in subfolders and not name.startswith("_sysconfigdata"):
                _link(source, target)


def _copy_moved(source: str, target: str, old: str, new: str) -> None:
    Path(target).write_bytes(Path(source).read_bytes().replace(os.fsencode(old), os.fsencode(new)))
    shutil.copymode(source, target)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Not every file system has hard links.
        shutil.copy2(source, target)


def _is_script(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(2) == b"#!"
