"""Hands the pool's files to the other nodes over TCP, for `distgl env`, whose master may have no login on them."""

from __future__ import annotations

import hmac
import os
import shutil
import socket
import socketserver
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

import locks
from environment import turn
from node import Failure, Json, progress

TIMEOUT = 60


class Door(TypedDict):
    address: str
    port: int
    key: str  # Keeps strangers out.


def serve(store: str, address: str, key: str) -> Json:
    """Hold the store for one sync, tell the port, and offer the pool until this process is ended."""
    pool = Path(store, "wheels")

    class Handler(socketserver.StreamRequestHandler):
        timeout = TIMEOUT

        def handle(self) -> None:
            with suppress(OSError):
                given, _, name = self.rfile.readline(1000).strip().partition(b" ")
                if hmac.compare_digest(given, key.encode()) and b"/" not in name and not name.startswith(b"project-"):
                    with (pool / os.fsdecode(name)).open("rb") as file:
                        self.connection.sendfile(file)

    class Server(socketserver.ThreadingTCPServer):
        request_queue_size, daemon_threads = 256, True

    pool.mkdir(parents=True, exist_ok=True)
    with turn(store), Server((address, 0), Handler) as server:
        print(server.server_address[1], flush=True)
        server.serve_forever()
    return {}


def fetch(door: Door, names: list[str], lock: Json, inbox: Path) -> None:
    if names:
        progress(f"receiving {len(names)} of the master's files")
    for name in names:
        try:
            with socket.create_connection((door["address"], door["port"]), TIMEOUT) as link:
                link.sendall(f"{door['key']} {name}\n".encode())
                with link.makefile("rb") as source, (inbox / name).open("wb") as file:
                    shutil.copyfileobj(source, file, 1 << 20)
        except OSError as error:
            raise Failure(
                f"cannot get {name} from the master at {door['address']}, port {door['port']}: {error}\n"
                "as for a job, TCP must pass between the nodes on all ports; `distgl doctor` checks that, and the disk"
            ) from None
        if not locks.is_intact(inbox / name, lock):
            raise Failure(f"the master's {name} arrived with another hash; sync again")
