"""Primitives that read a node's health. Only `vitals` and `clock` are sure not to wait for a mount."""

import os
import resource
import time

import distgl_records
import distgl_survey
from distgl_core import Call, text
from distgl_system import names_in, native, slurp, write_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterator, List, Optional, Tuple


def clock(_: Call) -> float:
    """Tell the time."""
    return time.time()


def room(folder: str) -> "Dict[str, Any]":
    """Say how much a folder can take, and try to write to it."""
    try:
        status = os.statvfs(folder)
    except OSError as error:
        return {"free": 0, "is_there": False, "errno": error.errno, "error": error.strerror}
    has_inodes = status.f_favail or not status.f_files
    found: Dict[str, Any] = {"free": status.f_bavail * status.f_frsize if has_inodes else 0, "is_there": True}
    path = os.path.join(folder, ".distgl-probe-" + os.urandom(8).hex())
    try:
        with open(path, "xb", buffering=0) as file:
            try:
                file.write(b"probe")
            finally:
                os.unlink(path)
    except OSError as error:
        found.update(errno=error.errno, error=error.strerror)
    return found


def folder_room(_: Call, folder: str) -> "Dict[str, Any]":
    """As `room`, for the controller."""
    return room(native(folder))


def memory_bounds() -> "Iterator[Tuple[int, str]]":
    """Yield each bound on the memory that a job can get, with its kind."""
    for line in slurp("/proc/meminfo").splitlines():
        if line.startswith(b"MemAvailable:"):
            yield int(line.split()[1]) << 10, "machine"
    for limit in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
        if resource.getrlimit(limit)[0] != resource.RLIM_INFINITY:
            yield resource.getrlimit(limit)[0], "ulimit"
    files = {"": "/sys/fs/cgroup{}/memory.max", "memory": "/sys/fs/cgroup/memory{}/memory.limit_in_bytes"}
    for row in text(slurp("/proc/self/cgroup")).splitlines():
        _, controller, group = row.split(":", 2)
        parts = group.split("/") if controller in files else []
        for depth in range(len(parts)):
            most = slurp(files[controller].format("/".join(parts[: depth + 1]))).strip()
            if most.isdigit():
                yield int(most), "cgroup"


def mount_of(folder: str) -> "Optional[str]":
    """Name the mount that holds a folder, from the kernel's table alone."""
    best, found = "/", None
    for line in text(slurp("/proc/self/mountinfo")).splitlines():
        point = line.split()[4].replace("\\040", " ")
        if (folder + "/").startswith(point + "/") and len(point) >= len(best):
            kind, source = line.partition(" - ")[2].split(" ")[:2]
            best, found = point, f"{kind} mount of {source}"
    return found


def vitals(call: Call, workspace: "Optional[str]", virtualenv: "Optional[str]", ports: "List[int]") -> "Dict[str, Any]":
    """Describe the node, apart from its network and its folders."""
    found = distgl_survey.locate(call, workspace, virtualenv)
    record = distgl_records.load("/var/lib/distgl/python.json")
    holders = ((port, distgl_survey.port_holder(port)) for port in ports)
    found.update(
        framework=record.get("settings", {}).get("framework") if isinstance(record, dict) else None,
        mount=mount_of(found["workspace"]),
        shared_memory=room("/dev/shm"),
        memory=min(memory_bounds(), default=None),
        open_files=resource.getrlimit(resource.RLIMIT_NOFILE)[1] % 2**64,  # A job raises the soft limit.
        held_ports=[[port, holder] for port, holder in holders if holder],
    )
    return found


def packages(_: Call, virtualenv: str) -> "Optional[Dict[str, str]]":
    """List a venv's packages and its Python, if it has one."""
    folder = native(virtualenv)
    if not os.path.exists(os.path.join(folder, "bin", "python")):
        return None
    pythons = [name[len("python") :] for name in names_in(os.path.join(folder, "lib")) if name.startswith("python")]
    return {**distgl_survey.packages(folder), "python": " and ".join(sorted(pythons))}


def lend_folder(call: Call, folder: str, script: str) -> None:
    """Keep a new folder with `trial.py` in it until the input ends, or the controller does."""
    import shutil

    os.makedirs(native(folder))
    try:
        write_whole(os.path.join(native(folder), "trial.py"), script.encode())
        call.emit(b"made")
        for _ in call.chunks():
            pass
    finally:
        shutil.rmtree(native(folder))
