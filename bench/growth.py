"""Measures the controller at one size and at ten times that size, and when it refuses input that is over a limit."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.growth_cases import GROWTH, Growth, Job
from bench.growth_excess import EXCESS, Excess
from bench.runners import parse_options, print_table

TIME_LIMIT_SECONDS = 120


@dataclass(frozen=True)
class Bench:
    distgl: str
    repeat: int

    def cpu_seconds(self, job: Job, folder: Path) -> float:
        """User and system time of distgl's own threads, without the processes that it starts."""
        process = start([self.distgl, *job.arguments], folder)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.clock_gettime(~process.pid << 3 | 2)  # Linux's clock_getcpuclockid
        if process.wait():
            raise SystemExit(f"{output_of(folder)[-2000:]}\nexit code {process.returncode}")
        return seconds

    def timed(self, job: Job, folder: Path) -> tuple[int, float, float]:
        """The exit code, the seconds that passed, and the peak memory in MB."""
        timer = ["/usr/bin/time", "--quiet", "--format", "%e %M", "--output", "figures"]
        code = start([*timer, "timeout", "-sKILL", str(TIME_LIMIT_SECONDS), self.distgl, *job.arguments], folder).wait()
        seconds, kibibytes = map(float, (folder / "figures").read_text().split())
        return code, seconds, kibibytes * 1024 / 1e6

    def growth(self, case: Growth) -> list[str]:
        cpu, memory = [], []
        for size in (case.size, 10 * case.size):
            job = case.job(size)
            with written(job) as folder:
                memory.append(self.timed(job, folder)[2])
                cpu.append(median(self.cpu_seconds(job, folder) for _ in range(self.repeat)))
        times = [f"{seconds:.3f} s" for seconds in cpu]
        return [case.name, f"{case.size:,}", *times, f"{cpu[1] / cpu[0]:.1f}", *(f"{mb:.0f} MB" for mb in memory)]

    def refusal(self, case: Excess) -> list[str]:
        job = case.job()
        with written(job) as folder:
            codes, seconds, memory = zip(*(self.timed(job, folder) for _ in range(self.repeat)))
            is_refused = all(codes) and case.cause in output_of(folder)
        return [
            case.name,
            case.cause if is_refused else "NOT REFUSED",
            f"{median(seconds):.2f} s",
            f"{max(memory):.0f} MB",
        ]


@contextmanager
def written(job: Job) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        for path, text in job.files.items():
            file = Path(name, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        yield Path(name)


def start(command: list[str], folder: Path) -> subprocess.Popen[bytes]:
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    with (folder / "output").open("w") as output:
        return subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )


def output_of(folder: Path) -> str:
    return (folder / "output").read_text(errors="replace")


def main() -> None:
    tables = ["growth", "refusals"]
    parser = argparse.ArgumentParser(prog="bench/growth", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables, help="default: both")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the cases with this text in their name")
    options = parse_options(parser)
    bench = Bench(str(options.distgl), options.repeat)
    if "growth" in options.tables:
        headings = ["case", "N", "CPU at N", "CPU at 10 N", "ratio", "memory at N", "memory at 10 N"]
        print_table(headings, (bench.growth(case) for case in GROWTH if options.only in case.name))
        print()
    if "refusals" in options.tables:
        headings = ["input", "refused for", "time", "memory"]
        print_table(headings, (bench.refusal(case) for case in EXCESS if options.only in case.name))


if __name__ == "__main__":
    main()
