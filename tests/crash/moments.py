"""Moments of a run, told by its phase and by the nodes' CPU time, so that load barely moves them."""

from __future__ import annotations

import os
import random
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from tests.crash.site import TIME_LIMIT_SECONDS, CrashError, Run
from tests.lab.labs import Lab

COUNT = 50
SEED = 2004
POLL_SECONDS = 0.03

# Each phase begins when its pattern first matches the run's output or a command line on a node.
PHASES = {
    "survey": r"TASK \[.*Recall what earlier",
    "apt lists": r"TASK \[.*Refresh apt's lists",
    "apt upgrade": r"TASK \[.*Upgrade apt packages",
    "apt install": r"TASK \[.*Install apt packages",
    "files": r"TASK \[.*See whether the node asks for a reboot",
    "resolve": r"TASK \[.*Resolve and download",
    "send": r"TASK \[.*Check the present environment",
    "build": r"TASK \[.*Install the packages and",
    "switch": r"TASK \[.*Switch to the new",
    "end": r"TASK \[.*Write the launch.py",
}
# Where a command's 25 moments fall. `update` installs no apt package.
SHARES = {
    "setup": {"survey": 1, "apt lists": 1, "apt upgrade": 2, "apt install": 5, "files": 4}
    | {"resolve": 5, "send": 1, "build": 3, "switch": 3},
    "update": {"survey": 1, "apt lists": 1, "apt upgrade": 5, "files": 1}
    | {"resolve": 6, "send": 2, "build": 4, "switch": 5},
}


@dataclass(frozen=True)
class Moment:
    number: int
    command: str
    phase: str
    fraction: float
    node: int  # whose link is cut


def all_moments() -> list[Moment]:
    """Those of one phase each lie in a slice of their own."""
    dice = random.Random(SEED)
    places = [
        (command, phase, (part + dice.random()) / parts, 1 + (dice.random() < 0.5))
        for command, shares in SHARES.items()
        for phase, parts in shares.items()
        for part in range(parts)
    ]
    assert len(places) == COUNT
    return [Moment(number, *place) for number, place in enumerate(places, 1)]


def start_of(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return os.fsdecode(file.read(1024))


@dataclass(frozen=True)
class Sight:
    """What a lab's nodes do at one instant."""

    ticks: int
    commands: list[str]

    @classmethod
    def of(cls, lab: Lab) -> Sight:
        ticks, commands = 0, []
        for host in lab.hosts:
            processes = f"{lab.root_of(host)}/proc"
            for pid in filter(str.isdigit, os.listdir(processes)):
                try:
                    stat, command = start_of(f"{processes}/{pid}/stat"), start_of(f"{processes}/{pid}/cmdline")
                except (FileNotFoundError, ProcessLookupError):
                    continue
                # Its own CPU time, and that of the children that it has waited for.
                ticks += sum(map(int, stat.rpartition(")")[2].split()[11:15]))
                commands.append(command.replace("\0", " "))
        return cls(ticks, commands)

    def tools(self) -> list[str]:
        pattern = r"\b(apt-get|dpkg|ssh-keygen|venv|pip (?:compile|install)|tar) "
        return sorted(set(re.findall(pattern, "\n".join(self.commands))))


def follow(lab: Lab, run: Run) -> Iterator[tuple[str, int, Sight]]:
    """While the run lasts: its phase, the ticks spent in that, and what the nodes do."""
    names, position, began = ["", *PHASES], 0, 0
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    read = 0
    while run.process.poll() is None:
        if time.monotonic() > deadline:
            raise CrashError(f"distgl hangs:\n{run.output()}")
        sight, output = Sight.of(lab), run.output()
        news = "\n".join([output[read:], *sight.commands])
        read = output.rfind("\n") + 1
        for later in range(position + 1, len(names)):
            if re.search(PHASES[names[later]], news):
                position, began = later, sight.ticks
        if position:
            yield names[position], sight.ticks - began, sight
        time.sleep(POLL_SECONDS)


def measure(lab: Lab, run: Run) -> dict[str, int]:
    """How many ticks each phase takes."""
    lengths = dict.fromkeys(PHASES, 0)
    for phase, ticks, _ in follow(lab, run):
        lengths[phase] = max(lengths[phase], ticks)
    return lengths


def wait_until(lab: Lab, run: Run, phase: str, ticks: float) -> Sight | None:
    """Returns that far into `phase`, or when it ends. None if the run ended first."""
    order = list(PHASES)
    for now, spent, sight in follow(lab, run):
        if (order.index(now), spent) >= (order.index(phase), ticks):
            return sight
    return None
