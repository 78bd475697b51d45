"""A lock says exactly what each node's venv is made of. The master keeps its files in a pool.

wanted   what was asked for: the framework, the Python version and the requirements
wheels   the names of the wheels to install
uv       the name of uv's wheel; absent if pip made the lock, as in distgl 0.1.0
python   the name of a Python's archive, if some node has no such Python
sha256   the hash of each of those files; absent if pip made the lock
built    those wheels that were built from source, which gives another hash each time
sources  a digest of the sources that were named
pylock   the name of the pylock.toml that says where each package came from
origins  for each built wheel, a digest of all that it was built from
names    by a digest of its URL, the name of each package that tells it only with torch at hand
imports  the projects that the proof imports, beside those of `wanted`
options  a digest of the indexes that the user's project names

`distgl env` adds the `source` that the user named, the `framework` that the proof trains with, the `unproved`
projects that it leaves out, and the `python_executable`.

`wanted` has the key `project` if the user gave one. It is the digest of the project's bundle.
"""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any, Mapping
from urllib.parse import urlsplit

from node import Json

SOURCES = ("pip_index_url", "pytorch_index_url", "dgl_find_links_url")
TOOLS = ("uv", "python", "pylock")


def files(lock: Json) -> list[str]:
    return list(dict.fromkeys([*lock["wheels"], *(lock[key] for key in TOOLS if lock.get(key))]))


def bundle(wanted: Json) -> str:
    """Its name in the pool. It holds the user's sources, so it stays on the master."""
    return f"project-{wanted['project']}.tar" if wanted.get("project") else ""


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def is_intact(path: Path, lock: Json) -> bool:
    import zipfile

    if "sha256" not in lock:
        return zipfile.is_zipfile(path)
    return path.is_file() and sha256(path) == lock["sha256"][path.name]


def sources_digest(sources: Mapping[str, Any]) -> str:
    """A new password is no new source. The URLs stay out of the lock, which every user may read."""
    urls = [urlsplit(str(sources[name]).rstrip("/")) for name in SOURCES]
    plain = [url._replace(netloc=url.netloc.rpartition("@")[2]).geturl() for url in urls]
    return hashlib.sha256("\n".join(plain).encode()).hexdigest()[:16]


def holds(lock: Json, wanted: Json, sources: Mapping[str, Any], remembered: Json) -> bool:
    """Whether there is nothing to resolve. A lock that names no sources came from the remembered ones."""
    used = lock.get("sources") or sources_digest({**sources, **remembered})
    return lock.get("wanted") == wanted and used == sources_digest(sources)
