"""Times `setup` on containers with the real PyTorch and DGL, from mirrors on this machine, with no mount.

A first run counts until every node has imported the packages once, so bytecode is paid for whoever compiles it.
"""

from __future__ import annotations

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.runners import ansible_tuning, parse_options, print_table, timed_run
from tests.lab.labs import IN_HUB, Lab, running_lab

NODES = 3
HUB = "10.77.0.254"
SETTINGS = {
    "shared_workspace": True,
    "pytorch_index_url": f"http://{HUB}/simple/",
    "dgl_find_links_url": f"http://{HUB}/wheels/",
    "dgl_launch_script_url": f"http://{HUB}/files/launch.py",
}
FLAGS = ["-i", str(IN_HUB / "work/hosts"), "-e", json.dumps(SETTINGS)]
IMPORT = "DGLBACKEND=pytorch venvs/dgl/bin/python -c 'import torch, dgl, networkx'"
LINK = "1gbit"
SENDING = "python : Send the wheels to the workers"


@contextmanager
def bare_nodes(count: int = NODES) -> Iterator[Lab]:
    options = ["--share", "/home/ubuntu/workspace", "--wheels", "dgl090", "--wheels", "tools", "--wheels", "uv"]
    with running_lab("container", count, options) as lab:
        (lab.folder / "www/files/launch.py").write_text('"""Stands in for the launcher of DGL."""\n')
        for host in lab.hosts:
            pip = f"[global]\nindex-url=http://{HUB}/simple/\ntrusted-host={HUB}\n"
            (lab.root_of(host) / "etc/pip.conf").write_text(pip)
        yield lab


def first_run(lab: Lab, command: list[str]) -> float:
    first_import = ["sh", "-c", f'seq {len(lab.hosts)} | xargs -P0 -I{{}} ssh host{{}} "{IMPORT}"']
    return timed_run(lab, command).seconds + timed_run(lab, first_import).seconds


def idle_run(lab: Lab, command: list[str]) -> float:
    timing = timed_run(lab, command)
    if timing.changed_tasks:
        raise SystemExit(f"a second run changed something: {' '.join(command)}")
    return timing.seconds


def compare(binaries: list[Path], repeat: int) -> None:
    """The two take turns to go first, so that neither always finds the caches cold."""
    first: list[list[float]] = [[], []]
    idle: list[list[float]] = [[], []]
    for turn in range(repeat):
        for place in (turn % 2, 1 - turn % 2):
            setup = [str(binaries[place]), "setup", *FLAGS]
            with bare_nodes() as lab:
                first[place].append(first_run(lab, setup))
                idle[place].append(median(idle_run(lab, setup) for _ in range(3)))

    def row(case: str, seconds: list[list[float]]) -> list[str]:
        own, other = map(median, seconds)
        return [case, f"{own:.1f} s", f"{other:.1f} s", f"{other / own:.2f}"]

    print_table(["case", "distgl", "the other", "times faster"], [row("first run", first), row("no change", idle)])


def growth_lap(distgl: Path, count: int) -> tuple[float, float, float]:
    """The seconds of a first run and of its sending, and the gigabytes that left the master."""
    with bare_nodes(count) as lab:
        for host in lab.hosts:
            lab.on(host, f"tc qdisc add dev eth0 root tbf rate {LINK} burst 1mb latency 50ms").check_returncode()
        seconds = first_run(lab, [str(distgl), "setup", *FLAGS, "--trace", str(IN_HUB / "work/trace.json")])
        events = json.loads((lab.folder / "work/trace.json").read_text())["traceEvents"]
        sending = sum(event.get("dur", 0) for event in events if event["name"] == SENDING)
        return seconds, sending / 1e6, int(lab.on(1, "cat /sys/class/net/eth0/statistics/tx_bytes").stdout) / 1e9


def growth(distgl: Path, counts: list[int], repeat: int) -> None:
    def row(count: int) -> list[str]:
        seconds, sending, sent = map(median, zip(*(growth_lap(distgl, count) for _ in range(repeat)), strict=True))
        return [str(count), f"{seconds:.1f} s", f"{sending:.1f} s", f"{sent:.2f} GB"]

    print_table(["nodes", "first run", "sending the wheels", "sent by the master"], map(row, counts))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/provision", description=__doc__)
    parser.add_argument("--peer", nargs=2, type=Path, metavar=("ANSIBLE_PLAYBOOK", "PLAYBOOK"), help="for a first run")
    parser.add_argument("--against", type=Path, metavar="DISTGL", help="another binary, to time instead of Ansible")
    parser.add_argument("--nodes", nargs="+", type=int, help=f"time distgl alone at these sizes, on links of {LINK}")
    parser.add_argument("--ansible-bin", type=Path, required=True, help=argparse.SUPPRESS)
    options = parse_options(parser)
    if options.nodes:
        growth(options.distgl, options.nodes, options.repeat)
        return
    if options.against:
        compare([options.distgl, options.against.resolve()], options.repeat)
        return
    setup, ejected = [str(options.distgl), "setup", *FLAGS], IN_HUB / "work/ejected"
    seconds: dict[str, list[float]] = defaultdict(list)
    for _ in range(options.repeat):
        with bare_nodes() as lab:
            seconds["first"].append(first_run(lab, setup))
            seconds["idle"].append(idle_run(lab, setup))
            timed_run(lab, [str(options.distgl), "eject", str(ejected)])
            playbook = [str(options.ansible_bin / "ansible-playbook"), str(ejected / "setup.yml")]
            seconds["ejected"].append(idle_run(lab, [*ansible_tuning(), *playbook, *FLAGS]))
        if options.peer:
            with bare_nodes() as lab:
                peer = [str(path.absolute()) for path in options.peer]
                seconds["peer"].append(first_run(lab, [*ansible_tuning(), *peer, *FLAGS]))

    def row(case: str, ours: str, theirs: str) -> list[str]:
        own = median(seconds[ours])
        if not seconds[theirs]:
            return [case, f"{own:.1f} s", "", ""]
        other = median(seconds[theirs])
        return [case, f"{own:.1f} s", f"{other:.1f} s", f"{other / own:.1f}"]

    rows = [row("first run, against the peer", "first", "peer"), row("no change, against ejected", "idle", "ejected")]
    print_table(["case", "distgl", "Ansible", "times faster"], rows)


if __name__ == "__main__":
    main()
