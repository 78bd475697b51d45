"""The nodes' side of `distgl env`: venvs that one user keeps by name, with no root and no setup."""

from __future__ import annotations

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import environment
import locks
import memory
import packages
import versions
import web
from node import VENV_RECORD, Failure, Json, is_foreign_venv, read_text, run, store_of, venv_record


def describe(path: str) -> Json:
    """`lock` is empty where there is no venv yet."""
    store, is_foreign = store_of(path), is_foreign_venv(path)
    record = {} if is_foreign else venv_record(Path(path))
    lock = record.get("lock", {})
    return {
        "path": path,
        "store": store,
        "has_store": os.path.isdir(store),
        "is_foreign": is_foreign,
        "is_of_setup": bool(lock) and "source" not in lock,
        "current": "" if is_foreign else environment.in_use(path),
        "lock": lock,
    }


def usage(path: str) -> Json:
    """As `describe`, and whether a job runs in it or in an earlier state of it."""
    found = describe(path)
    return {**found, "in_use": any(map(environment.is_busy, Path(found["store"]).glob("env-*")))}


def survey(path: str, python_executable: str) -> Json:
    """`pythons` has this node's interpreters by version. With a `python_executable`, it has that one alone."""
    found = describe(path)
    executable, pythons = os.path.expanduser(python_executable), {}
    if executable:
        with suppress(Failure, OSError):
            code = "import sys; print('%d.%d' % sys.version_info[:2])"
            pythons[run(executable, "-Ic", code).strip()] = executable
    for folder in () if executable else ("/usr/local/bin", "/usr/bin"):
        names = (file.name for file in Path(folder).glob("python3.*") if file.suffix[1:].isdecimal())
        pythons.update({name[len("python") :]: f"{folder}/{name}" for name in names})
    index, of_setup = read_text(Path(found["store"], "index")), memory.recall("")["settings"].get("pip_index_url", "")
    return {
        **found,
        "machine": versions.this_machine(),
        "own_python": "{}.{}".format(*sys.version_info),
        "pythons": pythons,
        "pip_index_url": of_setup if index in ("", web.without_login(of_setup)) else index,
    }


def listing(also: str) -> Json:
    """The venvs that distgl made, in ~/venvs and at `also`."""
    found, usual = [], {str(path): path.name for path in Path.home().glob("venvs/[!.]*")}
    for path in sorted({also, *usual}):
        venv = usage(path)
        lock = venv.pop("lock")
        if lock:
            venv["name"] = usual.get(path, path)
            venv["packages"] = {packages.release(name)[0]: name.split("-")[1] for name in lock["wheels"]}
            venv["python"] = lock["wanted"]["python_version"]
            venv["source"] = lock.get("source", "distgl setup")
            venv["digest"] = locks.digest([lock["wheels"], [lock.get("sha256", {}).get(it) for it in lock["wheels"]]])
            found.append(venv)
    return {"venvs": found}


def export(path: str) -> Json:
    venv = describe(path)
    text = read_text(Path(path, environment.PYLOCK))
    if venv["lock"] and not text:
        raise Failure(f"{path} was built without a pylock.toml; it gets one when its packages next change")
    return {"pylock": text if venv["lock"] else ""}


def remove(path: str) -> Json:
    store = store_of(path)
    with suppress(FileNotFoundError), environment.turn(store), environment.exclusive(store):
        current = environment.in_use(path)
        # The one in use goes last, so that a refusal leaves it working.
        for venv in sorted(Path(store).glob("env-*"), key=lambda venv: str(venv) == current):
            if not environment.remove(venv):
                raise Failure(f"a job has just started in {path}; end it with `distgl stop`, and remove it again")
        shutil.rmtree(store, ignore_errors=True)
    if environment.in_use(path):
        Path(path).unlink(missing_ok=True)
    shutil.rmtree(store, ignore_errors=True)  # NFS keeps a folder while a file in it is open.
    return {"changed": True}


def switch_back(path: str, venv: str) -> Json:
    """`venv` is empty if there was none."""
    if venv and Path(venv, VENV_RECORD).exists():
        return environment.switch(path, venv)
    Path(path).unlink(missing_ok=True)
    return {"changed": True}
