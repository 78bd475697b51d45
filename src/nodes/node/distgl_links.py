"""Primitives that try the network between the nodes."""

import _socket
import _thread
import os
import time

from distgl_core import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, Optional

PATIENCE_SECONDS = 8
GREET, FLOOD = b"g", b"f"
FLOOD_SECONDS = 1
BLOCK = 1 << 20
# Keeps a large cluster within the usual limit on open files.
AT_ONCE = 64


def answer(descriptor: int, key: bytes) -> None:
    """Serve one peer, if it knows the key."""
    line = _socket.socket(_socket.AF_INET, _socket.SOCK_STREAM, 0, descriptor)
    try:
        line.settimeout(PATIENCE_SECONDS)
        request = line.recv(len(key) + 1)
        if request[:-1] == key:
            line.sendall(GREET)
            block = os.urandom(BLOCK) if request.endswith(FLOOD) else b""
            while block:
                line.sendall(block)
    except OSError:
        return
    finally:
        line.close()


def listen(call: Call, address: str, key: str) -> None:
    """Answer on a random port, as DGL's clients do, until the call is cancelled. Emits the port."""
    server: Any = _socket.socket()
    try:
        server.bind((address.encode(), 0))
        server.listen(1024)
        server.settimeout(0.2)
        call.emit(server.getsockname()[1].to_bytes(2, "big"))
        while not call.cancelled:
            try:
                _thread.start_new_thread(answer, (server._accept()[0], key.encode()))
            except _socket.timeout:
                continue
    finally:
        server.close()


def visit(peer: "Dict[str, Any]", request: bytes) -> "Dict[str, Any]":
    """Connect to a peer. Gives the bytes per second of a flood, or the error."""
    line = _socket.socket()
    try:
        line.settimeout(PATIENCE_SECONDS)
        line.connect((peer["address"].encode(), peer["port"]))
        line.sendall(peer["key"].encode() + request)
        if line.recv(1) != GREET:
            return {"Err": "another machine answers at that address"}
        if request == GREET:
            return {"Ok": 0}
        buffer, total, start = bytearray(BLOCK), 0, time.monotonic()
        while time.monotonic() < start + FLOOD_SECONDS:
            total += line.recv_into(buffer)
        return {"Ok": total / (time.monotonic() - start)}
    except OSError as error:
        return {"Err": error.strerror or "no answer"}
    finally:
        line.close()


def in_parallel(work: "Callable[[Any], Any]", items: "List[Any]", seconds: float, fallback: "Any") -> "List[Any]":
    """Do `work` for all items, with `fallback` for those that take too long."""
    results: Dict[int, Any] = {}
    waiting = list(enumerate(items))

    def serve() -> None:
        while True:
            try:
                index, item = waiting.pop()
            except IndexError:
                return
            results[index] = work(item)

    for _ in items[:AT_ONCE]:
        _thread.start_new_thread(serve, ())
    deadline = time.monotonic() + seconds * (len(items) // AT_ONCE + 1)
    while len(results) < len(items) and time.monotonic() < deadline:
        time.sleep(0.005)
    return [results.get(index, fallback) for index in range(len(items))]


def reach(_: Call, peers: "List[Dict[str, Any]]", *, flood: bool) -> "List[Any]":
    """Visit each peer."""
    request = FLOOD if flood else GREET
    return in_parallel(lambda peer: visit(peer, request), peers, 2 * PATIENCE_SECONDS, {"Err": "no answer"})


def resolve(name: str) -> "Optional[str]":
    """Return a name's IPv4 address, if it has one."""
    try:
        return _socket.gethostbyname(name)
    except (OSError, UnicodeError):
        return None


def resolve_all(_: Call, names: "List[str]") -> "List[Optional[str]]":
    """Give each name's IPv4 address, if it has one."""
    return in_parallel(resolve, names, PATIENCE_SECONDS, None)
