"""The socket at which the job's own user waits for its end, asks for it, or puts a question."""

import _socket
import os
import sys

from distgl_json import pack, unpack
from distgl_threads import in_background
from distgl_wire import accept

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List


class Door:
    """A caller sends nothing, or one line: a question as `ask`, or else a request to stop."""

    def __init__(
        self, descriptor: int, stop: "Callable[[Dict[str, Any]], None]", answer: "Callable[[str], object]"
    ) -> None:
        self.listener = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, descriptor)
        self.stop, self.answer = stop, answer
        self.callers: List[_socket.socket] = []

    def admit(self) -> None:
        """Accept callers for ever."""
        while True:
            caller = accept(self.listener)
            credentials = caller.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
            if int.from_bytes(credentials[4:8], sys.byteorder) == os.geteuid():
                self.callers.append(caller)
                in_background(self.hear, caller)
            else:
                caller.close()

    def hear(self, caller: _socket.socket) -> None:
        """Act on a caller's line. One that just disconnects is forgotten."""
        with open(caller.fileno(), "rb", closefd=False) as stream:
            line = stream.readline()
        request = unpack(line) if line.endswith(b"\n") else None
        if request and "ask" not in request:
            self.stop(request)
            return
        self.callers.remove(caller)
        if request:
            reply(caller, {"answer": self.answer(request["ask"])})

    def announce(self, record: object) -> None:
        """Give all who wait the node's record."""
        for caller in list(self.callers):
            reply(caller, record)


def reply(caller: _socket.socket, answer: object) -> None:
    """Send a line, unless the caller has left."""
    try:
        caller.settimeout(1)
        caller.sendall(pack(answer) + b"\n")
    except OSError:
        return
