"""Makes a change only if the node still gives the answers that it was planned from."""

from distgl_core import STDOUT, Call, encode, invoke, loads, text
from distgl_read import hasher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List

    Fields = Dict[str, Any]

MICROSECOND = 1e-6


class Listener(Call):
    """A call whose output is only hashed."""

    def __init__(self) -> None:
        super().__init__(0, has_input=False)
        self.heard = hasher("sha1", 0)

    def emit(self, data: bytes, stream: int = STDOUT) -> None:  # noqa: ARG002
        self.heard.update(data)


def is_same(found: "Any", expected: "Any") -> bool:
    """Leave out access times, which the questions themselves move. The controller may round a float's last bit."""
    if isinstance(found, dict) and isinstance(expected, dict):
        names = {*found, *expected} - {"atime"}
        return found == expected or all(is_same(found.get(name), expected.get(name)) for name in names)
    if isinstance(found, list) and isinstance(expected, list):
        return len(found) == len(expected) and all(map(is_same, found, expected))
    if isinstance(found, float) and isinstance(expected, float):
        return abs(found - expected) < MICROSECOND
    return bool(found == expected)


def holds(premise: "Fields") -> bool:
    """Ask a question again, and compare the answer as the controller would have got it."""
    listener = Listener()
    try:
        result = loads(text(encode(invoke(listener, premise["question"]))))
    except OSError:
        return False
    return is_same(result, premise["result"]) and bool(listener.heard.hexdigest() == premise["output"])


def provided(call: Call, premises: "List[Fields]", change: "Fields") -> "Fields":
    """Return a `Verdict` of edits.rs."""
    return {"made": invoke(call, change)} if all(map(holds, premises)) else {"refused": None}
