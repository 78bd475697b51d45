"""Streams files down a chain of nodes. Each keeps them and passes them on, so no link carries them twice.

The first node starts `receive` on the others over SSH, with this file's text. So it imports no other of this folder.
"""

from __future__ import annotations

import hmac
import json
import os
import socket
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Iterator

if TYPE_CHECKING:
    from pathlib import Path

START = "import json;exec(json.loads(input()));receive()"
# A login script may print other lines.
PORT_MARK = "distgl-relay-port"
CONNECT_SECONDS = 5
SILENCE_SECONDS = 60


def connect(door: tuple[str, int], key: str) -> socket.socket:
    link = socket.create_connection(door, CONNECT_SECONDS)
    link.settimeout(SILENCE_SECONDS)
    link.sendall(key.encode())
    return link


def feed(door: tuple[str, int], key: str, files: list[Path]) -> None:
    """Only the receivers' exit codes tell who got the files."""
    with suppress(OSError), connect(door, key) as link:
        for path in files:
            with path.open("rb") as file:
                link.sendfile(file)


def receive() -> None:
    """Read the order, tell a port, read the next node's door, and take the stream. Fails unless all is stored."""
    order = json.loads(input())
    with socket.create_server((order["address"], 0)) as server:
        print(f"\n{PORT_MARK} {server.getsockname()[1]}", flush=True)
        following, onward = json.loads(input()), None
        with suppress(OSError):
            onward = connect((following[0], following[1]), order["key"]) if following else None
        source = _admit(server, order["key"].encode())
    for name, size in order["files"]:
        with open(os.path.join(order["inbox"], name), "wb") as file:
            for block in _blocks(source, size):
                file.write(block)
                try:
                    if onward:
                        onward.sendall(block)
                except OSError:
                    onward = None


def _admit(server: socket.socket, key: bytes) -> socket.socket:
    server.settimeout(2 * CONNECT_SECONDS)
    while True:
        link, _ = server.accept()
        link.settimeout(CONNECT_SECONDS)
        with suppress(OSError):
            if hmac.compare_digest(link.recv(len(key)), key):
                link.settimeout(SILENCE_SECONDS)
                return link
        link.close()


def _blocks(source: socket.socket, size: int) -> Iterator[memoryview]:
    buffer = memoryview(bytearray(1 << 20))
    while size:
        length = source.recv_into(buffer[:size])
        if not length:
            sys.exit("the stream ended early")
        size -= length
        yield buffer[:length]
