"""A user's project on the master: its bundle unpacked, and its paths as they are here."""

from __future__ import annotations

import json
import os
import re
import tarfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import locks
import pylock
from bundle import BUILD_FILES, DESCRIPTION, Description
from node import Failure, read_text


class Project:
    def __init__(self, archive: Path, scratch: Path, workspace: str) -> None:
        if not archive.exists():
            raise Failure(
                "the master lacks the requirements that it was once given, as it keeps none that hold a login; "
                "name their file again"
            )
        with tarfile.open(archive) as tar:
            tar.extraction_filter = lambda member, _: member
            tar.extractall(scratch)
        forget_logins(archive)
        self.described: Description = json.loads((scratch / DESCRIPTION).read_bytes())
        self.files, self.workspace = str(scratch / "files"), workspace

    def here(self, path: str) -> str:
        """A path that the controller lacked is one of the master's, relative to the workspace."""
        if path.startswith("/") and os.path.exists(self.files + path):
            return self.files + path
        return os.path.normpath(os.path.join(self.workspace, os.path.expanduser(path)))

    def url(self, path: str) -> str:
        if not os.path.exists(self.here(path)):
            raise Failure(f"{path} is neither on the controller, nor at {self.here(path)} on the master")
        return Path(self.here(path)).as_uri()

    def options(self) -> dict[str, list[str]]:
        def placed(name: str, value: str) -> str:
            return self.url(value) if name.endswith(("-url", "-links")) and "://" not in value else value

        return {name: [placed(name, it) for it in values] for name, values in self.described["options"].items()}

    def requirements(self) -> list[str]:
        lines = [
            re.sub(r"(?<=git\+file://)/[^@#\s]+", lambda path: self.here(path[0]), line)
            for line in self.described["lines"]
        ]
        return lines + [f"{it['before']}{self.url(it['path'])}{it['after']}" for it in self.described["local"]]

    def content(self, folder: str) -> str:
        """The digest of a folder that was sent. Empty for any other."""
        sent = [it for place, it in self.described["sent"].items() if f"{folder}/".startswith(f"{self.files}{place}/")]
        return locks.digest([folder, sent]) if sent else ""

    def to_edit(self, folder: str) -> str:
        """The folder that jobs read an editable package from: its pushed copy. Empty if there is none."""
        if not folder.startswith(self.files):
            return folder
        path, source = folder[len(self.files) :], self.described["path"]
        roots = (self.described["folder"], source if self.described["kind"] == "project" else os.path.dirname(source))
        places = [os.path.relpath(path, root) for root in (*roots, os.path.dirname(path))]
        for place in places if self.workspace else []:
            copy = os.path.normpath(os.path.join(self.workspace, place))
            with suppress(OSError):
                if not place.startswith("..") and build_files(copy) == build_files(folder):
                    return copy
        return ""

    def as_given(self, text: str) -> str:
        """With the user's own paths, and no secret."""
        text = text.replace(quote(self.files), "").replace(self.files, "")
        for name, value in self.described["secrets"].items():
            text = text.replace(value, f"${{{name}}}").replace(quote(value, safe=""), f"${{{name}}}")
        return text

    def exported(self, text: str) -> str:
        def relative(path: str) -> str:
            is_sent = path.startswith(self.files)
            return os.path.relpath(path[len(self.files) :], self.described["folder"]) if is_sent else path

        return self.as_given(pylock.with_paths(pylock.with_file_urls_as_paths(text), relative))


def forget_logins(archive: Path) -> None:
    """Remove a bundle that holds any."""
    with suppress(FileNotFoundError), tarfile.open(archive) as tar:
        description = tar.extractfile(DESCRIPTION)
        if description and json.load(description)["has_logins"]:
            archive.unlink()


def build_files(folder: str) -> list[str]:
    return [read_text(Path(folder, name)) for name in BUILD_FILES]
