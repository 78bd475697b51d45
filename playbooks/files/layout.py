"""Gives each node its names and its address, from its survey or from the master's record."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter

import distgl_addresses
from node import Json, warn

HOST_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


def describe_nodes(
    members: list[Json], surveys: dict[str, Json], known: dict[str, Json]
) -> tuple[dict[str, Json], list[str]]:
    """One entry per member, master first, and the problems with their addresses.

    A member that has no survey is taken from `known`.
    """
    nodes = {}
    for member in members:
        name = member["name"]
        if name in surveys:
            node = {key: surveys[name][key] for key in ("names", "user", "uid", "port", "host_keys")}
            node["address"] = known.get(name, {}).get("address", "")
        elif name in known:
            node = dict(known[name])
            node["address"] = _moved(member, node) or node["address"]
        else:
            address = member["cluster_address"] or member["inventory_address"]
            if not _is_ip(address):
                warn(f"{name} is unreachable and has no IPv4 address in the inventory: left out")
                continue
            node = {"address": address, "names": [], "host_keys": []}
        nodes[name] = {**node, **member, "names": _names(node["names"], name)}

    networks = {name: surveys[name]["network"] if name in surveys else None for name in nodes}
    problems = []
    for name, choice in distgl_addresses.choose(networks, {n: nodes[n]["address"] for n in nodes}).items():
        nodes[name]["address"] = choice["address"]
        if choice["problem"]:
            problems.append(_explain(choice["problem"], nodes[name]))
    return nodes, problems


def _moved(member: Json, known: Json) -> str:
    """The new address of a node outside the limit, if the inventory now gives it one."""
    key = "cluster_address" if member["cluster_address"] else "inventory_address"
    return str(member[key]) if member[key] != known[key] and _is_ip(member[key]) else ""


def _explain(problem: Json, node: Json) -> str:
    if problem["kind"] == "not_owned":
        return (
            f"{node['name']} does not own its cluster_address {node['cluster_address']}; "
            f"set it to one of: {', '.join(problem['owned'])}"
        )
    if problem["kind"] == "shared":
        return (
            f"{problem['other']} and {node['name']} both have the address {node['address']}; "
            "list each machine once, or give each its own cluster_address"
        )
    return f"{node['name']} has no IPv4 route to the other nodes; set its cluster_address"


def ambiguous_names(nodes: dict[str, Json]) -> list[str]:
    """Host names that several nodes have, as clones of one image do."""
    counts = Counter(name for node in nodes.values() for name in node["names"])
    return [name for name, count in counts.items() if count > 1]


def _names(host_names: list[str], inventory_name: str) -> list[str]:
    names = dict.fromkeys([*host_names, inventory_name])
    return [n for n in names if HOST_NAME.fullmatch(n) and not _is_ip(n) and n != "localhost"]


def _is_ip(text: str) -> bool:
    try:
        ipaddress.IPv4Address(text)
    except ValueError:
        return False
    return True
