"""Decides, on the first node, what starts when and how the job ended. It knows no framework.

spec/process.rs explains phases, waves and duties.
"""

import time

from distgl_peers import JOINING_SECONDS
from distgl_spec import PHASES
from distgl_verdict import time_is_up, verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, Optional, Set

    from distgl_messages import Message


class Schedule:
    """Takes the nodes' reports, and gives orders that go to all nodes."""

    def __init__(self, job: "Dict[str, Any]", order: "Callable[[Message], None]") -> None:
        self.job = job
        self.order = order
        self.began = time.monotonic()
        self.absent = set(range(1, len(job["nodes"])) if job["attempt"] == 1 else ())
        self.places = [(PHASES.index(each["phase"]), each["wave"]) for each in job["processes"]]
        self.waves = sorted({place for place in self.places if place[0] >= job["first_phase"]})
        self.phase = -1
        # Started processes that have yet to be ready, to finish their work, and to exit.
        self.unready: Set[int] = set()
        self.working: Set[int] = set()
        self.running: Set[int] = set()
        self.grace_ends: Optional[float] = None
        self.dismissed = False

    def hear(self, report: "Message") -> None:
        """Take in what happened on some node."""
        if report["type"] == "joined":
            self.absent.discard(report["node"])
        elif report["type"] == "ready":
            self.unready.discard(report["process"])
        elif report["type"] == "failed" and not self.is_excused(report["process"]):
            self.order(verdict(report["cause"], report["reason"], report["code"], report["process"]))
        elif report["type"] == "finished" or report["type"] == "exited" or report["type"] == "failed":
            self.unready.discard(report["process"])
            self.working.discard(report["process"])
            if report["type"] != "finished":
                self.running.discard(report["process"])

    def is_excused(self, process: int) -> bool:
        """Say whether this process may now fail without failing the job."""
        return self.job["processes"][process]["duty"] == "expendable" and not (self.working or self.phase_has_more())

    def phase_has_more(self) -> bool:
        """Say whether waves of the present phase have yet to start."""
        return bool(self.waves) and self.waves[0][0] == self.phase

    def advance(self) -> None:
        """Give the orders that are due."""
        elapsed, timeout = time.monotonic() - self.began, self.job["timeout"]
        if timeout is not None and self.job["elapsed"] + elapsed > timeout:
            self.order(time_is_up(timeout))
        elif self.absent:
            if elapsed > JOINING_SECONDS:
                self.order(verdict("never_joined", self.describe_absence()))
        elif self.phase_has_more():
            if not self.unready:
                self.start_wave()
        elif self.working:
            return
        elif self.running:
            self.wait_for_stragglers()
        elif self.waves:
            self.start_wave()
        else:
            self.order(verdict("finished", ""))

    def describe_absence(self) -> str:
        """Name the nodes that never joined."""
        nodes = self.job["nodes"]
        absent = ", ".join(nodes[node]["name"] for node in sorted(self.absent))
        return f"{absent} cannot reach {nodes[0]['name']} at {nodes[0]['address']}:{self.job['port']}"

    def start_wave(self) -> None:
        """Start the next processes."""
        place = self.waves.pop(0)
        wave: List[int] = [index for index, other in enumerate(self.places) if other == place]
        self.phase, self.grace_ends, self.dismissed = place[0], None, False
        self.unready = set(wave)
        self.running.update(wave)
        self.working.update(index for index in wave if self.job["processes"][index]["duty"] == "work")
        self.order({"type": "start", "processes": wave})

    def wait_for_stragglers(self) -> None:
        """Give what outlives the phase's work a grace period, then end it."""
        if self.grace_ends is None:
            self.grace_ends = time.monotonic() + self.job["grace"]
        if time.monotonic() >= self.grace_ends and not self.dismissed:
            self.dismissed = True
            self.order({"type": "dismiss"})
