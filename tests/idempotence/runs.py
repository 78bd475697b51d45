"""Runs one playbook of random tasks with --check and then twice for real, on a light host."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.differential.output import parse_steps
from tests.idempotence.draws import MODULES, ROOT, Draw
from tests.lab.labs import IN_HUB, Lab, clean_environment, running_lab
from tests.lab.state import Rules, State

DRAWS_PER_MODULE = 40


@dataclass(frozen=True)
class Run:
    statuses: dict[str, str]
    touched: set[str]  # the draws in whose folder anything was written
    changes: list[str]  # anywhere on the host


def stamps(lab: Lab, draw: Draw) -> set[tuple[Path, int]]:
    return {(path, path.lstat().st_ctime_ns) for path in Path(f"{lab.root_of(1)}{draw.folder}").rglob("*")}


def prepare(lab: Lab, draws: list[Draw]) -> None:
    script = [f"mkdir -p {' '.join(draw.folder for draw in draws)}"]
    script += [line for draw in draws for line in (f"cd {draw.folder}", *draw.start)]
    (lab.root_of(1) / "run/start.sh").write_text("\n".join(script))
    lab.control("on", "1", "bash", "-e", "/run/start.sh")
    tasks = [{"name": draw.name, draw.module: draw.arguments} for draw in draws]
    play = {"hosts": "all", "gather_facts": False, "become": True, "ignore_errors": True, "tasks": tasks}
    files = {name: text for draw in draws for name, text in draw.templates.items()}
    for name, text in {**files, "play.yml": json.dumps([play], indent=1, ensure_ascii=False)}.items():
        (lab.folder / "work" / name).write_text(text)


def play(lab: Lab, state: State, tool: list[str], draws: list[Draw]) -> Run:
    before = [stamps(lab, draw) for draw in draws]
    variables = [f"{name}={value}" for name, value in clean_environment().items()]
    command = ["env", "-i", "--chdir", str(IN_HUB / "work"), *variables, *tool, "-i", "inventory.ini", "play.yml"]
    log = lab.folder / "log/play.log"
    with log.open("w") as output:
        code = subprocess.call(lab.command("run", *command), stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    if code:
        sys.exit(log.read_text())
    statuses = {step.name: step.statuses()["host1"] for step in parse_steps(log.read_text()) if step.kind == "TASK"}
    touched = {draw.name for draw, old in zip(draws, before) if stamps(lab, draw) != old}
    return Run(statuses, touched, state.changes())


def broken_promises(draw: Draw, check: Run, first: Run, second: Run) -> Iterator[str]:
    foretold, once, twice = (run.statuses[draw.name] for run in (check, first, second))
    if (foretold, once, twice) not in (("ok", "ok", "ok"), ("changed", "changed", "ok")):
        yield f"--check says {foretold}, the first run {once}, and the second {twice}"
    if draw.name in check.touched | second.touched:
        yield "--check or the second run wrote to its folder"
    if draw.module not in ("user", "group") and (once == "changed") != (draw.name in first.touched):
        yield f"the first run says {once}, but its folder says otherwise"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=os.path.abspath, help="distgl, or ansible-playbook for a second opinion")
    parser.add_argument("seed", type=int, nargs="?", default=1)
    parser.add_argument("--only", nargs="+", metavar="TASK", help="such as copy7")
    options = parser.parse_args()
    tool = [options.tool] if options.tool.endswith("ansible-playbook") else [options.tool, "play"]
    draws = [Draw(options.seed, module, number) for module in MODULES for number in range(DRAWS_PER_MODULE)]
    draws = [draw for draw in draws if not options.only or draw.name in options.only]
    os.umask(0o022)
    with running_lab("light", 1) as lab:
        prepare(lab, draws)
        state = State(lab, Rules(ignore=[ROOT]))
        check, first, second = (play(lab, state, [*tool, *flags], draws) for flags in (["--check"], [], []))
    faults = [
        f"{draw.name}: {fault}\n    start: {draw.start}\n    arguments: {draw.arguments}"
        for draw in draws
        for fault in broken_promises(draw, check, first, second)
    ]
    faults += [f"--check changed {line}" for line in check.changes]
    faults += [f"the second run changed {line}" for line in second.changes]
    for module in () if options.only else MODULES:
        if len({first.statuses[draw.name] for draw in draws if draw.module == module}) < 2:
            faults.append(f"the draws of {module} all end alike, which proves little")
    print(*faults, f"seed {options.seed}: {len(draws)} tasks, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
