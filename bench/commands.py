"""Times `doctor` against an SSH login, `push` against rsync, and file modules against `push`. All start cold."""

from __future__ import annotations

import argparse
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from bench.runners import Timing, parse_options, print_table, timed_run
from tests.lab.labs import IN_HUB, Lab, running_lab

WORKSPACE = "/home/ubuntu/workspace"
INVENTORY = ["-i", str(IN_HUB / "work/inventory.ini")]
DOCTOR_HOSTS = 16


def row(case: str, peer: str, theirs: list[Timing], ours: list[Timing]) -> list[str]:
    base, own = (median(timing.seconds for timing in timings) for timings in (theirs, ours))
    memory = median(timing.largest_process_mb for timing in ours)
    return [case, f"{peer}: {base:.2f} s", f"{own:.2f} s", f"{own / base:.2f}", f"{memory:.0f} MB"]


def time_doctor(distgl: str, repeat: int) -> Iterator[list[str]]:
    with running_lab("light", DOCTOR_HOSTS, ["--share", WORKSPACE, "--venv", "dgl090"]) as lab:
        for host in lab.hosts:
            (lab.root_of(host) / "etc/hosts").write_text("".join(f"10.77.0.{n} host{n}\n" for n in lab.hosts))
        login = ["sh", "-c", f"seq {DOCTOR_HOSTS} | xargs -P0 -I{{}} ssh host{{}} true"]
        timed_run(lab, login)  # fills the page cache and the neighbour tables
        theirs, ours = [], []
        for _ in range(repeat):
            theirs.append(timed_run(lab, login))
            ours.append(timed_run(lab, [distgl, "doctor", *INVENTORY, "--no-graph"]))
        yield row(f"doctor --no-graph, {DOCTOR_HOSTS} hosts", "login", theirs, ours)


def write_large_file(folder: Path, megabytes: int = 1000) -> None:
    with (folder / "large").open("wb") as file:
        for _ in range(megabytes):
            file.write(os.urandom(10**6))


def write_small_files(folder: Path, count: int = 20_000) -> None:
    for number in range(count):
        path = folder / str(number // 100) / f"{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(os.urandom(number % 4096))


def race_rsync(lab: Lab, distgl: str, repeat: int, case: str, write: Callable[[Path], None]) -> Iterator[list[str]]:
    source, copy = lab.folder / "work/source", lab.folder / "share/copy"
    source.mkdir()
    write(source)
    route = [f"{IN_HUB}/work/source/", f"host1:{WORKSPACE}/copy"]
    commands = {"rsync": ["rsync", "-rlpt", *route], "distgl": [distgl, "push", *INVENTORY, route[0], "copy"]}
    runs = ["first time", "unchanged"]
    timings: dict[tuple[str, str], list[Timing]] = {}
    for tool in list(commands) * repeat:
        os.sync()
        for run in runs:
            timings.setdefault((run, tool), []).append(timed_run(lab, commands[tool]))
        timed_run(lab, ["diff", "-r", str(source), str(copy)])
        shutil.rmtree(copy)
    shutil.rmtree(source)
    for run in runs:
        yield row(f"push {case}, {run}", "rsync", timings[run, "rsync"], timings[run, "distgl"])


def time_push(distgl: str, repeat: int) -> Iterator[list[str]]:
    with running_lab("light", 1, ["--share", WORKSPACE]) as lab:
        lab.on(1, "apt-get update && apt-get install -y rsync").check_returncode()
        yield from race_rsync(lab, distgl, repeat, "one 1 GB file", write_large_file)
        yield from race_rsync(lab, distgl, repeat, "20,000 small files", write_small_files)


def time_modules(distgl: str, repeat: int) -> Iterator[list[str]]:
    with running_lab("light", 1, ["--share", WORKSPACE]) as lab:
        work, share, here = lab.folder / "work", lab.folder / "share", f"{IN_HUB}/work"
        for folder in (work / "small", work / "big", share / "big"):
            folder.mkdir()
        write_small_files(work / "small", 5000)
        write_large_file(work / "big", 500)
        shutil.copy(work / "big/large", share / "big")
        timed_run(lab, ["tar", "-cf", f"{here}/big.tar", "-C", here, "big"])
        there = f"dest={WORKSPACE}/out/"
        cases = {
            "copy 5,000 small files": (f"copy: src={here}/small {there}", ["push", f"{here}/small", "out"]),
            "copy 500 MB": (f"copy: src={here}/big/large {there}", ["push", f"{here}/big", "out"]),
            "unarchive 500 MB": (f"unarchive: src={here}/big.tar {there}", ["push", f"{here}/big", "out"]),
            "fetch 500 MB": (f"fetch: src={WORKSPACE}/big/large dest={here}/out", ["pull", "big", f"{here}/out"]),
        }
        for case, (task, transfer) in cases.items():
            (work / "play.yml").write_text(f"- hosts: all\n  gather_facts: false\n  tasks:\n    - {task}\n")
            timings: dict[str, list[Timing]] = {}
            for command in [transfer, ["play", f"{here}/play.yml"]] * repeat:
                shutil.rmtree(work / "out", ignore_errors=True)
                lab.on(1, f"rm -rf {WORKSPACE}/out; install -d -o ubuntu {WORKSPACE}/out").check_returncode()
                os.sync()
                timings.setdefault(command[0], []).append(timed_run(lab, [distgl, *command, *INVENTORY]))
            yield row(case, transfer[0], timings[transfer[0]], timings["play"])


def main() -> None:
    cases = {"doctor": time_doctor, "push": time_push, "modules": time_modules}
    parser = argparse.ArgumentParser(prog="bench/commands", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases), help="default: all")
    options = parse_options(parser)
    rows = (row for case in options.cases for row in cases[case](str(options.distgl), options.repeat))
    print_table(["case", "against", "distgl", "ratio", "distgl's memory"], rows)


if __name__ == "__main__":
    main()
