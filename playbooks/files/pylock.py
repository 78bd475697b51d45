"""Reads a pylock.toml as the pinned uv lays it out. The nodes' Python may have no TOML parser."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

import web
from indexes import as_url

STRING = r'"(?:[^"\\]|\\.)*"'
FILE = re.compile(rf'\b(?:url|path) = ({STRING}).*?\bsha256 = "(\w+)"')


class Package(NamedTuple):
    name: str
    url: str  # Of a wheel. Empty if the package must be built.
    sha256: str
    text: str


def parse(text: str) -> tuple[str, list[Package]]:
    """The text before the packages, and the packages."""
    head, *entries = re.split(r"(?m)^(?=\[\[packages\]\]$)", text)
    return head, [_package(entry) for entry in entries]


def _package(entry: str) -> Package:
    files = [(as_url(json.loads(place)), sha256) for place, sha256 in FILE.findall(entry)]
    # uv lists only the wheels that fit. A compiled one is quicker than its pure twin.
    wheels = [file for file in files if web.file_name(file[0]).endswith(".whl")]
    url, sha256 = min(wheels, key=lambda file: web.file_name(file[0]).endswith("-any.whl"), default=("", ""))
    return Package(re.findall(r'(?m)^name = "(.+)"', entry)[0], url, sha256, entry)
