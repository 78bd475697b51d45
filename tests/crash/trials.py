"""Kills the controller, or cuts a node's link, at seeded moments of `setup` and `update`.

Each time no file may be half-written, and the next run must reach an undisturbed run's state.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.crash import moments, site, snapshot
from tests.crash.moments import Moment, Sight
from tests.crash.site import CrashError, Run
from tests.lab.labs import Lab

FAULTS = ("kill", "cut")
# Inside dpkg, resolving, installing, and the switch.
FEW = "kill:7,cut:14,kill:43,cut:47"
UNREACHABLE = 4


@dataclass(frozen=True)
class Reference:
    """An undisturbed run, and the saved lab that it started from."""

    saved: Path
    before: snapshot.Snapshot
    after: snapshot.Snapshot
    lengths: dict[str, int]


def run_undisturbed(distgl: str, commands: Iterable[str], folder: Path) -> dict[str, Reference]:
    references = {}
    site.save_bare_cluster(folder / "setup")
    for command in ["setup", "update"] if "update" in commands else ["setup"]:
        with site.copy_of(folder / command) as lab:
            before = snapshot.take(lab, finished=False)
            run = Run.start(lab, distgl, command)
            lengths = moments.measure(lab, run)
            run.succeed()
            if not re.search(r"Upgrade apt packages.*\nchanged", run.output()):
                raise CrashError(f"{command} upgraded nothing:\n{run.output()}")
            seen = [phase for phase, sign in moments.PHASES.items() if lengths[phase] or re.search(sign, run.output())]
            if lost := moments.PHASES.keys() - seen:
                raise CrashError(f"{command} no longer shows the phases {lost}")
            settle(lab)
            references[command] = Reference(folder / command, before, snapshot.take(lab, finished=True), lengths)
            if command == "setup":
                site.save_outdated(lab, folder / "update")
    return references


def settle(lab: Lab) -> None:
    """Waits until the nodes run nothing but their init and sshd."""
    deadline = time.monotonic() + 300
    idle = re.compile(r"bash -c umount|sleep infinity|sshd: /usr/sbin/sshd|sshd: ubuntu|$")
    while busy := [line[:80] for line in Sight.of(lab).commands if not idle.match(line)]:
        if time.monotonic() > deadline:
            raise CrashError(f"the interrupted run lives on: {busy}")
        time.sleep(0.3)


def strike(lab: Lab, run: Run, fault: str, node: int) -> bool:
    """False if the run got through all the same."""
    if fault == "kill":
        run.process.kill()
        return run.wait() != 0
    lab.control("cut", str(node))
    code = run.wait()
    lab.control("mend", str(node))
    if code not in (0, UNREACHABLE):
        raise CrashError(f"a cut link gives the exit code {code}:\n{run.output()}")
    return code != 0


def refuse(heading: str, faults: Iterable[str]) -> None:
    if found := list(faults):
        raise CrashError("\n  ".join([f"{heading} ({len(found)}):", *found[:20]]))


def attempt(distgl: str, reference: Reference, fault: str, moment: Moment) -> str:
    """Returns where the fault struck. One that came too late is made again, earlier."""
    for fraction in (moment.fraction, moment.fraction / 2, 0):
        with site.copy_of(reference.saved) as lab:
            run = Run.start(lab, distgl, moment.command)
            sight = moments.wait_until(lab, run, moment.phase, fraction * reference.lengths[moment.phase])
            tasks = re.findall(r"TASK (\[.*\])", run.output())
            if not sight or not strike(lab, run, fault, moment.node):
                run.succeed()
                continue
            where = f"in {tasks[-1]} {', '.join(sight.tools())}"
            settle(lab)
            crashed = snapshot.take(lab, finished=False)
            refuse(f"half-written {where}", snapshot.half_written(reference.before, reference.after, crashed))
            Run.start(lab, distgl, moment.command).succeed()
            settle(lab)
            mended = snapshot.take(lab, finished=True)
            refuse(f"another state after a fault {where}", snapshot.differences(reference.after, mended))
            return where
    raise CrashError("the run always ended before the fault")


def choose(selection: str) -> list[tuple[str, Moment]]:
    every = {f"{fault}:{moment.number}": (fault, moment) for moment in moments.all_moments() for fault in FAULTS}
    return list(every.values()) if selection == "all" else [every[name] for name in selection.split(",")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("distgl", type=os.path.abspath)
    parser.add_argument("selection", nargs="?", default=FEW, help="all, or such as kill:7,cut:31")
    parser.add_argument("--jobs", type=int, default=4, help="trials at once; a cut one mostly waits")
    options = parser.parse_args()
    try:
        trials = choose(options.selection)
    except KeyError as error:
        parser.error(f"there is no trial {error}; write kill:N or cut:N, with N from 1 to {moments.COUNT}")
    os.umask(0o022)

    def passes(trial: tuple[str, Moment]) -> bool:
        fault, moment = trial
        victim = f" host{moment.node}" if fault == "cut" else ""
        name = f"{fault}:{moment.number}{victim} ({moment.command}, {moment.fraction:.0%} into {moment.phase})"
        try:
            print(f"ok {name} {attempt(options.distgl, references[moment.command], fault, moment)}", flush=True)
        except CrashError as error:
            print(f"FAILED {name}: {error}", flush=True)
            return False
        return True

    with tempfile.TemporaryDirectory(prefix="distgl-crash-", dir="/var/tmp") as folder:
        references = run_undisturbed(options.distgl, {moment.command for _, moment in trials}, Path(folder))
        with ThreadPoolExecutor(options.jobs) as threads:
            passed = sum(threads.map(passes, trials))
    print(f"{passed} of {len(trials)} trials passed")
    return 0 if passed == len(trials) else 1


if __name__ == "__main__":
    sys.exit(main())
