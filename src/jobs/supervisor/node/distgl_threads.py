"""What a supervisor needs of `threading` and `queue`, whose import would cost a short job a tenth of its time."""

import _thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable, List, Optional

    from distgl_messages import Message


class Flag:
    """Is set once, by one thread. Any number may wait for that."""

    def __init__(self) -> None:
        self.is_set = False
        self.gate = _thread.allocate_lock()
        self.gate.acquire()

    def set(self) -> None:
        if not self.is_set:
            self.is_set = True
            self.gate.release()

    def wait(self, seconds: "Optional[float]" = None) -> bool:
        if self.gate.acquire(timeout=-1 if seconds is None else max(seconds, 0)):
            self.gate.release()
        return self.is_set


class Inbox:
    """Any thread puts, and one gets."""

    def __init__(self) -> None:
        self.messages: List[Message] = []
        self.empty, self.ringing = _thread.allocate_lock(), _thread.allocate_lock()

    def put(self, message: "Message") -> None:
        self.messages.append(message)
        with self.ringing:
            if self.empty.locked():
                self.empty.release()

    def get(self, seconds: float) -> "Optional[Message]":
        """Return the oldest message, or None after at most that long."""
        if not self.messages:
            self.empty.acquire(timeout=seconds)
        return self.messages.pop(0) if self.messages else None


def in_background(work: "Callable[..., object]", *arguments: object) -> Flag:
    """Start a thread that does not hold up the exit. The flag is set when it ends."""
    done = Flag()

    def run() -> None:
        try:
            work(*arguments)
        finally:
            done.set()

    _thread.start_new_thread(run, ())
    return done
