"""One connection between two supervisors.

Every message is signed with the job's key, which reached the nodes over SSH, and is bound to its
link, direction and place. So a stranger can neither join, nor forge or replay an order.
"""

import _socket
import os

# `hmac` and `hashlib` have the same two, but first load OpenSSL.
from _blake2 import blake2b
from _operator import _compare_digest

from distgl_json import pack, unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CONNECTING_SECONDS = 2
# After an outage TCP waits up to as long again before it resends. A new connection is quicker.
QUIET_SECONDS = 5
NONCE_SIZE = 16
LONGEST_GREETING = 1 << 12


class Link:
    """One thread may send while another receives."""

    def __init__(self, connection: _socket.socket, key: str) -> None:
        self.connection, self.unread = connection, b""
        connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        connection.settimeout(QUIET_SECONDS)
        ours = os.urandom(NONCE_SIZE)
        connection.sendall(ours)
        while len(self.unread) < NONCE_SIZE:
            self.read_more()
        theirs, self.unread = self.unread[:NONCE_SIZE], self.unread[NONCE_SIZE:]
        if theirs == ours:
            raise OSError("the other end is not a supervisor")
        self.sending_key = blake2b(key.encode() + ours + theirs).digest()
        self.receiving_key = blake2b(key.encode() + theirs + ours).digest()
        self.sent = self.received = 0

    def read_more(self) -> None:
        """Wait for more bytes."""
        data = self.connection.recv(1 << 16)
        if not data:
            raise OSError("the connection closed")
        self.unread += data

    def send(self, message: object) -> None:
        """Send a message. A broken link is noticed by the receiving thread."""
        body = pack(message)
        self.sent += 1
        try:
            self.connection.sendall(signature(self.sending_key, self.sent, body) + b" " + body + b"\n")
        except OSError:
            self.hang_up()

    def receive(self) -> "Any":
        """Wait for a message. Raises OSError once the link is closed, quiet or tampered with."""
        while b"\n" not in self.unread:
            if not self.received and len(self.unread) > LONGEST_GREETING:
                raise OSError("the other end is not a supervisor")
            self.read_more()
        line, _, self.unread = self.unread.partition(b"\n")
        signed, _, body = line.partition(b" ")
        self.received += 1
        if not _compare_digest(signed, signature(self.receiving_key, self.received, body)):
            raise OSError("a message was not signed with the job's key")
        return unpack(body)

    def hang_up(self) -> None:
        """Wake the receiving thread."""
        try:
            self.connection.shutdown(_socket.SHUT_RDWR)
        except OSError:
            return


def signature(key: bytes, place: int, body: bytes) -> bytes:
    """Sign the message that has this place on its link."""
    return blake2b(b"%d %s" % (place, body), key=key).hexdigest().encode()


def listen(address: str, port: int) -> _socket.socket:
    """Open a port, on the job's address alone."""
    listener = _socket.socket()
    listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
    listener.bind((address.encode(), port))
    listener.listen(512)
    return listener


def accept(listener: _socket.socket) -> _socket.socket:
    """Wait for a connection."""
    return _socket.socket(listener.family, _socket.SOCK_STREAM, 0, listener._accept()[0])  # type: ignore[attr-defined]


def connect(address: str, port: int) -> _socket.socket:
    """Raises ConnectionRefusedError if the node answers and nothing listens there."""
    connection = _socket.socket()
    connection.settimeout(CONNECTING_SECONDS)
    connection.connect((address.encode(), port))
    return connection
