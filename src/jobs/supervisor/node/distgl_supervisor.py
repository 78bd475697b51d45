"""Supervises a job on one node, through all of its attempts, with or without a controller.

Threads wait for processes, peers and callers, and put what happens into one inbox. The loop that
reads it never touches the workspace.
"""

import _signal  # type: ignore[import-not-found]  # `signal` is slow to import
import os
import time

import distgl_note
import distgl_run_files
from distgl_attempt import WORKSPACE_SECONDS, Attempt
from distgl_door import Door
from distgl_json import pack
from distgl_peers import Peers
from distgl_system import native, refresh, remove
from distgl_threads import Inbox, in_background
from distgl_verdict import verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

    from distgl_ledger import Ledger
    from distgl_messages import End, Message

TICK_SECONDS = 0.1
# A node that shuts down sends SIGTERM, and SIGHUP just after it. That is a loss, and no request to stop.
HANG_UP_SECONDS = 0.3


def store(job: "Dict[str, Any]", ending: "End", summary: "Dict[str, Any]") -> "Dict[str, Any]":
    """Write this node's record, waiting only briefly for the workspace. Returns the record."""
    record = {**distgl_note.record_of(job, ending), **summary}
    workspace = native(job["workspace"])

    def write() -> None:
        for path in job["files"]:
            if job["node"] == 0 and not path.startswith(job["folder"] + "/"):
                remove(os.path.join(workspace, native(path)))
        path = os.path.join(refresh(workspace, job["folder"]), f"node-{job['node']}.json")
        if job["attempt"] or not os.path.exists(path):
            distgl_run_files.write_file(workspace, path, pack(record))
        distgl_note.discard(job["id"])

    distgl_note.conclude(job, ending)
    in_background(write).wait(WORKSPACE_SECONDS)
    return record


class Supervisor:
    """Raises OSError if its port cannot be opened. `sockets` are the one for callers, then the claims."""

    def __init__(self, job: "Dict[str, Any]", ledger: "Ledger", sockets: "List[int]") -> None:
        self.job, self.ledger = job, ledger
        self.name = job["nodes"][job["node"]]["name"]
        self.inbox = Inbox()
        self.door, self.claims = Door(sockets[0], self.stop, self.answer), sockets[1:]
        self.attempt: Optional[Attempt] = None
        self.was_signalled = self.must_kill = self.takes_readings = False
        _signal.signal(_signal.SIGTERM, lambda *_: setattr(self, "was_signalled", True))
        self.peers = Peers(job, self.inbox.put)

    def run(self, lapse: "Optional[End]") -> None:
        """Supervise until the run ends, and leave nothing of it. `lapse` is how this node's last supervisor went."""
        in_background(self.door.admit)
        ending = self.declare(lapse) if lapse else self.run_attempt()
        while not ending["is_final"]:
            import distgl_restart

            ending = distgl_restart.Gathering(self, ending["verdict"]).wait() or self.run_attempt()
        record = store(self.job, ending, self.attempt.summary() if self.attempt else {})
        self.ledger.close()
        for claim in self.claims:
            os.close(claim)
        self.door.announce(record)

    def run_attempt(self) -> "End":
        """Run the attempt that `job` describes, until nothing of it is left."""
        self.attempt = Attempt(self)
        return self.attempt.run()

    def begin_readings(self) -> None:
        """Start the thread that takes readings, once."""
        if not self.takes_readings:
            import distgl_readings

            self.takes_readings = True
            in_background(distgl_readings.keep, self)

    def next_message(self) -> "Optional[Message]":
        """Wait briefly for something to happen."""
        message = self.inbox.get(TICK_SECONDS)
        if self.was_signalled:
            # The signal may have reached the job's processes too, and then their end is no failure.
            self.was_signalled = False
            time.sleep(HANG_UP_SECONDS)
            return verdict("stop_requested", f"its supervisor on {self.name} was told to end")
        return message

    def declare(self, ending: "End") -> "End":
        """Tell the other nodes of an end. A final one is noted at once, so that no later fault revives the job."""
        self.peers.send(ending)
        if ending["is_final"]:
            distgl_note.conclude(self.job, ending)
        return ending

    def stop(self, request: "Dict[str, Any]") -> None:
        """Take a caller's request to stop."""
        self.must_kill = self.must_kill or request.get("at_once", False)
        self.inbox.put(verdict("stop_requested", request["reason"], request["code"]))

    def answer(self, question: str) -> object:
        """Answer a caller, in its own thread."""
        if question == "stacks":
            import distgl_stacks

            return distgl_stacks.collect(self.attempt.children if self.attempt else [])
        return self.job["charter"] if question == "charter" else None
