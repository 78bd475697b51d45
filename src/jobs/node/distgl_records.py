"""Primitives for the numbered run records in the workspace."""

import json
import os
import time

from distgl_core import Call, RefusedError, raw
from distgl_system import names_in, native, refresh, slurp, write_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

RUNS = ".distgl/runs"
# Holds the highest number that `remove` took away, so that no number names two runs.
HIGHEST = "highest-removed"
CHUNK = 1 << 16


def numbers(workspace: str) -> "List[int]":
    """List the runs that have a folder."""
    names = names_in(refresh(workspace, RUNS))
    return sorted(int(name) for name in names if name.isdecimal() and len(name) < 10)


def next_number(workspace: str) -> int:
    """Return the number that the next run gets."""
    removed = slurp(os.path.join(workspace, RUNS, HIGHEST)).strip()
    return max([int(removed) if removed.isdigit() else 0, *numbers(workspace)]) + 1


def make_like(folder: str, model: os.stat_result) -> None:
    """Make a folder that whoever can write to the workspace can write to, where the mount allows that."""
    try:
        os.mkdir(folder)
    except FileExistsError:
        return
    try:
        os.chmod(folder, model.st_mode & 0o7777)
        os.chown(folder, model.st_uid if os.geteuid() == 0 else -1, model.st_gid)
    except OSError:
        return


def create(_: Call, workspace: str, number: int, files: "List[Dict[str, Any]]") -> bool:
    """Make a run's folder and write the job's files. False if another launch took the number."""
    workspace = native(workspace)
    for parent in (os.path.dirname(RUNS), RUNS):
        make_like(os.path.join(workspace, parent), os.stat(workspace))
    folder = os.path.join(workspace, RUNS, str(number))
    try:
        os.mkdir(folder)
    except FileExistsError:
        return False
    os.mkdir(os.path.join(folder, "logs"))
    for file in files:
        path = os.path.join(workspace, native(file["path"]))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_whole(path, raw(file["content"]))
    return True


def load(path: str) -> "Any":
    """Read a JSON file. None if it is absent or damaged."""
    try:
        return json.loads(slurp(path).decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None


def read(_: Call, workspace: str, only: "Optional[int]") -> "List[Dict[str, Any]]":
    """Return the records of all runs, or of one."""
    workspace, runs = native(workspace), []
    if not os.path.isdir(workspace):
        raise RefusedError("the workspace " + workspace + " does not exist")
    for number in numbers(workspace):
        if only in (None, number):
            folder = refresh(workspace, f"{RUNS}/{number}")
            names = [name for name in names_in(folder) if name.startswith("node-") and name.endswith(".json")]
            nodes = [load(os.path.join(folder, name)) for name in names]
            runs.append({"number": number, "run": load(os.path.join(folder, "run.json")), "nodes": nodes})
    return runs


def remove(_: Call, workspace: str, runs: "List[int]") -> "List[int]":
    """Remove records. Returns the runs whose folder stays, because it holds other files."""
    workspace, kept = native(workspace), []
    write_whole(os.path.join(workspace, RUNS, HIGHEST), b"%d\n" % (next_number(workspace) - 1))
    for number in runs:
        folder = os.path.join(workspace, RUNS, str(number))
        run = load(os.path.join(folder, "run.json"))
        written = [each["log"] for each in run["processes"]] + run["files"]
        own = {os.path.join(workspace, native(path)) for path in written}
        own.update(os.path.join(folder, f"node-{node}.json") for node in range(len(run["nodes"])))
        own.add(os.path.join(folder, "run.json"))
        # Walking, rather than following the record's paths, cannot lead out of the folder.
        for parent, _folders, names in [] if os.path.islink(folder) else os.walk(folder, topdown=False):
            for path in own.intersection(os.path.join(parent, name) for name in names):
                os.unlink(path)
            if not os.listdir(parent):
                os.rmdir(parent)
        if os.path.lexists(folder):
            kept.append(number)
    return kept


def follow(call: Call, workspace: str, logs: "List[str]") -> None:
    """Send logs as they grow, each piece behind its log's index, until the input ends."""
    paths = [os.path.join(native(workspace), native(log)) for log in logs]
    files: Dict[int, int] = {}
    try:
        while not call.cancelled:
            is_last_pass, was_idle = bool(call.inbox), True
            for index, path in enumerate(paths):
                if index not in files and os.path.exists(path):
                    files[index] = os.open(path, os.O_RDONLY)
                # Each log gets its turn, however fast another grows.
                left = os.fstat(files[index]).st_size - os.lseek(files[index], 0, os.SEEK_CUR) if index in files else 0
                while left > 0 and not call.cancelled:
                    data = os.read(files[index], CHUNK)
                    call.emit(index.to_bytes(4, "big") + data)
                    left, was_idle = left - (len(data) or left), False
            if is_last_pass:
                return
            if was_idle:
                time.sleep(0.05)
    finally:
        for descriptor in files.values():
            os.close(descriptor)
