"""Resolves and downloads the cluster's wheels, once for all nodes."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator, cast

import environment
import locks
import packages
import uv
import web
import without_uv
from earlier import Earlier
from indexes import Indexes
from node import Failure, Json, read_text, write_atomically
from project import Project
from project_resolver import ProjectResolver
from resolver import Resolver
from versions import Machine


def resolve(
    store: str,
    python: str,
    brings_python: bool,
    machine: Json,
    wanted: Json,
    sources: packages.Sources,
    wheelhouse: str,
    constraints: list[str],
    workspace: str,
    upgrade: bool,
    may_build: bool = True,
) -> Json:
    """Leave the wanted files in the store's `wheels`, and return their lock.

    `python` is empty if this node has none of the wanted version. With `brings_python`, the lock has one.
    A project keeps the versions and builds of the venv in use where it can, unless `upgrade`.
    """
    pool, scratch = Path(store, "wheels"), Path(store, "scratch")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(0o700)
    _remove_when_ended(scratch)
    pool.mkdir(exist_ok=True)
    project = Project(pool / locks.bundle(wanted), scratch, workspace) if "project" in wanted else None
    lock: Json = {"wanted": wanted, "sources": locks.sources_digest(sources)}
    try:
        indexes = Indexes(sources["pip_index_url"], wheelhouse, project.options() if project else {})
        indexes.drop_dead()
        has_uv = list(Path(wheelhouse).glob(f"uv-{uv.VERSION}-*.whl")) if wheelhouse else True
        if not (has_uv or brings_python or project):
            with _explained(wanted, indexes):
                lock.update(without_uv.resolve(python, wanted, Path(wheelhouse), pool, scratch))
            return {"changed": True, "lock": lock}
        if wheelhouse and brings_python:
            _take_python(Path(wheelhouse), wanted["python_version"], machine["architecture"], pool)
        usual = Indexes(sources["pip_index_url"], wheelhouse)
        tools = {"uv": _fetch_uv([indexes, usual], pool, scratch)}
        tool = uv.Uv(tools["uv"], scratch, indexes)
        if brings_python:
            tools["python"] = fetch_python(tool, wanted["python_version"], machine["architecture"], pool)
            in_use = environment.current_of(store) or scratch
            unpacked = uv.interpreter(tools["python"].name, in_use / environment.PYTHON)
            python = str(unpacked) if unpacked.exists() else tool.install_python(tools["python"], scratch / "pythons")
        resolver = Resolver(tool, indexes, tool.usable(python), wanted["python_version"], cast(Machine, machine))
        requirements = packages.with_seeds(wanted)
        if project:
            seeds = requirements[len(wanted["requirements"]) :]
            resolver = ProjectResolver(resolver, project, seeds, usual)
            requirements = [*wanted["requirements"], *project.requirements()]
            lock["options"] = locks.digest([web.without_login(url) for url in indexes.urls])
        resolver.earlier, resolver.may_build = _earlier(store, lock, upgrade), may_build
        resolver.use_sources(sources, requirements)
        with _explained(wanted, indexes):
            lock.update(resolver.fill(pool, requirements, constraints))
        text = project.exported(resolver.pylock) if project else resolver.pylock
        tools["pylock"] = _write_pylock(pool, text, lock)
        for key, file in tools.items():
            lock[key], lock["sha256"][file.name] = file.name, locks.sha256(file)
        return {"changed": True, "lock": lock}
    except Failure as error:
        said = project.as_given(str(error)) if project else str(error)
        raise Failure(web.without_logins(said)) from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)  # Now, before a sync writes it out.


def _remove_when_ended(scratch: Path) -> None:
    """What may hold logins goes first. SIGKILL follows soon, and an exception would wait for the downloads."""

    def end(number: int, _: object) -> None:
        for file in filter(Path.is_file, [*scratch.glob("*"), *scratch.glob("tied/*")]):
            file.unlink()
        for folder in (*scratch.glob("settings-*"), scratch / "files", scratch):
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(128 + number)

    signal.signal(signal.SIGTERM, end)


def _fetch_uv(choices: list[Indexes], pool: Path, scratch: Path) -> Path:
    """A project's own index may hold only the project's packages."""
    if choices[0].urls != choices[1].urls:
        with suppress(Failure):
            return uv.fetch(choices[0], pool, scratch)
        return uv.fetch(choices[1], pool, scratch)
    return uv.fetch(choices[0], pool, scratch)


def _earlier(store: str, lock: Json, upgrade: bool) -> Earlier:
    earlier = Earlier(Path(store, "wheels"), environment.current_of(store))
    if upgrade or earlier.lock.get("wanted", {}).get("python_version") != lock["wanted"]["python_version"]:
        earlier.forget_builds()
    if not upgrade and "options" in lock and all(earlier.lock.get(it) == lock[it] for it in ("sources", "options")):
        earlier.keep_versions()
    return earlier


def _write_pylock(pool: Path, text: str, lock: Json) -> Path:
    """It lists only the files for one Python, and so asks for that one."""
    wanted = lock["wanted"]
    text = re.sub(r"(?m)^requires-python = .*", f'requires-python = "=={wanted["python_version"]}.*"', text, count=1)
    imports = sorted({*filter(None, map(packages.project, wanted["requirements"])), *lock.get("imports", [])})
    text = f"{web.without_logins(text)}[tool.distgl]\nimports = {json.dumps(imports)}\n"
    file = pool / f"pylock-{locks.digest(text)}.toml"
    if read_text(file) != text:
        write_atomically(file, text.encode())
    return file


@contextmanager
def _explained(wanted: Json, indexes: Indexes) -> Iterator[None]:
    try:
        yield
    except Failure as error:
        fix = "check the versions, and that the master reaches a package index"
        if indexes.wheelhouse:
            fix = "fill the wheelhouse with `distgl wheelhouse`, given the same versions"
        asked = " ".join(wanted["requirements"])
        if "project" in wanted:
            asked = (
                f"the project's packages{f' beside {asked},' if asked else ''} for Python {wanted['python_version']}"
            )
        refusals = indexes.refusals() if "No solution found" in str(error) else []
        raise Failure("\n".join([f"cannot get {asked}: {fix}", str(error), *refusals])) from None


def fetch_python(tool: uv.Uv, version: str, architecture: str, folder: Path) -> Path:
    try:
        return tool.fetch_python(version, architecture, folder)
    except Failure as error:
        raise Failure(
            f"a node lacks Python {version}, and {error}\nname a mirror as UV_PYTHON_INSTALL_MIRROR in the "
            "master's /etc/environment, use `distgl wheelhouse`, or set python_executable to a Python on the nodes"
        ) from None


def _take_python(wheelhouse: Path, version: str, architecture: str, pool: Path) -> None:
    archives = uv.python_archives(wheelhouse, version, architecture)
    if not archives:
        raise Failure(
            f"a node lacks Python {version}, and the wheelhouse has no Python {version}; "
            "fill the wheelhouse again with `distgl wheelhouse`, or set python_executable to a Python on the nodes"
        )
    archives[-1].replace(pool / archives[-1].name)
