"""Supervises a job's processes on one node, with or without a controller.

Threads wait for processes, peers and callers, and put what happens into one queue. The loop that
reads it never touches the workspace.
"""

import os
import queue
import signal
import socket
import struct
import threading
import time

import distgl_note
import distgl_peers
import distgl_run_files
import distgl_shm
from distgl_child import Child
from distgl_json import pack, unpack
from distgl_schedule import Schedule, verdict
from distgl_system import names_in, native, refresh, remove

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, Optional

    from distgl_ledger import Ledger
    from distgl_messages import End, Event, Message
    from distgl_peers import Link

TICK_SECONDS = 0.1
ROUND_SECONDS = 1
WORKSPACE_SECONDS = 3


def in_background(work: "Callable[..., None]", *arguments: object) -> threading.Thread:
    """Start a thread that does not hold up the exit."""
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def store(job: "Dict[str, Any]", ending: "End", processes: "List[Dict[str, Any]]") -> "Dict[str, Any]":
    """Write this node's record, waiting only briefly for the workspace. Returns the record."""
    record = {"version": distgl_run_files.VERSION, "attempt": job["attempt"], "node": job["node"]}
    record.update(ended=time.time(), verdict=ending["verdict"], processes=processes)
    workspace = native(job["workspace"])

    def write() -> None:
        for path in job["files"]:
            if job["node"] == 0 and not path.startswith(job["folder"] + "/"):
                remove(os.path.join(workspace, native(path)))
        path = os.path.join(refresh(workspace, job["folder"]), f"node-{job['node']}.json")
        distgl_run_files.write_file(workspace, path, pack(record))
        distgl_note.discard(job["id"])

    distgl_note.conclude(job["id"], record)
    in_background(write).join(WORKSPACE_SECONDS)
    return record


class Supervisor:
    """Raises OSError if the first node's port cannot be opened. `sockets` are the one for callers, then the claims."""

    def __init__(self, job: "Dict[str, Any]", ledger: "Ledger", sockets: "List[int]") -> None:
        self.job, self.ledger = job, ledger
        self.name = job["nodes"][job["node"]]["name"]
        self.events: queue.Queue[Event] = queue.Queue()
        self.children: List[Child] = []
        self.links: List[Link] = []
        self.callers: List[socket.socket] = []
        self.ending: Optional[End] = None
        self.was_signalled = False
        self.door, *self.claims = (socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, each) for each in sockets)
        self.schedule = Schedule(job, self.order) if job["node"] == 0 else None
        self.listener = None
        if self.schedule and self.schedule.absent:
            self.listener = distgl_peers.listen(job["nodes"][0]["address"], job["port"])

    def run(self) -> None:
        """Supervise until the job ends, then leave nothing of it."""
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "was_signalled", True))
        in_background(self.answer_callers)
        if self.listener:
            in_background(self.admit_peers, self.listener)
        elif not self.schedule:
            in_background(self.join_first_node)
        next_round, shared_memory = time.monotonic() + TICK_SECONDS, names_in(distgl_shm.FOLDER)
        while not self.ending:
            try:
                self.handle(self.events.get(timeout=TICK_SECONDS))
            except queue.Empty:
                shared_memory, earlier = names_in(distgl_shm.FOLDER), shared_memory
                if shared_memory != earlier:
                    self.ledger.track()
            if self.schedule and not self.ending:
                self.schedule.advance()
            if time.monotonic() > next_round and not self.ending:
                next_round = time.monotonic() + ROUND_SECONDS
                self.make_round()
        self.wind_up(self.ending)

    def make_round(self) -> None:
        """Do what is due every second."""
        if self.was_signalled:
            self.handle(verdict("stop_requested", f"its supervisor on {self.name} was told to end"))
        self.send({"type": "beat"})
        self.ledger.restore(self.job["hook"])
        family = self.ledger.track()
        for child in self.children:
            child.inspect(family)

    def send(self, message: "Message") -> None:
        """Send to the first node or, from there, to all others."""
        for link in self.links:
            link.send(message)

    def order(self, message: "Message") -> None:
        """Have all nodes act on the schedule's decision."""
        if message["type"] != "end":
            self.send(message)
        self.handle(message)

    def handle(self, message: "Event") -> None:
        """Act on one event."""
        if message["type"] == "end":
            self.ending = message
            self.send(message)
        elif message["type"] == "start":
            self.start(
                [each for each in message["processes"] if self.job["processes"][each]["node"] == self.job["node"]]
            )
        elif message["type"] == "dismiss":
            for child in self.children:
                child.dismiss(f"was ended: it still ran {self.job['grace']:g} s after the work was done")
        elif message["type"] == "linked":
            self.links.append(message["link"])
            self.handle({"type": "joined", "node": message["node"]})
        elif self.schedule:
            self.schedule.hear(message)
            if self.listener and not self.schedule.absent:
                self.listener.shutdown(socket.SHUT_RDWR)
                self.listener = None
        else:
            self.send(message)

    def start(self, indexes: "List[int]") -> None:
        """Start processes of this node."""
        for index in indexes:
            self.children.append(Child(self.job, index, self.events.put))
            in_background(self.children[-1].run, self.ledger.folder)

    def admit_peers(self, listener: socket.socket) -> None:
        """Accept connections until all nodes have joined."""
        with listener:
            while self.listener:
                try:
                    in_background(self.greet, listener.accept()[0])
                except (OSError, RuntimeError):
                    time.sleep(TICK_SECONDS)

    def greet(self, connection: socket.socket) -> None:
        """Take a peer's messages if they are signed with the job's key, and else close the connection."""
        with connection:
            try:
                link = distgl_peers.Link(connection, self.job["key"])
                first = link.receive()
            except OSError:
                return
            if first["type"] == "joined":
                self.events.put({"type": "linked", "link": link, "node": first["node"]})
                self.hear_peer(link, first["node"])

    def join_first_node(self) -> None:
        """Connect to the first node, and hear its orders."""
        first, port = self.job["nodes"][0], self.job["port"]
        try:
            link = distgl_peers.join(first["address"], port, self.job["key"])
        except OSError as error:
            reason = f"{self.name} cannot reach {first['name']} at {first['address']}:{port} ({error})"
            self.events.put(verdict("never_joined", reason))
            return
        self.events.put({"type": "linked", "link": link, "node": self.job["node"]})
        self.hear_peer(link, 0)

    def hear_peer(self, link: "Link", node: int) -> None:
        """Queue a peer's messages. The job cannot outlive the link."""
        try:
            while True:
                message = link.receive()
                if message["type"] != "beat":
                    self.events.put(message)
        except OSError as error:
            reason = f"{self.name} lost contact with {self.job['nodes'][node]['name']} ({error.strerror or error})"
            self.events.put(verdict("lost_contact", reason))

    def answer_callers(self) -> None:
        """Let the job's own user wait for its end, or ask for it."""
        while True:
            caller = self.door.accept()[0]
            _, user, _ = struct.unpack("3I", caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user == os.geteuid():
                self.callers.append(caller)
                in_background(self.hear_caller, caller)
            else:
                caller.close()

    def hear_caller(self, caller: socket.socket) -> None:
        """Stop the job if the caller sends a request. A caller that just disconnects is forgotten."""
        request = caller.makefile("rb").readline()
        if request.endswith(b"\n"):
            self.events.put(verdict("stop_requested", **unpack(request)))
        elif not self.ending:
            self.callers.remove(caller)

    def wind_up(self, ending: "End") -> None:
        """End the processes, write the record, free the claims, and only then answer the callers."""
        for child in self.children:
            child.dismiss()
        deadline = time.monotonic() + 1
        for child in self.children:
            child.spawned.wait(max(deadline - time.monotonic(), 0))
        # A process that announced its own failure gets no SIGTERM, so that its exit handlers can finish.
        self.ledger.sweep({child.pid for child in self.children if "failed" in child.told})
        deadline = time.monotonic() + WORKSPACE_SECONDS
        for child in self.children:
            for event in (child.exited, child.drained) if child.pid else ():
                event.wait(max(deadline - time.monotonic(), 0))
        record = store(self.job, ending, [child.summary() for child in self.children])
        for claim in self.claims:
            claim.close()
        for caller in list(self.callers):
            try:
                caller.settimeout(1)
                caller.sendall(pack(record) + b"\n")
            except OSError:
                continue
