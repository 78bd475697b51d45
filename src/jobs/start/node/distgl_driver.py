"""Does for a scheduler's run what the controller does over SSH: it has the nodes surveyed, and makes attempt 1.

It then stays until the supervisors have ended, passes on a request to stop, and closes the record. Its exit code is
the run's. It knows no scheduler: that has a `Crew`, which starts distgl_task.py on each node and carries messages.
"""

import contextlib
import json
import os
import queue
import signal
import subprocess
import time

import distgl_addresses
import distgl_mirror
import distgl_queue
import distgl_records
from distgl_core import RefusedError, describe, raw
from distgl_create import first_attempt
from distgl_queue_files import ANSWER, ORDER, QUESTION, STOP, TICKET, QueuedRun, verdict
from distgl_run_files import write_file
from distgl_spec import run_folder
from distgl_system import native, remove

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, NoReturn, Optional

    Json = Dict[str, Any]

TICK_SECONDS = 0.2
# From the first task's answer to the last one's.
MEETING_SECONDS = 300
STRAGGLING_SECONDS = 20


class StoppedError(Exception):
    """The run is to end before it has started."""


def places(surveys: "List[Json]") -> "List[Json]":
    """Give each node its address, by the rule that holds over SSH."""
    networks = {each["facts"]["name"]: each["network"] for each in surveys}
    if len(networks) < len(surveys):
        raise RefusedError("two of its tasks were placed on one node, of " + ", ".join(networks))
    nodes = []
    for survey, (name, choice) in zip(surveys, distgl_addresses.choose(networks, {}).items()):
        own = [it for it in survey["network"]["addresses"] if it["is_first"] and it["interface"] == choice["interface"]]
        if choice["problem"] or not own:
            raise RefusedError(f"{name} has no IPv4 address of its own for other nodes")
        nodes.append(dict(survey["facts"], address=own[0]["address"], interface=choice["interface"]))
    return nodes


class Driver:
    """The secrets leave the disk as soon as it exists."""

    def __init__(self, run: QueuedRun) -> None:
        self.run, self.order, self.spec = run, run.read(ORDER), run.read("spec.json")
        remove(run.path(ORDER))
        if not (self.order and self.spec):
            raise RefusedError("the stored job is gone or damaged")
        self.events: queue.Queue[Optional[Json]] = queue.Queue()
        self.stop: Json = {}
        # Why the scheduler let go of the tasks, if it did.
        self.abandonment = ""
        self.files: List[str] = []
        # By the id of the latest question.
        self.answers: Dict[str, List[Any]] = {}
        self.was_signalled = self.is_alone = False
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "was_signalled", True))
        self.crew = distgl_queue.scheduler(self.order["via"]).Crew(run, self.order, self.events.put)

    def next_message(self) -> "Json":
        """Wait briefly for a task's message, and note what else has happened."""
        self.stop = self.run.read(STOP) or self.stop
        if self.was_signalled and not self.stop:
            self.stop = {"code": 99, "reason": "its scheduler told it to end"}
        try:
            message = self.events.get(timeout=TICK_SECONDS)
        except queue.Empty:
            message = {"type": "tick"}
        self.is_alone = self.is_alone or message is None
        if message and message["type"] == "abandoned":
            self.abandonment = message["reason"]
        elif message and message["type"] == "file":
            # A full disk here is no reason to end a job that runs elsewhere.
            with contextlib.suppress(OSError):
                distgl_mirror.store(self.run, message)
        return message or {"type": "tick"}

    def ask(self, question: "Json", count: int) -> "List[Json]":
        """Send a message to all tasks, and return the answers of the first `count`."""
        self.crew.tell(question)
        answers: Dict[int, Json] = {}
        deadline = float("inf")
        while len(answers) < count:
            message = self.next_message()
            if self.stop:
                raise StoppedError
            if message["type"] in ("refused", "abandoned"):
                raise RefusedError(message["reason"])
            if message["type"] == "answer":
                answers[message["slot"]] = message
                deadline = min(deadline, time.monotonic() + MEETING_SECONDS)
            elif self.is_alone or time.monotonic() > deadline:
                said = self.run.last_words(self.order["via"] + ".log")
                raise RefusedError(
                    f"{count - len(answers)} of its {count} tasks did not start" + (said and ": " + said)
                )
        return [answers[slot] for slot in range(count)]

    def start(self) -> None:
        """Survey the nodes, record the attempt, and have the supervisors started."""
        run, order = self.run, self.order
        known = {name: order[name] for name in ("id", "workspace", "virtualenv", "needs", "must_share")}
        surveys = self.ask({"type": "survey", "spec": self.spec, "number": run.number, **known}, order["slots"])
        nodes, is_local = places(surveys), any(survey["is_apart"] for survey in surveys)
        code = self.spec.get("code") if is_local else None
        packed = code and distgl_mirror.pack_code(os.path.join(run.workspace, native(code["tree"])))
        self.ask({"type": "settle", "code": packed}, order["slots"])
        [chosen] = self.ask({"type": "choose", "busy": sorted({port for it in surveys for port in it["busy"]})}, 1)
        made = first_attempt(self.spec, order["id"], run.number, nodes, chosen["ports"])
        # This leaves the queued record as it is if the job's files cannot be written.
        distgl_records.write_run(run.workspace, run.number, {}, made["files"])
        made["run"]["via"], self.files = order["via"], made["run"]["files"]
        write_file(
            run.workspace, run.path("run.json"), raw(json.dumps(made["run"], indent=2, ensure_ascii=False) + "\n")
        )
        private = {
            "id": order["id"],
            "key": os.urandom(32).hex(),
            "secrets": order["secrets"],
            "masked": order["masked"],
        }
        guards = {name: order[name] for name in ("supervisor", "hook")}
        self.crew.tell({"type": "start", "made": made, "is_local": is_local, "private": private, **guards})

    def await_end(self) -> "Dict[int, Json]":
        """Return the last word of each task that has one. A dead node's is not awaited for long."""
        ends: Dict[int, Json] = {}
        told: Json = {}
        deadline = float("inf")
        while len(ends) < self.order["slots"] and not self.is_alone and time.monotonic() < deadline:
            message = self.next_message()
            if message["type"] in ("ended", "refused"):
                ends[message["slot"]] = message
            if message["type"] in ("ended", "refused", "abandoned"):
                deadline = min(deadline, time.monotonic() + STRAGGLING_SECONDS + (self.spec.get("stop_grace") or 0))
            if message["type"] == "refused":
                self.stop = self.stop or {"code": 1, "reason": "it could not start on all nodes"}
            if message["type"] == "abandoned":
                self.stop = self.stop or {"code": 4, "reason": message["reason"]}
            if self.stop != told:
                self.crew.tell({"type": "stop", "request": self.stop})
                told = self.stop
            self.relay_question(message)
        return ends

    def relay_question(self, message: "Json") -> None:
        """Pass a new question to the supervisors, and their answers back."""
        question = self.run.read(QUESTION)
        if question and question["id"] not in self.answers:
            self.answers = {question["id"]: []}
            self.crew.tell({"type": "inquire", **question})
        if message["type"] == "reply" and message["id"] in self.answers:
            self.answers[message["id"]].append(message["answer"])
            with contextlib.suppress(OSError):
                self.run.write(ANSWER, self.answers)

    def drive(self) -> int:
        """Take the run to its end, and return its exit code."""
        overruling, first = None, None
        try:
            self.start()
            ends = self.await_end()
            for end in ends.values():
                if end["type"] == "refused":
                    raise RefusedError(end["reason"])
            first = ends.get(0, {}).get("verdict") or next(iter(self.run.own_verdicts().values()), None)
            if not first or (self.abandonment and first["state"] == "stopped"):
                overruling = verdict("supervisor_killed", self.abandonment or "its tasks ended without a verdict")
        except StoppedError:
            overruling = verdict("stop_requested", self.stop["reason"], self.stop["code"])
        except (OSError, RefusedError) as error:
            overruling = verdict("never_started", describe(error)["message"])
        code = int((overruling or first or {})["code"])
        self.dismiss(code)
        if not self.run.read(TICKET).get("job"):
            self.run.write(TICKET, dict(self.run.read(TICKET), job=self.crew.job))
        # Otherwise the scheduler knows the cause, and is asked for it once the job is over.
        if not code or self.run.has(STOP) or (not self.was_signalled and self.crew.is_undisturbed()):
            self.run.close(overruling)
        return code

    def dismiss(self, code: int) -> None:
        """Let the tasks go. The first supervisor removes the job's files only if it lives and shares the workspace."""
        self.crew.tell({"type": "leave", "code": code})
        for path in (path for path in self.files if not path.startswith(run_folder(self.run.number) + "/")):
            remove(os.path.join(self.run.workspace, native(path)))
        for end in (self.crew.process.terminate, self.crew.process.kill):
            try:
                self.crew.process.wait(self.crew.leaving_seconds)
            except subprocess.TimeoutExpired:
                end()


def main(workspace: str, number: str) -> "NoReturn":
    """Be a run's driver."""
    run = QueuedRun(workspace, int(number))
    try:
        code = Driver(run).drive()
    except (OSError, RefusedError) as error:
        code = 1
        os.write(2, ("distgl: " + describe(error)["message"] + "\n").encode())
    run.remove_private()
    os._exit(code)
