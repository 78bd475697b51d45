"""What the executor and the jobs' supervisors both need to know of the processes that they start."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, Set


def with_descendants(roots: "Set[int]", parents: "Dict[int, int]") -> "Set[int]":
    """Add the children of `roots`, and theirs. `parents` has each process's parent."""
    while True:
        children = {pid for pid, parent in parents.items() if parent in roots} - roots
        if not children:
            return roots
        roots = roots | children


def exit_code(wait_status: int) -> int:
    """Turn a wait status into an exit code, or minus a signal."""
    return -os.WTERMSIG(wait_status) if os.WIFSIGNALED(wait_status) else os.WEXITSTATUS(wait_status)
