"""Tries TCP between the nodes. It needs no executor, so that a playbook can use it too."""

import _socket
import _thread
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List

PATIENCE_SECONDS = 8
GREET, FLOOD = b"g", b"f"
FLOOD_SECONDS = 1
BLOCK = 1 << 20
# Keeps a large cluster within the usual limit on open files.
AT_ONCE = 64


def answer(descriptor: int, key: bytes, greeted: "List[int]") -> None:
    """Serve one peer, if it knows the key."""
    line = _socket.socket(_socket.AF_INET, _socket.SOCK_STREAM, 0, descriptor)
    try:
        line.settimeout(PATIENCE_SECONDS)
        request = line.recv(len(key) + 1)
        if request[:-1] == key:
            line.sendall(GREET)
            greeted.append(descriptor)
            block = os.urandom(BLOCK) if request.endswith(FLOOD) else b""
            while block:
                line.sendall(block)
    except OSError:
        return
    finally:
        line.close()


def open_door(address: str) -> "Any":
    """Listen on a random port, as DGL's clients do."""
    server: Any = _socket.socket()
    try:
        server.bind((address.encode(), 0))
        server.listen(1024)
    except OSError:
        server.close()
        raise
    server.settimeout(0.2)
    return server


def serve(server: "Any", key: str, is_over: "Callable[[int], bool]") -> None:
    """Answer peers until `is_over`, which is told how many have been greeted."""
    greeted: List[int] = []
    while not is_over(len(greeted)):
        try:
            _thread.start_new_thread(answer, (server._accept()[0], key.encode(), greeted))
        except _socket.timeout:
            continue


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

    def take_turns() -> None:
        while True:
            try:
                index, item = waiting.pop()
            except IndexError:
                return
            results[index] = work(item)

    for _ in items[:AT_ONCE]:
        _thread.start_new_thread(take_turns, ())
    deadline = time.monotonic() + seconds * (len(items) // AT_ONCE + 1)
    while len(results) < len(items) and time.monotonic() < deadline:
        time.sleep(0.005)
    return [results.get(index, fallback) for index in range(len(items))]


def reach(peers: "List[Dict[str, Any]]", *, flood: bool) -> "List[Any]":
    """Visit each peer."""
    request = FLOOD if flood else GREET
    return in_parallel(lambda peer: visit(peer, request), peers, 2 * PATIENCE_SECONDS, {"Err": "no answer"})
