"""Gives a run a folder on each node, where the nodes share no workspace."""

import json
import os

import distgl_records
from distgl_core import Call, RefusedError
from distgl_permissions import make_folder
from distgl_records import HIGHEST, RUNS
from distgl_run_files import write_file
from distgl_spec import fill
from distgl_system import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict

    Json = Dict[str, Any]


def make_workspace(_: Call, workspace: str, *, dry_run: bool) -> None:
    """Make the workspace if it is missing."""
    if dry_run and not os.path.isdir(native(workspace)):
        raise RefusedError(f"--dry-run needs the workspace {workspace}, which the first launch with --local makes")
    os.makedirs(native(workspace), exist_ok=True)


def next_number(_: Call, workspace: str) -> int:
    """Return the lowest number that no run has had here."""
    return distgl_records.next_number(native(workspace))


def skip_to(call: Call, workspace: str, number: int) -> None:
    """Keep the next run here from getting a lower number, which another node has used."""
    distgl_records.make_folders(call, workspace, RUNS)
    write_file(native(workspace), os.path.join(native(workspace), RUNS, HIGHEST), b"%d\n" % (number - 1))


def join_run(call: Call, workspace: str, number: int, job: str, spec: "Json", attempt: "Json", run: "Json") -> None:
    """Write the record and the job's files as the first node has, unless this node sees them already."""
    distgl_records.make_folders(call, workspace, RUNS)
    root = native(workspace)
    if make_folder(os.path.join(root, RUNS, str(number)), os.stat(root)):
        own = {"run.json": run, "spec.json": spec}
        texts = {name: json.dumps(content, indent=2, ensure_ascii=False) + "\n" for name, content in own.items()}
        distgl_records.write_run(root, number, texts, fill(spec["files"], attempt, None))
    elif not distgl_records.holds_run(call, workspace, number, job, None):
        raise RefusedError(f"another launch has just taken the number {number} here: launch again")
