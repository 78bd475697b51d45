"""Fetches package files from URLs."""

import os
import subprocess
import tempfile

from distgl_core import Call, RefusedError, text
from distgl_http import OK, content, exchange

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict

# An archive's magic, its first member, and the header of the second: the control files.
ARCHIVE_START = 8 + 60 + 4 + 60


def start(request: "Dict[str, Any]") -> "Any":
    """Return a response that can be read."""
    response, outcome = exchange(request, None)
    if outcome["status"] != OK:
        raise RefusedError("Failure downloading " + request["url"] + ", " + outcome["reason"])
    return response


def control(_: Call, request: "Dict[str, Any]") -> str:
    """Return the control fields of a package file, downloading only its start."""
    with start(request) as response, tempfile.NamedTemporaryFile() as part:
        header = response.read(ARCHIVE_START)
        size = header[-12:-2].strip()
        if not header.startswith(b"!<arch>\n") or not size.isdigit():
            raise RefusedError(request["url"] + " is not a Debian package")
        part.write(header + response.read(int(size) + 1))
        part.flush()
        return text(subprocess.check_output(["dpkg-deb", "--field", part.name]))


def download(call: Call, request: "Dict[str, Any]") -> str:
    """Save a package file where `apt-get clean` would also find it, and return its path."""
    descriptor, path = tempfile.mkstemp(".deb", "distgl-", "/var/cache/apt/archives")
    try:
        with open(descriptor, "wb") as file, start(request) as response:
            os.fchmod(descriptor, 0o644)
            file.writelines(content(call, request, response))
    except BaseException:
        os.unlink(path)
        raise
    return path
