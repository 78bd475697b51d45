"""Work as a list of steps, so that what is announced and what is done cannot differ."""

from __future__ import annotations

import os
import pwd
import shutil
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Callable, Iterable, Iterator, NamedTuple

import edits
from node import Json


class Step(NamedTuple):
    text: str
    action: Callable[[], object]
    user: pwd.struct_passwd | None = None  # Who does it, if not root.


def carry_out(steps: Iterable[Step], check: bool) -> Json:
    planned = list(steps)
    for step in () if check else planned:
        with edits.acting_as(step.user) if step.user else nullcontext():
            step.action()
    return {"changed": bool(planned), "steps": [step.text for step in planned]}


def removal(*paths: Path, user: pwd.struct_passwd | None = None) -> Iterator[Step]:
    """Of files and folders that hold nothing but distgl's own."""
    for path in filter(os.path.lexists, paths):
        is_folder = not path.is_symlink() and path.is_dir()
        yield Step(f"remove {path}", partial(shutil.rmtree, path) if is_folder else path.unlink, user)
