"""Proves a new venv on the node's cards, with the step that `doctor` takes."""

from __future__ import annotations

from pathlib import Path

import distgl_nvidia
import packages
from node import Failure, Json, progress, run, within

PATIENCE = 600  # For a card that it has no binary code for, the driver compiles some first.


def prove(venv: str, wanted: Json, step: str) -> Json:
    """`step` is the text of gpu_step.py."""
    gpus = distgl_nvidia.read(with_users=True)
    if gpus["problem"]:
        raise Failure("{detail}. {fix}".format(**gpus["problem"]))
    # A step on a busy card could take the memory that someone's job is about to need.
    busy = {user["card"] for user in gpus["users"]}
    uuids = [card["uuid"] for card in gpus["cards"]]
    chosen = [uuid for uuid in uuids if uuid not in busy] or uuids[:1]
    progress(f"computing on {len(chosen)} card(s)")
    argv = [f"{venv}/bin/python", "-I", "-", wanted["framework"], ",".join(chosen)]
    variables = packages.variables(Path(venv), wanted)
    try:
        within(PATIENCE, lambda: run("timeout", "--signal=KILL", str(PATIENCE), *argv, stdin=step, env=variables))
    except (Failure, OSError) as error:
        raise Failure(f"computing on the cards fails: {str(error).splitlines()[-1]}") from None
    return {}
