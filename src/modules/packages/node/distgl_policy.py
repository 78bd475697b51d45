"""Runs a command under a temporary policy for starting services."""

import os
import subprocess

from distgl_core import Call, raw, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Tuple

POLICY = "/usr/sbin/policy-rc.d"
SET_ASIDE = POLICY + ".distgl-original"
MARK = b"#!/bin/sh\n# Temporary, by distgl\n"


def restore_policy() -> None:
    """Undo `run_with_policy`, also one that lost power."""
    if os.path.isfile(POLICY):
        with open(POLICY, "rb") as policy:
            if policy.read(len(MARK)) == MARK:
                os.unlink(POLICY)
    if os.path.lexists(SET_ASIDE):
        os.rename(SET_ASIDE, POLICY)


def run_with_policy(call: Call, argv: "List[str]", environment: "Dict[str, str]", code: int) -> "Tuple[int, str, str]":
    """Run a command while policy-rc.d exits with `code`. Returns its exit code and output."""
    call.must_finish = True
    restore_policy()
    if os.path.lexists(POLICY):
        os.rename(POLICY, SET_ASIDE)
    try:
        with open(POLICY, "wb") as policy:
            policy.write(MARK + b"exit %d\n" % code)
        os.chmod(POLICY, 0o755)  # noqa: S103 - it is a program
        done = subprocess.run(
            [raw(word) for word in argv],
            env=dict(os.environ, **environment),
            input=b"",
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            check=False,
        )
    finally:
        restore_policy()
    return done.returncode, text(done.stdout), text(done.stderr)
