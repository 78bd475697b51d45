"""What the kernel says about processes, ports and running jobs. Nothing here waits for a mount."""

import os
import pwd

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable, Dict, List, Optional, Tuple

# Abstract sockets: any user sees them, they need no file, and they end with their holder.
JOB_SOCKET = "distgl-job/"
CLAIM_SOCKET = "distgl-claim/"
LISTENING = "0A"
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Process:
    """A process id with its start time, which together are never given out twice."""

    def __init__(self, pid: int, fields: "List[bytes]") -> None:
        self.pid = pid
        self.is_zombie = fields[0] == b"Z" and int(fields[17]) <= 1
        self.is_suspended = fields[0] in (b"T", b"t")
        self.parent = int(fields[1])
        self.started = int(fields[19])
        self.resident_bytes = int(fields[21]) * PAGE_BYTES
        self.wait_status = int(fields[49]) if len(fields) > 49 else 0


def native(text: str) -> str:
    """Respell a path or an argument so that it reaches the kernel as UTF-8, whatever the locale."""
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))


def readable(name: str) -> str:
    """Undo `native`."""
    return os.fsencode(name).decode("utf-8", "replace")


def slurp(path: str) -> bytes:
    """Read a file. Empty if it is gone or not ours to read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def names_in(folder: str) -> "List[str]":
    """List a folder. Empty if it is gone or not ours to read."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def write_whole(
    path: str, content: bytes, *, durable: bool = True, prepare: "Optional[Callable[[int], None]]" = None
) -> None:
    """Replace a file so that no reader sees half of it. `prepare` gets the new file while it is still empty."""
    candidate = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(candidate, "xb") as file:
            if prepare:
                prepare(file.fileno())
            file.write(content)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        os.rename(candidate, path)
    except OSError:
        remove(candidate)
        raise


def remove(path: str) -> bool:
    """Remove a file, and say whether that happened."""
    try:
        os.unlink(path)
    except OSError:
        return False
    return True


def refresh(workspace: str, folder: str = "") -> str:
    """Return a folder's path, after making NFS forget what it cached about the way there."""
    path = workspace
    for part in ["", *filter(None, folder.split("/"))]:
        path = os.path.join(path, part)
        try:
            os.close(os.open(path, os.O_RDONLY | os.O_DIRECTORY))
        except OSError:
            continue
    return path


def boot_id() -> str:
    """Name this boot, outside of which process identities mean nothing."""
    return slurp("/proc/sys/kernel/random/boot_id").decode().strip()


def process(pid: int) -> "Optional[Process]":
    """Describe a process, if there is one."""
    fields = slurp(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    return Process(pid, fields) if fields else None


def processes() -> "Dict[int, Process]":
    """List all processes, with the zombies."""
    found = (process(int(name)) for name in os.listdir("/proc") if name.isdigit())
    return {each.pid: each for each in found if each}


def is_alive(pid: int, started: int) -> bool:
    """Say whether this very process still runs."""
    found = process(pid)
    return bool(found and found.started == started and not found.is_zombie)


def abstract_sockets(prefix: str) -> "List[str]":
    """List the abstract sockets whose names start with `prefix`, without it."""
    start = " @" + prefix
    lines = slurp("/proc/net/unix").decode("utf-8", "replace").splitlines()
    return sorted({line.partition(start)[2] for line in lines if start in line})


def tcp_sockets() -> "List[List[str]]":
    """List the rows of the kernel's TCP tables."""
    tables = (slurp("/proc/net/" + name).decode().splitlines()[1:] for name in ("tcp", "tcp6"))
    return [line.split() for table in tables for line in table]


def port_of(row: "List[str]") -> int:
    """Return a row's local port."""
    return int(row[1].rpartition(":")[2], 16)


def busy_ports() -> "List[int]":
    """List the ports that are in use, or that a job has claimed."""
    claims = abstract_sockets(CLAIM_SOCKET + "port-")
    ports = {int(port) for port in claims if port.isdecimal()}.union(map(port_of, tcp_sockets()))
    return sorted(port for port in ports if port < 1 << 16)


def is_listening(port: int) -> bool:
    """Look instead of connecting, because servers such as DGL's count their connections."""
    return any(row[3] == LISTENING and port_of(row) == port for row in tcp_sockets())


def open_files(pid: int) -> "Dict[str, str]":
    """Map the paths under /proc of a process's descriptors to what they refer to."""
    found = {}
    for name in names_in(f"/proc/{pid}/fd"):
        link = f"/proc/{pid}/fd/{name}"
        try:
            found[link] = os.readlink(link)
        except OSError:
            continue
    return found


def user_name(uid: int) -> str:
    """Name a user."""
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def job_socket(uid: int, number: int, job: str) -> str:
    """Return the address at which a job's supervisor on this node answers."""
    return f"\0{JOB_SOCKET}{uid}/{number}/{job}"


def job_sockets() -> "List[Tuple[int, int, str]]":
    """List the jobs that run on this node: each one's user, its run's number and its id."""
    names = (name.split("/") for name in abstract_sockets(JOB_SOCKET))
    return [
        (int(parts[0]), int(parts[1]), parts[2])
        for parts in names
        if len(parts) == 3 and parts[0].isdecimal() and parts[1].isdecimal() and len(parts[1]) < 10
    ]
