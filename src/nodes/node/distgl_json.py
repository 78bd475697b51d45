"""JSON for a job's own files and messages. The `json` module would import `re`, which doubles a Python's start."""

from distgl_core import json_codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

loads, dumps = json_codec(": ", ", ")


def pack(value: object) -> bytes:
    """Write one line of JSON. A byte of a name that is not UTF-8 becomes an escape, which `unpack` restores."""
    return dumps(value).encode("utf-8", "backslashreplace")


def unpack(data: bytes) -> "Any":
    """Read JSON, or raise ValueError."""
    try:
        return loads(data.decode().lstrip())
    except (StopIteration, SystemError, RecursionError):
        raise ValueError("not JSON") from None
