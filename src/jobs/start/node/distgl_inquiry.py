"""A primitive that puts a launcher's question to the job's own Python."""

import os
import subprocess

from distgl_activation import variables
from distgl_core import Call, text
from distgl_system import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, Optional


def inquire(
    _: Call, workspace: str, virtualenv: "Optional[str]", environment: "Dict[str, str]", program: str, question: str
) -> "Dict[str, str]":
    """Run `program` on `question`. Returns its last line as `Ok`, or its last words as `Err`."""
    python = os.path.join(native(virtualenv), "bin", "python") if virtualenv else "python3"
    result = subprocess.run(
        [python, "-Bc", program],
        cwd=native(workspace),
        env=variables(virtualenv, environment),
        input=question.encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    if result.returncode:
        return {"Err": "\n".join(text(result.stderr).splitlines()[-8:]) or f"exit code {result.returncode}"}
    return {"Ok": "".join(text(result.stdout).splitlines()[-1:])}
