"""Decides what a run does about Spark. Touches no node."""

from __future__ import annotations

from typing import Iterator

from node import Json, warn
from rules import DISRUPTIVE


def plan(is_wanted: bool, parts: list[str], here: dict[str, Json], master: Json, recalled: Json, nodes: Json) -> Json:
    """`here` has the selected nodes' surveys. The `action` is `converge`, `undo` or empty."""
    members = [name for name, survey in here.items() if survey["spark"]["is_ours"]]
    action = "" if "spark" not in parts else "converge" if is_wanted else "undo" if members else ""
    # The secret lets its holder run code as this user, so it stays with the one who turned Spark on.
    record = recalled["options"].get("spark", {})
    renews = action == "converge" and master["name"] in here and bool(recalled["nodes"].keys() - nodes.keys())
    if renews and len(here) < len(nodes):
        warn("Spark gets a new secret, which the nodes outside the limit lack; run `distgl setup --tags spark` later")
    return {
        "action": action,
        "user": record.get("user", master["user"]),
        "renews_secret": renews,
        # The nodes whose workers must have joined in the end.
        "awaited": list(here) if action == "converge" else members if is_wanted and "system" in parts else [],
    }


def problems(action: str, parts: list[str], here: dict[str, Json], master: Json, force: bool) -> Iterator[str]:
    for name, survey in here.items():
        if survey["spark"]["is_busy"] and not force and (action or DISRUPTIVE & set(parts)):
            yield f"a Spark application is running on {name}; wait for it, end it, or add --force"
        if action == "converge" and survey["spark"]["has_other_command"]:
            yield (
                f"{name} has a Spark that distgl did not set up (/usr/local/bin/spark-submit); "
                "leave out spark=true, as `launch --via spark` can use that one"
            )
        if action == "converge" and not survey["systemd"]:
            yield f"{name} does not run systemd, which spark=true needs"
    if action == "converge" and master["name"] not in here and not master["spark"]["is_ours"]:
        yield f"the master {master['name']} has no Spark yet; run again without -l, or include it"
