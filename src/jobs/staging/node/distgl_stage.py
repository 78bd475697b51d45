"""Staging's two entries: `check` in the executor before a launch, and the program that a job runs."""

import os
import signal
import sys
import time

from distgl_back_ends import locate
from distgl_stage_in import StageIn
from distgl_stage_out import StageOut
from distgl_storage import StagingError
from distgl_system import native, readable
from distgl_transfer import say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Union

    from distgl_core import Call


def transfer(
    arguments: "List[str]", workspace: str, environment: "Dict[str, str]", deadline: "Optional[float]"
) -> "Union[StageIn, StageOut]":
    """Read the program's arguments: `in|out URL PATH [--overwrite]`."""
    direction, url, local, *flags = arguments
    storage, path = locate(url, environment, deadline)
    kind = StageIn if direction == "in" else StageOut
    return kind(storage, path, workspace, local, "--overwrite" in flags)


def check(
    _: "Call",
    arguments: "List[str]",
    workspace: str,
    environment: "Dict[str, str]",
    wanted: "List[str]",
    is_dry_run: bool,
    seconds: float,
) -> "Dict[str, Any]":
    """Return why a transfer would fail as `Err`, or else the text of the `wanted` files as `Ok`."""
    variables = {**os.environ, **{native(name): native(value) for name, value in environment.items()}}
    try:
        planned = transfer(arguments, native(workspace), variables, time.monotonic() + seconds)
        return {"Ok": planned.check(wanted, is_dry_run)}
    except (StagingError, OSError) as error:
        return {"Err": str(error)}


def main() -> int:
    """Make one transfer. The working folder is the workspace."""
    # A job that is stopped still removes what it has half fetched.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    arguments = [readable(word) for word in sys.argv[1:]]
    try:
        transfer(arguments, os.getcwd(), dict(os.environ), None).run()
    except (StagingError, OSError) as error:
        say(f"cannot stage {arguments[0]} {arguments[1]}: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
