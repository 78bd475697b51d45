"""The whole state of the crash test's cluster, and what may be said of it after a crash."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Optional

from tests.lab.labs import Lab
from tests.lab.state import Entry, Rules, Tree, content_lines, matches

Snapshot = dict[str, Optional[Entry]]

VENV = "/home/ubuntu/venvs/dgl"
STORE = "/home/ubuntu/venvs/.dgl.distgl"
KEY = "/home/ubuntu/.ssh/distgl_ed25519"
# uv notes in each package when its wheel reached the node.
WHEEL_ARRIVAL = [r'_since_epoch":\d+', r"/uv_cache\.json,sha256=\S+"]
RULES = Rules(
    ignore_content=["*/distgl.proved", KEY],
    # The master's key, and the hashes of scripts that name their venv. The probes try both.
    mask=[r"ssh-ed25519 \S+(?= \n| distgl-master)", r"/bin/[\w.]+,sha256=\S+", *WHEEL_ARRIVAL],
)
# These answer the same at any moment.
PROBES = [
    "dpkg --audit; ls /var/lib/dpkg/updates",
    f"test ! -e {KEY} || test $(ssh-keygen -yf {KEY} | cut -d' ' -f2) = $(cut -d' ' -f2 {KEY}.pub) || echo bad key",
    f"test ! -L {VENV} || {VENV}/bin/python -IBc 'import dgl, pip, torch'",
]
LOGINS = "su ubuntu -c 'for node in host1 host2; do ssh -oBatchMode=yes $node python -V; done'"
# Nothing reads these before the next run has checked or removed them. dpkg's own files go from
# one whole state to the next, and a probe asks it about them.
UNFINISHED = [
    f"host?:{STORE}/*",
    f"host1:{KEY}.new*",
    "share:/.distgl-note-*",
    "host?:/var/lib/dpkg/status",
    "host?:/var/lib/apt/extended_states",
]


def take(lab: Lab, *, finished: bool) -> Snapshot:
    """By `PLACE:PATH`. The venv in use appears at its link's path, whatever its random name."""
    shared = Tree(lab.folder / "share", [], RULES, {})
    found: Snapshot = {f"share:{path}": entry for path, entry in shared.walk(shared.upper, "")}
    for host in lab.hosts:
        disk, view = lab.folder / f"hosts/{host}", lab.root_of(host)
        link = f"{view}{VENV}"
        aliases = {os.readlink(link): f"{VENV}.in-use"} if os.path.islink(link) else {}
        tree = Tree(disk / "upper", [disk / "identity", lab.folder / "root"], RULES, aliases)
        for path, entry in tree.walk(view, ""):
            if entry != tree.original(path):
                found[f"host{host}:{tree.steady(path)}"] = entry or Entry("removed")
        for probe in PROBES + [LOGINS] * (finished and host == 1):
            found[f"host{host}:$ {probe}"] = Entry("answers", lab.on(host, probe).stdout.encode())
    return found


def describe(path: str, wanted: Entry | None, found: Entry | None) -> str:
    if not wanted or not found or wanted.attributes != found.attributes:
        old, new = (entry.attributes if entry else "as on a bare host" for entry in (wanted, found))
        return f"{path}: {new}, instead of {old}"
    return "\n    ".join([f"{path}:", *content_lines(wanted.content, found.content)])


def differences(wanted: Snapshot, found: Snapshot) -> Iterator[str]:
    for path in sorted(wanted.keys() | found.keys()):
        if wanted.get(path) != found.get(path):
            yield describe(path, wanted.get(path), found.get(path))


def half_written(before: Snapshot, after: Snapshot, found: Snapshot) -> Iterator[str]:
    """Each file must be the old one or the new one, and so must each node's venv as a whole."""
    for path in sorted(before.keys() | after.keys() | found.keys()):
        if found.get(path) not in (before.get(path), after.get(path)) and not matches(path, UNFINISHED):
            yield describe(path, after.get(path), found.get(path))
    for host in sorted({path.partition(":")[0] for path in found}):
        old, new, now = (
            {path: entry for path, entry in state.items() if re.match(f"{host}:{VENV}", path)}
            for state in (before, after, found)
        )
        if now not in (old, new):
            yield f"{host}: the venv in use is neither the old one nor the new one"
