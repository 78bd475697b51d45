"""A lab that lives as long as a `with` block: the Python face of the `lab` script."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SCRIPT = Path(__file__).resolve().with_name("lab")
IN_HUB = Path("/run/lab")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Lab:
    folder: Path
    hosts: range

    def command(self, *arguments: str) -> list[str]:
        return ["env", f"DISTGL_LAB={self.folder}", str(SCRIPT), *arguments]

    def control(self, *arguments: str) -> None:
        subprocess.run(self.command(*arguments), check=True, stdin=subprocess.DEVNULL)

    def on(self, host: int, script: str) -> subprocess.CompletedProcess[str]:
        """Runs a shell script as root on a host. Standard error joins its output."""
        return subprocess.run(
            self.command("on", str(host), "bash", "-ec", script),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )

    def root_of(self, host: int) -> Path:
        """A host's files as it sees them."""
        return Path("/proc", (self.folder / f"pids/init{host}").read_text().split()[0], "root")


def clean_environment() -> dict[str, str]:
    """For a controller in the hub, so that this machine's settings cannot sway a result."""
    return {"PATH": PATH, "HOME": str(IN_HUB / "home"), "LANG": "C.UTF-8", "USER": "root"}


@contextmanager
def running_lab(kind: str, count: int, options: Sequence[str] = ()) -> Iterator[Lab]:
    with tempfile.TemporaryDirectory(prefix="distgl-lab-", dir="/var/tmp") as folder:
        lab = Lab(Path(folder), range(1, count + 1))
        try:
            lab.control("up", kind, str(count), *options, "--owner", str(os.getpid()))
            yield lab
        finally:
            lab.control("down")
