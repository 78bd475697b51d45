"""The cluster that the crash test works on, and the two commands that it interrupts."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.lab.labs import IN_HUB, Lab, clean_environment, running_lab

HUB = "10.77.0.254"
NODES = 2
SHARE = ("--share", "/home/ubuntu/workspace")
TIME_LIMIT_SECONDS = 1200
FLAGS = {"setup": [], "update": ["-e", "dgl_version=1.1.3", "-e", "pytorch_version=2.1.1"]}
VARIABLES = f"""\
shared_workspace: true
pytorch_index_url: ''
dgl_find_links_url: ''
dgl_launch_script_url: http://{HUB}/files/{{version}}/launch.py
"""
# Gives apt something to upgrade, and lists that are out of date.
FALL_BEHIND = f"""
    mkdir /tmp/old; cd /tmp/old
    for name in hello lib config; do
        /usr/lib/apt/apt-helper download-file http://{HUB}/apt-lab/lab-${{name}}_1.0_all.deb $name.deb
    done
    dpkg --install *.deb
    rm -rf /tmp/old /var/lib/apt/lists/*_*
"""


class CrashError(Exception):
    """A promise was broken."""


@dataclass
class Run:
    """distgl at work in a lab's hub."""

    process: subprocess.Popen[bytes]
    log: Path

    @classmethod
    def start(cls, lab: Lab, distgl: str, command: str) -> Run:
        variables = [f"{name}={value}" for name, value in clean_environment().items()]
        words = ["env", "-i", "--chdir", str(IN_HUB / "work"), *variables, distgl, command, "-i", "hosts"]
        log = lab.folder / "log/distgl.log"
        log.unlink(missing_ok=True)
        with log.open("w") as output:
            argv = lab.command("run", *words, *FLAGS[command])
            return cls(subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output), log)

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def wait(self) -> int:
        try:
            return self.process.wait(TIME_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            raise CrashError(f"distgl hangs:\n{self.output()}") from None

    def succeed(self) -> None:
        if self.wait():
            raise CrashError(f"distgl exits with {self.process.returncode}:\n{self.output()}")


def save_bare_cluster(folder: Path) -> None:
    with running_lab("light", NODES, [*SHARE, "--wheels", "tools", "--wheels", "uv"]) as lab:
        stand_ins = Path(__file__).parents[1] / "cluster/stand_ins.py"
        subprocess.run([sys.executable, stand_ins, lab.folder / "www/simple"], check=True)
        for name, text in {
            "www/files/0.9.0/launch.py": "# launcher of 0.9.0\n",
            "www/files/v1.1.3/launch.py": "# launcher of 1.1.3\n",
            "work/group_vars/all.yml": VARIABLES,
        }.items():
            (lab.folder / name).parent.mkdir()
            (lab.folder / name).write_text(text)
        for host in lab.hosts:
            (lab.root_of(host) / "etc/pip.conf").write_text(
                f"[global]\nindex-url=http://{HUB}/simple/\ntrusted-host={HUB}\n"
            )
        save_outdated(lab, folder)


def save_outdated(lab: Lab, folder: Path) -> None:
    for host in lab.hosts:
        done = lab.on(host, FALL_BEHIND)
        if done.returncode:
            raise CrashError(f"could not prepare host{host}:\n{done.stdout}")
    lab.control("save", str(folder))


@contextmanager
def copy_of(saved: Path) -> Iterator[Lab]:
    with running_lab("light", NODES, [*SHARE, "--from", str(saved)]) as lab:
        yield lab
