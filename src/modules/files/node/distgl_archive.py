"""Primitives for unpacking archives."""

import os
import tempfile
import time
import zipfile
import zlib

import distgl_http
import distgl_write
from distgl_core import Call, RefusedError, raw

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any, Dict, List, Optional

held: "Dict[str, IO[bytes]]" = {}


def hold(call: Call, request: "Optional[Dict[str, Any]]") -> str:
    """Keep a download, or the call's input, in a file with no name, which no crash can leave behind."""
    chunks = call.chunks()
    if request:
        response, summary = distgl_http.exchange(request, None)
        if summary["status"] != distgl_http.OK:
            raise RefusedError("Failure downloading " + request["url"] + ": " + summary["reason"])
        chunks = distgl_http.content(call, request, response)
    # /tmp may be small, or in memory.
    file = tempfile.TemporaryFile(dir="/var/tmp" if os.access("/var/tmp", os.W_OK) else None)  # noqa: S108, SIM115
    file.writelines(chunks)
    file.flush()
    path = "/proc/" + os.readlink("/proc/self") + "/fd/" + str(file.fileno())
    held[path] = file
    return path


def release(_: Call, path: str) -> None:
    """Drop a file that `hold` keeps, if it is one."""
    if path in held:
        held.pop(path).close()


def has_content(path: str, member: zipfile.ZipInfo) -> bool:
    """Whether a file is what unpacking `member` would give."""
    name = raw(path)
    if member.filename.endswith("/"):
        return os.path.isdir(name)
    if os.path.islink(name):
        return zlib.crc32(os.readlink(name)) == member.CRC
    if not os.path.isfile(name) or os.path.getsize(name) != member.file_size:
        return False
    crc = 0
    for chunk in distgl_write.chunks_of(name):
        crc = zlib.crc32(chunk, crc)
    return crc == member.CRC


def zip_members(_: Call, path: str, folder: str) -> "Optional[List[Dict[str, Any]]]":
    """List a zip file, and compare each member with what is in `folder`. None for another kind of file."""
    with open(raw(path), "rb") as file:
        if file.read(2) != b"PK" or not zipfile.is_zipfile(file):
            return None
        members = zipfile.ZipFile(file).infolist()
    return [
        {
            "name": member.filename,
            "permissions": member.external_attr >> 16 & 0o777,
            "modified": time.mktime((*member.date_time, 0, 0, -1)),
            "same": has_content(os.path.join(folder, member.filename.lstrip("/")), member),
        }
        for member in members
    ]
