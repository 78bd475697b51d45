"""Primitives that look at TCP ports."""

import socket
import time

from distgl_core import Call, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import List, Optional

LONGEST_GREETING = 1 << 20


def connect(call: Call, host: str, port: int, timeout: float, listen: float) -> "Optional[str]":
    """Return what a port sends within `listen` seconds. None if it takes no connection."""
    try:
        connection = socket.create_connection((host, port), timeout)
    except OSError:
        return None
    received, deadline = b"", time.monotonic() + listen
    with connection:
        while time.monotonic() < deadline and len(received) < LONGEST_GREETING and not call.cancelled:
            connection.settimeout(max(deadline - time.monotonic(), 0.01))
            try:
                chunk = connection.recv(1 << 16)
            except OSError:
                break
            if not chunk:
                break
            received += chunk
    return text(received)


def addresses(_: Call, hosts: "List[str]") -> "List[str]":
    """Resolve names to all their addresses."""
    return [str(found[4][0]).split("%")[0] for host in hosts for found in socket.getaddrinfo(host, None)]
