"""The primitive that starts a job's supervisor on this node, and what the job holds here."""

import _socket
import _thread
import os
import sys

import distgl_spec
from distgl_core import Call, RefusedError, load, raw, text
from distgl_system import CLAIM_SOCKET, job_socket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterable, List, NoReturn, Optional

    Json = Dict[str, Any]

# By a job's id: what distgl_create.py took for it, until `start` hands that to its supervisor.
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
            load(raw(name + "\0" + source))
        sys.modules[modules[-1][0]].main(job, sockets)
    except Exception as error:  # noqa: BLE001 - the executor reports it
        os.write(1, raw(repr(error)))
    finally:
        os._exit(1)
