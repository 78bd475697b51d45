"""Gathers the nodes after a failed attempt, and has the first of them make the next one."""

import json
import os
import time

import distgl_spec
from distgl_claims import Holdings
from distgl_notices import post
from distgl_permissions import make_folder
from distgl_run_files import write_file
from distgl_system import busy_ports, names_in, native, refresh, slurp
from distgl_threads import in_background
from distgl_verdict import time_is_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

    from distgl_messages import End, Message, Verdict, Waiting
    from distgl_supervisor import Supervisor

    Json = Dict[str, Any]

# Ending its processes and writing their logs can take a healthy node this long.
CLEARING_SECONDS = 15
NOTABLE_WAIT_SECONDS = 5
# The ports of so many attempts are not used again.
SHUNNED_ATTEMPTS = 10

# The claims on the ports of the latest restart.
ports: "Optional[Holdings]" = None


def read_json(path: str) -> "Any":
    """Return None for a file that is missing or damaged."""
    try:
        return json.loads(slurp(path).decode("utf-8-sig"))
    except ValueError:
        return None


def final(ended: "Verdict", addition: str = "") -> "End":
    """End the run with a verdict that is known already."""
    return {"type": "end", "verdict": {**ended, "reason": ended["reason"] + addition}, "is_final": True}


class Gathering:
    """The time between two attempts on one node. `failure` is why the last one ended, as far as it knows."""

    def __init__(self, supervisor: "Supervisor", failure: "Verdict") -> None:
        self.supervisor, self.job, self.failure = supervisor, supervisor.job, failure
        self.waiting: Dict[int, Waiting] = {}
        self.run: Optional[Json] = None
        self.is_over = self.is_making = self.has_spoken = False
        self.began = self.hope_since = time.monotonic()

    def wait(self) -> "Optional[End]":
        """Return None when the supervisor's `job` is the next attempt's, or else how the run ends."""
        in_background(self.watch_workspace)
        try:
            while True:
                message = self.supervisor.next_message() or self.decide()
                if not message:
                    continue
                if message["type"] == "end" and message["is_final"]:
                    return self.supervisor.declare(message)
                if message["type"] == "again":
                    return self.take_up(message["next"], message["attempts"])
                if message["type"] == "lost":
                    self.waiting.pop(message["node"], None)
                    self.waiting.pop(self.job["node"], None)
                elif message["type"] == "waiting":
                    self.waiting[message["node"]] = message
        finally:
            self.is_over = True

    def watch_workspace(self) -> None:
        """Read the run's record, which a node that has just booted may not see yet. Any node's end is the run's."""
        while not self.is_over:
            folder = refresh(native(self.job["workspace"]), self.job["folder"])
            for name in sorted(names_in(folder)):
                end = name.startswith("node-") and name.endswith(".json") and read_json(os.path.join(folder, name))
                if end:
                    return self.supervisor.inbox.put(final(end["verdict"]))
            run = read_json(os.path.join(folder, "run.json"))
            if run and run.get("id") == self.job["id"] and not self.run:
                self.run = run
            time.sleep(0.5)
        return None

    def decide(self) -> "Optional[Message]":
        """Do what is due, and return the end of the run if it has come."""
        job, now, peers = self.job, time.monotonic(), self.supervisor.peers
        if self.run and job["node"] not in self.waiting:
            self.waiting[job["node"]] = self.describe()
            if job["node"]:
                peers.send(self.waiting[job["node"]])
        if job["node"] and peers.by_node[0].link:
            self.hope_since = now
        if self.run and not job["node"] and job["timeout"] is not None and self.elapsed(self.run) > job["timeout"]:
            return time_is_up(job["timeout"])
        slots = [0] if job["node"] else [slot for slot in range(len(job["nodes"])) if slot not in self.waiting]
        absent = ", ".join(job["nodes"][slot]["name"] for slot in slots)
        if now > self.hope_since + job["patience"] + CLEARING_SECONDS:
            late = f"{absent} was not back" if self.run and absent else "the workspace did not answer"
            return final(self.first_failure(), f"; it could not start again, since {late} within {job['patience']:g} s")
        if self.run and not absent and not self.is_making:
            self.is_making = True
            in_background(self.make_attempt, self.run, dict(self.waiting))
        elif absent and not job["node"] and now > self.began + NOTABLE_WAIT_SECONDS and not self.has_spoken:
            self.has_spoken = True
            text = f"{self.first_failure()['reason']}; waiting up to {job['patience']:g} s for {absent}, to start again"
            in_background(post, self.last_job(self.run), text)
        return None

    def describe(self) -> "Waiting":
        """Say that this node is ready, and what the next attempt must know of it."""
        attempt = self.supervisor.attempt
        return {
            "type": "waiting",
            "node": self.job["node"],
            "after": self.job["attempt"],
            "verdict": self.failure,
            "phase": attempt.phase if attempt else 0,
            "busy_ports": busy_ports(),
        }

    def first_failure(self) -> "Verdict":
        """A node that merely lost contact yields to one that knows the cause."""
        reports = sorted(self.waiting.values(), key=lambda each: (-each["after"], each["node"]))
        causes = [each["verdict"] for each in reports] + [self.failure]
        return min(causes, key=lambda each: each["cause"] == "lost_contact")

    def elapsed(self, run: "Json") -> float:
        """The time limit counts from the first attempt."""
        return float(time.time() - run["attempts"][0]["started"])

    def last_job(self, run: "Optional[Json]") -> "Json":
        """Return `job` with the latest attempt's logs, which a new supervisor knows only from the record."""
        number = run["attempts"][-1]["number"] if run else self.job["attempt"]
        return dict(self.job, logs=distgl_spec.logs_folder(self.job["number"], number))

    def make_attempt(self, run: "Json", waiting: "Dict[int, Waiting]") -> None:
        """Choose the ports, write the files and the record, and hand the attempt to the loop."""
        job, failure, tell = self.job, self.first_failure(), self.supervisor.inbox.put
        last, allowed = run["attempts"][-1], job["restarts"] + 1
        if last["number"] >= allowed:
            return tell(final(failure))
        spec, first = job["charter"]["spec"], job["charter"]["attempt"]
        busy = {port for each in waiting.values() for port in each["busy_ports"]}
        busy.update(port for each in run["attempts"][-SHUNNED_ATTEMPTS:] for port in each["ports"].values())
        wanted = dict(spec, ports=[each for each in spec["ports"] if each["name"] != "supervisor"])
        try:
            chosen = dict(distgl_spec.choose_ports(wanted, busy, new_holdings().take_ports), supervisor=job["port"])
            attempt = dict(first, number=last["number"] + 1, ports=chosen, elapsed=self.elapsed(run))
            attempt["first_phase"] = max(each["phase"] for each in waiting.values())
            text = f"attempt {last['number']} of {allowed} failed: {failure['reason']}; starting again"
            post(self.last_job(run), text)
            entry = {"number": attempt["number"], "started": time.time(), "nodes": last["nodes"], "ports": chosen}
            attempts = [*run["attempts"][:-1], dict(last, verdict=failure), entry]
            record(job, dict(run, attempts=attempts), attempt)
        except (OSError, distgl_spec.SpecError) as error:
            return tell(final(failure, f"; it could not start again: {error}"))
        return tell({"type": "again", "next": attempt, "attempts": attempts})

    def take_up(self, attempt: "Json", attempts: "List[Json]") -> "Optional[End]":
        """Make the next attempt this node's, or say why it cannot be."""
        charter, slot = self.job["charter"], self.job["node"]
        if slot:
            new_holdings().take_ports(distgl_spec.listening_ports(charter["spec"], attempt, slot, fixed=False))
        else:
            self.supervisor.peers.send({"type": "again", "next": attempt, "attempts": attempts})
        if slot and self.run and charter["spec"].get("is_local"):
            try:
                record(self.job, dict(self.run, attempts=attempts), attempt)
            except OSError as error:
                return self.supervisor.declare(final(self.failure, f"; it could not start again: {error}"))
        for child in self.supervisor.attempt.children if self.supervisor.attempt else ():
            child.release()
        self.supervisor.job = distgl_spec.job_of(charter, attempt, slot, self.job["hook"])
        return None


def new_holdings() -> Holdings:
    """Give up the ports of the restart before."""
    global ports  # noqa: PLW0603
    ports = Holdings([])
    return ports


def record(job: "Json", run: "Json", attempt: "Json") -> None:
    """Write an attempt's files, and the run's record."""
    workspace = native(job["workspace"])
    for file in distgl_spec.fill(job["charter"]["spec"]["files"], attempt, None):
        write_file(workspace, os.path.join(workspace, native(file["path"])), file["content"].encode())
    logs = distgl_spec.logs_folder(job["number"], attempt["number"])
    make_folder(os.path.join(workspace, logs), os.stat(workspace))
    content = json.dumps(run, indent=2, ensure_ascii=False) + "\n"
    write_file(workspace, os.path.join(workspace, job["folder"], "run.json"), content.encode())
