"""Reads the user's pip settings, which uv does not, in pip's order of precedence."""

from __future__ import annotations

import configparser
import os
import sys
from pathlib import Path

from node import Failure

SECTIONS = ("global", "download", "wheel")
ALIASES = {"default-timeout": "timeout", "pypi-url": "index-url"}


def read() -> dict[str, str]:
    """By the names of pip's long options, such as `index-url`."""
    parser = configparser.RawConfigParser(strict=False)
    for file in _files():
        try:
            parser.read(file, encoding="utf-8")
        except (configparser.Error, UnicodeError):
            # The parser's own message quotes the line, which may hold a login.
            raise Failure(f"pip's settings in {file} cannot be parsed; `pip config list` shows where") from None
    found = [item for section in SECTIONS if parser.has_section(section) for item in parser.items(section)]
    found += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    settings = {}
    for name, value in found:
        option = name.lower().replace("_", "-").lstrip("-")
        if value:
            settings[ALIASES.get(option, option)] = value
    return settings


def is_on(settings: dict[str, str], option: str) -> bool:
    return settings.get(option, "").lower() in ("1", "true", "yes", "on")


def _files() -> list[Path]:
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return []
    home = Path.home()
    system = [Path(folder, "pip") for folder in os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")]
    own = [home / ".pip", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip")]
    if sys.platform == "darwin":
        own.append(home / "Library/Application Support/pip")
    files = [folder / "pip.conf" for folder in (*system, Path("/etc"))]
    return files + ([Path(chosen)] if os.path.isfile(chosen) else [folder / "pip.conf" for folder in own])
