"""Says what a path on a node is, where it really leads, and whether its mount is there."""

import os

from distgl_core import Call, RefusedError, raw, text
from distgl_mounts import mount_holding, unescape
from distgl_state import absolute, read_record, record_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterator, List, Optional, Tuple

UNITS = b"/etc/systemd/system/"


def ancestors(path: bytes) -> "List[bytes]":
    """List an absolute path and the folders above it."""
    parent = os.path.dirname(path)
    return [path] if parent == path else [path, *ancestors(parent)]


def lines_of(path: bytes) -> "List[bytes]":
    """Read a table without its comments. Empty if it is missing."""
    try:
        with open(path, "rb") as file:
            return [line.strip() for line in file if line.strip() and not line.lstrip().startswith(b"#")]
    except OSError:
        return []


def files_in(folder: bytes, ending: bytes) -> "List[bytes]":
    """List a folder's files of one kind. Empty if it is missing."""
    try:
        return [folder + name for name in os.listdir(folder) if name.endswith(ending)]
    except OSError:
        return []


def declared_mounts() -> "Iterator[Tuple[bytes, bytes]]":
    """Yield each mount point of fstab, systemd and autofs, with the file that names it."""
    for words in map(bytes.split, lines_of(b"/etc/fstab")):
        if len(words) > 1:
            yield unescape(words[1]), b"/etc/fstab"
    for unit in files_in(UNITS, b".mount"):
        for name, _, value in (line.partition(b"=") for line in lines_of(unit)):
            if name.strip() == b"Where":
                yield value.strip(), unit
    for master in [b"/etc/auto.master", *files_in(b"/etc/auto.master.d/", b".autofs")]:
        for point, *rest in map(bytes.split, lines_of(master)):
            if point == b"/-" and rest:
                yield from ((line.split()[0], rest[0]) for line in lines_of(rest[0]))
            else:
                yield point, master


def absent_mount(path: bytes, real: bytes, record: "Dict[str, Any]") -> "Optional[Dict[str, Any]]":
    """Find a mount that should hold `path` and is not there."""
    if not os.path.exists("/proc/self/mountinfo"):
        return None
    mount = mount_holding(os.fsdecode(real)) or {"path": "/", "type": ""}
    above, holder = ancestors(real), os.fsencode(mount["path"])
    unmounted = above[: above.index(holder) + (mount["type"] == "autofs")]

    # An NFS master records no mount. A workspace that is shared by other means keeps an old one.
    recorded = record.get("mounted")
    is_current = record.get("settings", {}).get("sharing") != "existing" or holder == b"/"
    if recorded and is_current and raw(recorded) in unmounted:
        return {"point": recorded, "declared": {"setup": record_path("workspace")}}
    names = {os.path.basename(folder) for folder in above + ancestors(path)}
    for point, file in declared_mounts():
        # Resolving the other mount points could hang on a dead server.
        is_near = point.startswith(b"/") and os.path.basename(point.rstrip(b"/")) in names
        if is_near and os.path.realpath(point) in unmounted:
            return {"point": text(point), "declared": {"file": text(file)}}
    if holder in unmounted:
        return {"point": text(holder), "declared": "automount"}
    bare = bare_shared_workspace(path, record) if holder == b"/" else b""
    return {"point": text(bare), "declared": {"shared": record_path("workspace")}} if bare else None


def bare_shared_workspace(path: bytes, record: "Dict[str, Any]") -> bytes:
    """Return the workspace if it is on storage that distgl did not mount, and is empty. `setup` leaves files there."""
    settings = record.get("settings", {})
    if settings.get("sharing") != "existing" or not settings.get("workspace"):
        return b""
    folder = raw(absolute(settings["workspace"]))
    # Only a workspace on the way is looked at, since it may be on a dead server.
    if folder not in ancestors(path) or not os.path.isdir(folder) or not os.access(folder, os.R_OK):
        return b""
    return b"" if os.listdir(folder) else folder


def holds_home(path: bytes) -> bool:
    """Say whether a folder is the home of this user or of the one who logged in, or is above one."""
    users = [b"", os.environb.get(b"USER", b""), os.environb.get(b"SUDO_USER", b"")]
    homes = [b"/", *filter(os.path.isabs, (os.path.expanduser(b"~" + user) for user in users))]
    folders = {folder for home in homes for folder in ancestors(home) + ancestors(os.path.realpath(home))}
    return os.path.isdir(path) and any(os.path.isdir(each) and os.path.samefile(each, path) for each in folders)


def kind_of(path: bytes) -> str:
    """Say what a path leads to."""
    if os.path.isdir(path):
        return "folder"
    try:
        os.stat(path)
    except FileNotFoundError:
        return "missing"
    return "file" if os.path.isfile(path) else "special"


def inspect(_: Call, path: str, *, delete: bool) -> "Dict[str, Any]":
    """Describe an absolute path."""
    place, record, warning = raw(path), {}, None
    # Entering the folder is what sets off an automount.
    os.path.exists(place + b"/.")
    try:
        record = read_record("workspace")
    except RefusedError as error:
        warning = str(error)
    steps = [os.path.realpath(folder) for folder in ancestors(place)]
    absent = absent_mount(place, steps[0], record)
    return {
        "found": "missing" if absent else kind_of(place),
        "absent_mount": absent,
        "way": {"steps": [text(step) for step in steps], "holds_home": delete and holds_home(place)},
        "warning": warning,
    }
