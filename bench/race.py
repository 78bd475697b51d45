"""Times bench.yml under distgl and its peers, as multiples of the floor: one cold, parallel `ssh HOST sudo true`.

Each runner gets fresh hosts, and runs twice with cold connections: a first run, then one that should
change nothing. What it leaves on the hosts is compared with what Ansible leaves.
"""

from __future__ import annotations

import argparse
import difflib
import itertools
import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

from bench.chart import draw
from bench.runners import FLOOR, Timing, Tools, parse_options, print_table, timed_run
from tests.lab.labs import running_lab
from tests.lab.state import Rules, State

# Ansible's own modules come first: with or without Mitogen, they give the reference state.
RUNNERS = ["ansible", "mitogen", "pyinfra", "distgl"]
REFERENCES = RUNNERS[:2]
RUNS = ["first run", "no change"]
# The peers take minutes on many or distant hosts, so by default they stay out of those cases.
MOST_HOSTS = {"ansible": 4, "mitogen": 16, "pyinfra": 16}
# The listing of state leaves out /var/log, where the playbook's handler writes.
PROBES = ["stat -c '%a %U:%G' /var/log/shop; cat /var/log/shop/reloads"]


@dataclass
class Race:
    """One size of cluster at one round trip, under each runner."""

    hosts: int
    round_trip_ms: int
    has_plugins: bool
    floor: list[float] = field(default_factory=list)
    timings: dict[str, dict[str, list[Timing]]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    reference: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        distance = f" at {self.round_trip_ms} ms round trip" if self.round_trip_ms else ""
        return f"{self.hosts} hosts{distance}" + (", third-party modules" if self.has_plugins else "")

    def suits(self, runner: str) -> bool:
        if self.has_plugins:
            return runner in ("mitogen", "distgl")
        return self.hosts <= MOST_HOSTS.get(runner, self.hosts) and not (runner == "ansible" and self.round_trip_ms)

    def lap(self, runner: str, tools: Tools) -> None:
        playbook, probes = ("plugins.yml", []) if self.has_plugins else ("bench.yml", PROBES)
        with running_lab("light", self.hosts) as lab:
            if self.round_trip_ms:
                lab.control("delay", str(self.round_trip_ms))
            # Listing the state of many hosts takes longer than the race, and has no peer's to go by.
            state = State(lab, Rules(), probes) if self.hosts <= MOST_HOSTS["mitogen"] else None
            floor = tools.command(FLOOR, self.hosts)
            timed_run(lab, floor)  # fills the page cache and the neighbour tables
            for run in RUNS:
                self.floor.append(timed_run(lab, floor).seconds)
                timing = timed_run(lab, tools.command(runner, self.hosts, playbook))
                self.timings.setdefault(runner, {}).setdefault(run, []).append(timing)
                print(f"{self.title}, {run}, {runner}: {timing.seconds:.2f} s", file=sys.stderr)
                self.judge(runner, run, timing, state.changes() if state else [])

    def judge(self, runner: str, run: str, timing: Timing, changes: list[str]) -> None:
        if run == RUNS[1]:
            if changes or timing.changed_tasks:
                self.faults.append("\n".join([f"{self.title}: the second run of {runner} changed something", *changes]))
        elif not self.reference:
            self.reference = changes if runner in REFERENCES else []
        elif changes != self.reference:
            lines = difflib.unified_diff(self.reference, changes, "Ansible", runner, lineterm="")
            self.faults.append("\n".join([f"{self.title}: {runner} left another state than Ansible", *lines]))

    def floors(self, run: str) -> dict[str, float]:
        """Each runner's median time, in floors."""
        seconds = {runner: median(timing.seconds for timing in runs[run]) for runner, runs in self.timings.items()}
        return {runner: time / median(self.floor) for runner, time in seconds.items()}

    def row(self, run: str, runners: list[str]) -> list[str]:
        floor, floors = median(self.floor), self.floors(run)
        cells = [f"{self.title}, {run}", f"{floor:.2f} s"]
        cells += [f"{floors[each]:.1f} ({floors[each] * floor:.2f} s)" if each in floors else "" for each in runners]
        memory = [timing.largest_process_mb for timing in self.timings.get("distgl", {}).get(run, [])]
        cells.append(f"{median(memory):.0f} MB" if memory else "")
        return [*cells, "WRONG" if self.faults else "same" if self.reference else "not compared"]


def parse_case(text: str) -> Race:
    hosts, _, round_trip = text.removesuffix("+plugins").partition("@")
    return Race(int(hosts), int(round_trip or 0), text.endswith("+plugins"))


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument(
        "--cases",
        nargs="+",
        type=parse_case,
        default=[parse_case(case) for case in ("4", "16", "4@50", "100", "250", "4+plugins")],
        metavar="HOSTS[@MS][+plugins]",
        help="+plugins runs plugins.yml (default: 4 16 4@50 100 250 4+plugins)",
    )
    parser.add_argument("--runners", nargs="+", choices=RUNNERS, help="default: those that are quick enough for a case")
    parser.add_argument("--peer-repeat", type=int, metavar="N", help="fewer runs for the peers, which take minutes")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every timing there")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the table there, as SVG")
    parser.add_argument("--ansible-bin", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--pyinfra-bin", type=Path, required=True, help=argparse.SUPPRESS)
    return parser


def main() -> int:
    options = parse_options(command_line())
    tools = Tools(options.distgl, options.ansible_bin, options.pyinfra_bin)
    races: list[Race] = options.cases
    runners = [runner for runner in RUNNERS if runner in (options.runners or RUNNERS)]
    for race in races:
        # Runners take turns, so that a drift in the machine's speed hits all alike.
        for turn, runner in itertools.product(range(options.repeat), runners):
            is_due = runner == "distgl" or turn < (options.peer_repeat or options.repeat)
            if is_due and (options.runners or race.suits(runner)):
                race.lap(runner, tools)
    races = [race for race in races if race.floor]
    header = ["case", FLOOR, *runners, "distgl's memory", "state, against Ansible's"]
    print_table(header, (race.row(run, runners) for race in races for run in RUNS))
    if options.chart:
        options.chart.write_text(draw({f"{race.title}, {run}": race.floors(run) for race in races for run in RUNS}))
    if options.json:
        records = [{key: value for key, value in asdict(race).items() if key != "reference"} for race in races]
        options.json.write_text(json.dumps({"version": 1, "races": records}, indent=1))
    faults = [fault for race in races for fault in race.faults]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
