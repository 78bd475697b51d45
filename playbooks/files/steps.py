"""Undoing is a list of steps, so that what is announced and what is done cannot differ."""

from __future__ import annotations

import os
import shutil
from functools import partial
from pathlib import Path
from typing import Callable, Iterable, Iterator, NamedTuple

from node import Json


class Step(NamedTuple):
    text: str
    action: Callable[[], object]


def carry_out(steps: Iterable[Step], check: bool) -> Json:
    planned = list(steps)
    for step in () if check else planned:
        step.action()
    return {"changed": bool(planned), "steps": [step.text for step in planned]}


def removal(*paths: Path) -> Iterator[Step]:
    """Of files and folders that hold nothing but distgl's own."""
    for path in paths:
        if os.path.lexists(path):
            is_folder = path.is_dir() and not path.is_symlink()
            yield Step(f"remove {path}", partial(shutil.rmtree, path) if is_folder else path.unlink)
