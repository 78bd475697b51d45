"""DGL's files in the shared workspace. Runs as the login user."""

from __future__ import annotations

import hashlib
import json
import os
import time
from pathlib import Path
from typing import Iterator

import versions
import web
from node import Failure, Json, read_record, read_text, warn, write_atomically, write_record


def place_launcher(workspace: str, dgl_version: str, url: str, text: str, check: bool) -> Json:
    """Write launch.py from `text` or `url`, unless the one there is the user's own."""
    path, record_path = Path(workspace, "launch.py"), Path(workspace, ".distgl-launch.json")
    record = read_record(record_path)
    if path.exists():
        if record.get("dgl_version") == dgl_version and _digest(path) != record.get("before"):
            return {}
        if _digest(path) not in (record.get("sha256"), record.get("before")):
            warn(f"{path} is your own, so it is kept; delete it to get that of DGL {dgl_version}")
            return {}
    try:
        script = text.encode() or web.launch_script(url, dgl_version)
    except Failure as error:
        stale = "the one there is for another DGL, but " if path.exists() else ""
        warn(f"{error}; {stale}`distgl launch` does not need it")
        return {}
    if not check:
        # The record goes first and names the file that it replaces, so a killed run is redone.
        digest = hashlib.sha256(script).hexdigest()
        before = _digest(path) if path.exists() else ""
        record = {"dgl_version": dgl_version, "sha256": digest}
        write_record(record_path, {**record, "before": "" if before == digest else before})
        write_atomically(path, script)
    return {"changed": True}


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def check_partitions(workspace: str, dgl_version: str) -> Json:
    """DGL 1.0 began to name edge types `source:type:destination`, and reads no other form."""
    wants_triples = versions.parse(dgl_version) >= (1, 0)
    for path in _json_files(workspace):
        try:
            config = json.loads(read_text(path))
        except ValueError:
            continue
        if isinstance(config, dict) and {"graph_name", "num_parts"} <= config.keys():
            has_triples = any(":" in name for name in config.get("etypes") or ())
            if has_triples != wants_triples:
                warn(
                    f"the partitions of {path} were written by another DGL and will not load in "
                    f"{dgl_version}; partition the graph again"
                )
    return {}


def _json_files(workspace: str) -> Iterator[str]:
    """Shallow ones first, for a few seconds: a workspace can hold millions of files."""
    deadline = time.monotonic() + 10
    folders = [workspace]
    for folder in folders:
        if not os.access(folder, os.R_OK | os.X_OK):
            continue
        for entry in os.scandir(folder):
            if time.monotonic() > deadline:
                return
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                folders.append(entry.path)
            elif entry.name.endswith(".json") and entry.is_file() and entry.stat().st_size < 5e6:
                yield entry.path
