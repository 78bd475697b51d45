"""One attempt on one node: starts its processes as the schedule orders, and ends them."""

import time

import distgl_shm
from distgl_child import Child
from distgl_spec import PHASES
from distgl_system import names_in
from distgl_threads import in_background
from distgl_verdict import verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

    from distgl_messages import End, Message
    from distgl_schedule import Schedule
    from distgl_supervisor import Supervisor
    from distgl_system import Process
    from distgl_vigil import Vigil

ROUND_SECONDS = 1
WORKSPACE_SECONDS = 3


class Attempt:
    """`phase` is the latest that has begun."""

    def __init__(self, supervisor: "Supervisor") -> None:
        self.supervisor, self.job = supervisor, supervisor.job
        self.ledger, self.peers = supervisor.ledger, supervisor.peers
        self.children: List[Child] = []
        self.family: Dict[int, Process] = {}
        self.killed: List[str] = []
        self.phase: int = self.job["first_phase"]
        self.ending: Optional[End] = None
        self.vigil: Optional[Vigil] = None
        self.schedule: Optional[Schedule] = None
        self.began = self.peers.output_at = time.monotonic()
        if self.job["node"] == 0:
            import distgl_schedule

            self.schedule = distgl_schedule.Schedule(self.job, self.order)

    def run(self) -> "End":
        """Return how the attempt ended, once nothing of it is left."""
        self.ledger.entries["attempt"] = self.job["attempt"]
        self.ledger.save()
        next_round, shared_memory = self.began + ROUND_SECONDS, names_in(distgl_shm.FOLDER)
        while not self.ending:
            if self.schedule:
                self.schedule.advance()
            message = None if self.ending else self.supervisor.next_message()
            self.enter_children()
            if message:
                self.handle(message)
            else:
                shared_memory, earlier = names_in(distgl_shm.FOLDER), shared_memory
                if shared_memory != earlier:
                    self.ledger.track()
            if time.monotonic() > next_round and not self.ending:
                next_round = time.monotonic() + ROUND_SECONDS
                self.make_round()
        return self.wind_up(self.ending)

    def enter_children(self) -> None:
        """Claim what torch names after the processes. One may make such a file and end before the next look."""
        own = [f"torch_{child.pid}_*" for child in self.children if child.pid]
        names = self.job["shared_memory_names"] + own
        if names != self.ledger.entries["shared_memory_names"]:
            self.ledger.entries["shared_memory_names"] = names
            self.ledger.save()

    def make_round(self) -> None:
        """Do what is due every second. A job that is over sooner loads none of it."""
        import distgl_vigil

        self.ledger.restore(self.job["hook"])
        family = self.family = self.ledger.track()
        if self.vigil:
            self.supervisor.begin_readings()
        self.vigil = self.vigil or distgl_vigil.Vigil(self)
        self.vigil.make_round(family)

    def tell(self, message: "Message") -> None:
        """Hand a message to the loop, from any thread."""
        message["attempt"] = self.job["attempt"]
        self.supervisor.inbox.put(message)

    def order(self, message: "Message") -> None:
        """Have all nodes act on the first node's decision."""
        message["attempt"] = self.job["attempt"]
        if message["type"] != "end":
            self.peers.send(message)
        self.handle(message)

    def handle(self, message: "Message") -> None:
        """Act on one message."""
        number = self.job["attempt"]
        if message["type"] == "end" and message["is_final"]:
            self.ending = self.supervisor.declare(message)
        elif message.get("attempt", number) != number:
            return
        elif message["type"] == "end":
            message["attempt"], message["is_final"] = number, number > self.job["restarts"]
            self.ending = self.supervisor.declare(message)
        elif message["type"] == "lost":
            self.lose(message["node"], "which has lost its supervisor")
        elif message["type"] == "start":
            self.start(message["processes"])
        elif message["type"] == "dismiss":
            for child in self.children:
                child.dismiss(f"was ended: it still ran {self.job['grace']:g} s after the work was done")
        elif message["type"] == "dump":
            in_background(self.send_stacks)
        elif not self.schedule:
            if message["type"] != "joined":
                self.peers.send(message)
        elif message["type"] == "stacks" and self.vigil:
            self.vigil.hear(message)
        else:
            self.schedule.hear(message)

    def lose(self, node: int, why: str) -> None:
        """End the attempt, which cannot go on without that node."""
        reason = f"{self.supervisor.name} lost contact with {self.job['nodes'][node]['name']}, {why}"
        self.handle(verdict("lost_contact", reason))

    def start(self, indexes: "List[int]") -> None:
        """Start those of the processes that are this node's."""
        for index in indexes:
            plan = self.job["processes"][index]
            self.phase = PHASES.index(plan["phase"])
            if plan["node"] == self.job["node"]:
                self.children.append(Child(self.job, index, self.tell))
                in_background(self.children[-1].run, self.ledger.folder)

    def send_stacks(self) -> None:
        """Answer the first node's order."""
        import distgl_stacks

        self.tell({"type": "stacks", "node": self.job["node"], "stacks": distgl_stacks.collect(self.children)})

    def wind_up(self, ending: "End") -> "End":
        """End the processes, and wait for their last output."""
        for child in self.children:
            child.dismiss()
        deadline = time.monotonic() + 1
        for child in self.children:
            child.spawned.wait(deadline - time.monotonic())
        self.enter_children()
        if ending["verdict"]["state"] in ("stopped", "timed out"):
            import distgl_farewell

            self.killed = distgl_farewell.give_time_to_save(self)
        # A process that announced its own failure gets no SIGTERM, so that its exit handlers can finish.
        left = self.ledger.clear({child.pid for child in self.children if "failed" in child.told})
        deadline = time.monotonic() + WORKSPACE_SECONDS
        for child in self.children:
            for event in (child.exited, child.drained) if child.pid else ():
                event.wait(deadline - time.monotonic())
        if left["survivors"] and not ending["is_final"]:
            ending, name = {**ending, "is_final": True}, self.supervisor.name
            ending["verdict"]["reason"] += f"; it cannot start again: a process on {name} survived SIGKILL"
            self.supervisor.declare(ending)
        return ending

    def summary(self) -> "Dict[str, Any]":
        """Return what became of the processes, for the node's record."""
        return {"processes": [child.summary() for child in self.children], "killed": self.killed}
