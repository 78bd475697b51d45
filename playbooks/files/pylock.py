"""Reads a pylock.toml as uv, pip and PDM lay it out. The nodes' Python may have no TOML parser."""

from __future__ import annotations

import json
import re
from typing import Callable, NamedTuple
from urllib.parse import unquote

import web
from indexes import as_url

STRING = r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
PATH = re.compile(rf"(\bpath\s*=\s*)({STRING})")
PLACE = re.compile(rf"\b(?:url|path)\s*=\s*({STRING})")


class File(NamedTuple):
    url: str
    sha256: str


class Package(NamedTuple):
    name: str
    url: str  # Of a wheel. Empty if the package must be built.
    sha256: str
    text: str
    version: str  # Empty for a folder.
    files: list[File]  # None for a folder or a repository.

    @property
    def folder(self) -> str:
        return "".join(paths(self.text)[:1]) if _has_table(self.text, "directory") else ""

    @property
    def is_editable(self) -> bool:
        return bool(re.search(r"\beditable\s*=\s*true", self.text))

    @property
    def is_direct(self) -> bool:
        """Whether it was asked for by a URL or a path."""
        return _has_table(self.text, "directory|vcs|archive")

    def among(self, files: list[File]) -> Package:
        """The package, if there were no other files of it. A compiled wheel is quicker than its pure twin."""
        wheels = [file for file in files if web.file_name(file.url).endswith(".whl")]
        url, sha256 = min(wheels, key=lambda file: web.file_name(file.url).endswith("-any.whl"), default=("", ""))
        return self._replace(url=url, sha256=sha256, files=files)


def parse(text: str) -> tuple[str, list[Package]]:
    """The text before the packages, and the packages. A tool's own table at the end is left out."""
    head, *entries = re.split(r"(?m)^(?=\[\[packages\]\])", text)
    return head, [_package(re.split(r"(?m)^\[tool\b", entry)[0].rstrip() + "\n\n") for entry in entries]


def field(text: str, key: str) -> str:
    """The first string of that key which starts a line."""
    found = re.search(rf"(?m)^\s*{key}\s*=\s*({STRING})", text)
    return _string(found[1]) if found else ""


def paths(text: str) -> list[str]:
    return [_string(path) for _, path in PATH.findall(text)]


def with_paths(text: str, change: Callable[[str], str]) -> str:
    return PATH.sub(lambda found: found[1] + json.dumps(change(_string(found[2])), ensure_ascii=False), text)


def with_file_urls_as_paths(text: str) -> str:
    def as_path(found: re.Match[str]) -> str:
        return f"path = {json.dumps(unquote(found[1]), ensure_ascii=False)}"

    return re.sub(r'(?<!"git", )\burl = "file://(/[^"]*)"', as_path, text)


def _string(written: str) -> str:
    return written[1:-1] if written[0] == "'" else str(json.loads(written))


def _has_table(entry: str, keys: str) -> bool:
    return bool(re.search(rf"(?m)^(\[packages\.)?({keys})\b", entry))


def _package(entry: str) -> Package:
    _, *parts = [""] if _has_table(entry, "directory|vcs") else PLACE.split(entry)
    files = [
        File(as_url(_string(place)), "".join(re.findall(r"""\bsha256["']?\s*=\s*["'](\w+)""", rest)[:1]))
        for place, rest in zip(parts[::2], parts[1::2])
    ]
    name = re.sub(r"[-_.]+", "-", field(entry, "name")).lower()
    return Package(name, "", "", entry, field(entry, "version"), []).among(files)
