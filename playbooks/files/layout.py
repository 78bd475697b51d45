"""Decides the address at which each node is reached by the others."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter

from node import Json, warn

HOST_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


def describe_nodes(members: list[Json], surveys: dict[str, Json], known: dict[str, Json]) -> dict[str, Json]:
    """One entry per member, master first. One that has no survey is taken from `known`."""
    master, *workers = (member["name"] for member in members)
    master_address = _stated(surveys[master]) or _master_address(
        surveys[master], [surveys[name] for name in workers if name in surveys], known.get(master)
    )
    nodes = {}
    for member in members:
        name = member["name"]
        if name in surveys:
            survey = surveys[name]
            address = _stated(survey) or _source(survey, master_address)
            node = {key: survey[key] for key in ("names", "user", "uid", "port", "host_keys")}
            node["address"] = master_address if name == master else address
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
    return nodes


def _moved(member: Json, known: Json) -> str:
    """The new address of a node outside the limit, if the inventory now gives it one."""
    key = "cluster_address" if member["cluster_address"] else "inventory_address"
    return str(member[key]) if member[key] != known[key] and _is_ip(member[key]) else ""


def ambiguous_names(nodes: dict[str, Json]) -> list[str]:
    """Host names that several nodes have, as clones of one image do."""
    counts = Counter(name for node in nodes.values() for name in node["names"])
    return [name for name, count in counts.items() if count > 1]


def address_problems(nodes: dict[str, Json], surveys: dict[str, Json]) -> list[str]:
    problems = []
    owners: dict[str, str] = {}
    for name, node in nodes.items():
        survey, address = surveys.get(name), node["address"]
        if survey and survey["cluster_address"] and survey["cluster_ip"] not in survey["addresses"]:
            problems.append(
                f"{name} does not own its cluster_address {survey['cluster_address']}; "
                f"set it to one of: {', '.join(survey['addresses'])}"
            )
        elif not address or (address.startswith("127.") and len(nodes) > 1):
            problems.append(f"{name} has no IPv4 route to the other nodes; set its cluster_address")
        elif owners.setdefault(address, name) != name:
            problems.append(
                f"{owners[address]} and {name} both have the address {address}; "
                "list each machine once, or give each its own cluster_address"
            )
    return problems


def _names(host_names: list[str], inventory_name: str) -> list[str]:
    names = dict.fromkeys([*host_names, inventory_name])
    return [n for n in names if HOST_NAME.fullmatch(n) and not _is_ip(n) and n != "localhost"]


def _is_ip(text: str) -> bool:
    try:
        ipaddress.IPv4Address(text)
    except ValueError:
        return False
    return True


def _stated(survey: Json) -> str:
    """The address that the inventory gives, if the node owns it."""
    stated = (survey["cluster_ip"], survey["inventory_ip"])
    return next((address for address in stated if address in survey["addresses"]), "")


def _route(survey: Json, destination: str) -> tuple[int, str]:
    """The prefix length and the source address of the best route."""
    target = ipaddress.ip_address(destination)
    routes = [(ipaddress.ip_network(net), source) for net, source in survey["routes"]]
    matches = [(net.prefixlen, source) for net, source in routes if target in net]
    return max(matches, key=lambda match: match[0], default=(-1, ""))


def _source(survey: Json, destination: str) -> str:
    return _route(survey, destination)[1]


def _master_address(master: Json, workers: list[Json], known: Json | None) -> str:
    """For a master behind NAT or an alias: the address that suits its workers best."""
    towards_workers = {_source(master, _stated(w)) for w in workers if _stated(w)}

    def merit(address: str) -> tuple[bool, ...]:
        return (
            # Bridges and user-mode NAT give every machine the same address.
            all(address not in worker["addresses"] for worker in workers),
            address in towards_workers,
            all(_route(worker, address)[0] > 0 for worker in workers),
            address == (known or {}).get("address"),
            address == master["arrived_at"],
            ["0.0.0.0/0", address] in master["routes"],
        )

    return str(max(master["addresses"], key=merit, default="127.0.0.1"))
