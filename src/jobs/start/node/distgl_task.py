"""What a scheduler runs on each of a job's nodes: it surveys the node, starts the supervisor, and waits for it.

distgl_driver.py asks the questions. Without that driver the job is stopped, since its scheduler has then let go of it.
"""

import contextlib
import json
import os
import signal
import sys
import threading
import time

import distgl_addresses
import distgl_control
import distgl_mirror
import distgl_preflight
import distgl_queue
import distgl_start
from distgl_claims import Holdings
from distgl_core import Call, RefusedError, describe
from distgl_create import choose_ports
from distgl_queue_files import QueuedRun
from distgl_system import CLAIM_SOCKET, abstract_sockets, native, user_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, NoReturn, Optional

    Json = Dict[str, Any]

# For a job that the scheduler does not know of, or that is still cleaning up.
CLAIM_SECONDS = 30
CALL = Call(0, has_input=False)


def await_claims(claims: "List[str]") -> None:
    """Return once no other job holds one of these names."""
    deadline = time.monotonic() + CLAIM_SECONDS
    while True:
        held = sorted(set(claims).intersection(abstract_sockets(CLAIM_SOCKET)))
        if not held:
            return
        if time.monotonic() > deadline:
            raise RefusedError(f"it runs a {held[0]} job that the scheduler does not know of, and holds one at a time")
        time.sleep(0.2)


def check(job: "Json", virtualenv: "Optional[str]", needs: "List[Json]") -> None:
    """Refuse a job that lacks its files here, or its room in /dev/shm."""
    paths, names = [need["path"] for need in needs], job["spec"]["shared_memory_names"]
    found = distgl_preflight.verify(CALL, job["workspace"], virtualenv, paths, [], [], names, True)
    for need, size in zip(needs, found["sizes"]):
        if size is None:
            raise RefusedError(f"{need['what']} {os.path.join(job['workspace'], need['path'])} is missing")
    wanted = sum(size // 100 * need["percent_in_shared_memory"] for need, size in zip(needs, found["sizes"]))
    free, taken = found["shared_memory"]["free"], found["shared_memory"]["taken"]
    if taken:
        raise RefusedError(f"the job would collide with /dev/shm/{taken[0]['name']} of {taken[0]['owner']}")
    if wanted > free:
        raise RefusedError(f"/dev/shm has {free >> 20} MiB free, and the job needs at least {wanted >> 20} MiB")


class Task:
    """Each of the driver's messages is handled by the method of its name."""

    def __init__(self, slot: int, name: str, address: str, send: "Callable[[Json], None]") -> None:
        self.slot, self.name, self.sending = slot, name, threading.Lock()
        self.address, self.channel = address, send
        self.job: Json = {}
        self.virtualenv: Optional[str] = None
        self.mirror: Optional[distgl_mirror.Mirror] = None
        self.waiter: Optional[threading.Thread] = None

    def send(self, kind: str, **content: object) -> None:
        """Send to the driver, if it is still there."""
        with self.sending:
            try:
                self.channel({"type": kind, "slot": self.slot, **content})
            except OSError:
                return

    def survey(self, job: "Json") -> None:
        """Check and describe this node."""
        self.job, workspace, wanted = job, job["workspace"], job["virtualenv"]
        await_claims(job["spec"]["claims"])
        run = QueuedRun(native(workspace), job["number"])
        if run.read("run.json").get("id") != job["id"]:
            if job["must_share"]:
                raise RefusedError(f"it does not share the workspace {workspace}, which is to hold {job['must_share']}")
            os.makedirs(run.workspace, exist_ok=True)
            self.mirror = distgl_mirror.Mirror(CALL, run, self.send)
        found = distgl_preflight.inspect(CALL, workspace, wanted["path"])
        if not found["can_write_workspace"]:
            raise RefusedError(f"the workspace {workspace} is missing, or cannot be written")
        if wanted["is_needed"] and not found["virtualenv"]:
            raise RefusedError(f"the venv {wanted['path']} has no bin/python")
        virtualenv = self.virtualenv = found["virtualenv"] and found["virtualenv_folder"]
        facts = {
            "name": self.name,
            "user": user_name(os.geteuid()),
            "home": os.path.expanduser("~").rstrip("/"),
            "workspace": workspace,
            "virtualenv": virtualenv,
            "python": sys.executable,
            "cpus": len(os.sched_getaffinity(0)),
            "packages": found["virtualenv"]["packages"] if virtualenv else {},
        }
        network = distgl_addresses.network(self.address, None)
        self.send("answer", facts=facts, busy=found["busy_ports"], network=network, is_apart=bool(self.mirror))

    def settle(self, message: "Json") -> None:
        """Take the code if some node cannot see it, and then look for the job's files."""
        job = self.job
        if message["code"]:
            run = QueuedRun(native(job["workspace"]), job["number"])
            tree = os.path.join(run.workspace, native(job["spec"]["code"]["tree"]))
            distgl_mirror.unpack_code(message["code"], os.path.join(run.folder, distgl_mirror.COPY))
            if self.mirror and distgl_mirror.unpack_code(message["code"], tree):
                self.mirror.tree = tree
        check(job, self.virtualenv, [need for need in job["needs"] if need["node"] == self.slot])
        self.send("answer")

    def choose(self, message: "Json") -> None:
        """On the first node, take the job's ports."""
        if self.slot == 0:
            holdings = Holdings(self.job["spec"]["claims"])
            ports = choose_ports(self.job["spec"], message["busy"], holdings.take_ports)
            holdings.open_door(self.job["number"], self.job["id"])
            distgl_start.reserved[self.job["id"]] = holdings
            self.send("answer", ports=ports)

    def start(self, message: "Json") -> None:
        """Start the supervisor."""
        made, private = message["made"], message["private"]
        spec = dict(self.job["spec"], is_local=message["is_local"])
        if self.mirror:
            self.mirror.begin({"run.json": json.dumps(made["run"]), "spec.json": json.dumps(spec)}, made["files"])
        distgl_start.start(CALL, spec, made["attempt"], self.slot, private, message["supervisor"], message["hook"])
        # A scheduler's SIGTERM reaches the keeper too, which needs this process to stay until it has cleaned up.
        signal.signal(signal.SIGTERM, lambda *_: None)
        self.waiter = threading.Thread(target=self.await_end)
        self.waiter.start()

    def await_end(self) -> None:
        """Tell the driver once nothing of the job is left here."""
        record = distgl_control.wait(CALL, self.job["number"], self.job["id"], None)
        if self.mirror:
            self.mirror.finish()
        self.send("ended", verdict=record and record["verdict"])

    def in_background(self, work: "Callable[[], object]") -> None:
        """Call the supervisor, if there is one, and meanwhile listen to the driver."""

        def attempt() -> None:
            with contextlib.suppress(RefusedError):
                work()

        if self.waiter:
            threading.Thread(target=attempt, daemon=True).start()

    def inquire(self, message: "Json") -> None:
        """Pass on the supervisor's answer to a question."""
        asking = (CALL, self.job["number"], self.job["id"], message["question"])
        self.in_background(lambda: self.send("reply", id=message["id"], answer=distgl_control.inquire(*asking)))

    def stop(self, message: "Json") -> None:
        """End the job."""
        request = dict(message["request"])
        at_once, job = request.pop("at_once", False), self.job
        self.in_background(lambda: distgl_control.wait(CALL, job["number"], job["id"], request, at_once=at_once))

    def leave(self, message: "Json") -> "NoReturn":
        """End the job if it still runs, and then this task, with the run's exit code."""
        self.stop({"request": {"code": 4, "reason": f"its task on {self.name} lost the run's driver"}})
        if self.waiter:
            self.waiter.join()
        if self.mirror:
            self.mirror.finish()
            self.mirror.discard()
        os._exit(message["code"])


def main(via: str, *arguments: str) -> "NoReturn":
    """Be a task."""
    slot, name, address, (send, receive) = distgl_queue.scheduler(via).join(arguments)
    task = Task(slot, name, address, send)
    while True:
        message = receive() or {"type": "leave", "code": 4}
        try:
            getattr(task, message["type"])(message)
        except (OSError, RefusedError) as error:
            task.send("refused", reason=f"{name}: {describe(error)['message']}")
