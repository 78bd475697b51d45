"""The numbered run records in the workspace: making, reading and removing them."""

import os

from distgl_core import Call, RefusedError, raw
from distgl_json import unpack
from distgl_permissions import FILE_BITS, make_folder
from distgl_run_files import write_file
from distgl_system import names_in, native, readable, refresh, remove, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Set

RUNS = ".distgl/runs"
# Holds the highest number that `remove_runs` took away, so that no number names two runs.
HIGHEST = "highest-removed"
ALL_BITS = 0o7777


def numbers(workspace: str) -> "List[int]":
    """List the runs that have a folder. A folder that cannot be listed is an error, not an empty list."""
    try:
        names = os.listdir(refresh(workspace, RUNS))
    except FileNotFoundError:
        return []
    return sorted(int(name) for name in names if name.isdecimal() and len(name) < 10)


def next_number(workspace: str) -> int:
    """Return the number that the next run gets."""
    # In this order, because `remove_runs` notes a number before it removes that folder.
    present, path = numbers(workspace), os.path.join(workspace, RUNS, HIGHEST)
    removed = slurp(path).strip() if os.path.exists(path) else b"0"
    if not removed.isdigit():
        raise RefusedError(f"{readable(path)} is damaged or unreadable: write the latest run's number into it")
    return max([int(removed), *present]) + 1


def make_folders(_: Call, workspace: str, folder: str) -> int:
    """Make a folder that all of the workspace's users share, and those above it. Returns the mode for its files."""
    path, model = native(workspace), os.stat(native(workspace))
    for name in native(folder).split("/"):
        path = os.path.join(path, name)
        make_folder(path, model, ALL_BITS)
    return model.st_mode & FILE_BITS | 0o600


def take_number(call: Call, workspace: str) -> int:
    """Make the next run's folder. Of launches that try one number, mkdir lets one have it, also on NFS."""
    make_folders(call, workspace, RUNS)
    workspace = native(workspace)
    model = os.stat(workspace)
    number = next_number(workspace)
    while not make_folder(os.path.join(workspace, RUNS, str(number)), model):
        number += 1
    return number


def write_run(workspace: str, number: int, own: "Dict[str, str]", files: "List[Dict[str, str]]") -> None:
    """Fill a new run's folder, and write the job's files. If that fails, nothing of them stays."""
    folder, model = os.path.join(workspace, RUNS, str(number)), os.stat(workspace)
    contents = {os.path.join(folder, name): content for name, content in own.items()}
    contents.update((os.path.join(workspace, native(file["path"])), file["content"]) for file in files)
    written = []
    try:
        for path, content in contents.items():
            if path.startswith(folder + "/"):
                make_folder(os.path.dirname(path), model)
            else:
                os.makedirs(os.path.dirname(path), exist_ok=True)
            write_file(workspace, path, raw(content))
            written.append(path)
        make_folder(os.path.join(folder, "logs"), model)
    except OSError:
        for path in written:
            remove(path)
        remove_empty_folders(folder, keep_top=False)
        raise


def load(path: str) -> "Dict[str, str]":
    """Return a file's text as `Ok`, or what is wrong with it as `Err`."""
    try:
        with open(path, "rb") as file:
            return {"Ok": file.read().decode("utf-8-sig")}
    except FileNotFoundError:
        return {"Err": "is missing"}
    except OSError as error:
        return {"Err": f"cannot be read ({error.strerror})"}
    except UnicodeError:
        return {"Err": "is damaged (it is not text)"}


def is_node_file(name: str) -> bool:
    """Say whether this names the file in which a node records the run's end."""
    return name.startswith("node-") and name.endswith(".json") and name[5:-5].isdecimal()


def read(_: Call, workspace: str, only: "Optional[List[int]]") -> "List[Dict[str, Any]]":
    """Return the records of all runs, or of `only` some."""
    workspace, runs = native(workspace), []
    if not os.path.isdir(workspace):
        raise RefusedError("the workspace " + workspace + " does not exist")
    for number in (each for each in numbers(workspace) if only is None or each in only):
        folder = refresh(workspace, f"{RUNS}/{number}")
        names = names_in(folder)
        nodes = {name: load(os.path.join(folder, name)) for name in names if is_node_file(name)}
        logs = sorted(map(readable, names_in(os.path.join(folder, "logs"))))
        # Any other folder is a run's that is being made, or one that `clean` left to its owner's files.
        if "run.json" in names or nodes or any(map(is_log, logs)) or not os.access(folder, os.R_OK | os.X_OK):
            runs.append({"number": number, "run": load(os.path.join(folder, "run.json")), "nodes": nodes, "logs": logs})
    return runs


def is_log(name: str) -> bool:
    """Say whether this names a process's log, as `rank-0.log` does."""
    return name.endswith(".log") and name[:-4].rpartition("-")[2].isdecimal()


def is_readings(name: str) -> bool:
    """Say whether this names a node's readings, or a rewrite of them that the run's end cut short."""
    stem, mark, rest = name.partition(".jsonl")
    return bool(mark) and stem.startswith("readings-") and stem[9:].isdecimal() and (not rest or rest.endswith(".tmp"))


def is_of_an_attempt(names: "List[str]") -> bool:
    """Say whether this path in a run's folder is a node's notices, or a log of a later attempt."""
    if names[0] != "logs":
        return False
    is_later = len(names) == 3 and names[1].startswith("attempt-")
    return (is_later and is_log(names[2])) or (names[-1].startswith("node-") and names[-1].endswith(".notices"))


def remove_runs(_: Call, workspace: str, runs: "List[Dict[str, Any]]") -> "List[Dict[str, Any]]":
    """Remove each run's `files`, and then its folder. Says of each run whether the folder stays, or the error."""
    workspace = native(workspace)
    highest = next_number(workspace) - 1
    folders = [os.path.join(workspace, RUNS, str(run["number"])) for run in runs]
    # The files go first, which makes room on a full disk for what is written next.
    errors = [
        remove_files(folder, {os.path.join(workspace, native(path)) for path in run["files"]})
        for run, folder in zip(runs, folders)
    ]
    try:
        write_file(workspace, os.path.join(workspace, RUNS, HIGHEST), b"%d\n" % highest)
        marker = None
    except OSError:
        marker = highest  # Its empty folder then keeps the number from being used again.
    outcomes: List[Dict[str, Any]] = []
    for run, folder, error in zip(runs, folders, errors):
        remove_empty_folders(folder, keep_top=run["number"] == marker)
        outcomes.append({"Err": error} if error else {"Ok": bool(names_in(folder))})
    return outcomes


def remove_files(folder: str, listed: "Set[str]") -> "Optional[str]":
    """Remove a record's files, run.json last. Walking, rather than following `listed`, cannot lead out of `folder`."""
    own = {os.path.join(folder, name) for name in names_in(folder) if is_node_file(name) or name == "spec.json"}
    own.update(os.path.join(folder, name) for name in names_in(folder) if is_readings(name))
    walk = () if os.path.islink(folder) else os.walk(folder)
    present = {os.path.join(parent, name) for parent, _, names in walk for name in names}
    own.update(path for path in present if is_of_an_attempt(path[len(folder) :].split("/")[1:]))
    last = os.path.join(folder, "run.json")
    try:
        os.listdir(folder)
        for path in sorted(present & {*own, *listed, last}, key=lambda path: path == last):
            os.unlink(path)
    except OSError as error:
        # Nodes that were taken to share nothing may share this folder, and one has removed it.
        return str(error.strerror) if os.path.lexists(folder) else None
    return None


def remove_empty_folders(top: str, *, keep_top: bool) -> None:
    """Remove the folders that hold no file."""
    for folder, _, _ in () if os.path.islink(top) else os.walk(top, topdown=False):
        try:
            if not (keep_top and folder == top):
                os.rmdir(folder)
        except OSError:
            continue


def holds_run(_: Call, workspace: str, number: int, job: str, started_in: "Optional[str]") -> "Optional[bool]":
    """Say whether a running job is this workspace's, under whichever name. None if that cannot be told."""
    folder = refresh(native(workspace), f"{RUNS}/{number}")
    if started_in and os.path.exists(native(started_in)) and os.path.exists(native(workspace)):
        if os.path.samefile(native(started_in), native(workspace)):
            return True
    try:
        return bool(unpack(load(os.path.join(folder, "run.json"))["Ok"].encode())["id"] == job)
    except (KeyError, TypeError, ValueError):
        return False if started_in else None
