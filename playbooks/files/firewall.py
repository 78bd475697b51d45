"""Lets the cluster's nodes, and no former ones, through ufw. Runs as root."""

from __future__ import annotations

import re

from node import Json, run

OUR_RULE = re.compile(r"^ufw allow from (\S+) .*comment 'distgl'$", re.MULTILINE)


def admit(addresses: list[str], check: bool) -> Json:
    """All TCP ports: DGL's servers connect back to ports that the trainers pick at random."""
    admitted = OUR_RULE.findall(run("ufw", "show", "added"))
    commands = [("delete", *_rule(a)) for a in admitted if a not in addresses]
    commands += [("prepend", *_rule(a), "comment", "distgl") for a in addresses if a not in admitted]
    if not check:
        for command in commands:
            run("ufw", *command)
    return {"changed": bool(commands)}


def _rule(address: str) -> tuple[str, ...]:
    return ("allow", "from", address, "proto", "tcp")
