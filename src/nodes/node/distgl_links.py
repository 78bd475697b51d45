"""Primitives that try the network between the nodes."""

import _socket

import distgl_tcp
from distgl_core import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional


def listen(call: Call, address: str, key: str) -> None:
    """Answer on a random port until the call is cancelled. Emits the port."""
    server = distgl_tcp.open_door(address)
    try:
        call.emit(server.getsockname()[1].to_bytes(2, "big"))
        distgl_tcp.serve(server, key, lambda _: call.cancelled)
    finally:
        server.close()


def reach(_: Call, peers: "List[Dict[str, Any]]", *, flood: bool) -> "List[Any]":
    """Visit each peer."""
    return distgl_tcp.reach(peers, flood=flood)


def resolve(name: str) -> "Optional[str]":
    """Return a name's IPv4 address, if it has one."""
    try:
        return _socket.gethostbyname(name)
    except (OSError, UnicodeError):
        return None


def resolve_all(_: Call, names: "List[str]") -> "List[Optional[str]]":
    """Give each name's IPv4 address, if it has one."""
    return distgl_tcp.in_parallel(resolve, names, distgl_tcp.PATIENCE_SECONDS, None)
