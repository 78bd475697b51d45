"""What a job holds on a node, so that no other takes it."""

import _socket
import os

from distgl_core import RefusedError
from distgl_system import CLAIM_SOCKET, job_socket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterable, List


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
