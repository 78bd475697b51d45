"""Reads requirements files as pip does, on the machine where the user keeps them."""

from __future__ import annotations

import codecs
import os
import re
import shlex
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import packages
from node import Failure, Json, warn

SHORT = {"-r": "requirement", "-c": "constraint", "-e": "editable", "-i": "index-url", "-f": "find-links"}
SWITCHES = ("no-index", "pre", "require-hashes")
LISTS = ("extra-index-url", "find-links", "trusted-host")
ARCHIVES = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
SECRET_NAME = re.compile(r"TOKEN|PASS|SECRET|KEY|AUTH|CRED")
NAME_AND_REST = re.compile(r"[A-Za-z0-9][\w.-]*\s*(\[[^]]*\])?\s*(@.+|\(?\s*(?:[<>]|[=!~]=).*|;.*)?")


def read_text(path: Path) -> str:
    """As pip, it follows a byte order mark: PowerShell's `pip freeze >` writes UTF-16."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}") from None
    try:
        text = data.decode("utf-16" if data[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise Failure(f"cannot read {path} as text; save it as UTF-8")
    return re.sub("\r\n?", "\n", text.replace("\ufeff", ""))


class Requirements:
    """What a file asks for, with the files that it includes. As for pip, a package's path is relative to `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lines: list[str] = []
        self.constraints: list[str] = []
        # Each is a line, if `before` and `after` are put around the URL that `path` has on the master.
        self.local: list[Json] = []
        self.options: dict[str, list[str]] = {}  # By the names of pip's long options.
        self.hashes: dict[str, list[str]] = {}
        self.secrets: dict[str, str] = {}

    def read(self, file: Path, is_constraint: bool = False, within: tuple[Path, ...] = ()) -> None:
        file = Path(os.path.abspath(file))
        if file.resolve() in within:
            raise Failure(f"{file} includes itself")
        joined = ""
        for number, line in enumerate([*read_text(file).split("\n"), ""], 1):
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            joined += line[:-1] if line.endswith("\\") else line
            if joined and not line.endswith("\\"):
                try:
                    self._line(self.expand(joined.strip()), file, is_constraint, (*within, file.resolve()))
                except (Failure, ValueError) as error:
                    raise Failure(f"{file}, line {number}: {error}") from None
                joined = ""

    def expand(self, text: str) -> str:
        for name in re.findall(r"\$\{([A-Z0-9_]+)\}", text):
            if name not in os.environ:
                raise Failure(f"the variable {name} is not set; export it where you run distgl")
            text = text.replace(f"${{{name}}}", os.environ[name])
            if SECRET_NAME.search(name) and os.environ[name]:
                self.secrets[name] = os.environ[name]
        return text

    def _line(self, line: str, file: Path, is_constraint: bool, within: tuple[Path, ...]) -> None:
        editable = re.match(r"(?:-e\s*|--editable[\s=]+)(.+)", line)
        if editable or not line.startswith("-"):
            return self._requirement(editable[1] if editable else line, file, bool(editable), is_constraint)
        words = shlex.split(line)
        while words:
            word = words.pop(0)
            option, _, value = word[2:].partition("=") if word[1:2] == "-" else (SHORT.get(word[:2], ""), "", word[2:])
            if option in SWITCHES:
                self.options[option] = ["true"]
            elif option == "prefer-binary":
                warn(f"{file}: uv has no --prefer-binary, so the newest version is taken even if it must be built")
            elif option not in (*SHORT.values(), *LISTS, "no-binary", "only-binary", "use-feature"):
                raise Failure(f"{word.partition('=')[0]} is no option of a requirements file")
            elif not value and not words:
                raise Failure(f"{word} lacks its value")
            else:
                self._option(option, value or words.pop(0), file, within)

    def _option(self, option: str, value: str, file: Path, within: tuple[Path, ...]) -> None:
        path = _path(value)
        if option in ("requirement", "constraint"):
            if not path:
                raise Failure("a file cannot be included by its URL; download it, and name its path")
            self.read(file.parent / path, option == "constraint", within)
        elif option in ("no-binary", "only-binary"):
            self.lines += [f"--{option} {name}" for name in value.split(",")]
        elif option == "use-feature":
            warn(f"{file}: --use-feature is pip's own, and has no effect here")
        else:
            if path and option != "trusted-host":
                value = self._find(path, file.parent, self.folder)
            self.options[option] = [*self.options.get(option, []), value] if option in LISTS else [value]

    def _requirement(self, line: str, file: Path, is_editable: bool, is_constraint: bool) -> None:
        line, *options = re.split(r"\s+(?=--[a-z])", line)
        hashes = [re.fullmatch(r"--hash[=\s]+(\w+):(\w+)", option) for option in options]
        if not all(hashes):
            raise Failure("of the options behind a package, only --hash=sha256:HASH can be used")
        sha256 = [found[2].lower() for found in hashes if found and found[1] == "sha256"]
        if hashes and not (sha256 and packages.project(line)):
            raise Failure("hashes are checked by sha256, and for a package with a name, as in `NAME @ URL`")
        if sha256:
            self.hashes.setdefault(packages.project(line), []).extend(sha256)

        named = re.fullmatch(r"([\w.-]+\s*(?:\[[^]]*\])?)\s*@\s*(.+)", line)
        name, place = (named[1].strip(), named[2]) if named else ("", line)
        is_place = named or is_editable or re.match(r"[^\s;<>=!]*(/|^[.~])", line) or line.endswith(ARCHIVES)
        if not is_place:
            if not NAME_AND_REST.fullmatch(line):
                raise Failure("this is not a requirement; write one on each line, such as `torch==2.8.0`")
            return (self.constraints if is_constraint else self.lines).append(line)

        place, marker = (*re.split(r"\s+;|;\s+(?=\w)|;(?=\w+\s*[<>=!])", place, maxsplit=1), "")[:2]
        after = f" ; {marker.strip()}" if marker else ""
        place, _, fragment = place.strip().strip("\"'").partition("#")
        egg = parse_qs(fragment).get("egg", [""])[0]
        fragment = "&".join(part for part in fragment.split("&") if part and not part.startswith("egg="))
        before = f"{name or egg} @ " if name or egg else ""
        path = _path(place)
        if not path:  # A repository is installed at its commit, as nobody would edit the master's clone.
            line = f"{before}{place}{'#' if fragment else ''}{fragment}{after}"
            return (self.constraints if is_constraint else self.lines).append(line)
        if is_constraint:
            raise Failure("a path cannot be a constraint; move it to the requirements")
        path, extras = re.findall(r"(.*?)(\[[^]/]*\])?$", path)[0]
        path = os.path.join(path, *parse_qs(fragment).get("subdirectory", []))
        found = self._find(path, self.folder, file.parent)
        self.local.append({"before": "-e " * is_editable + before, "path": found, "after": extras + after})

    def _find(self, path: str, *folders: Path) -> str:
        """What this machine lacks stays as it was typed, for the master to look for."""
        places = (os.path.abspath(folder / os.path.expanduser(path)) for folder in folders)
        return next(filter(os.path.exists, places), path)


def _path(place: str) -> str:
    """Empty for a URL of another machine."""
    if place.startswith("file:"):
        return unquote(urlsplit(place).path)
    return "" if "://" in place else place
