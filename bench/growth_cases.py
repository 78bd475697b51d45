"""Playbooks and inventories that can be made at any size. None needs a host but the controller."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Task = Mapping[str, object]

GROUPS = 20
PEERS = "{% for h in groups.all if h in groups.nodes %}{{ hostvars[h].address }} {{ hostvars[h].slots }}\n{% endfor %}"


@dataclass(frozen=True)
class Job:
    arguments: list[str]
    files: dict[str, str]


@dataclass(frozen=True)
class Growth:
    name: str
    size: int
    job: Callable[[int], Job]


def variables_of(host: int) -> dict[str, object]:
    return {"address": f"10.0.{host // 250}.{host % 250}", "rack": f"r{host // 40}", "slots": host % 8, "gpu": "a100"}


def ini_inventory(hosts: int) -> str:
    lines = ["[nodes:children]", *(f"g{group}" for group in range(GROUPS))]
    for group in range(GROUPS):
        lines += [f"[g{group}:vars]", f"zone=z{group}", f"[g{group}]"]
        for host in range(group, hosts, GROUPS):
            lines.append(" ".join([f"n{host}", *(f"{name}={value}" for name, value in variables_of(host).items())]))
    return "\n".join(lines)


def yaml_inventory(hosts: int) -> str:
    lines = ["nodes:", " children:"]
    for group in range(GROUPS):
        lines += [f"  g{group}:", f"   vars: {{zone: z{group}}}", "   hosts:"]
        for host in range(group, hosts, GROUPS):
            lines += [f"    n{host}:", *(f"     {name}: {value}" for name, value in variables_of(host).items())]
    return "\n".join(lines)


def listing(inventory: str) -> Job:
    return Job(["inventory", "-i", "hosts", "--list"], {"hosts": inventory})


def play(tasks: Sequence[Task], hosts: int = 1, files: Mapping[str, str] | None = None, **keywords: object) -> Job:
    book = [{"hosts": "all", "connection": "local", "gather_facts": False, "tasks": tasks, **keywords}]
    own = {"hosts": ini_inventory(hosts), "play.yml": json.dumps(book, indent=1)}
    return Job(["play", "-i", "hosts", "play.yml"], {**own, **(files or {})})


def say(text: str, **keywords: object) -> Task:
    return {"debug": {"msg": text}, **keywords}


def over(count: int) -> str:
    return f"{{{{ range({count}) | list }}}}"


def handled(count: int) -> Job:
    tasks = [say("a", changed_when=True, notify=f"h{n}") for n in range(count)]
    return play(tasks, handlers=[say("b", name=f"h{n}") for n in range(count)])


PART = {"part.yml": json.dumps([say("{{ inventory_hostname }}")])}
STAT = {"stat": {"path": "/missing/{{ item | default(rack) }}"}, "register": "found"}
EVERYDAY: list[Task] = [
    {"set_fact": {"url": "{{ address }}:{{ slots }}"}},
    say("{{ url }} of {{ ansible_play_hosts | length }}", register="said"),
    say("{{ groups.nodes.index(inventory_hostname) }}", when="inventory_hostname in groups.g1"),
    {"group_by": {"key": "rack_{{ slots }}"}},
]
RESCUED: list[Task] = [{"block": [{"fail": {}}], "rescue": [say("rescued")]}]
APPENDING = {"set_fact": {"all": "{{ all | default([]) + ['name' ~ item] }}"}}
RANKED = {"set_fact": {"peers": PEERS}}

GROWTH = [
    Growth("hosts: set_fact, debug, a rank and group_by", 500, lambda n: play(EVERYDAY, n)),
    Growth("hosts: each fails and is rescued", 500, lambda n: play(RESCUED, n)),
    Growth("hosts: `serial: 1`", 500, lambda n: play([say("a")], n, serial=1)),
    Growth("hosts: `strategy: free`", 500, lambda n: play([say("a"), *RESCUED], n, strategy="free")),
    Growth("hosts: stat on the local connection", 200, lambda n: play([STAT], n)),
    Growth("tasks: debug", 500, lambda n: play([say(f"{{{{ slots + {task} }}}}") for task in range(n)])),
    Growth(
        "tasks: each sets and registers a new variable",
        500,
        lambda n: play([{"set_fact": {f"v{task}": "{{ rack }}"}, "register": f"r{task}"} for task in range(n)]),
    ),
    Growth("tasks: include_tasks", 500, lambda n: play([{"include_tasks": "part.yml"}] * n, files=PART)),
    Growth("tasks: each notifies its own handler", 500, handled),
    Growth("tasks: stat on the local connection", 200, lambda n: play([STAT] * n)),
    Growth("items: debug, registered", 500, lambda n: play([say("{{ item }}", loop=over(n), register="said")])),
    Growth(
        "items: set_fact of a new variable", 500, lambda n: play([{"set_fact": {"v{{ item }}": 1}, "loop": over(n)}])
    ),
    Growth("items: set_fact that appends to a list", 1000, lambda n: play([{**APPENDING, "loop": over(n)}])),
    Growth("items: stat on the local connection, registered", 500, lambda n: play([{**STAT, "loop": over(n)}])),
    Growth("items: add_host", 500, lambda n: play([{"add_host": {"name": "new{{ item }}"}, "loop": over(n)}])),
    Growth("hostvars: a loop over N hosts, rendered once", 1000, lambda n: play([{**RANKED, "run_once": True}], n)),
    # H hosts write H * H lines, so ten times the hosts is a hundred times the work. Here the lines grow tenfold.
    Growth("hostvars: that loop on every host, N lines in all", 10_000, lambda n: play([RANKED], round(n**0.5))),
    Growth("inventory --list: INI", 1000, lambda n: listing(ini_inventory(n))),
    Growth("inventory --list: YAML", 1000, lambda n: listing(yaml_inventory(n))),
]
