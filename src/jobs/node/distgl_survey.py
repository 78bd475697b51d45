"""Primitives that find out whether, and how, a job can run on this node."""

import _socket
import fcntl
import os
import time

import distgl_control
import distgl_records
import distgl_shm
import distgl_system
from distgl_core import Call, RefusedError, text
from distgl_folders import absolute, find_workspace, setting
from distgl_system import names_in, native, readable, refresh, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

SIOCGIFADDR = 0x8915
LARGEST_FILE = 16 << 20


def locate(call: Call, workspace: "Optional[str]", virtualenv: "Optional[str]") -> "Dict[str, Any]":
    """Say where the workspace and the venv should be, and which jobs run. Waits for no mount."""
    chosen = setting(virtualenv, "python", "virtualenv_path")
    return {
        "workspace": find_workspace(call, workspace),
        "virtualenv": chosen or absolute("venvs/dgl"),
        "virtualenv_is_default": not chosen,
        "jobs": distgl_control.running(call),
    }


def interfaces() -> "List[Dict[str, Any]]":
    """List each interface's first IPv4 address, which is the only one that DGL and gloo see."""
    routes = [line.split() for line in text(slurp("/proc/net/route")).splitlines()[1:]]
    default = {route[0] for route in routes if route[1] == "00000000"}
    probe, found = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM), []
    for _, name in _socket.if_nameindex():
        try:
            reply = fcntl.ioctl(probe.fileno(), SIOCGIFADDR, os.fsencode(name).ljust(256, b"\0"))
        except OSError:
            continue
        found.append({"name": name, "address": _socket.inet_ntoa(reply[20:24]), "is_default": name in default})
    probe.close()
    return found


def packages(virtualenv: str) -> "Dict[str, str]":
    """List a venv's packages with their versions, without starting its Python."""
    library = os.path.join(virtualenv, "lib")
    names = (name for python in names_in(library) for name in names_in(os.path.join(library, python, "site-packages")))
    stems = (name[: -len(".dist-info")].partition("-") for name in names if name.endswith(".dist-info"))
    return {name.lower(): version for name, _, version in stems}


def resolve(name: "Optional[str]") -> "Optional[str]":
    """Return a name's IPv4 address, if it has one."""
    try:
        return _socket.gethostbyname(name) if name else None
    except (OSError, UnicodeError):
        return None


def look_up(_: Call, name: str) -> "Optional[str]":
    """Resolve a name as this node's programs do."""
    return resolve(name)


def survey(
    call: Call, workspace: "Optional[str]", virtualenv: "Optional[str]", cluster_address: "Optional[str]"
) -> "Dict[str, Any]":
    """Describe this node to a launcher."""
    facts = locate(call, workspace, virtualenv)
    folder, venv = native(facts["workspace"]), native(facts["virtualenv"])
    sockets = distgl_system.tcp_sockets()
    facts.update(
        user=distgl_control.user_name(os.geteuid()),
        host_name=os.uname()[1],
        cpus=len(os.sched_getaffinity(0)),
        interfaces=interfaces(),
        cluster_address=resolve(cluster_address),
        login_address=[*os.environ.get("SSH_CONNECTION", "").split()[2:3], None][0],
        used_ports=sorted({distgl_system.port_of(row) for row in sockets}),
        claims=distgl_system.abstract_sockets(distgl_system.CLAIM_SOCKET),
        has_workspace=os.path.isdir(folder),
        can_write_workspace=os.access(folder, os.W_OK | os.X_OK),
        has_virtualenv=os.path.exists(os.path.join(venv, "bin", "python")),
        packages=packages(venv),
        next_number=distgl_records.next_number(folder),
    )
    return facts


def read_files(_: Call, workspace: str, paths: "List[str]") -> "Dict[str, str]":
    """Return the text of those files that exist."""
    found = {}
    for path in paths:
        name = os.path.join(native(workspace), native(path))
        if os.path.isfile(name):
            if os.path.getsize(name) > LARGEST_FILE:
                raise RefusedError(f"{path} is larger than {LARGEST_FILE >> 20} MiB")
            with open(name, "rb") as file:
                found[path] = text(file.read())
    return found


def mark(call: Call, workspace: str, name: str) -> None:
    """Keep an empty file in the workspace until the input ends, or the controller does."""
    path = os.path.join(native(workspace), name)
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o644))
    try:
        call.emit(b"marked")
        for _ in call.chunks():
            pass
    finally:
        os.unlink(path)


def sees(_: Call, workspace: str, name: str) -> bool:
    """Say whether another node's mark is here. Its name is new, so no cache has an opinion."""
    for _attempt in range(3):
        if os.path.exists(os.path.join(refresh(native(workspace)), name)):
            return True
        time.sleep(0.1)
    return False


def port_holder(port: int) -> "Optional[str]":
    """Describe who listens on a port."""
    for row in distgl_system.tcp_sockets():
        if row[3] == distgl_system.LISTENING and distgl_system.port_of(row) == port:
            for pid in distgl_system.processes():
                if f"socket:[{row[9]}]" in distgl_system.open_files(pid).values():
                    return f"process {pid} ({text(slurp(f'/proc/{pid}/comm')).strip()})"
            return "a process of " + distgl_control.user_name(int(row[7]))
    return None


def shared_memory(patterns: "List[str]") -> "Dict[str, Any]":
    """Say how much room there is, and who has files under the names that the job will use."""
    files = {name: row for name, row in distgl_shm.listing().items() if distgl_shm.matches(name, patterns)}
    used = distgl_shm.held_by(distgl_system.processes(), for_writing=False) if files else set()
    taken = [
        {"name": readable(name), "owner": distgl_control.user_name(owner), "in_use": inode in used}
        for name, (inode, _, owner) in sorted(files.items())
        if inode in used or owner != os.geteuid()
    ]
    room = os.statvfs(distgl_shm.FOLDER) if os.path.isdir(distgl_shm.FOLDER) else None
    return {"free": room.f_bavail * room.f_frsize if room else 0, "taken": taken}


def verify(call: Call, workspace: str, wanted: "Dict[str, Any]") -> "Dict[str, Any]":
    """Look up what a planned job needs, after clearing what dead ones left."""
    workspace = native(workspace)
    if wanted["sweep"]:
        distgl_control.sweep(call)

    def size(path: str) -> "Optional[int]":
        name = os.path.join(workspace, native(path))
        if not os.path.exists(name):
            refresh(workspace, native(os.path.dirname(path)))
        return os.path.getsize(name) if os.path.exists(name) else None

    def can_run(program: str) -> bool:
        folders = [""] if "/" in program else [*wanted["path"], *os.get_exec_path()]
        paths = (os.path.join(workspace, native(folder), native(program)) for folder in folders)
        return any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)

    holders = ((port, port_holder(port)) for port in wanted["ports"])
    return {
        "sizes": [size(path) for path in wanted["files"]],
        "missing_programs": [program for program in wanted["programs"] if not can_run(program)],
        "held_ports": [[port, holder] for port, holder in holders if holder],
        "shared_memory": shared_memory(wanted["shared_memory_names"]),
    }
