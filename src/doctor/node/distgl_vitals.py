"""Primitives that read a node's health. Only `vitals` and `clock` are sure not to wait for a mount."""

import os
import resource
import time

import distgl_holdings
import distgl_mounts
from distgl_core import Call, RefusedError, text
from distgl_state import read_record
from distgl_system import native, slurp, write_whole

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
    """Name the mount that holds a folder, unless that is the root."""
    mount = distgl_mounts.mount_holding(native(folder))
    return f"{mount['type']} mount of {mount['source']}" if mount and mount["path"] != "/" else None


def framework() -> "Dict[str, Any]":
    """Return the framework that `distgl setup` recorded as `Ok`, or what is wrong with its record as `Err`."""
    try:
        return {"Ok": read_record("python").get("settings", {}).get("framework")}
    except RefusedError as error:
        return {"Err": str(error)}


def vitals(_: Call, workspace: str, ports: "List[int]") -> "Dict[str, Any]":
    """Describe the node's resources."""
    return {
        "framework": framework(),
        "mount": mount_of(workspace),
        "shared_memory": room("/dev/shm"),
        "memory": min(memory_bounds(), default=None),
        "open_files": resource.getrlimit(resource.RLIMIT_NOFILE)[1] % 2**64,  # A job raises the soft limit.
        "held_ports": distgl_holdings.held_ports(ports),
    }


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
