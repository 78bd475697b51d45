"""Keeps Slurm's jobs off nodes that are being changed, and lets them back on. Runs as root, on the master."""

from __future__ import annotations

import time

import daemons
from node import Failure, Json, run, warn

REASON = "distgl is changing this node, or failed to; `distgl update` resumes it"
# Slurm's own, for a node that does not match its settings. It gives them again if they still hold.
MISMATCHES = ("Low ", "gres/")
PATIENCE = 180


def drain(names: list[str], command: str, force: bool) -> Json:
    """Drains first and looks then, so that no job starts in between. A node that someone else drained stays theirs."""
    try:
        known = _states() if daemons.is_up("slurmctld") else {}
    except Failure:
        known = {}  # Such a controller starts no job, and this run may be the one that repairs it.
    states = {name: state for name, state in known.items() if name in names}
    free = [name for name, (_, reason) in states.items() if not reason]
    _update(free, "state=drain", f"reason={REASON}")
    query = ["squeue", "--noheader", "--states=R,S,CF,CG", "--format=%i of %u", f"--nodelist={','.join(states)}"]
    jobs = run(*query).splitlines() if states else []
    if jobs and not force:
        _update(free, "state=resume")
        raise Failure(
            f"Slurm is running job {', '.join(jobs)}, and {command} could reboot, upgrade or remount "
            "under it; wait for it, end it with `distgl stop` or `scancel`, or add --force"
        )
    return {"drained": free}


def resume(names: list[str], check: bool) -> Json:
    """Starts the controller, and waits until these nodes take jobs."""
    was_down = not daemons.is_up("slurmctld")
    if check:
        return {"changed": was_down}
    if was_down:
        daemons.restart("slurmctld")
    deadline = time.monotonic() + PATIENCE
    resumed: set[str] = set()
    while True:
        states = {name: state for name, state in _states().items() if name in names}
        held = {name for name, (_, reason) in states.items() if reason.startswith((REASON, *MISMATCHES))} - resumed
        _update(sorted(held), "state=resume")
        resumed |= held
        silent = [name for name, (state, _) in states.items() if state.endswith("*") or state.startswith("unk")]
        if not held and not silent:
            break
        if time.monotonic() > deadline:
            raise Failure(
                f"Slurm's controller hears nothing from {', '.join(silent)}; `journalctl -u slurmd` there tells why. "
                "The nodes' clocks must agree, and TCP ports 6817 and 6818 must be open between them"
            )
        time.sleep(0.5)
    for name, (state, reason) in states.items():
        if reason:
            warn(f"Slurm starts no job on {name}, which is {state} ({reason}); `scontrol update` can resume it")
    return {"changed": was_down}


def _states() -> dict[str, tuple[str, str]]:
    """Each node's state, and why it takes no jobs."""
    try:
        rows = [line.split("|", 2) for line in run("sinfo", "--noheader", "--Node", "--format=%N|%T|%E").splitlines()]
    except Failure as error:
        raise Failure(f"Slurm's controller does not answer: {error}\n{daemons.log_of('slurmctld')}") from None
    return {name: (state, "" if reason == "none" else reason) for name, state, reason in rows}


def _update(names: list[str], *changes: str) -> None:
    if names:
        run("scontrol", "update", f"nodename={','.join(names)}", *changes)
