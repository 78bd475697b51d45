"""Primitives with which the first node makes a run of a job: it takes a number and ports, and writes the record."""

import json
import time

import distgl_records
import distgl_spec
from distgl_claims import Holdings, port_claim
from distgl_core import Call, RefusedError
from distgl_run_files import VERSION
from distgl_spec import SpecError, fill
from distgl_start import reserved
from distgl_system import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List

    Json = Dict[str, Any]


def choose_ports(spec: "Json", busy: "List[int]", take: "Callable[[range], bool]") -> "Dict[str, int]":
    """Choose the job's ports, or refuse it."""
    try:
        return distgl_spec.choose_ports(spec, set(busy), take)
    except SpecError as error:
        raise RefusedError(str(error)) from None


def first_attempt(spec: "Json", job: str, run: int, nodes: "List[Json]", ports: "Dict[str, int]") -> "Json":
    """Return an `attempt`, with the record of its `run` and its `files`, none of which holds a secret."""
    # The attempt goes to every node, and only the record needs the long lists of packages.
    brief = [{name: fact for name, fact in node.items() if name != "packages"} for node in nodes]
    attempt = {"number": 1, "run": run, "nodes": brief, "ports": ports}
    shown, started = fill(spec, attempt, None), time.time()
    places = [{name: node[name] for name in ("name", "address", "interface")} for node in nodes]
    recorded = ("node", "role", "number", "argv", "environment")
    record = {
        "version": VERSION,
        "number": run,
        "id": job,
        "kind": spec["kind"],
        "command": spec["command"],
        "user": nodes[0]["user"],
        "started": started,
        "nodes": [{name: node[name] for name in ("name", "address", "packages")} for node in nodes],
        "processes": [
            {**{name: each[name] for name in recorded}, "log": distgl_spec.log_of(each, run)}
            for each in shown["processes"]
        ],
        "files": [file["path"] for file in shown["files"]],
        "attempts": [{"number": 1, "started": started, "nodes": places, "ports": ports}],
        "policy": {name: spec[name] for name in distgl_spec.POLICY},
    }
    record.update((name, spec[name]) for name in ("label", "invocation", "code", "is_local") if spec.get(name))
    return {"attempt": attempt, "run": record, "files": shown["files"]}


def rehearse(_: Call, spec: "Json", job: str, nodes: "List[Json]", busy_ports: "List[int]") -> "Json":
    """Return what `create` would, and take nothing."""
    run = distgl_records.next_number(native(nodes[0]["workspace"]))
    return first_attempt(spec, job, run, nodes, choose_ports(spec, busy_ports, lambda _: True))


def create(call: Call, spec: "Json", job: str, nodes: "List[Json]", busy_ports: "List[int]") -> "Json":
    """Take a number and ports for a job, and record it. Launches that meet here each get their own."""
    workspace, holdings = native(nodes[0]["workspace"]), Holdings(spec["claims"])
    holdings.insist_on(port_claim(port) for slot, port in spec["fixed_ports"] if slot == 0)
    ports = choose_ports(spec, busy_ports, holdings.take_ports)
    run = distgl_records.take_number(call, nodes[0]["workspace"])
    holdings.open_door(run, job)
    made = first_attempt(spec, job, run, nodes, ports)
    own = {"run.json": made["run"], "spec.json": spec}
    texts = {name: json.dumps(content, indent=2, ensure_ascii=False) + "\n" for name, content in own.items()}
    distgl_records.write_run(workspace, run, texts, made.pop("files"))
    reserved[job] = holdings
    return made
