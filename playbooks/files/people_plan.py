"""Reads `cluster_users`, and gives each person one uid for all nodes. Touches no node."""

from __future__ import annotations

import re
from itertools import count
from typing import Any, Iterator

from node import Json, warn

GROUP = "distgl"
# Above what adduser hands out, so that a later node is unlikely to have used them.
FIRST_ID = 2000
NAME = re.compile(r"[a-z_][a-z0-9_.-]{0,31}")
PUBLIC_KEY = re.compile(r"(^|\s)(ssh|ecdsa|sk)-\S+ AAAA[A-Za-z0-9+/]+=*(\s|$)")
FLAGS = {"true": True, "yes": True, "false": False, "no": False}
EXAMPLE = "[{name: ada, keys: ['ssh-ed25519 AAAA...']}]"


def problems(given: Any) -> Iterator[str]:
    """A key is never quoted, since a wrong one may be a private key."""
    if not isinstance(given, list) or not all(isinstance(entry, dict) for entry in given):
        yield f"cluster_users must be a list such as {EXAMPLE}; put it in group_vars/all.yml, or in a file for -e"
        return
    names = [entry.get("name") for entry in given]
    for entry, name in zip(given, names):
        if not isinstance(name, str) or not NAME.fullmatch(name) or name == GROUP:
            yield f"cluster_users has the name {name!r}; give a login name in lower case, such as ada"
        elif names.count(name) > 1:
            yield f"cluster_users lists {name} twice"
        for field in sorted(entry.keys() - {"name", "keys", "sudo"}):
            yield f"{name} in cluster_users has `{field}`; the fields are name, keys and sudo"
        if str(entry.get("sudo", False)).lower() not in FLAGS:
            yield f"{name} in cluster_users has sudo: {entry['sudo']!r}; write true or false"
        if not all(PUBLIC_KEY.search(key) for key in _keys(entry)):
            yield f"a key of {name} in cluster_users is no public SSH key; give the line of a .pub file"


def _keys(entry: Json) -> list[str]:
    given = entry.get("keys") or []
    texts = given if isinstance(given, list) else [given]
    return [line.strip() for text in texts for line in str(text).lstrip("\ufeff").splitlines() if line.strip()]


def normalised(given: list[Json]) -> list[Json]:
    return [{"name": it["name"], "keys": _keys(it), "sudo": FLAGS[str(it.get("sudo", False)).lower()]} for it in given]


def plan(given: list[Json], surveys: dict[str, Json], record: Json, is_limited: bool) -> Json:
    """`record` is the master's. Its `ids` keep a former person's uid from going to anyone else."""
    people = normalised(given)
    found: list[str] = []
    before = {person["name"]: person for person in record.get("settings", {}).get("cluster_users", [])}
    ids = dict(record.get("ids", {}))
    taken = {number for survey in surveys.values() for kind in ("uids", "gids") for number in survey["people"][kind]}
    for name in [GROUP, *(person["name"] for person in people)] if people else []:
        held = {node: it["people"]["ids"][name] for node, it in surveys.items() if name in it["people"]["ids"]}
        free = (number for number in count(FIRST_ID) if number not in taken and number not in ids.values())
        ids[name] = next(iter(held.values()), ids.get(name)) if held or name in ids else next(free)
        found += _id_problems(name, ids[name], held, surveys)
    for person in people:
        if not person["keys"] and not any(person["name"] in it["people"]["ids"] for it in surveys.values()):
            found.append(f"{person['name']} in cluster_users has no keys, and so could not log in; add one")
    with_sudo = {person["name"] for person in people if person["sudo"]}
    for user in sorted({survey["user"] for survey in surveys.values()} - with_sudo):
        if before.get(user, {}).get("sudo"):
            found.append(f"{user} would lose sudo in the middle of this run; log in as another user (-u)")
    if is_limited and people != list(before.values()):
        warn("on the nodes outside the limit, people keep the access that they had; run again without -l")
    return {"listed": people, "ids": ids, "problems": found}


def _id_problems(name: str, number: int, held: dict[str, int], surveys: dict[str, Json]) -> Iterator[str]:
    subject, kind, tool = (f"the group {name}", "gid", "groupmod -g") if name == GROUP else (name, "uid", "usermod -u")
    if name != GROUP and number < 1000:
        yield f"{name} in cluster_users is an account of the system; choose another name"
    for node, survey in surveys.items():
        if held.get(node, number) != number:
            yield (
                f"{subject} has {kind} {held[node]} on {node} but {number} on {next(iter(held))}; "
                f"make them equal (`{tool} {number} {name}` on {node})"
            )
        elif node not in held and number in survey["people"][f"{kind}s"]:
            yield f"{subject} has {kind} {number}, which is another's on {node}; give that one a new {kind}"
