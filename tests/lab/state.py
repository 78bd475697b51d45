"""Lists what changed on a lab's hosts, as text that is equal whenever the hosts are.

A host's disk is an overlay, so only the paths in its upper layer need a look.
"""

from __future__ import annotations

import difflib
import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from tests.lab.labs import Lab

# Logs, caches, locks, backups of the account files, and each tool's own scratch space.
VOLATILE = """
    /dev /proc /run /sys /var/log /var/cache /var/backups /var/lib/apt/lists /var/lib/apt/periodic
    /var/lib/systemd /var/lib/dbus /var/lib/private /var/lib/sudo /var/lib/dpkg/*-old /var/lib/dpkg/info
    /var/lib/dpkg/lock* /var/lib/dpkg/triggers /var/lib/dpkg/updates /var/lib/dpkg/available
    /etc/*- /etc/.pwd.lock /etc/.updated /var/.updated /etc/ld.so.cache /tmp/.*-unix */systemd-private-*
    /tmp/ansible_*_payload_* */.ansible */.ansible_async */.distgl */.cache */__pycache__
""".split()
LONGEST_LISTING = 40
LONGEST_LINE = 240
TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link", stat.S_IFIFO: "fifo"}


@dataclass(frozen=True)
class Rules:
    """What to leave out: paths and contents by glob, and any text by regular expression."""

    ignore: Sequence[str] = ()
    ignore_content: Sequence[str] = ()
    mask: Sequence[str] = ()


@dataclass(frozen=True)
class Entry:
    attributes: str
    content: bytes = b""


def matches(path: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(path, glob) for glob in globs)


def package_states(status: bytes) -> bytes:
    """dpkg's database, cut down to a line for each package."""
    packages = (dict(re.findall(rb"^(\w+): (.*)", block, re.MULTILINE)) for block in status.strip().split(b"\n\n"))
    return b"".join(b"%s %s %s\n" % (p[b"Package"], p.get(b"Version", b"-"), p[b"Status"]) for p in packages)


def content_lines(old: bytes, new: bytes) -> list[str]:
    """A short difference of two texts, or else a hash of the new one."""
    if old == new:
        return []
    digest = [f"sha256 {hashlib.sha256(new).hexdigest()[:16]}, {len(new)} bytes"]
    try:
        before, after = (re.findall(r"[^\n]*\n|[^\n]+", text.decode()) for text in (old, new))
    except UnicodeDecodeError:
        return digest
    lines = [
        line.removesuffix("\n").replace("\r", "\\r") + ("" if line.endswith("\n") else " [no newline]")
        for line in list(difflib.unified_diff(before, after, n=0))[2:]
        if old or not line.startswith("@@")
    ]
    if b"\0" in new or len(lines) > LONGEST_LISTING or any(len(line) > LONGEST_LINE for line in lines):
        return digest
    return lines


class Tree:
    """Follows a folder. `upper` holds every path that differs from the `lower` layers."""

    def __init__(self, upper: Path, lower: Sequence[Path], rules: Rules, aliases: dict[str, str]) -> None:
        self.upper, self.lower, self.rules, self.aliases = upper, lower, rules, aliases
        self.known: dict[str, Entry | None] = {}

    def changes(self, view: Path) -> list[str]:
        """What differs from the last call. `view` shows the layers merged."""
        now = dict(self.walk(view, ""))
        blocks = []
        for path in sorted(now.keys() | self.known.keys()):
            old = self.known[path] if path in self.known else self.original(path)
            new = now.get(path)
            parent = os.path.dirname(path)
            if new is None and old is not None and (parent == "/" or now.get(parent)):
                blocks.append([f"{self.steady(path)} removed"])
            elif new is not None and new != old:
                lines = content_lines(old.content if old else b"", new.content)
                blocks.append([f"{self.steady(path)} {new.attributes}", *(f"    {line}" for line in lines)])
        self.known = dict.fromkeys(self.known) | now
        return [line for block in sorted(blocks) for line in block]

    def walk(self, view: Path, folder: str) -> Iterator[tuple[str, Entry | None]]:
        written = names_in(f"{self.upper}{folder}")
        removed = {name for layer in self.lower for name in names_in(f"{layer}{folder}")} - names_in(f"{view}{folder}")
        for name in written | removed:
            path = f"{folder}/{name}"
            if not matches(path, [*VOLATILE, *self.rules.ignore]):
                entry = self.read(view, path)
                yield path, entry
                if entry and entry.attributes.startswith("folder"):
                    yield from self.walk(view, path)

    def original(self, path: str) -> Entry | None:
        return next(filter(None, (self.read(layer, path) for layer in self.lower)), None)

    def read(self, root: Path, path: str) -> Entry | None:
        file = Path(f"{root}{path}")
        try:
            info = file.lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        kind = TYPES.get(stat.S_IFMT(info.st_mode), "special")
        attributes = f"{kind} {stat.S_IMODE(info.st_mode):04o} {info.st_uid}:{info.st_gid}"
        if kind == "link":
            return Entry(f"{attributes} -> {self.steady(os.readlink(file))}")
        if kind != "file" or matches(path, self.rules.ignore_content):
            return Entry(attributes)
        content = file.read_bytes()
        if path == "/var/lib/dpkg/status":
            content = package_states(content)
        elif path == "/etc/shadow":
            content = re.sub(rb"^([^:]*:[^:]*):\d\d+:", rb"\1:DAY:", content, flags=re.MULTILINE)
        return Entry(attributes, os.fsencode(self.steady(os.fsdecode(content))))

    def steady(self, text: str) -> str:
        """Replaces what differs from one lab or one day to the next."""
        for value, alias in self.aliases.items():
            text = text.replace(value, alias)
        text = re.sub(r"\.\d+\.\d{4}-\d\d-\d\d@\d\d:\d\d:\d\d~", ".BACKUP~", text)
        for pattern in self.rules.mask:
            text = re.sub(pattern, "*", text)
        return text


def names_in(folder: str) -> set[str]:
    return set(os.listdir(folder)) if os.path.isdir(folder) else set()


class State:
    """Follows every host of a lab, and the controller's working folder."""

    def __init__(self, lab: Lab, rules: Rules, probes: Sequence[str] = ()) -> None:
        self.lab, self.probes = lab, probes
        aliases = {(lab.folder / "id_ed25519.pub").read_text().split()[1]: "LAB-KEY"}
        for line in (lab.folder / "known_hosts").read_text().splitlines():
            aliases[line.split()[2]] = f"KEY-OF-{line.split(',')[0]}"
        self.hosts = {
            host: Tree(disk / "upper", [disk / "identity", lab.folder / "root"], rules, aliases)
            for host in lab.hosts
            for disk in [lab.folder / f"hosts/{host}"]
        }
        self.controller = Tree(lab.folder / "work", [], rules, aliases)
        self.answers: dict[tuple[int, str], str] = {}
        self.changes()

    def changes(self) -> list[str]:
        """What differs from the last call. Hosts with equal changes share a heading."""
        listings: dict[tuple[str, ...], list[str]] = {}
        for host, tree in self.hosts.items():
            listing = (*tree.changes(self.lab.root_of(host)), *self.changed_answers(host))
            listings.setdefault(listing, []).append(f"host{host}")
        listings.setdefault(tuple(self.controller.changes(self.controller.upper)), []).append("controller")
        listings.pop((), None)
        return [line for listing, names in listings.items() for line in (f"-- state of {', '.join(names)}", *listing)]

    def changed_answers(self, host: int) -> Iterator[str]:
        for probe in self.probes:
            answer = self.hosts[host].steady(self.lab.on(host, probe).stdout)
            if self.answers.get((host, probe)) != answer:
                self.answers[host, probe] = answer
                yield f"$ {probe}"
                yield from (f"    {line}" for line in answer.splitlines())
