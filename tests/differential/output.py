"""Cuts the output of a playbook run down to what both tools must agree on: statuses and counts."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

HEADING = re.compile(r"(PLAY|TASK|RUNNING HANDLER) \[(.*)\](?: \[CHECK MODE\])? \*+$")
STATUS = re.compile(r"(ok|changed|skipping|fatal|failed): \[(\S+?)(?: -> [^\]]*)?\](.*)")
ITEM = re.compile(r"(?: =>)? \(\w+=")
RECAP = re.compile(r"(\S+) +: (ok=\d+ .*)")


@dataclass
class Step:
    kind: str
    name: str
    whole: dict[str, list[str]] = field(default_factory=dict)
    items: dict[str, list[str]] = field(default_factory=dict)

    def statuses(self) -> dict[str, str]:
        """By host. A loop is told by its items, without the line that sums them up."""
        return {host: ",".join(statuses) for host, statuses in sorted((self.whole | self.items).items())}

    def line(self, statuses: dict[str, str]) -> str:
        hosts_by_status: dict[str, list[str]] = {}
        for host, status in statuses.items():
            hosts_by_status.setdefault(status, []).append(host)
        results = "; ".join(f"{status} {' '.join(hosts)}" for status, hosts in hosts_by_status.items())
        return f"  {'handler ' if self.kind == 'RUNNING HANDLER' else ''}[{self.name}] {results}"


def parse_steps(output: str) -> list[Step]:
    steps: list[Step] = []
    for line in output.splitlines():
        if heading := HEADING.match(line.rstrip()):
            steps.append(Step(heading[1], heading[2]))
        elif steps and (result := STATUS.match(line)):
            status, host, rest = result.groups()
            if status in ("fatal", "failed"):
                status = "unreachable" if rest.startswith(": UNREACHABLE") else "failed"
            (steps[-1].items if ITEM.match(rest) else steps[-1].whole).setdefault(host, []).append(status)
    return steps


def summarise(output: str, *, in_any_order: bool) -> list[str]:
    # What `meta` does shows in the tasks after it.
    steps = [step for step in parse_steps(output) if step.name != "meta"]
    if in_any_order:
        results = [(host, step.line({host: status})) for step in steps for host, status in step.statuses().items()]
        lines = [line for _, line in sorted(results, key=lambda result: result[0])]
    else:
        lines = [
            f"play [{step.name}]" if step.kind == "PLAY" else step.line(step.statuses())
            for step in steps
            if step.kind == "PLAY" or step.statuses()
        ]
    for host, counts in RECAP.findall(output.partition("PLAY RECAP")[2]):
        lines.append(f"recap {host}: {' '.join(count for count in counts.split() if not count.endswith('=0'))}")
    lines += [f"stats {line}" for line in re.findall(r"^\t(.*)", output.partition("CUSTOM STATS")[2], re.MULTILINE)]
    return [line.rstrip() for line in lines]
