"""What the benchmarks share: how each tool is started, how a run is timed, their options and their tables."""

from __future__ import annotations

import argparse
import itertools
import re
import subprocess
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tests.lab.labs import IN_HUB, Lab, clean_environment

HERE = Path(__file__).resolve().parent
FLOOR = "floor"
TIME_LIMIT_SECONDS = 1800


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds the options of every benchmark, and reads the command line."""
    parser.add_argument("--repeat", type=int, default=3, help="runs for each median (default: 3)")
    parser.add_argument("--distgl", type=Path, required=True, help="the binary to time (default: a release build)")
    options = parser.parse_args()
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")
    options.distgl = options.distgl.resolve()
    return options


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    """Prints Markdown, each row as soon as it is there."""
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(row)} |", flush=True)


def ansible_tuning() -> list[str]:
    """Has a new folder for the control sockets, so that connections start cold."""
    return ["ANSIBLE_PIPELINING=1", "ANSIBLE_FORKS=50", f"ANSIBLE_SSH_CONTROL_PATH_DIR=/tmp/{uuid.uuid4().hex}"]


@dataclass(frozen=True)
class Tools:
    distgl: Path
    ansible_bin: Path
    pyinfra_bin: Path

    def command(self, runner: str, hosts: int, playbook: str = "bench.yml") -> list[str]:
        """Arguments for `env`: variables, then the program."""
        play = ["-i", str(IN_HUB / "work/inventory.ini"), playbook]
        if runner == FLOOR:
            return ["sh", "-c", f"seq {hosts} | xargs -P0 -I{{}} ssh host{{}} sudo true"]
        if runner == "distgl":
            return [f"DISTGL_ANSIBLE={self.ansible_bin}", "prlimit", "--nofile=1024", str(self.distgl), "play", *play]
        if runner == "pyinfra":  # -y also skips its separate pass that detects changes
            return [f"HOST_COUNT={hosts}", str(self.pyinfra_bin / "pyinfra"), "-y", "pyinfra_inventory.py", "deploy.py"]
        tuning = ansible_tuning()
        if runner == "mitogen":
            plugins = next(self.ansible_bin.parent.glob("lib/*/site-packages/ansible_mitogen/plugins/strategy"))
            tuning += ["ANSIBLE_STRATEGY=mitogen_linear", f"ANSIBLE_STRATEGY_PLUGINS={plugins}"]
        return [*tuning, str(self.ansible_bin / "ansible-playbook"), *play]


@dataclass(frozen=True)
class Timing:
    seconds: float
    controller_cpu_seconds: float
    largest_process_mb: float
    changed_tasks: int


def timed_run(lab: Lab, command: list[str]) -> Timing:
    """Raises if the run fails, since the time of a failed run means nothing."""
    log, figures = lab.folder / "log/run.log", lab.folder / "log/time"
    variables = [f"{name}={value}" for name, value in clean_environment().items()]
    timer = ["timeout", str(TIME_LIMIT_SECONDS), "/usr/bin/time", "--format", "%e %U %S %M", "--output", str(figures)]
    with log.open("w") as output:
        code = subprocess.call(
            lab.command("run", *timer, "env", "-i", *variables, *command),
            cwd=HERE,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    text = log.read_text(errors="replace")
    if code:
        raise SystemExit(f"{text[-4000:]}\nexit code {code} from: {' '.join(command)}")
    wall, user, system, kilobytes = map(float, figures.read_text().split())
    changed = sum(map(int, re.findall(r"\bok=\d+\s+changed=(\d+)", text)))
    return Timing(wall, user + system, kilobytes / 1024, changed)
