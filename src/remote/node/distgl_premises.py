"""Makes a change only if the node still gives the answers that it was planned from."""

from distgl_core import STDOUT, Call, encode, invoke, loads, text
from distgl_read import hasher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List

    Fields = Dict[str, Any]


class Listener(Call):
    """A call whose output is only hashed."""

    def __init__(self) -> None:
        super().__init__(0, has_input=False)
        self.heard = hasher("sha1", 0)

    def emit(self, data: bytes, stream: int = STDOUT) -> None:  # noqa: ARG002
        self.heard.update(data)


def without_access_times(result: "Any") -> "Any":
    """Leave out what the questions themselves change, by reading."""
    if isinstance(result, list):
        return [without_access_times(part) for part in result]
    return {**result, "atime": None} if isinstance(result, dict) else result


def holds(premise: "Fields") -> bool:
    """Ask a question again, and compare the answer as the controller would have got it."""
    listener = Listener()
    try:
        result = loads(text(encode(invoke(listener, premise["question"]))))
    except OSError:
        return False
    is_same = without_access_times(result) == without_access_times(premise["result"])
    return bool(is_same and listener.heard.hexdigest() == premise["output"])


def provided(call: Call, premises: "List[Fields]", change: "Fields") -> "Fields":
    """Return a `Verdict` of edits.rs."""
    return {"made": invoke(call, change)} if all(map(holds, premises)) else {"refused": None}
