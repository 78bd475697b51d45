"""The executor's main loop: reads frames, and runs each call in a thread of its own.

Like every script that distgl sends, it runs on Python 3.6 and later, uses the standard library
alone, never reaches the node's disk, and imports what is slow only when that is needed.
frame.rs describes the wire format.
"""

import _thread
import json
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, Iterator, List, Optional

LOAD, CALL, INPUT, CANCEL = 1, 2, 3, 4
RESULT, ERROR, STDOUT, STDERR, HEARTBEAT = 11, 12, 13, 14, 15
HEADER_SIZE = 9
QUEUED_CHUNKS = 16
HEARTBEAT_SECONDS = 5
WIND_DOWN_SECONDS = 5

# The channel moves off the standard descriptors, so that no stray print can corrupt a frame.
channel_in, channel_out = os.dup(0), os.dup(1)
sending = _thread.allocate_lock()
calls: "Dict[int, Call]" = {}


class RefusedError(Exception):
    """An expected failure, whose text is the whole message for the user."""


def raw(text: str) -> bytes:
    """Encode a path or an argument, whatever the node's locale."""
    return text.encode("utf-8", "surrogateescape")


def text(data: bytes) -> str:
    """Decode what the system gave, for a JSON result."""
    return data.decode("utf-8", "replace")


def send(kind: int, number: int, body: bytes) -> None:
    """Write one frame. A closed channel is noticed by the reader, not here."""
    header = bytes([kind]) + number.to_bytes(4, "big") + len(body).to_bytes(4, "big")
    rest = memoryview(header + body)
    with sending:
        try:
            while rest:
                rest = rest[os.write(channel_out, rest) :]
        except OSError:
            return


class Call:
    """One request, given to a primitive as its first argument."""

    def __init__(self, number: int, *, has_input: bool) -> None:
        self.number = number
        self.cancelled = False
        self.on_cancel: Optional[Callable[[], None]] = None
        # While set, the executor does not exit, even when the channel has closed.
        self.must_finish = False
        self.inbox: Any = None
        if has_input:
            import queue

            self.inbox = queue.Queue(QUEUED_CHUNKS)

    def emit(self, data: bytes, stream: int = STDOUT) -> None:
        """Send output ahead of the result. Empty data only shows that work goes on."""
        if not self.cancelled:
            send(stream, self.number, data)

    def chunks(self) -> "Iterator[bytes]":
        """Yield the input. Raises if it is cut short, so that a part never passes for the whole."""
        import queue

        while not self.cancelled:
            try:
                chunk = self.inbox.get(timeout=0.2)
            except queue.Empty:
                continue
            if not chunk:
                return
            yield chunk
        raise RefusedError("the transfer was interrupted")

    def deliver(self, chunk: bytes) -> None:
        """Queue input. Waiting here is what slows a sender that is too fast."""
        import queue

        while self.number in calls:
            try:
                self.inbox.put(chunk, timeout=0.2)
            except queue.Full:
                continue
            return

    def cancel(self) -> None:
        """Tell the primitive that nobody waits for it any more."""
        self.cancelled = True
        if self.on_cancel:
            _thread.start_new_thread(self.on_cancel, ())


def describe(error: Exception) -> "Dict[str, Any]":
    """Turn an exception into an error frame's body."""
    if isinstance(error, OSError) and error.strerror:
        path = error.filename2 or error.filename
        where = ": " + text(os.fsencode(path)) if isinstance(path, (str, bytes)) else ""
        return {"message": error.strerror + where, "errno": error.errno}
    kind = "" if isinstance(error, RefusedError) else type(error).__name__ + ": "
    return {"message": kind + str(error)}


def encode(value: object) -> bytes:
    """Write JSON that is valid UTF-8 even when a name on the node is not."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "replace")


def perform(call: Call, request: "Dict[str, Any]") -> None:
    """Run a primitive and send its result."""
    try:
        primitive = getattr(sys.modules[request["script"]], request["function"])
        send(RESULT, call.number, encode(primitive(call, **request["arguments"])))
    except Exception as error:  # noqa: BLE001 - any failure belongs to the caller
        send(ERROR, call.number, encode(describe(error)))
    finally:
        calls.pop(call.number, None)


def load(body: bytes) -> None:
    """Make a script importable under its name."""
    name, source = body.split(b"\0", 1)
    module = sys.modules[text(name)] = type(sys)(text(name))
    exec(compile(source, text(name), "exec", optimize=2), module.__dict__)  # noqa: S102


def receive(size: int) -> bytes:
    """Read exactly `size` bytes, or raise EOFError."""
    parts: List[bytes] = []
    while size:
        # Without traffic, sshd would never notice a controller that vanished.
        while not select.select([channel_in], [], [], HEARTBEAT_SECONDS)[0]:
            send(HEARTBEAT, 0, b"")
        parts.append(os.read(channel_in, size))
        if not parts[-1]:
            raise EOFError
        size -= len(parts[-1])
    return b"".join(parts)


def dispatch() -> None:
    """Handle one frame."""
    header = receive(HEADER_SIZE)
    kind, number = header[0], int.from_bytes(header[1:5], "big")
    body = receive(int.from_bytes(header[5:], "big"))
    call = calls.get(number)
    if kind == LOAD:
        load(body)
    elif kind == CALL:
        request = json.loads(text(body))
        call = calls[number] = Call(number, has_input=request["input"])
        _thread.start_new_thread(perform, (call, request))
    elif kind == INPUT and call:
        call.deliver(body)
    elif kind == CANCEL and call:
        call.cancel()


def wind_down() -> None:
    """End what still runs, and give it time to remove its temporary files."""
    for call in list(calls.values()):
        call.cancel()
    deadline = time.monotonic() + WIND_DOWN_SECONDS
    while calls and (time.monotonic() < deadline or any(c.must_finish for c in list(calls.values()))):
        time.sleep(0.005)


def hello(_: Call) -> "Dict[str, Any]":
    """Describe this process, so that the controller can expand paths without asking."""
    umask = os.umask(0o022)
    os.umask(umask)
    return {
        "python": sys.executable,
        "uid": os.geteuid(),
        "gid": os.getegid(),
        "umask": umask,
        "environment": {text(name): text(value) for name, value in os.environb.items()},
    }


def serve() -> None:
    """Answer calls until the channel closes."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    try:
        while True:
            dispatch()
    finally:
        wind_down()
        os._exit(0)
