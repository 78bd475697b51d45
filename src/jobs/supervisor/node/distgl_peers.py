"""Keeps each supervisor in touch with the first node's, through outages.

A message is kept until the other side confirms it, and is sent again on the next connection, so
none is lost or doubled. Each supervisor listens on a port. Where a node refuses a connection to
that port, its supervisor is gone; mere silence proves nothing.
"""

import _thread
import os
import time

from distgl_threads import in_background
from distgl_wire import Link, accept, connect, listen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from typing import Any, Callable, Dict, List, Optional

    from distgl_messages import Hello, Message

JOINING_SECONDS = 15
BEAT_SECONDS = 1
RETRY_SECONDS = 0.5


class Peer:
    """Another node. `life` names its present supervisor, and is None while none is known."""

    def __init__(self, node: int, tell: "Callable[[Message], None]") -> None:
        self.node, self.tell = node, tell
        self.life: Optional[str] = None
        self.link: Optional[Link] = None
        self.sent = self.heard = 0
        self.unconfirmed: List[Dict[str, Any]] = []
        # Counted in beats, so that time in which this node stood still is not held against the other.
        self.silence = 0
        self.output_at = time.monotonic()
        self.lock = _thread.RLock()

    def send(self, message: "Message") -> None:
        """Send a message now, or once there is a link."""
        with self.lock:
            self.sent += 1
            self.unconfirmed.append({"serial": self.sent, "message": message})
            if self.link:
                self.link.send(self.unconfirmed[-1])

    def beat(self, output_at: float) -> None:
        """Show that this side lives, what it has heard, and for how long its processes have printed nothing."""
        with self.lock:
            self.silence += BEAT_SECONDS if self.life else 0
            if self.link:
                self.link.send({"heard": self.heard, "quiet": time.monotonic() - output_at})

    def lose(self, life: "Optional[str]") -> None:
        """Forget a supervisor that is gone."""
        with self.lock:
            if life and life == self.life:
                self.life, self.heard, self.silence, self.unconfirmed = None, 0, 0, []
                self.tell({"type": "lost", "node": self.node})

    def converse(self, link: Link, life: str) -> None:
        """Use this link until it breaks."""
        with self.lock:
            if self.link:
                self.link.hang_up()
            if life != self.life:
                self.lose(self.life)
                self.tell({"type": "joined", "node": self.node})
            self.link, self.life, self.silence = link, life, 0
            for each in self.unconfirmed:
                link.send(each)
        try:
            while True:
                self.take(link, link.receive())
        except OSError:
            with self.lock:
                self.link = None if self.link is link else self.link

    def take(self, link: Link, packet: "Dict[str, Any]") -> None:
        """Take a beat, or a message that was not heard before."""
        with self.lock:
            if self.link is not link:
                return
            self.silence = 0
            if "heard" in packet:
                self.unconfirmed = [each for each in self.unconfirmed if each["serial"] > packet["heard"]]
                self.output_at = time.monotonic() - packet["quiet"]
            elif packet["serial"] > self.heard:
                self.heard = packet["serial"]
                self.tell(packet["message"])


class Peers:
    """On the first node all others, and elsewhere the first. Raises OSError if the port cannot be opened."""

    def __init__(self, job: "Dict[str, Any]", tell: "Callable[[Message], None]") -> None:
        self.nodes, self.key, self.port, node = job["nodes"], job["key"], job["port"], job["node"]
        self.by_node = {other: Peer(other, tell) for other in ([0] if node else range(1, len(self.nodes)))}
        self.output_at = time.monotonic()
        self.trouble = ""
        if not self.by_node:
            return
        self.listener = listen(self.nodes[node]["address"], 0 if node else self.port)
        self.hello: Hello = {"node": node, "life": os.urandom(8).hex(), "port": self.listener.getsockname()[1]}
        in_background(self.call_first_node if node else self.admit)
        in_background(self.beat)

    def send(self, message: "Message") -> None:
        """Send to the first node or, from there, to all others."""
        for peer in self.by_node.values():
            peer.send(message)

    def beat(self) -> None:
        """Beat for ever."""
        while True:
            time.sleep(BEAT_SECONDS)
            for peer in self.by_node.values():
                peer.beat(self.output_at)

    def admit(self) -> None:
        """Accept connections for ever."""
        while True:
            try:
                in_background(self.greet, accept(self.listener))
            except (OSError, RuntimeError):
                time.sleep(RETRY_SECONDS)

    def greet(self, connection: "socket") -> None:
        """Serve a peer that knows the job's key. Once its link breaks, find out whether it lives."""
        try:
            link = Link(connection, self.key)
            hello: Hello = link.receive()
            link.send(self.hello)
            peer = self.by_node[hello["node"]]
            peer.converse(link, hello["life"])
        except OSError:
            return
        finally:
            connection.close()
        while not peer.link and peer.life == hello["life"]:
            try:
                connect(self.nodes[peer.node]["address"], hello["port"]).close()
            except ConnectionRefusedError:
                peer.lose(hello["life"])
            except OSError:
                pass
            time.sleep(RETRY_SECONDS)

    def call_first_node(self) -> None:
        """Connect to the first node, which may not listen yet, and again whenever the link breaks."""
        peer, pause = self.by_node[0], 0.01
        while True:
            try:
                link = Link(connect(self.nodes[0]["address"], self.port), self.key)
                link.send(self.hello)
                peer.converse(link, link.receive()["life"])
                link.hang_up()
                pause = 0.01
            except OSError as error:
                self.trouble = error.strerror or str(error)
                if isinstance(error, ConnectionRefusedError):
                    peer.lose(peer.life)
            time.sleep(pause)
            pause = min(pause * 1.2, RETRY_SECONDS)
