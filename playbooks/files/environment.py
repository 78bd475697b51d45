"""Builds venvs beside the one in use, proves them, and switches by replacing one link.

`virtualenv_path` is that link. It points into the store, `.NAME.distgl` beside it, and nothing
outside the store is ever deleted. A venv is complete once it holds `distgl.json`.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, TypedDict

import installer
import wheels
from node import (
    VENV_RECORD,
    Failure,
    Json,
    progress,
    read_text,
    run,
    venv_record,
    warn,
    write_atomically,
    write_record,
)

PROVED = "distgl.proved"


class Target(TypedDict):
    """The venv that a node should have."""

    path: str
    store: str
    python: str
    lock: Json
    proof: str  # The text of proof.py.
    inbox: str  # The folder, in the store, for this node's wheels.


def inspect(target: Target, check: bool) -> Json:
    """Find a proven venv with the lock's packages. Failing that, make ready for the wheels."""
    store, inbox = target["store"], target["inbox"]
    if not os.path.isdir(store):
        return {"ready": "", "current": False}
    current = _in_use(target["path"])
    ready = _find_ready(target, current, check)
    if not ready and not check:
        shutil.rmtree(Path(store, inbox), ignore_errors=True)
        Path(store, inbox).mkdir()
    return {
        "ready": ready,
        "inbox": "" if ready else os.path.join(store, inbox),
        "current": bool(ready) and ready == current,
        "untidy": bool(_leftovers(store, current)),
    }


def build(target: Target, sources: wheels.Sources) -> Json:
    path, store, inbox = target["path"], target["store"], target["inbox"]
    python, lock = target["python"], target["lock"]
    with _exclusive(store):
        current = _in_use(path)
        # Where home folders are shared, another node may just have built it.
        ready = _find_ready(target, current, check=False)
        if ready:
            return {"ready": ready}
        for old in Path(store).glob("env-*"):
            if str(old) != current:
                _remove(old)
        venv = Path(tempfile.mkdtemp(prefix="env-", dir=store))
        try:
            venv.chmod(0o755)
            files = _gather(Path(store), Path(store, inbox), python, lock, sources)
            uv = wheels.uv_wheels(Path(store, inbox)) + wheels.uv_wheels(Path(store, "scratch/uv"))
            installer.install(venv, python, os.path.basename(path), files, uv, Path(store, inbox, "scratch"))
            shutil.rmtree(Path(store, inbox), ignore_errors=True)  # Before the sync, which would write it out.
            with ThreadPoolExecutor(1) as beside:
                beside.submit(os.sync)
                _prove(venv, lock, target["proof"], check=False)
            os.sync()
            write_record(venv / VENV_RECORD, {"python": python, "lock": lock})
        except (Failure, OSError) as error:
            _remove(venv)
            kept = "; the old one stays in use on every node" if current else ""
            raise Failure(f"the new environment failed{kept}\n{error}") from None
    return {"changed": True, "ready": str(venv)}


def switch(path: str, venv: str) -> Json:
    if os.path.isdir(path) and not os.path.islink(path):
        os.rmdir(path)  # Only ever an empty folder.
    link = os.path.join(os.path.dirname(venv), f"link-{os.urandom(4).hex()}")
    os.symlink(venv, link)
    os.replace(link, path)
    return {"changed": True}


def tidy(path: str, store: str, lock: Json) -> Json:
    """Remove all but the venv in use, and the wheels that the master keeps for new workers."""
    with _exclusive(store):
        for wheel in Path(store).glob("wheels/*"):
            if wheel.name not in lock["wheels"]:
                wheel.unlink()
        # Last, since it is these that tell the next run to finish a killed one's tidying.
        for leftover in _leftovers(store, os.readlink(path)):
            _remove(leftover)
    return {"changed": True}


def _in_use(path: str) -> str:
    return os.readlink(path) if os.path.islink(path) else ""


def _leftovers(store: str, current: str) -> list[Path]:
    kept = (os.path.basename(current), "wheels", "lock")
    return [entry for entry in Path(store).iterdir() if entry.name not in kept]


def _remove(entry: Path) -> None:
    if entry.is_symlink() or not entry.is_dir():
        entry.unlink()
    else:
        (entry / VENV_RECORD).unlink(missing_ok=True)  # First, so that half a venv never looks whole.
        shutil.rmtree(entry, ignore_errors=True)


@contextmanager
def _exclusive(store: str) -> Iterator[None]:
    with Path(store, "lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _find_ready(target: Target, current: str, check: bool) -> str:
    python, lock = target["python"], target["lock"]
    for venv in sorted(Path(target["store"]).glob("env-*"), key=lambda venv: str(venv) != current):
        record = venv_record(venv)
        if (record.get("python"), record.get("lock")) != (python, lock):
            continue
        try:
            installed = {wheels.release(info.stem) for info in venv.glob("lib/*/site-packages/*.dist-info")}
            altered = {wheels.release(name) for name in lock["wheels"]} - installed
            altered = {(name, version) for name, version in altered if name != "pip"}
            if altered:
                raise Failure(f"it lost {', '.join('=='.join(r) for r in sorted(altered))}")
            _prove(venv, lock, target["proof"], check)
        except (Failure, OSError) as error:
            warn(f"the environment needs rebuilding: {str(error).splitlines()[-1]}")
            continue
        return str(venv)
    return ""


def _prove(venv: Path, lock: Json, proof: str, check: bool) -> None:
    """Take a training step, unless one was taken with these very files since the node booted."""
    fingerprint = _fingerprint(venv)
    if read_text(venv / PROVED) == fingerprint:
        return
    progress("taking a training step")
    arguments = ["-IB" if check else "-I", "-", lock["wanted"]["framework"]]
    run(venv / "bin/python", *arguments, stdin=proof, env={"DGLBACKEND": "pytorch"})
    if not check:
        write_atomically(venv / PROVED, fingerprint.encode())


def _fingerprint(venv: Path) -> str:
    digest = hashlib.sha256(read_text("/proc/sys/kernel/random/boot_id").encode())
    files = [str(venv / "bin/python"), "/var/lib/dpkg/status"]
    for folder, subfolders, names in os.walk(venv / "lib"):
        subfolders[:] = [name for name in subfolders if name not in ("__pycache__", "include")]
        files += [f"{folder}/{name}" for name in names]
    for file in sorted(files):
        status = os.stat(file)
        digest.update(os.fsencode(f"{file} {status.st_size} {status.st_ctime_ns}"))
    return digest.hexdigest()


def _gather(store: Path, inbox: Path, python: str, lock: Json, sources: wheels.Sources) -> list[Path]:
    """The lock's wheels. Those that the master did not send are downloaded, at its versions."""

    def find(name: str) -> Path | None:
        places = (inbox / name, store / "wheels" / name)
        return next((place for place in places if zipfile.is_zipfile(place)), None)

    found = {name: find(name) for name in lock["wheels"]}
    missing = ["==".join(name.split("-")[:2]) for name, place in found.items() if not place]
    files = [place for place in found.values() if place]
    if missing:
        scratch, fetched = inbox / "scratch", inbox / "fetched"
        options = wheels.source_options(sources, lock["wanted"]["framework"])
        tool = wheels.make_tool(python, scratch, options)
        wheels.pip(tool, "wheel", "--no-deps", "-w", fetched, *options, *missing, scratch=scratch)
        files += fetched.iterdir()
    return files
