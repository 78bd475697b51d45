"""What sending and receiving a folder share. manifest.rs describes the format."""

import struct

from distgl_core import raw

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List

LENGTH = struct.Struct(">Q")
ENTRY = struct.Struct(">IQqHH")
CONTENT = struct.Struct(">Qq")
WHOLE, SPOILED = b"\1", b"\0"
PARTIAL = b".distgl-partial-"
RECORDS = b".distgl"
SECRETS = b".secrets.yml"


def excluder(rules: "List[Dict[str, Any]]") -> "Callable[[bytes, bool], bool]":
    """Make a test of a path and of whether it is a folder, from the rules that excludes.rs compiled."""
    if not rules:
        return lambda _path, _is_folder: False
    import re

    tests = [(re.compile(raw(rule["expression"]), re.DOTALL).fullmatch, rule) for rule in rules]

    def is_excluded(path: bytes, is_folder: bool) -> bool:  # noqa: FBT001 - called as a plain test
        for fits, rule in tests:
            if (is_folder or not rule["folders_only"]) and fits(path):
                return bool(rule["excludes"])
        return False

    return is_excluded
