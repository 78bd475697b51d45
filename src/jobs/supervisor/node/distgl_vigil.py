"""Notices what no process reports: a silent node, a suspended process, a job that prints nothing."""

import time

from distgl_notices import post
from distgl_peers import JOINING_SECONDS
from distgl_threads import in_background
from distgl_verdict import verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Optional, Sequence

    from distgl_attempt import Attempt
    from distgl_messages import Stack, Stacks
    from distgl_system import Process

# Two supervisors take this long to find each other once an outage is over.
RECONNECTING_SECONDS = 4
NOTABLE_SILENCE_SECONDS = 10
# A debugger or a profiler suspends a process for a moment.
NOTABLE_SUSPENSION_ROUNDS = 5
STACKS_SECONDS = 8


class Vigil:
    """Looks at one attempt every second."""

    def __init__(self, attempt: "Attempt") -> None:
        self.attempt, self.job, self.peers = attempt, attempt.job, attempt.peers
        self.silences: Dict[int, int] = {}
        self.suspensions: Dict[int, int] = {}
        self.has_stalled = False
        self.stacks: Dict[int, List[Stack]] = {}
        self.stacks_due: Optional[float] = None

    def say(self, text: str, stacks: "Sequence[Stack]" = ()) -> None:
        """Tell whoever watches."""
        in_background(post, self.job, text, stacks)

    def make_round(self, family: "Dict[int, Process]") -> None:
        """Look at everything once."""
        for child in self.attempt.children:
            child.inspect(family)
            self.peers.output_at = max(self.peers.output_at, child.output.added_at if child.output else 0)
        self.watch_suspensions(family)
        if self.job["node"] == 0 and self.job["stall"]:
            self.watch_output()
        self.watch_links()

    def watch_links(self) -> None:
        """End the attempt when the patience has run out."""
        patience, nodes = self.job["patience"], self.job["nodes"]
        for node, peer in self.peers.by_node.items():
            name = nodes[node]["name"]
            if peer.silence > patience + RECONNECTING_SECONDS:
                return self.attempt.lose(node, f"which was silent for over {patience:g} s")
            if not peer.life and self.job["attempt"] > 1:
                return self.attempt.lose(node, "which has lost its supervisor")
            if not peer.life and node == 0 and time.monotonic() > self.attempt.began + JOINING_SECONDS:
                place = f"{name} at {nodes[0]['address']}:{self.job['port']} ({self.peers.trouble})"
                reason = f"{self.attempt.supervisor.name} cannot reach {place}"
                return self.attempt.handle(verdict("never_joined", reason))
            if node and peer.silence >= NOTABLE_SILENCE_SECONDS:
                if node not in self.silences:
                    self.say(f"{name} does not answer {nodes[0]['name']}; the job waits up to {patience:g} s for it")
                self.silences[node] = peer.silence
            elif node in self.silences and peer.life:
                self.say(f"{name} answers again, after {self.silences.pop(node)} s")
        return None

    def watch_suspensions(self, family: "Dict[int, Process]") -> None:
        """Name a process that stays suspended, and say when it goes on."""
        for child in self.attempt.children:
            pids = sorted(pid for pid in child.own(family) if family[pid].is_suspended)
            subject = f"{child.plan['label']} on {self.attempt.supervisor.name}"
            rounds = self.suspensions.pop(child.index, 0)
            if pids:
                self.suspensions[child.index] = rounds + 1
                if rounds + 1 == NOTABLE_SUSPENSION_ROUNDS:
                    self.say(f"{subject} is suspended; `kill -CONT {' '.join(map(str, pids))}` there lets it go on")
            elif rounds >= NOTABLE_SUSPENSION_ROUNDS and not child.exited.is_set:
                self.say(f"{subject} is no longer suspended")

    def watch_output(self) -> None:
        """Report the stacks once in each long silence."""
        latest = max([self.peers.output_at, *(peer.output_at for peer in self.peers.by_node.values())])
        was_stalled, self.has_stalled = self.has_stalled, time.monotonic() > latest + self.job["stall"]
        if self.stacks_due is not None and time.monotonic() > self.stacks_due:
            self.report_stall()
        elif self.has_stalled and not was_stalled and self.stacks_due is None:
            self.stacks, self.stacks_due = {}, time.monotonic() + STACKS_SECONDS
            self.attempt.order({"type": "dump"})

    def hear(self, message: "Stacks") -> None:
        """Take one node's stacks."""
        self.stacks[message["node"]] = message["stacks"]
        if self.stacks_due is not None and len(self.stacks) == len(self.job["nodes"]):
            self.report_stall()

    def report_stall(self) -> None:
        """Say what the nodes answered."""
        self.stacks_due = None
        mute = [node["name"] for slot, node in enumerate(self.job["nodes"]) if slot not in self.stacks]
        text = f"no process has printed anything for {self.job['stall']:g} s; the job goes on"
        stacks = [stack for node in sorted(self.stacks) for stack in self.stacks[node]]
        self.say(text + (f", and {', '.join(mute)} sent no stacks" if mute else ""), stacks)
