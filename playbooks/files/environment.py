"""Keeps a store of venvs, proves them, and switches between them by replacing one link.

`virtualenv_path` is that link. It points into the store, `.NAME.distgl` beside it, and nothing
outside the store is ever deleted. A venv is complete once it holds `distgl.json`. A job holds
a shared lock on that file, and no venv is removed without the exclusive one.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Iterator, TypedDict

import locks
import packages
from node import VENV_RECORD, Failure, Json, KilledError, progress, read_text, run, venv_record, warn, write_atomically

PROVED = "distgl.proved"
PYLOCK = "pylock.toml"
# A Python of uv's lies inside the venv, and so comes and goes with it.
PYTHON = ".python"


class Target(TypedDict):
    """The venv that a node should have."""

    path: str
    store: str
    python: str  # Empty for one that uv supplies.
    lock: Json
    proof: str  # The text of proof.py.
    inbox: str  # The folder, in the store, for this node's wheels.


def inspect(target: Target, check: bool) -> Json:
    """Find a proven venv with the lock's packages. Failing that, make ready for the wheels."""
    store, inbox = target["store"], target["inbox"]
    if not os.path.isdir(store):
        return {"ready": "", "current": False}
    current = in_use(target["path"])
    ready = find_ready(target, current, check)
    if not ready and not check:
        shutil.rmtree(Path(store, inbox), ignore_errors=True)
        Path(store, inbox).mkdir()
    return {
        "ready": ready,
        "inbox": "" if ready else os.path.join(store, inbox),
        "current": bool(ready) and ready == current,
        "untidy": bool(_leftovers(store, current)),
    }


def switch(path: str, venv: str) -> Json:
    if os.path.isdir(path) and not os.path.islink(path):
        os.rmdir(path)  # Only ever an empty folder.
    link = os.path.join(os.path.dirname(venv), f"link-{os.urandom(4).hex()}")
    os.symlink(venv, link)
    os.replace(link, path)
    return {"changed": True}


def tidy(path: str, store: str, lock: Json) -> Json:
    """Remove all but the venvs that are in use or that jobs run in, and the wheels that the master keeps."""
    with exclusive(store):
        for wheel in Path(store).glob("wheels/*"):
            if wheel.name not in (*locks.files(lock), locks.bundle(lock["wanted"])):
                wheel.unlink()
        # Last, since it is these that tell the next run to finish a killed one's tidying.
        for leftover in _leftovers(store, os.readlink(path)):
            remove(leftover)
    return {"changed": True}


def in_use(path: str) -> str:
    return os.readlink(path) if os.path.islink(path) else ""


def current_of(store: str) -> Path | None:
    venv = in_use(str(Path(store).with_name(Path(store).stem[1:])))
    return Path(venv) if venv else None


def _leftovers(store: str, current: str) -> list[Path]:
    kept = (os.path.basename(current), "wheels", "lock", "turn", "index")
    return [entry for entry in Path(store).iterdir() if entry.name not in kept and not is_busy(entry)]


def remove(entry: Path) -> bool:
    """False for a venv that a job runs in."""
    if entry.is_symlink() or not entry.is_dir():
        entry.unlink()
        return True
    with _claim(entry) as is_free:
        if not is_free:
            return False
        (entry / VENV_RECORD).unlink(missing_ok=True)  # First, so that half a venv never looks whole.
    shutil.rmtree(entry, ignore_errors=True)
    return True


def is_busy(venv: Path) -> bool:
    with _claim(venv) as is_free:
        return not is_free


@contextmanager
def _claim(venv: Path) -> Iterator[bool]:
    """Keep jobs from starting in a venv. False if one runs in it."""
    if not os.path.isfile(venv / VENV_RECORD):
        yield True
        return
    # Nodes that share a home folder ask at the same moment, and take turns so that none passes for a job.
    # NFS gives an exclusive lock only to a writer.
    with (venv / "pyvenv.cfg").open("a") as gate, (venv / VENV_RECORD).open("r+") as record:
        fcntl.flock(gate, fcntl.LOCK_EX)
        yield _try_lock(record)


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def turn(store: str) -> Iterator[None]:
    """Held on the master through the whole of a `distgl env` command."""
    with Path(store, "turn").open("a") as file:
        if not _try_lock(file):
            raise Failure("another `distgl env` command is changing this environment; wait for it")
        yield


@contextmanager
def exclusive(store: str) -> Iterator[None]:
    with Path(store, "lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def find_ready(target: Target, current: str, check: bool) -> str:
    python, lock = target["python"], target["lock"]
    for venv in sorted(Path(target["store"]).glob("env-*"), key=lambda venv: str(venv) != current):
        record = venv_record(venv)
        if (record.get("python"), record.get("lock")) != (python, lock):
            continue
        try:
            installed = {packages.release(info.stem) for info in venv.glob("lib/*/site-packages/*.dist-info")}
            altered = {packages.release(name) for name in lock["wheels"]} - installed
            altered = {(name, version) for name, version in altered if name != "pip"}
            if altered:
                raise Failure(f"it lost {', '.join('=='.join(r) for r in sorted(altered))}")
            prove(venv, lock, target["proof"], check)
        except (Failure, OSError) as error:
            warn(f"the environment needs rebuilding: {str(error).splitlines()[-1]}")
            continue
        return str(venv)
    return ""


def prove(venv: Path, lock: Json, proof: str, check: bool) -> None:
    """Take a training step, unless one was taken with these very files since the node booted."""
    fingerprint = _fingerprint(venv)
    if read_text(venv / PROVED) == fingerprint:
        return
    framework = lock.get("framework", lock["wanted"]["framework"])
    progress("importing the packages" if framework == "none" else "taking a training step")
    arguments = ["-IB" if check else "-I", "-", framework]
    if "sha256" in lock:  # An older venv is held only to the proof that it once passed.
        arguments += filter(None, map(packages.project, lock["wanted"]["requirements"]))
        arguments += [name for name in lock.get("imports", []) if name not in lock.get("unproved", [])]
    try:
        run(venv / "bin/python", *arguments, stdin=proof, env=packages.variables(venv, with_libraries(venv, lock)))
    except KilledError as death:
        stage = ["the training step fails", *re.findall(r".* is installed, but `import .*", death.stdout)][-1]
        raise Failure(f"{stage}: Python was ended by {death.signal}\n{death}") from None
    if not check:
        write_atomically(venv / PROVED, fingerprint.encode())


def with_libraries(venv: Path, lock: Json) -> Json:
    """What is wanted, with `library_folders` also where it is a project that asks for a CUDA build of DGL."""
    is_cuda = any(re.match(r"dgl(_cu\d+-|-[^-]+\+cu)", name) for name in lock["wheels"])
    found = sorted(venv.glob("lib/*/site-packages/nvidia/*/lib")) if is_cuda else []
    return {"library_folders": [str(folder.relative_to(venv)) for folder in found], **lock["wanted"]}


def _fingerprint(venv: Path) -> str:
    digest = hashlib.sha256(read_text("/proc/sys/kernel/random/boot_id").encode())
    files = [str(venv / "bin/python"), "/var/lib/dpkg/status"]
    for folder, subfolders, names in os.walk(venv / "lib"):
        subfolders[:] = [name for name in subfolders if name not in ("__pycache__", "include")]
        files += [f"{folder}/{name}" for name in names]
    for file in sorted(files):
        status = os.stat(file)
        # Not the ctime, which changes whenever another venv links the file.
        digest.update(os.fsencode(f"{file} {status.st_size} {status.st_mtime_ns} {status.st_mode} {status.st_ino}"))
    return digest.hexdigest()
