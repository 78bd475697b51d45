"""What the venv in use left on the master. It spares a small change the downloads and builds of the rest."""

from __future__ import annotations

import zipfile
from email.parser import BytesHeaderParser
from pathlib import Path

import packages
from environment import PYLOCK
from node import VENV_RECORD, Json, read_text, venv_record


class Earlier:
    def __init__(self, pool: Path = Path(), venv: Path | None = None) -> None:
        self.pool, self.venv = pool, venv
        self.lock: Json = venv_record(venv).get("lock", {}) if venv else {}
        # The versions to keep, as far as the requirements allow.
        self.pylock = ""
        # The hashes of the pool's files that nothing has touched since the venv was built of them.
        self.files: dict[str, str] = {}
        if venv and self.lock:
            built_at = (venv / VENV_RECORD).stat().st_mtime_ns
            for name, sha256 in self.lock.get("sha256", {}).items():
                if (pool / name).exists() and (pool / name).stat().st_ctime_ns <= built_at:
                    self.files[name] = sha256

    def keep_versions(self) -> None:
        self.pylock = read_text(self.venv / PYLOCK) if self.venv else ""

    def forget_builds(self) -> None:
        self.lock = {**self.lock, "origins": {}, "names": {}}

    def built_from(self, origins: dict[str, str]) -> dict[str, str]:
        """The wheels, with their hashes, that were built from what `origins` has for their projects."""
        return {
            name: self.files[name]
            for name, origin in self.lock.get("origins", {}).items()
            if name in self.files and origins.get(packages.release(name)[0]) == origin
        }

    def metadata(self) -> dict[str, Json]:
        """What each built wheel needs, as uv's `dependency-metadata`."""
        built = self.files.keys() & self.lock.get("origins", {}).keys()
        return {packages.release(name)[0]: metadata_of(self.pool / name) for name in built}


def metadata_of(file: Path) -> Json:
    with zipfile.ZipFile(file) as wheel:
        member = next(it for it in wheel.namelist() if it.partition(".dist-info/")[2] == "METADATA")
        fields = BytesHeaderParser().parsebytes(wheel.read(member))
    return {
        "name": fields["Name"],
        "version": fields["Version"],
        "requires-dist": fields.get_all("Requires-Dist", []),
        "provides-extra": fields.get_all("Provides-Extra", []),
    }
