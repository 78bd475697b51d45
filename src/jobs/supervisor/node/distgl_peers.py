"""The links between a job's supervisors: each node keeps one to the first node.

Every message is signed with the job's key, which reached the nodes over SSH, and is bound to its
link, direction and place. So a stranger can neither join, nor forge or replay an order.
"""

import os
import socket
import time

# `hmac` and `hashlib` have the same two, but first load OpenSSL.
from _blake2 import blake2b
from _operator import _compare_digest

from distgl_json import pack, unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from distgl_messages import Message

JOINING_SECONDS = 15
GREETING_SECONDS = 10
SILENCE_SECONDS = 25
NONCE_SIZE = 16
LONGEST_LINE = 1 << 20


class Link:
    """One connection. One thread may send while another receives."""

    def __init__(self, connection: socket.socket, key: str) -> None:
        self.connection = connection
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(GREETING_SECONDS)
        self.reader = connection.makefile("rb")
        ours = os.urandom(NONCE_SIZE)
        connection.sendall(ours)
        theirs = self.reader.read(NONCE_SIZE)
        if len(theirs) != NONCE_SIZE or theirs == ours:
            raise OSError("the other end is not a supervisor")
        self.sending_key = blake2b(key.encode() + ours + theirs).digest()
        self.receiving_key = blake2b(key.encode() + theirs + ours).digest()
        self.sent = self.received = 0

    def send(self, message: "Message") -> None:
        """Send a message. A broken link is noticed by the receiving thread."""
        body = pack(message)
        self.sent += 1
        try:
            self.connection.sendall(signature(self.sending_key, self.sent, body) + b" " + body + b"\n")
        except OSError:
            return

    def receive(self) -> "Message":
        """Wait for a message. Raises OSError once the link is closed, silent or tampered with."""
        try:
            line = self.reader.readline(LONGEST_LINE)
        except socket.timeout:
            raise OSError(f"silent for {self.connection.gettimeout():.0f} s") from None
        if not line:
            raise OSError("the connection closed")
        signed, _, body = line.rstrip(b"\n").partition(b" ")
        self.received += 1
        if not _compare_digest(signed, signature(self.receiving_key, self.received, body)):
            raise OSError("a message was not signed with the job's key")
        self.connection.settimeout(SILENCE_SECONDS)
        message: Message = unpack(body)
        return message


def signature(key: bytes, place: int, body: bytes) -> bytes:
    """Sign the message that has this place on its link."""
    return blake2b(b"%d %s" % (place, body), key=key).hexdigest().encode()


def listen(address: str, port: int) -> socket.socket:
    """Open the first node's port, on the job's address alone."""
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind((address.encode(), port))
    listener.listen(512)
    return listener


def join(address: str, port: int, key: str) -> Link:
    """Connect to the first node, which may not listen yet."""
    deadline = time.monotonic() + JOINING_SECONDS
    while True:
        connection = socket.socket()
        connection.settimeout(3)
        try:
            connection.connect((address.encode(), port))
            return Link(connection, key)
        except OSError:
            connection.close()
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
