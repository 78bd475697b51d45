"""Collects the raw material of facts in one call, without starting a process."""

import _socket
import _thread
import os
import pwd
import sys
import time
from _struct import pack, unpack_from

from distgl_core import Call, raw, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

NETLINK_ERROR, NETLINK_DONE, GET_ADDRESSES, GET_ROUTE = 2, 3, 22, 26
REQUEST, DUMP = 0x1, 0x300
LOCAL_TABLE, LOCAL_ROUTE, SECONDARY = 255, 2, 0x1
# The route to these counts as the default one, as in Ansible. The kernel is only asked, and nothing is sent.
ELSEWHERE = {_socket.AF_INET: "8.8.8.8", _socket.AF_INET6: "2404:6800:400a:800::1012"}
# Lets a dump of routes be limited to one table, where the main one may hold a million.
SOL_NETLINK, STRICT_CHECK = 270, 12


def expand(pattern: str, listings: "Dict[str, List[str]]") -> "List[str]":
    """List the paths for a pattern with at most one `*` in each part."""
    before, star, after = pattern.partition("*")
    if not star:
        return [pattern]
    folder, _, start = before.rpartition("/")
    end, slash, rest = after.partition("/")
    if folder not in listings:
        try:
            listings[folder] = [text(name) for name in os.listdir(raw(folder))]
        except OSError:
            listings[folder] = []
    names = [name for name in listings[folder] if name.startswith(start) and name.endswith(end) and "*" not in name]
    return [path for name in names for path in expand(folder + "/" + name + slash + rest, listings)]


def content(path: str) -> "Optional[str]":
    """Read a small file. None if it cannot be read."""
    try:
        descriptor = os.open(raw(path), os.O_RDONLY | os.O_NONBLOCK)
        try:
            return text(b"".join(iter(lambda: os.read(descriptor, 1 << 15), b"")))
        finally:
            os.close(descriptor)
    except OSError:
        return None


def target(path: str) -> "Optional[str]":
    """Return a link's target, an empty text for any other path, and None if nothing is there."""
    try:
        return text(os.readlink(raw(path)))
    except OSError as error:
        return "" if error.errno == 22 else None  # noqa: PLR2004 - EINVAL


def in_background(function: "Callable[[Any], Any]", argument: object) -> "Callable[[float], Any]":
    """Start a call that may never return. The result waits until a deadline, then gives None."""
    done = _thread.allocate_lock()
    done.acquire()
    results = [None]

    def work() -> None:
        try:
            results[0] = function(argument)
        finally:
            done.release()

    def wait(deadline: float) -> "Any":
        done.acquire(timeout=max(deadline - time.monotonic(), 0))
        return results[0]

    _thread.start_new_thread(work, ())
    return wait


def names_of(host: bytes) -> "List[str]":
    """Ask the resolver for all names of a host."""
    try:
        name, aliases, _ = _socket.gethostbyaddr(host)  # type: ignore[arg-type]  # text would import idna
    except OSError:
        return []
    return [name, *aliases]


def sizes_of(mount_point: str) -> "Optional[List[int]]":
    """Return the fields of statvfs."""
    try:
        return list(os.statvfs(raw(mount_point)))
    except OSError:
        return None


def unescaped(field: str) -> str:
    """Read the octal escapes of the mount table."""
    first, *rest = field.split("\\")
    return first + "".join(chr(int(part[:3], 8)) + part[3:] for part in rest)


def mounts(deadline: float) -> "List[Tuple[List[str], Optional[List[int]]]]":
    """List the fields of each mount of a device or a share, with its sizes if they come in time."""
    rows = [line.split(" ") for line in (content("/proc/self/mounts") or "").split("\n") if line]
    rows = [row for row in rows if (row[0].startswith(("/", "\\")) or ":/" in row[0]) and row[2] != "none"]
    rows = list({row[1]: row for row in rows}.values())  # A later mount hides an earlier one.
    waits = [in_background(sizes_of, unescaped(row[1])) for row in rows]
    return [(row, wait(deadline)) for row, wait in zip(rows, waits)]


def limit_dumps(link: _socket.socket) -> None:
    """Have the kernel heed a request's header. Before Linux 4.20 it sends everything instead."""
    try:
        link.setsockopt(SOL_NETLINK, STRICT_CHECK, 1)
    except OSError:
        return


def netlink(kind: int, flags: int, body: bytes, header_size: int) -> "Iterator[Tuple[bytes, Dict[int, bytes]]]":
    """Ask the kernel's routing service. Yields each answer's header and attributes."""
    link = _socket.socket(_socket.AF_NETLINK, _socket.SOCK_RAW, 0)
    try:
        limit_dumps(link)
        link.send(pack("IHHII", 16 + len(body), kind, REQUEST | flags, 1, 0) + body)
        while True:
            data = link.recv(1 << 16)
            while data:
                size, answer = unpack_from("IH", data)
                if answer in (NETLINK_ERROR, NETLINK_DONE):
                    return
                attributes, offset = {}, 16 + header_size
                while offset < size:
                    length, key = unpack_from("HH", data, offset)
                    attributes[key] = data[offset + 4 : offset + length]
                    offset += (length + 3) & ~3
                yield data[16 : 16 + header_size], attributes
                data = data[(size + 3) & ~3 :]
            if not flags:
                return
    finally:
        link.close()


def network() -> "Dict[str, Any]":
    """List all addresses, the default route of each family, and what the host answers for."""

    def address(family: int, packed: "Optional[bytes]") -> "Optional[str]":
        return _socket.inet_ntop(family, packed) if packed else None

    addresses = [
        {
            "index": unpack_from("I", header, 4)[0],
            "prefix": header[1],
            "scope": header[3],
            "address": address(header[0], found.get(2) or found.get(1)),
            "broadcast": address(header[0], found.get(4)),
            "label": text(found.get(3, b"").rstrip(b"\0")),
            "is_secondary": bool(header[2] & SECONDARY),
            "has_peer": found.get(2, found.get(1)) != found.get(1),
        }
        for header, found in netlink(GET_ADDRESSES, DUMP, bytes(8), 8)
        if header[0] in ELSEWHERE
    ]
    routes = []
    local = []
    for family, far in ELSEWHERE.items():
        packed = _socket.inet_pton(family, far)
        question = pack("BB10xHH", family, 8 * len(packed), 4 + len(packed), 1) + packed
        for _, found in netlink(GET_ROUTE, 0, question, 12):
            source, gateway = (address(family, found.get(key)) for key in (7, 5))
            routes.append({"source": source, "gateway": gateway, "index": unpack_from("I", found.get(4, bytes(4)))[0]})
        for header, found in netlink(GET_ROUTE, DUMP, pack("B3xB7x", family, LOCAL_TABLE), 12):
            if (header[4], header[7]) == (LOCAL_TABLE, LOCAL_ROUTE):
                local.append((address(family, found.get(1, bytes(len(packed)))), header[1]))
    order = [text(name) for name in os.listdir(b"/sys/class/net")] if os.path.isdir("/sys/class/net") else []
    return {"addresses": addresses, "routes": routes, "local": local, "order": order}


def is_chroot() -> bool:
    """Tell whether the first process has another root."""
    try:
        return not os.path.samefile("/", "/proc/1/root/.")
    except OSError:
        return False


def gather(_: Call, files: "List[str]", links: "List[str]", parts: "List[str]", patience: float) -> "Dict[str, Any]":
    """Read `files` and `links`, which are patterns, and ask the system for the rest."""
    deadline = time.monotonic() + patience
    system = os.uname()
    names = in_background(names_of, raw(system.nodename)) if "platform" in parts else None
    listings: Dict[str, List[str]] = {}

    def collect(patterns: "List[str]", reader: "Callable[[str], Optional[str]]") -> "Dict[str, str]":
        found = ((path, reader(path)) for pattern in patterns for path in expand(pattern, listings))
        return {path: value for path, value in found if value is not None}

    try:
        user = list(pwd.getpwuid(os.getuid()))
    except KeyError:
        user = []
    time.tzset()
    now, linux = time.localtime(), system.sysname == "Linux"
    return {
        "files": collect(files, content),
        "links": collect(links, target),
        "uname": list(system),
        "user": [str(field) for field in user],
        "ids": [os.getuid(), os.geteuid(), os.getgid(), os.getegid()],
        "python": {"version": list(sys.version_info), "executable": sys.executable, "type": sys.implementation.name},
        "bits": sys.maxsize.bit_length() + 1,
        "clock": {"now": time.time(), "offset": now.tm_gmtoff, "zone": now.tm_zone, "summer_zone": time.tzname[1]},
        "usable_processors": len(os.sched_getaffinity(0)) if linux else os.cpu_count(),
        "is_chroot": is_chroot(),
        "network": network() if linux and "network" in parts else {},
        "mounts": mounts(deadline) if "hardware" in parts else [],
        "names": names(deadline) if names else [],
    }
