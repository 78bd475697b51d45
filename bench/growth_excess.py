"""Input that is over a limit, with the words that its refusal must hold."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass

from bench.growth_cases import Job, listing, over, play, say

VALUES = "500000 values"
MEMORY = "MiB of memory"
STEPS = "5000000 steps"
TEXT = "32 MiB"
ITEMS = "1000000 items"
TASKS = "50000 tasks"
DEPTH = "400 levels"
LEVELS = range(40)


@dataclass(frozen=True)
class Excess:
    name: str
    cause: str
    job: Callable[[], Job]


def variables(text: str) -> Job:
    return Job(["inventory", "-i", "a,", "--list", "-e", "@vars.yml"], {"vars.yml": text})


def template(name: str, cause: str, text: str, **defined: object) -> Excess:
    task = {"set_fact": {"result": "{{ lookup('template', 'text.j2') }}"}}
    return Excess(f"template: {name}", cause, lambda: play([task], files={"text.j2": text}, vars=defined))


def repeated(body: str, start: str = "[]", times: int = 10**6) -> str:
    return f"{{% set ns = namespace(a={start}) %}}{{% for i in range({times}) %}}{body}{{% endfor %}}"


def doubling(twice: Callable[[str], object]) -> dict[str, object]:
    return {"v0": "x", **{f"v{n + 1}": twice(f"{{{{ v{n} }}}}") for n in LEVELS}}


def each_twice(path: str, content: Callable[[int], object], last: object) -> dict[str, str]:
    return {**{path.format(n): json.dumps(content(n + 1)) for n in LEVELS}, path.format(len(LEVELS)): json.dumps(last)}


def including_itself(path: str, task: dict[str, object]) -> Job:
    return play([task], files={path: json.dumps([task])})


ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in LEVELS)
IMPORTS = each_twice("{}.yml", lambda n: [{"import_tasks": f"{n}.yml"}] * 2, [say("a")])
ROLES = each_twice("roles/r{}/meta/main.yml", lambda n: {"dependencies": [f"r{n}"] * 2}, {})
PLAYBOOKS = each_twice("{}.yml", lambda n: [{"import_playbook": f"{n}.yml"}] * 2, [{"hosts": "all"}])
DOUBLED_FACT = {"set_fact": {"a": "{{ [a | default(1)] * 1000 }}"}, "loop": over(4)}

EXCESS = [
    Excess("a vault file of 17 MiB", "16 MiB", lambda: variables("$ANSIBLE_VAULT;1.1;AES256\n" + "0" * (17 << 20))),
    Excess("YAML: 5 million items on one line", VALUES, lambda: variables("a: [" + "1, " * 5_000_000 + "]")),
    Excess("YAML: 1.2 million keys", VALUES, lambda: variables("".join(f"k{n}: 1\n" for n in range(1_200_000)))),
    Excess("YAML: aliases that double", VALUES, lambda: variables(ALIASES)),
    Excess("YAML: a million brackets", "limit of 100", lambda: variables("[" * 10**6)),
    Excess("JSON: a million objects", VALUES, lambda: variables(json.dumps({"a": [{"b": "c"}] * 10**6}))),
    Excess("INI: a million hosts", VALUES, lambda: listing("".join(f"n{n}\n" for n in range(10**6)))),
    Excess("INI: ranges of 10 billion hosts", "100000 hosts", lambda: listing("n[0:99999][0:99999]")),
    Excess("INI: one range, many times", VALUES, lambda: listing("n[1:99999] a=1\n" * 1000)),
    Excess("tasks that include themselves", DEPTH, lambda: including_itself("a.yml", {"include_tasks": "a.yml"})),
    Excess(
        "a role that includes itself",
        DEPTH,
        lambda: including_itself("roles/a/tasks/main.yml", {"include_role": {"name": "a"}}),
    ),
    Excess("imports that double", TASKS, lambda: play([{"import_tasks": "0.yml"}], files=IMPORTS)),
    Excess("dependencies that double", TASKS, lambda: play([], files=ROLES, roles=["r0"])),
    Excess("playbooks that double", TASKS, lambda: Job(["play", "-i", "a,", "0.yml"], PLAYBOOKS)),
    Excess("a fact that multiplies itself", STEPS, lambda: play([DOUBLED_FACT])),
    template("a million tags", "200000 tokens", "{{ 1 }}" * 10**6),
    template("a range of 10^12", ITEMS, "{{ range(10 ** 12) }}"),
    template("a format's width", TEXT, "{{ '%99999999999s' % 'a' }}"),
    template("text that doubles", TEXT, repeated("{% set ns.a = ns.a ~ ns.a %}", "'a'")),
    template("many large texts", MEMORY, repeated("{% set _ = ns.a.append('a' * 10 ** 7) %}")),
    template("many large lists", MEMORY, repeated("{% set _ = ns.a.append(range(10 ** 6)) %}")),
    template("many small mappings", MEMORY, repeated("{% set _ = ns.a.append({'a': [i]}) %}")),
    template("nested loops", STEPS, repeated("{% for j in range(100) %}{% set k = i + j %}{% endfor %}")),
    template("searching a large text", STEPS, repeated("{% set k = 'ab' in ns.a %}", "'a' * 10 ** 7")),
    template("a filter in a loop", STEPS, repeated("{% set k = ns.a | title %}", "'a' * 10 ** 5")),
    template("macros that double", STEPS, "{% macro m(n) %}{{ n and m(n - 1) + m(n - 1) }}{% endmacro %}{{ m(30) }}"),
    template("permutations", ITEMS, "{{ range(30) | permutations }}"),
    template("zip of large lists", MEMORY, "{{ range(10 ** 6) | zip(range(10 ** 6)) }}"),
    template("join", TEXT, "{{ range(10 ** 5) | join('a' * 10 ** 5) }}"),
    template("replace", TEXT, "{{ ('a' * 10 ** 5) | replace('a', 'b' * 10 ** 5) }}"),
    template("splitlines", ITEMS, "{{ ('\\n' * 3 * 10 ** 7).splitlines() }}"),
    template("from_json", MEMORY, """{{ ('[' ~ '{"a":1},' * 3 * 10 ** 6 ~ '1]') | from_json }}"""),
    template("to_json of a shared list", STEPS, "{{ ([wide] * 10 ** 5) | to_json }}", wide=list(range(10_000))),
    template("to_json of control characters", MEMORY, "{{ (('AQ==' | b64decode) * 30 * 10 ** 6) | to_json }}"),
    template("pprint of those", MEMORY, "{{ (('AQ==' | b64decode) * 30 * 10 ** 6) | pprint }}"),
    template("to_yaml", MEMORY, "{{ range(10 ** 6) | to_yaml }}"),
    template("an endless file", TEXT, "{{ lookup('file', '/dev/zero') }}"),
    template("a pattern that backtracks", "backtrack", "{{ ('a' * 99) is search('(a|a?)+(?=b)\\\\1') }}"),
    template("that in a loop", STEPS, repeated("{% set k = ns.a is search('(a|a)+(?=b)\\\\1') %}", "'a' * 14")),
    template(
        "variables that double a text", TEXT, "{{ v40 }}", **doubling(lambda last: f"{last}{last[:-3]} | lower }}}}")
    ),
    template("variables that double a list", STEPS, "{{ v40 }}", **doubling(lambda last: [last, last])),
    template("a variable that uses itself", "recursive loop", "{{ a }}", a="{{ b }}", b="{{ a }}"),
    template("a file that includes itself", "recursion", "{% include 'text.j2' %}"),
]
