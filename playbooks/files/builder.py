"""Builds a new venv in the store, beside the one in use, and proves it."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import installer
import packages
import wheels
from environment import Target, exclusive, find_ready, in_use, prove, remove
from node import VENV_RECORD, Failure, Json, write_record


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
            files = _gather(Path(store), Path(store, inbox), python, lock, sources)
            uv = wheels.uv_wheels(Path(store, inbox)) + wheels.uv_wheels(Path(store, "scratch/uv"))
            installer.install(venv, python, os.path.basename(path), files, uv, Path(store, inbox, "scratch"))
            shutil.rmtree(Path(store, inbox), ignore_errors=True)  # Before the sync, which would write it out.
            with ThreadPoolExecutor(1) as beside:
                beside.submit(os.sync)
                prove(venv, lock, target["proof"], check=False)
            os.sync()
            write_record(venv / VENV_RECORD, {"python": python, "lock": lock})
        except (Failure, OSError) as error:
            remove(venv)
            kept = "; the old one stays in use on every node" if current else ""
            raise Failure(f"the new environment failed{kept}\n{error}") from None
    return {"changed": True, "ready": str(venv)}


def _gather(store: Path, inbox: Path, python: str, lock: Json, sources: packages.Sources) -> list[Path]:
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
