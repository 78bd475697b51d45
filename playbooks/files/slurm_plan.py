"""Decides what a run does about Slurm, and which nodes Slurm gets. Touches no node."""

from __future__ import annotations

from typing import Iterator

from node import Failure, Json, warn
from rules import DISRUPTIVE


def plan(is_wanted: bool, parts: list[str], here: dict[str, Json], master: Json) -> Json:
    """`here` has the selected nodes' surveys. The `action` is `converge`, `undo` or empty."""
    members = [survey for survey in here.values() if survey["slurm"]["is_ours"]]
    action = ""
    if "slurm" in parts and not is_wanted:
        action = "undo" if members else ""
    elif "slurm" in parts and master["name"] in here:
        action = "converge"
    elif "slurm" in parts and len(members) < len(here):
        warn("all nodes must learn of a node that joins Slurm, so run `distgl setup --tags slurm` without -l next")
    drains = master["slurm"]["is_ours"] and action != "undo" and bool(DISRUPTIVE & set(parts))
    drained = [_host_name(survey) for survey in members if drains]
    packages = {name: _packages(name == master["name"]) if action == "converge" else [] for name in here}
    return {
        "action": action,
        "packages": packages,
        "lacks_packages": any(set(packages[name]) - set(here[name]["installed"]) for name in here),
        "drained": drained,
        # Those that must take jobs in the end.
        "names": [_host_name(survey) for survey in here.values()] if action == "converge" else drained,
    }


def _packages(is_master: bool) -> list[str]:
    return ["munge", "slurmd", "slurm-client", *(["slurmctld"] if is_master else [])]


def _host_name(survey: Json) -> str:
    return str(survey["names"][-1].partition(".")[0]) if survey["names"] else "localhost"


def problems(surveys: dict[str, Json]) -> Iterator[str]:
    taken: dict[str, str] = {}
    for name, survey in surveys.items():
        if survey["slurm"]["foreign"]:
            yield (
                f"{name} has a Slurm that distgl did not set up ({survey['slurm']['foreign']}); "
                "leave out slurm=true, as `launch --via slurm` can use that one"
            )
        if not survey["systemd"]:
            yield f"{name} does not run systemd, which slurm=true needs"
        short = _host_name(survey)
        if short == "localhost" or taken.setdefault(short, name) != name:
            yield (
                f"Slurm tells nodes apart by their host names, and {name} is called {short}, like another; "
                "give it its own with `hostnamectl set-hostname`"
            )
    yield from _mixed({name: survey["slurm"]["version"] for name, survey in surveys.items()})


def _mixed(versions: dict[str, str]) -> Iterator[str]:
    known = {name: version for name, version in versions.items() if version}
    if len(set(known.values())) > 1:
        listed = ", ".join(f"{name} has {version}" for name, version in known.items())
        yield f"the nodes' Slurm versions differ ({listed}); give all nodes the same release of Ubuntu or Debian"


def members(order: list[str], addresses: list[str], inspected: Json, recorded: Json) -> Json:
    """The nodes of slurm.conf, master first. One outside the limit is as the master `recorded` it."""
    nodes = {}
    for position, name in enumerate(order):
        found, before = inspected.get(name, {}), recorded.get(name, {})
        if found and before and 0.9 * found["memory"] <= before["memory"] <= found["memory"]:
            found = {**found, "memory": before["memory"]}
        elif found:
            # The kernel's share varies from boot to boot, and Slurm drains a node that has less than was stated.
            found = {**found, "memory": found["memory"] * 95 // 100}
        if found or before:
            nodes[name] = {**(found or before), "address": addresses[position]}
        else:
            warn(f"{name} is outside the limit, so it is not in Slurm yet")
    for problem in _mixed({name: node["version"] for name, node in nodes.items()}):
        raise Failure(problem)
    if nodes != recorded and nodes.keys() - inspected.keys():
        warn(
            f"{', '.join(name for name in nodes if name not in inspected)} cannot run Slurm's jobs with the old "
            "settings; run `distgl setup --tags slurm` without -l"
        )
    return {
        "nodes": nodes,
        "order": list(nodes),
        "memory_per_cpu": min(node["memory"] // node["cpus"] for node in nodes.values()),
        "has_lost_node": bool({it["name"] for it in recorded.values()} - {it["name"] for it in nodes.values()}),
    }
