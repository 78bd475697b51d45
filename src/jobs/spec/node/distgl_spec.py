"""Fills in a stored job's blanks for one attempt. spec/mod.rs describes the job, and spec/text.rs the blanks.

An attempt has its `number`, the `run`'s number, a description of the node in each slot, and the named `ports`.
A later one also has the seconds that have `elapsed`, and its `first_phase`: one that succeeded is not repeated.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Container, Dict, List, Optional

    Json = Dict[str, Any]

VERSION = 1
POLICY = ("restarts", "patience", "stop_grace", "stall")
PHASES = ("before", "main", "after")
SHELL_SAFE = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./-_")
# Linux hands out the ports from here on to outgoing connections.
FIRST_EPHEMERAL_PORT = 32768
LAST_PORT = 65535


class SpecError(Exception):
    """Why a job cannot be started."""


def run_folder(run: int) -> str:
    """Return the folder of a run's record, relative to the workspace."""
    return f".distgl/runs/{run}"


def logs_folder(run: int, attempt: int) -> str:
    """Return the folder of an attempt's logs, relative to the workspace."""
    return f"{run_folder(run)}/logs" + (f"/attempt-{attempt}" if attempt > 1 else "")


def fill(value: "Any", attempt: "Json", secrets: "Optional[List[str]]") -> "Any":
    """Replace each text in `value` by a string. Without `secrets`, the result is fit to be shown and recorded."""
    if isinstance(value, list):
        return [fill(each, attempt, secrets) for each in value]
    if not isinstance(value, dict):
        return value
    if "$text" in value:
        return "".join(fill_part(part, attempt, secrets) for part in value["$text"])
    return {name: fill(each, attempt, secrets) for name, each in value.items()}


def fill_part(part: "Json", attempt: "Json", secrets: "Optional[List[str]]") -> str:
    """Spell one part of a text."""
    [(kind, detail)] = part.items()
    if kind == "literal":
        return str(detail)
    if kind == "node":
        return str(attempt["nodes"][detail["slot"]][detail["fact"]])
    if kind == "port":
        return str(attempt["ports"][detail])
    if kind == "run":
        return str(attempt["run"])
    if kind == "attempt_suffix":
        return f"-{attempt['number']}" if attempt["number"] > 1 else ""
    if kind == "cpus":
        return str(max(attempt["nodes"][detail["slot"]]["cpus"] // detail["divisor"], detail["least"]))
    if kind == "shell_word":
        word: str = fill(detail, attempt, secrets)
        return word if word and SHELL_SAFE.issuperset(word) else "'" + word.replace("'", "'\"'\"'") + "'"
    if kind == "json":
        import json

        layout: Json = {"indent": 2} if detail["is_indented"] else {"separators": (",", ":")}
        return json.dumps(fill(detail["value"], attempt, secrets), ensure_ascii=False, **layout)
    if kind == "secret":
        return str(detail["shown"]) if secrets is None else secrets[detail["index"]]
    if kind == "unshown":
        return "" if secrets is None else str(detail)
    raise SpecError(f"the job has a blank of the unknown kind `{kind}`")


def choose_ports(spec: "Json", busy: "Container[int]", take: "Callable[[range], bool]") -> "Dict[str, int]":
    """Give each named port the first free number from its preferred one up. `take` may find a block taken."""
    chosen: Dict[str, int] = {}
    own = {port for _, port in spec["fixed_ports"]}
    for wanted in spec["ports"]:
        preferred, count = wanted["preferred"], wanted["count"]
        end = FIRST_EPHEMERAL_PORT if preferred < FIRST_EPHEMERAL_PORT else LAST_PORT
        blocks = (range(first, first + count) for first in range(preferred, end - count))
        free = (block for block in blocks if not any(port in busy or port in own for port in block))
        block = next(filter(take, free), None)
        if block is None:
            raise SpecError(f"no {count} consecutive ports from {preferred} to {end} are free on all nodes")
        own.update(block)
        chosen[wanted["name"]] = block.start
    return chosen


def listening_ports(spec: "Json", attempt: "Json", slot: int, *, fixed: bool = True) -> "List[int]":
    """List the ports on which the node in this slot may listen."""
    ports = [port for owner, port in spec["fixed_ports"] if owner == slot and fixed]
    for wanted in spec["ports"]:
        if slot == 0 or wanted["listeners"] == "all":
            first = attempt["ports"][wanted["name"]]
            ports.extend(range(first, first + wanted["count"]))
    return ports


def log_of(process: "Json", run: int, attempt: int = 1) -> str:
    """Return the path of a process's log, relative to the workspace."""
    return f"{logs_folder(run, attempt)}/{process['role']}-{process['number']}.log"


def orders(spec: "Json", attempt: "Json", slot: int, secrets: "List[str]") -> "Json":
    """Return what the supervisor in this slot must know of the job."""
    if spec["version"] != VERSION:
        raise SpecError(f"the job's version is {spec['version']}, and this distgl starts {VERSION}")
    run, number, node = attempt["run"], attempt["number"], attempt["nodes"][slot]
    processes = [
        dict(fill(each, attempt, secrets), label=f"{each['role']} {each['number']}", log=log_of(each, run, number))
        if each["node"] == slot
        else each
        for each in spec["processes"]
    ]
    return {
        "number": run,
        "attempt": number,
        "elapsed": attempt.get("elapsed", 0),
        "first_phase": attempt.get("first_phase", 0),
        "node": slot,
        "nodes": attempt["nodes"],
        "port": attempt["ports"]["supervisor"],
        "workspace": node["workspace"],
        "virtualenv": node["virtualenv"],
        "folder": run_folder(run),
        "logs": logs_folder(run, number),
        "processes": processes,
        "files": [fill(file["path"], attempt, secrets) for file in spec["files"]],
        **{name: spec[name] for name in ("shared_memory_names", "timeout", "grace", *POLICY)},
    }


def job_of(charter: "Json", attempt: "Json", slot: int, hook: str) -> "Json":
    """Return all that a supervisor knows. The `charter` is what it was started with, which serves every attempt."""
    private = charter["private"]
    job = orders(charter["spec"], attempt, slot, private["secrets"])
    return dict(job, id=private["id"], key=private["key"], masked=private["masked"], hook=hook, charter=charter)
