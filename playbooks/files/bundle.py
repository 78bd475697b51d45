"""Packs what a project asks for, with its local packages, into one archive for the master. Runs on the controller.

The archive has a `Description`, and each file at its absolute path below `files`, so that relative paths hold.
"""

from __future__ import annotations

import io
import json
import os
import re
import subprocess
import tarfile
from pathlib import Path
from typing import Iterator, TypedDict

import locks
import pylock
import web
from node import Failure, Json, warn
from requirements import Requirements, read_text

DESCRIPTION = "project.json"
BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
LARGEST_SOURCE = 50 << 20
# What tools leave in a project, and the files that `distgl push` takes for secrets.
NOT_SOURCE = re.compile(
    r"\.(git|hg|distgl|tox|nox|\w+_cache|env|secrets\.yml)|__pycache__|.*\.egg-info"
    r"|\.*vault[_.-]*(pass|passwd|password|pw)(\.txt)?"
)
SETTINGS_FILE = re.compile(r".*\.(toml|txt|in|cfg|ini|lock)|config")
LISTS_PACKAGES = re.compile(r"(?m)^\s*\[?\s*(project|build-system|dependency-groups|tool\.uv\.workspace)\b")
VERSION_FROM_GIT = re.compile(r"setuptools[_-]scm|hatch-vcs|versioneer|dynamic-versioning|versioningit")


class Source(TypedDict):
    kind: str  # requirements, project or lock
    path: str
    extras: list[str]
    groups: list[str]
    left_out: list[str]  # The files of passwords and keys that the command was given.


class Description(Source):
    folder: str  # Where the user stood.
    lines: list[str]
    constraints: list[str]
    local: list[Json]
    options: dict[str, list[str]]
    hashes: dict[str, list[str]]
    secrets: dict[str, str]
    has_logins: bool  # The master then keeps the archive for no longer than it resolves.
    text: str  # Of the pylock.toml or pyproject.toml.
    sent: dict[str, str]  # A digest for each path.


def pack(source: Source, folder: str, archive: str) -> Json:
    """With an empty `archive`, only describe it. `project` is a digest of all that it holds."""
    path = Path(os.path.abspath(Path(folder, os.path.expanduser(source["path"]))))
    asked, text = Requirements(Path(folder)), ""
    files: dict[Path, list[Path]] = {}
    if source["kind"] == "project":
        path = path.parent if path.name == "pyproject.toml" else path
        text = read_text(path / "pyproject.toml")
        if not LISTS_PACKAGES.search(text):
            raise Failure(f"{path}/pyproject.toml has no [project] table; list the packages in a file for -r")
        _add_project(path, files)
        for lock in (path / name for name in ("poetry.lock", "pdm.lock", "Pipfile.lock")):
            if lock.exists() and not (path / "uv.lock").exists():
                warn(f"{lock} is not used; for its versions, have its tool export a file for -r or --lock")
    elif source["kind"] == "lock":
        text = asked.expand(read_text(path))
        if not re.search(r"(?m)^lock-version\s*=\s*[\"']1\.", text):
            raise Failure(f"{path} is not a pylock.toml; `distgl env export` and `uv export` write one")
        text = pylock.with_paths(text, lambda place: os.path.abspath(path.parent / place))
        for place in map(Path, pylock.paths(text)):
            _add(place, files)
    else:
        if path.suffix in (".toml", ".lock", ".yml", ".yaml"):
            raise Failure(f"{path} is not a requirements file; `distgl env sync` takes --project DIR and --lock FILE")
        asked.read(path)
        if not (asked.lines or asked.local):
            raise Failure(f"{path} lists no package; if that is meant, write `pip` in it")
        for package in asked.local:
            _add(Path(package["path"]), files)
        for place in map(Path, sum(asked.options.values(), [])):
            if place.is_absolute() and place.exists():
                files[place] = list(_walk(place)) if place.is_dir() else [place]
        for repository in re.findall(r"git\+file://(/[^@#\s]+)", "\n".join(asked.lines)):
            if os.path.isdir(repository):
                files[Path(repository)] = _history(Path(repository))

    secret = {os.path.realpath(Path(folder, os.path.expanduser(file))) for file in source["left_out"]}
    for members in files.values() if secret else ():
        members[:] = [file for file in members if os.path.realpath(file) not in secret]
    sent = {file for members in files.values() for file in members}
    texts = [json.dumps([asked.lines, asked.constraints, asked.options]), text]
    texts += [it.read_text("utf-8", "replace") for it in sent if SETTINGS_FILE.fullmatch(it.name) and it.is_file()]
    description: Description = {
        **source,
        "left_out": [],
        "lines": asked.lines,
        "constraints": asked.constraints,
        "local": asked.local,
        "options": asked.options,
        "hashes": asked.hashes,
        "secrets": asked.secrets,
        "has_logins": bool(asked.secrets) or any(map(web.has_login, texts)),
        "path": str(path),
        "folder": folder,
        "text": text,
        "sent": {str(place): _digest(members) for place, members in files.items()},
    }
    if archive:
        _write(archive, json.dumps(description).encode(), sent)
    pinned = re.findall(r"(?im)^(torch|dgl)\s*==\s*([\d.]+)(?:\+\S+)?$", "\n".join(asked.lines + asked.constraints))
    return {
        # Every user may read this, and a new password is no new project.
        "project": locks.digest(web.without_logins(json.dumps({**description, "secrets": {}}, sort_keys=True))),
        "pins": {("dgl_version" if name.lower() == "dgl" else "pytorch_version"): it for name, it in pinned},
        **_pythons(text, path),
    }


def _pythons(text: str, path: Path) -> Json:
    """The Python that the project names, and the oldest and newest that it takes. Each may be empty."""
    oldest, newest = [], []
    for sign, minor, rest in re.findall(r"([<>=~!]=?)\s*3\.(\d+)([.\d*]*)", pylock.field(text, "requires-python")):
        if sign in (">", ">=", "==", "~="):
            oldest.append(int(minor))
        if sign in ("<", "<=", "==") or (sign == "~=" and rest):
            newest.append(int(minor) - (sign == "<" and rest in ("", ".0")))
    pinned = read_text(path / ".python-version") if (path / ".python-version").is_file() else ""
    return {
        "python": "".join(re.findall(r"(?m)^[a-z@-]*(3\.\d+)", pinned)[:1]),
        "oldest_python": f"3.{max(oldest)}" if oldest else "",
        "newest_python": f"3.{min(newest)}" if newest else "",
    }


def is_package(pyproject: str) -> bool:
    """As uv decides whether a project is installed itself, or only what it needs."""
    stated = re.search(r"(?m)^package\s*=\s*(true|false)", pyproject)
    return stated[1] == "true" if stated else "[build-system]" in pyproject


def _add_project(folder: Path, files: dict[Path, list[Path]]) -> None:
    text = read_text(folder / "pyproject.toml")
    if is_package(text) or re.search(r"(?m)^dynamic\s*=|tool\.uv\.workspace", text):
        return _add(folder, files)
    files[folder] = [file for name in ("pyproject.toml", "uv.lock", "uv.toml") for file in folder.glob(name)]
    _add_neighbours(folder, files)


def _add(place: Path, files: dict[Path, list[Path]]) -> None:
    """A path that this machine lacks may be one of the nodes'."""
    if place in files or not place.is_absolute() or not place.exists():
        return
    if not place.is_dir():
        files[place] = [place]
        return
    build = [file for name in BUILD_FILES for file in place.glob(name)]
    if not build:
        raise Failure(f"{place} is not a package: it has neither pyproject.toml nor setup.py")
    files[place] = sorted({*build, *place.glob("uv.lock"), *_sources(place)})
    if any(VERSION_FROM_GIT.search(file.read_text(errors="replace")) for file in build) and (place / ".git").is_dir():
        files[place] += _history(place)
    _add_neighbours(place, files)


def _add_neighbours(folder: Path, files: dict[Path, list[Path]]) -> None:
    """The packages that a project names by their paths."""
    text = "".join(read_text(file) for file in folder.glob("pyproject.toml"))
    for path in re.findall(r"""[{,]\s*path\s*=\s*["']([^"']+)""", text):
        place = Path(os.path.abspath(folder / path))
        if place.suffix in (".whl", ".gz", ".zip") or any((place / name).exists() for name in BUILD_FILES):
            _add(place, files)


def _sources(folder: Path) -> Iterator[Path]:
    """Without what git ignores, and without data sets."""
    try:
        command = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
        listed = subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout
    except FileNotFoundError:
        listed = b""
    ignored = {folder / os.fsdecode(name) for name in listed.split(b"\0") if name}
    for file in _walk(folder, {folder / "build", folder / "dist", *ignored}):
        if file.stat().st_size <= LARGEST_SOURCE:
            yield file
        else:
            warn(f"{file} is larger than {LARGEST_SOURCE >> 20} MiB, and is left out of the package's sources")


def _history(repository: Path) -> list[Path]:
    folder = repository / ".git" if (repository / ".git").is_dir() else repository
    # The index changes at each `git status`. Without `refs`, even an empty one, git sees no repository.
    return sorted(file for file in folder.rglob("*") if file.name != "index" or file.parent != folder)


def _walk(folder: Path, ignored: set[Path] | None = None) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry in (ignored or ()) or NOT_SOURCE.fullmatch(entry.name):
            continue
        if entry.is_file():
            yield entry
        elif not entry.is_dir() or entry.resolve() in (folder.resolve(), *folder.resolve().parents):
            continue
        elif not any((entry / mark).exists() for mark in ("pyvenv.cfg", "conda-meta")):
            yield from _walk(entry, ignored)


def _digest(files: list[Path]) -> str:
    return locks.digest([[str(file), locks.sha256(file)] for file in files if file.is_file()])


def _write(archive: str, described: bytes, files: set[Path]) -> None:
    with tarfile.open(archive, "w", dereference=True) as tar:
        entry = tarfile.TarInfo(DESCRIPTION)
        entry.size = len(described)
        tar.addfile(entry, io.BytesIO(described))
        for file in sorted(files):
            tar.add(file, f"files{file}", recursive=False)
