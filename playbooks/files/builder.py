"""Builds a new venv in the store, beside the one in use, and proves it."""

from __future__ import annotations

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterable

import carry_over
import locks
import packages
import uv
import versions
import web
import wheels
import without_uv
from environment import PYLOCK, PYTHON, Target, exclusive, find_ready, in_use, prove, remove, with_libraries
from indexes import Indexes
from node import VENV_RECORD, Failure, Json, progress, write_record
from resolver import Resolver

LARGE = 4 << 20


def build(target: Target, sources: packages.Sources) -> Json:
    path, store, inbox = target["path"], target["store"], target["inbox"]
    python, lock = target["python"], target["lock"]
    with exclusive(store):
        current = in_use(path)
        # Where home folders are shared, another node may just have built it.
        ready = find_ready(target, current, check=False)
        if ready:
            return {"ready": ready}
        for old in Path(store).glob("env-*"):
            if str(old) != current:
                remove(old)
        venv = Path(tempfile.mkdtemp(prefix="env-", dir=store))
        try:
            venv.chmod(0o755)
            unchanged = kept(target)
            _install(venv, target, _gather(target, sources, set(unchanged)), unchanged)
            with ThreadPoolExecutor(1) as beside:
                beside.submit(_write_out, venv, Path(store, inbox))
                prove(venv, lock, target["proof"], check=False)
            os.sync()
            library_path = packages.library_path(venv, with_libraries(venv, lock))
            if web.has_login(str(lock["wanted"])):
                os.umask(0o077)
            write_record(venv / VENV_RECORD, {"python": python, "lock": lock, "library_path": library_path})
        except (Failure, OSError) as error:
            remove(venv)
            stays = "; the old one stays in use on every node" if current else ""
            raise Failure(f"the new environment failed{stays}\n{error}") from None
    return {"changed": True, "ready": str(venv)}


def _write_out(venv: Path, inbox: Path) -> None:
    """The large files go first and by themselves: a sync of gigabytes holds up whoever creates a file."""
    shutil.rmtree(inbox, ignore_errors=True)
    for library in venv.glob("lib/**/*.so*"):
        if library.stat().st_size > LARGE:
            with library.open("rb") as file:
                os.fdatasync(file)
    os.sync()


def kept(target: Target) -> dict[str, list[str]]:
    """The files of each wheel that the new venv takes over from the one in use."""
    return carry_over.unchanged(in_use(target["path"]), target["python"], target["lock"])


def _install(venv: Path, target: Target, files: dict[str, Path], unchanged: dict[str, list[str]]) -> None:
    """Bytecode is left to the first import, which compiles a tenth of it."""
    scratch, prompt = Path(target["store"], target["inbox"], "scratch"), os.path.basename(target["path"])
    chosen = [files[name] for name in target["lock"]["wheels"] if name not in unchanged]
    progress(f"installing {len(chosen)} of {len(target['lock']['wheels'])} packages")
    if "uv" not in files:
        return without_uv.install(venv, target["python"], prompt, chosen, scratch)
    tool = uv.Uv(files["uv"], scratch)
    python, old = target["python"], in_use(target["path"])
    if not python and unchanged and uv.interpreter(files["python"].name, Path(old, PYTHON)).exists():
        carry_over.link_python(Path(old, PYTHON), venv / PYTHON)
        python = str(uv.interpreter(files["python"].name, venv / PYTHON))
    tool.make_venv(python or tool.install_python(files["python"], venv / PYTHON), venv, prompt)
    carry_over.link(old, str(venv), {file for files in unchanged.values() for file in files})
    if "pylock" in files:
        shutil.copyfile(files["pylock"], venv / PYLOCK)
    if not chosen:
        return
    # Named by version, not by file, so that `pip freeze` tells versions.
    (scratch / "chosen").mkdir()
    for wheel in chosen:
        (scratch / "chosen" / wheel.name).symlink_to(wheel)
    options = ["--no-deps", "--find-links=chosen", "--link-mode=hardlink", "--python", str(venv / "bin/python")]
    tool.run("pip", "install", *options, *_pins(wheel.name for wheel in chosen))


def _pins(wheel_names: Iterable[str]) -> list[str]:
    return ["==".join(name.split("-")[:2]) for name in wheel_names]


def _gather(target: Target, sources: packages.Sources, needless: set[str]) -> dict[str, Path]:
    """The lock's wheels by name, and the files of `uv`, `pylock` and `python` if this node needs them."""
    lock, store = target["lock"], Path(target["store"])
    inbox = store / target["inbox"]

    def find(name: str) -> Path | None:
        return next((place for place in (inbox / name, store / "wheels" / name) if locks.is_intact(place, lock)), None)

    names = {name: name for name in lock["wheels"] if name not in needless}
    names.update({key: lock[key] for key in locks.TOOLS if key in lock})
    with ThreadPoolExecutor(4) as threads:
        files = {key: place for key, place in zip(names, threads.map(find, names.values())) if place}
    if names.keys() - {"python", "pylock"} - files.keys() or not (target["python"] or "python" in files):
        _download_rest(target, sources, files, needless)
    return files


def _download_rest(target: Target, sources: packages.Sources, files: dict[str, Path], needless: set[str]) -> None:
    """Add to `files` what the master did not send, at its versions and hashes."""
    lock, machine = target["lock"], versions.this_machine()
    wanted, fetched = lock["wanted"], Path(target["store"], target["inbox"], "fetched")
    fetched.mkdir(parents=True)
    for file in set(files.values()):
        (fetched / file.name).symlink_to(file)
    indexes = Indexes(sources["pip_index_url"])
    indexes.drop_dead()
    files["uv"] = uv.fetch(indexes, fetched, fetched / "scratch")
    tool, python = uv.Uv(files["uv"], fetched / "scratch", indexes), target["python"]
    if not python:
        files["python"] = wheels.fetch_python(tool, wanted["python_version"], machine["architecture"], fetched)
        python = tool.install_python(files["python"], fetched / "scratch/pythons")
    missing = [name for name in lock["wheels"] if name not in files and name not in needless]
    if not missing:
        return
    resolver = Resolver(tool, indexes, python, wanted["python_version"], machine)
    resolver.use_sources(sources, wanted["requirements"])
    # Only the master has a project's requirements.
    asked = _pins(missing) if "project" in wanted else []
    got = resolver.fill(fetched, [*packages.with_seeds(wanted), *asked], constraints=_pins(lock["wheels"]))
    by_release = {packages.release(name): name for name in got["wheels"]}
    for name in missing:
        own = by_release.get(packages.release(name), "")
        is_checked = "sha256" in lock and name not in lock["built"]
        if not own or (is_checked and got["sha256"][own] != lock["sha256"][name]):
            raise Failure(
                f"this node's sources do not have the master's {name}; give all nodes the same pip settings, "
                "or let the master send its files with `distgl setup --tags ssh,python`"
            )
        files[name] = fetched / own
