"""The primitive that starts a job's supervisor on this node."""

import _thread
import os
import sys

import distgl_spec
from distgl_claims import Holdings, port_claim
from distgl_core import Call, RefusedError, define, raw, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, NoReturn, Optional

    Json = Dict[str, Any]

# By a job's id: what distgl_create.py took for it, until `start` hands that to its supervisor.
reserved: "Dict[str, Holdings]" = {}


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
    With an attempt numbered 0, a node that lost its supervisor joins the next attempt.
    """
    holdings: Optional[Holdings] = reserved.pop(private["id"], None)
    if not holdings:
        holdings = Holdings(spec["claims"])
        if attempt["number"]:
            holdings.insist_on(map(port_claim, distgl_spec.listening_ports(spec, attempt, slot)))
        elif slot == 0:
            holdings.insist_on([port_claim(attempt["ports"]["supervisor"])])
        holdings.open_door(attempt["run"], private["id"])
    job = distgl_spec.job_of({"spec": spec, "attempt": attempt, "private": private}, attempt, slot, hook)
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


class Sources:
    """Lets the supervisor import `modules`, so that it compiles only those that the job turns out to need."""

    def __init__(self, modules: "List[List[str]]") -> None:
        self.sources = {name: source for name, source in modules}

    def find_spec(self, name: str, *_: object) -> "Any":
        describe: Any = type(sys.__spec__)
        return describe(name, self) if name in self.sources else None

    def create_module(self, _: object) -> None:
        """Ask for an ordinary module."""

    def exec_module(self, module: "Any") -> None:
        define(raw(self.sources[module.__name__]), module.__dict__)


def become_keeper(answer: int, job: "Json", sockets: "List[int]", modules: "List[List[str]]") -> "NoReturn":
    """Leave the login's session and channel behind, and keep the job."""
    try:
        os.setsid()
        os.chdir("/")
        os.dup2(answer, 1)
        kept = sorted([2, *sockets])
        for below, above in zip(kept, [*kept[1:], kept[-1] + 1024]):
            os.closerange(below + 1, above)
        sys.meta_path.insert(0, Sources(modules))
        __import__(modules[-1][0]).main(job, sockets)
    except Exception as error:  # noqa: BLE001 - the executor reports it
        os.write(1, raw(repr(error)))
    finally:
        os._exit(1)
