"""Primitives that make a run of a job: the first node numbers and records it, then each starts its supervisor."""

import _socket
import _thread
import json
import os
import sys
import time

import distgl_records
import distgl_spec
from distgl_core import Call, RefusedError, load, raw, text
from distgl_spec import SpecError, fill
from distgl_system import CLAIM_SOCKET, job_socket, native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, Iterable, List, NoReturn, Optional

    Json = Dict[str, Any]

# By a job's id: what `create` took for it, until `start` hands that to its supervisor.
reserved: "Dict[str, Holdings]" = {}


class Holdings:
    """The abstract sockets that a job holds on a node. The kernel gives each name to one holder."""

    def __init__(self, claims: "List[str]") -> None:
        self.claims: List[_socket.socket] = []
        self.door = _socket.socket(_socket.AF_UNIX)
        self.insist_on(claims)

    def take(self, names: "Iterable[str]") -> bool:
        """Take all of these names, or none."""
        taken = []
        try:
            for name in names:
                taken.append(_socket.socket(_socket.AF_UNIX))
                taken[-1].bind("\0" + CLAIM_SOCKET + name)
        except OSError:
            for claim in taken:
                claim.close()
            return False
        self.claims.extend(taken)
        return True

    def take_ports(self, ports: "Iterable[int]") -> bool:
        """Keep other jobs from choosing these ports."""
        return self.take(map(port_claim, ports))

    def insist_on(self, names: "Iterable[str]") -> None:
        """Take these names, or refuse the job."""
        for name in names:
            if not self.take([name]):
                raise RefusedError(f"another job has just started here, and holds `{name}`")

    def open_door(self, run: int, job: str) -> None:
        """From now on the job counts as running on this node."""
        self.door.bind(job_socket(os.geteuid(), run, job))
        self.door.listen(64)


def port_claim(port: int) -> str:
    """Name the claim on a port."""
    return f"port-{port}"


def choose_ports(spec: "Json", busy: "List[int]", take: "Callable[[range], bool]") -> "Dict[str, int]":
    """Choose the job's ports, or refuse it."""
    try:
        return distgl_spec.choose_ports(spec, set(busy), take)
    except SpecError as error:
        raise RefusedError(str(error)) from None


def first_attempt(spec: "Json", job: str, run: int, nodes: "List[Json]", ports: "Dict[str, int]") -> "Json":
    """Return an `attempt`, with the record of its `run` and its `files`, none of which holds a secret."""
    attempt = {"number": 1, "run": run, "nodes": nodes, "ports": ports}
    shown, started = fill(spec, attempt, None), time.time()
    places = [{name: node[name] for name in ("name", "address", "interface")} for node in nodes]
    recorded = ("node", "role", "number", "argv", "environment")
    record = {
        "version": distgl_records.VERSION,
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
    }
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


def start(
    _: Call,
    spec: "Json",
    attempt: "Json",
    slot: int,
    private: "Json",
    modules: "List[List[str]]",
    hook: str,
) -> None:
    """Start the job's keeper, the last of `modules`. It outlives this login.

    It is a fork of the executor, since a second Python would cost about as much as the login did.
    `private` has the job's `id`, its `key`, its `secrets`, and the texts that are `masked` in its output.
    """
    holdings: Optional[Holdings] = reserved.pop(private["id"], None)
    if not holdings:
        holdings = Holdings(spec["claims"])
        holdings.insist_on(map(port_claim, distgl_spec.listening_ports(spec, attempt, slot)))
        holdings.open_door(attempt["run"], private["id"])
    job = distgl_spec.orders(spec, attempt, slot, private["secrets"])
    job.update(id=private["id"], key=private["key"], masked=private["masked"], hook=hook)
    sockets = [holdings.door, *holdings.claims]
    reader, writer = os.pipe()
    keeper = os.fork()
    if not keeper:
        become_keeper(writer, job, [each.detach() for each in sockets], modules)
    os.close(writer)
    for each in sockets:
        each.close()
    with open(reader, "rb") as answer:
        lines = text(answer.read()).splitlines() or ["it ended without a word"]
    _thread.start_new_thread(os.waitpid, (keeper, 0))
    if lines[-1] != "started":
        raise RefusedError("the supervisor did not start: " + lines[-1])


def become_keeper(answer: int, job: "Json", sockets: "List[int]", modules: "List[List[str]]") -> "NoReturn":
    """Leave the login's session and channel behind, and keep the job."""
    try:
        os.setsid()
        os.chdir("/")
        os.dup2(answer, 1)
        kept = sorted([2, *sockets])
        for below, above in zip(kept, [*kept[1:], kept[-1] + 1024]):
            os.closerange(below + 1, above)
        for name, source in modules:
            if name not in sys.modules:
                load(raw(name + "\0" + source))
        sys.modules[modules[-1][0]].main(job, sockets)
    except Exception as error:  # noqa: BLE001 - the executor reports it
        os.write(1, raw(repr(error)))
    finally:
        os._exit(1)
