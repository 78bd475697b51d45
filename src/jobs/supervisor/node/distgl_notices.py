"""What a supervisor has to say while a job runs: one line of JSON each, beside the attempt's logs."""

import os
import time

from distgl_json import pack
from distgl_permissions import FILE_BITS, match
from distgl_system import native, refresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Sequence

    from distgl_messages import Stack

VERSION = 1


def post(job: "Dict[str, Any]", text: str, stacks: "Sequence[Stack]" = ()) -> None:
    """Add a notice. This waits for the workspace, and a full one costs only the notice."""
    workspace = native(job["workspace"])
    path = os.path.join(refresh(workspace, job["logs"]), f"node-{job['node']}.notices")
    notice = {"version": VERSION, "time": time.time(), "text": text, "stacks": list(stacks)}
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o600), "ab") as file:
            match(file.fileno(), os.stat(workspace), FILE_BITS)
            file.write(pack(notice) + b"\n")
    except OSError:
        return
