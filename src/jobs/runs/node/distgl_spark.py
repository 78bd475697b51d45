"""Spark: the run's driver stays on the first host and calls spark-submit, and each barrier task connects back to it.

start/node/distgl_spark_app.py is the application.
"""

import os
import signal
import socket
import subprocess
import threading
from hmac import compare_digest

from distgl_core import RefusedError, channel_in, channel_out
from distgl_json import pack, unpack
from distgl_queue_files import PROGRAM, QueuedRun, command_for
from distgl_system import native, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, Optional, Tuple

    Json = Dict[str, Any]
    Channel = Tuple[Callable[[Json], None], Callable[[], Optional[Json]]]

LOG, APPLICATION = "spark.log", "queue/distgl_spark_app.py"
TOKEN_SIZE = 32
GREETING_SECONDS = 10


def submit(run: QueuedRun, driver: "List[str]", _: "List[str]") -> "Tuple[str, str]":
    """Start the driver, which outlives this login. The job's id is its host and its process id."""
    if not command_for("spark-submit"):
        raise RefusedError(
            "spark-submit is not on the PATH: list a host that has it first, or run `distgl setup -e spark=true`"
        )
    with open(run.path(LOG), "ab") as log:
        process = subprocess.Popen(
            driver, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=run.folder, start_new_session=True
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return f"{os.uname()[1]}/{process.pid}", ""


def cancel(ticket: "Json") -> None:
    """End a driver that does not heed the request to stop, and spark-submit with it."""
    host, _, pid = ticket["job"].rpartition("/")
    if host != os.uname()[1]:
        raise RefusedError(f"its driver is on {host}: list that host first")
    os.killpg(int(pid), signal.SIGKILL)


def reports(tickets: "Dict[QueuedRun, Json]") -> "Dict[int, Json]":
    """Report on each run, by its number. It lasts as long as its driver."""
    found: Dict[int, Json] = {}
    for run, ticket in tickets.items():
        host, _, pid = ticket["job"].rpartition("/")
        if host != os.uname()[1]:
            found[run.number] = {"kind": "unknown", "reason": f"its driver is on {host}"}
        elif f"/runs/{run.number}/{PROGRAM}\0".encode() in slurp(f"/proc/{pid}/cmdline"):
            nodes = "one node" if ticket["slots"] == 1 else f"{ticket['slots']} nodes"
            found[run.number] = {"kind": "running", "reason": f"Spark has yet to give it executors on {nodes}"}
        else:
            found[run.number] = {"kind": "forgotten", "reason": f"its driver on {host} is gone"}
    return found


class Crew:
    """The tasks, as the driver sees them. `hear` gets each one's messages, and None once all are gone."""

    # A JVM takes long to end.
    leaving_seconds = 60

    def __init__(self, run: QueuedRun, order: "Json", hear: "Callable[[Optional[Json]], None]") -> None:
        self.job, self.hear = f"{os.uname()[1]}/{os.getpid()}", hear
        # Each admits one task, once.
        self.tokens = [os.urandom(TOKEN_SIZE) for _ in range(order["slots"])]
        self.lines: Dict[bytes, socket.socket] = {}
        self.readers: List[threading.Thread] = []
        self.told: List[bytes] = []
        self.lock = threading.Lock()
        self.listener = socket.socket()
        self.listener.listen(len(self.tokens) + 16)
        job = {"port": self.listener.getsockname()[1], "tokens": self.tokens, "python": order["python"]}
        job.update(name=f"distgl-{run.number}", program=slurp(run.path(PROGRAM)))
        with open(os.open(run.path(APPLICATION), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"{order['application']}\nmain({job!a})\n")
        argv = [
            *(command_for("spark-submit") or ["spark-submit"]),
            *map(native, order["arguments"]),
            run.path(APPLICATION),
        ]
        self.process = subprocess.Popen(argv)
        threading.Thread(target=self.admit, daemon=True).start()
        threading.Thread(target=self.await_spark, args=(run,), daemon=True).start()

    def admit(self) -> None:
        """Accept connections until all tasks have come."""
        with self.listener:
            while True:
                try:
                    line = self.listener.accept()[0]
                except OSError:
                    return
                threading.Thread(target=self.listen, args=(line,), daemon=True).start()

    def listen(self, line: socket.socket) -> None:
        """Pass on a task's messages, if it has a token."""
        with line, line.makefile("rb") as incoming:
            try:
                line.settimeout(GREETING_SECONDS)
                token = incoming.read(TOKEN_SIZE)
                with self.lock:
                    if token in self.lines or not any(compare_digest(token, each) for each in self.tokens):
                        return
                    line.settimeout(None)
                    self.lines[token] = line
                    self.readers.append(threading.current_thread())
                    if len(self.lines) == len(self.tokens):
                        self.listener.shutdown(socket.SHUT_RDWR)
                    line.sendall(b"".join(self.told))
                for message in incoming:
                    self.hear(unpack(message))
            except (OSError, ValueError):
                return

    def await_spark(self, run: QueuedRun) -> None:
        """The tasks outlive Spark's own processes, so that they can clean up."""
        code = self.process.wait()
        self.hear({"type": "abandoned", "reason": f"spark-submit exited with code {code}: {run.last_words(LOG, 2)}"})
        for reader in list(self.readers):
            reader.join()
        self.hear(None)

    def tell(self, message: "Json") -> None:
        """Send a message to all tasks, also to those that are yet to come."""
        body = pack(message) + b"\n"
        with self.lock:
            if len(self.lines) < len(self.tokens):
                self.told.append(body)
            for line in self.lines.values():
                try:
                    line.sendall(body)
                except OSError:
                    continue
            if message["type"] == "leave" and len(self.lines) < len(self.tokens):
                self.process.terminate()  # It may still wait for executors.

    def is_undisturbed(self) -> bool:
        """Spark knows nothing that the driver does not."""
        return True


def join(arguments: "List[str]") -> "Tuple[int, str, str, Channel]":
    """In a task: return its slot, its node's name and address, and how to send to the driver and receive."""
    incoming, outgoing = open(channel_in, "rb"), open(channel_out, "wb")

    def send(message: "Json") -> None:
        outgoing.write(pack(message) + b"\n")
        outgoing.flush()

    def receive() -> "Optional[Json]":
        try:
            return dict(unpack(incoming.readline()))
        except (OSError, ValueError):
            return None

    return int(arguments[0]), os.uname()[1], arguments[1], (send, receive)
