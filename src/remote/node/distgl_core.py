"""The executor's main loop: reads frames, and has threads run the calls.

Like every script that distgl sends, it runs on Python 3.6 and later, uses the standard library
alone, never reaches the node's disk, and imports what is slow only when that is needed.
frame.rs describes the wire format.
"""

import _thread
import gc
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

LOAD, CALL, INPUT, CANCEL = 1, 2, 3, 4
RESULT, ERROR, STDOUT, STDERR, HEARTBEAT, NOTICE = 11, 12, 13, 14, 15, 16
HEADER_SIZE = 9
LARGEST_READ = 1 << 18
QUEUED_CHUNKS = 8
STALL_SECONDS = 0.02
HEARTBEAT_SECONDS = 5
WIND_DOWN_SECONDS = 5

# Most of what a short run makes is code, in which the collector finds nothing.
gc.set_threshold(20_000)
# Commands must not inherit what a login script left open.
os.closerange(3, 256)
# The channel moves off the standard descriptors, so that no stray print can corrupt a frame.
channel_in, channel_out = os.dup(0), os.dup(1)
sending = _thread.allocate_lock()
unsent: "List[bytes]" = []
calls: "Dict[int, Call]" = {}
# Calls that no thread has taken yet, each with its request.
backlog: "List[Tuple[Call, Dict[str, Any]]]" = []
# The lock on which a thread without work waits.
idle: "List[Any]" = []
following = _thread.allocate_lock()
# Runs between any call that may have changed the node and its result.
after_change: "Optional[Callable[[], None]]" = None


class RefusedError(Exception):
    """An expected failure, whose text is the whole message for the user."""


def raw(text: str) -> bytes:
    """Encode a path or an argument, whatever the node's locale."""
    return text.encode("utf-8", "surrogateescape")


def text(data: bytes) -> str:
    """Decode what the system gave, for a JSON result."""
    return data.decode("utf-8", "replace")


def json_codec(colon: str = ":", comma: str = ",") -> "Tuple[Callable[[str], Any], Callable[[Any], str]]":
    """Return `loads` and `dumps`. Importing `json` takes as long as starting Python; its C half does not."""
    try:
        fast: Any = __import__("_json")
        hooks = dict.fromkeys(("object_hook", "object_pairs_hook"))
        numbers = {"parse_int": int, "parse_float": float, "parse_constant": float}
        scan = fast.make_scanner(type("Settings", (), {"strict": True, **hooks, **numbers}))
        write = fast.make_encoder(None, None, fast.encode_basestring, None, colon, comma, False, False, True)
    except (ImportError, AttributeError, TypeError):
        import json

        return json.loads, json.JSONEncoder(ensure_ascii=False).encode
    return lambda source: scan(source, 0)[0], lambda value: "".join(write(value, 0))


loads, dumps = json_codec()


def hold(kind: int, number: int, body: bytes) -> None:
    """Keep a frame for the next `flush`, so that many share one packet."""
    with sending:
        unsent.extend((bytes([kind]), number.to_bytes(4, "big"), len(body).to_bytes(4, "big"), body))


def flush() -> None:
    """Write the frames held. A closed channel is noticed by the reader, not here."""
    with sending:
        rest = memoryview(b"".join(unsent))
        unsent.clear()
        try:
            while rest:
                rest = rest[os.write(channel_out, rest) :]
        except OSError:
            return


class Bell:
    """Lets one thread wake another. `threading` and `queue` are slow to import."""

    def __init__(self) -> None:
        self.silent = _thread.allocate_lock()

    def ring(self) -> None:
        if self.silent.locked():
            self.silent.release()

    def wait(self) -> None:
        """Return when it rings, or soon regardless."""
        self.silent.acquire(timeout=0.2)


class Call:
    """One request, given to a primitive as its first argument."""

    def __init__(self, number: int, *, has_input: bool) -> None:
        self.number = number
        self.cancelled = False
        self.on_cancel: Optional[Callable[[], None]] = None
        # While set, the executor does not exit, even when the channel has closed.
        self.must_finish = False
        self.has_input = has_input
        # A question's first output travels with its result, which mostly follows at once.
        self.holds_output = False
        self.inbox: List[bytes] = []
        self.delivered, self.taken = Bell(), Bell()
        # The calls that start when this one has ended.
        self.followers: List[Tuple[Call, Dict[str, Any]]] = []

    def emit(self, data: bytes, stream: int = STDOUT) -> None:
        """Send output ahead of the result. Empty data only shows that work goes on."""
        if not self.cancelled:
            hold(stream, self.number, data)
            if not (data and self.holds_output):
                flush()
            self.holds_output = False

    def chunks(self) -> "Iterator[bytes]":
        """Yield the input. Raises if it is cut short, so that a part never passes for the whole."""
        while not self.cancelled:
            if not self.inbox:
                self.delivered.wait()
                continue
            chunk = self.inbox.pop(0)
            self.taken.ring()
            if not chunk:
                return
            yield chunk
        raise RefusedError("the transfer was interrupted")

    def deliver(self, chunk: bytes) -> None:
        """Queue input. Waiting here is what slows a sender that is too fast."""
        while len(self.inbox) >= QUEUED_CHUNKS and self.number in calls:
            start_work(1)  # This very call may be in it.
            self.taken.wait()
        self.inbox.append(chunk)
        self.delivered.ring()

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
    return dumps(value).encode("utf-8", "replace")


def invoke(call: Call, request: "Dict[str, Any]") -> "Any":
    """Run a primitive."""
    return getattr(sys.modules[request["script"]], request["function"])(call, **request["arguments"])


def perform(call: Call, request: "Dict[str, Any]") -> None:
    """Run a primitive and hold its result."""
    call.holds_output = request.get("only_reads", False)
    try:
        if not call.cancelled:
            try:
                result = invoke(call, request)
            finally:
                if after_change and not request.get("only_reads"):
                    after_change()
            hold(RESULT, call.number, encode(result))
    except Exception as error:  # noqa: BLE001 - any failure belongs to the caller
        hold(ERROR, call.number, encode(describe(error)))
    finally:
        with following:
            calls.pop(call.number, None)
        backlog.extend(call.followers)


def work() -> None:
    """Perform calls, and wait for more unless another thread does. Starting one costs more than most calls do."""
    waking = _thread.allocate_lock()
    waking.acquire()
    while True:
        try:
            call, request = backlog.pop(0)
        except IndexError:
            flush()
            if idle:
                return
            idle.append(waking)
            waking.acquire()
            continue
        if not request.get("only_reads"):
            flush()  # A change may take long. Should a question hang, the reader flushes.
        perform(call, request)
        del call, request


def start_work(threads: int) -> None:
    """Set threads to work on the backlog, but no more than it has calls."""
    for _ in range(min(threads, len(backlog))):
        if idle:
            idle.pop().release()
        else:
            _thread.start_new_thread(work, ())


def defer(source: bytes, names: "Dict[str, Any]") -> None:
    """Define a function that is compiled when it is first called."""
    name = text(source[len(b"def ") : source.index(b"(")])
    compiled: Dict[str, Any] = {}

    def stand_in(*arguments: object, **named: object) -> object:
        if not compiled:
            exec(source, names, compiled)  # noqa: S102
            names[name] = compiled[name]
        return compiled[name](*arguments, **named)

    names[name] = stand_in


def define(source: bytes, names: "Dict[str, Any]") -> None:
    """Run a script. The formatter puts two blank lines around each function, and a run calls few of them."""
    parts = source.split(b"\n\n\n")
    for part in parts:
        if part.startswith(b"def "):
            defer(part, names)
    exec(b"\n".join(part for part in parts if not part.startswith(b"def ")), names)  # noqa: S102


def load(body: bytes) -> None:
    """Make a script importable under its name."""
    name, source = body.split(b"\0", 1)
    module = sys.modules[text(name)] = type(sys)(text(name))
    define(source, module.__dict__)


def read_into(buffer: memoryview) -> memoryview:
    """Wait for the controller. Meanwhile, see that no call waits behind one that is slow or hangs."""
    threads, is_first_wait = 1, True
    while True:
        patience = STALL_SECONDS if backlog or (is_first_wait and calls) else HEARTBEAT_SECONDS
        start_work(threads)
        if select.select([channel_in], [], [], patience)[0]:
            return buffer[: os.readv(channel_in, [buffer])]
        threads, is_first_wait = threads * (2 if backlog else 1), bool(backlog)
        if patience == HEARTBEAT_SECONDS:
            # Without traffic, sshd would never notice a controller that vanished.
            hold(HEARTBEAT, 0, b"")
        flush()


def frames() -> "Iterator[Tuple[int, int, bytes]]":
    """Yield each frame's kind, call number and body. Raises EOFError at the end."""
    buffer, unread = memoryview(bytearray(LARGEST_READ)), memoryview(b"")

    def receive(size: int) -> bytes:
        nonlocal unread
        parts = []
        while size:
            unread = unread or read_into(buffer)
            if not unread:
                raise EOFError
            parts.append(bytes(unread[:size]))
            unread, size = unread[size:], size - len(parts[-1])
        return b"".join(parts)

    while True:
        header = receive(HEADER_SIZE)
        yield header[0], int.from_bytes(header[1:5], "big"), receive(int.from_bytes(header[5:], "big"))


def dispatch(kind: int, number: int, body: bytes) -> None:
    """Handle one frame."""
    call = calls.get(number)
    if kind == LOAD:
        load(body)
    elif kind == CALL:
        request = loads(text(body))
        call = calls[number] = Call(number, has_input=request.get("input", False))
        with following:
            leader = calls.get(request.get("after"))
            (leader.followers if leader else backlog).append((call, request))
    elif kind == INPUT and call:
        call.deliver(body)
    elif kind == CANCEL and call:
        call.cancel()


def wind_down() -> None:
    """End what still runs, and give it time to remove its temporary files."""
    for call in list(calls.values()):
        call.cancel()
    start_work(1)
    deadline = time.monotonic() + WIND_DOWN_SECONDS
    while calls and (time.monotonic() < deadline or any(c.must_finish for c in list(calls.values()))):
        time.sleep(0.005)


def hello(_: Call) -> "Dict[str, Any]":
    """Describe this process, so that the controller can expand paths without asking."""
    umask = os.umask(0o022)
    os.umask(umask)
    return {
        "python": sys.executable,
        "python_version": list(sys.version_info[:2]),
        "uid": os.geteuid(),
        "umask": umask,
        "environment": {text(name): text(value) for name, value in os.environb.items()},
    }


def serve() -> None:
    """Answer calls until the channel closes."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    try:
        for frame in frames():
            dispatch(*frame)
    finally:
        wind_down()
        os._exit(0)
