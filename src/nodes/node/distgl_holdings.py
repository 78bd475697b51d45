"""Primitives that say what a node has: the packages of a venv, and who holds a port."""

import os

import distgl_system
from distgl_core import Call, text
from distgl_system import names_in, native, slurp, user_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional


def virtualenv(_: Call, path: str) -> "Optional[Dict[str, Any]]":
    """List a venv's Pythons and its packages with their versions, without starting it. None if there is no venv."""
    library = os.path.join(native(path), "lib")
    if not os.path.exists(os.path.join(native(path), "bin", "python")):
        return None
    pythons = sorted(name for name in names_in(library) if name.startswith("python"))
    names = (name for python in pythons for name in names_in(os.path.join(library, python, "site-packages")))
    stems = (name[: -len(".dist-info")].partition("-") for name in names if name.endswith(".dist-info"))
    return {
        "pythons": [name[len("python") :] for name in pythons],
        # Before 1.0, DGL's CUDA builds are projects of other names.
        "packages": {"dgl" if name.startswith("dgl_cu") else name.lower(): version for name, _, version in stems},
    }


def port_holder(port: int) -> "Optional[str]":
    """Describe who listens on a port."""
    for row in distgl_system.tcp_sockets():
        if row[3] == distgl_system.LISTENING and distgl_system.port_of(row) == port:
            for pid in distgl_system.processes():
                if f"socket:[{row[9]}]" in distgl_system.open_files(pid).values():
                    return f"process {pid} ({text(slurp(f'/proc/{pid}/comm')).strip()})"
            return "a process of " + user_name(int(row[7]))
    return None


def held_ports(ports: "List[int]") -> "List[List[Any]]":
    """List those of the ports that are held, each with its holder."""
    holders = ((port, port_holder(port)) for port in ports)
    return [[port, holder] for port, holder in holders if holder]
