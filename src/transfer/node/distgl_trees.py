"""A store of folders that never change, each under the digest of its list of files. trees.rs describes that list."""

import contextlib
import hashlib
import os
import shutil
import time
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG

from distgl_core import Call, RefusedError
from distgl_json import pack, unpack
from distgl_stream import Reader
from distgl_system import names_in, native, readable, refresh, remove, slurp, write_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Tuple

    Item = Dict[str, Any]

LIST = ".json"
SEARCHED_TREES = 20
# A launch may be about to record a tree that is younger.
YOUNG_SECONDS = 3600


def hash_of(path: str) -> "Optional[str]":
    """Return a plain file's SHA-256, if it can be read."""
    if not os.path.isfile(path):
        return None
    state = hashlib.sha256()
    try:
        with open(path, "rb", buffering=0) as file:
            for piece in iter(lambda: file.read(1 << 20), b""):
                state.update(piece)
    except OSError:
        return None
    return state.hexdigest()


def matches(path: str, item: "Item") -> bool:
    """Say whether what is at this path is what the item describes."""
    if S_ISLNK(item["mode"]):
        return os.path.islink(path) and readable(os.readlink(path)) == item["content"]
    if S_ISDIR(item["mode"]):
        return os.path.isdir(path)
    return os.path.isfile(path) and os.path.getsize(path) == item["size"] and hash_of(path) == item["content"]


def load(_: Call, tree: str) -> "Optional[List[Item]]":
    """Return a tree's list, if that can be read."""
    return items_of(native(tree))


def items_of(tree: str) -> "Optional[List[Item]]":
    """As `load`."""
    try:
        return list(unpack(slurp(tree + LIST)))
    except (ValueError, TypeError):
        return None


def describe(_: Call, folder: str, paths: "List[str]") -> "List[Item]":
    """List these files of a folder."""
    items = []
    for path in paths:
        name = os.path.join(native(folder), native(path))
        content = hash_of(name)
        if not content:
            raise RefusedError(f"{readable(name)} is missing or cannot be read")
        status = os.stat(name)
        items.append({"path": path, "mode": status.st_mode, "size": status.st_size, "content": content})
    return items


def known_files(store: str) -> "Dict[Tuple[str, int], str]":
    """Say where the latest trees have each content and mode."""
    lists = []
    for name in names_in(store):
        with contextlib.suppress(OSError):
            lists.append((os.path.getmtime(os.path.join(store, name)), name))
    trees = [os.path.join(store, name[: -len(LIST)]) for _, name in sorted(lists) if name.endswith(LIST)]
    return {
        (item["content"], item["mode"]): os.path.join(tree, native(item["path"]))
        for tree in trees[-SEARCHED_TREES:]
        for item in items_of(tree) or ()
    }


def reuse(item: "Item", path: str, stored: "Optional[str]", nearby: "Optional[str]") -> bool:
    """Make a file from one that this node has. Trees share a file, since nothing writes to them."""
    if stored and matches(stored, item):
        with contextlib.suppress(OSError):
            os.link(stored, path)
            return True
    for source in filter(None, (stored, nearby and os.path.join(native(nearby), native(item["path"])))):
        if os.path.isfile(source) and os.path.getsize(source) == item["size"] and os.access(source, os.R_OK):
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, S_IMODE(item["mode"]) | 0o600))
            shutil.copyfile(source, path)
            if matches(path, item):
                return True
            os.unlink(path)
    return False


def take_in(reader: Reader, item: "Item", path: str) -> None:
    """Write the next file of the input, and check it."""
    state, left = hashlib.sha256(), item["size"]
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, S_IMODE(item["mode"]) | 0o600), "wb") as file:
        while left:
            piece = reader.piece(left)
            left -= file.write(piece)
            state.update(piece)
    if state.hexdigest() != item["content"]:
        raise RefusedError(f"{item['path']} arrived with another hash: is something writing to it?")


def build(call: Call, partial: str, items: "List[Item]", nearby: "Optional[str]") -> None:
    """Fill a new folder. Asks for the files that this node lacks, by their places in the list."""
    known, wanted = known_files(os.path.dirname(partial)), []
    os.makedirs(partial)
    for index, item in enumerate(items):
        path = os.path.join(partial, native(item["path"]))
        if S_ISDIR(item["mode"]):
            os.makedirs(path, S_IMODE(item["mode"]) | 0o700, exist_ok=True)
            continue
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if S_ISLNK(item["mode"]):
            os.symlink(native(item["content"]), path)
        elif not reuse(item, path, known.get((item["content"], item["mode"])), nearby):
            wanted.append((index, item, path))
    call.emit(pack([index for index, _, _ in wanted]))
    reader = Reader(call)
    for _, item, path in wanted:
        take_in(reader, item, path)


def receive(call: Call, tree: str, items: "List[Item]", nearby: "Optional[str]") -> None:
    """See that a tree is in its store, whole. The folder `nearby` may hold some of its files."""
    tree = native(tree)
    refresh("/", os.path.dirname(tree))
    was_there = os.path.isdir(tree)
    if was_there and all(matches(os.path.join(tree, native(item["path"])), item) for item in items):
        call.emit(pack([]))
        write_whole(tree + LIST, pack(items), durable=False)
        return
    partial = f"{tree}.{os.urandom(6).hex()}"
    try:
        build(call, partial, items, nearby)
        write_whole(tree + LIST, pack(items))
        if was_there:
            shutil.rmtree(tree)
        try:
            os.rename(partial, tree)
        except OSError:
            # Another launch of the same files may have been faster.
            if not os.path.isdir(tree):
                raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def remove_copy(_: Call, copy: str, tree: str) -> None:
    """Remove from a copy of a tree what is still as the tree has it, and what Python compiled from that."""
    copy = native(copy)
    listed = {os.path.join(copy, native(item["path"])): item for item in items_of(native(tree)) or ()}
    # Walking, rather than following the list, cannot lead out through a link.
    for folder, folders, files in () if os.path.islink(copy) else os.walk(copy):
        for path in (os.path.join(folder, name) for name in folders + files):
            item = listed.get(path)
            is_compiled = folder.endswith("/__pycache__") and path.endswith(".pyc")
            is_same_kind = item and (S_ISLNK(item["mode"]) or S_ISREG(item["mode"]) and not os.path.islink(path))
            if is_compiled or (item and is_same_kind and matches(path, item)):
                remove(path)


def prune(_: Call, store: str, kept: "List[str]", released: "List[str]") -> None:
    """Remove the trees that no record names any more, and what broken transfers left."""
    store = native(store)
    names = names_in(store)
    for digest in {name.partition(".")[0] for name in names}.difference(kept):
        paths = [os.path.join(store, name) for name in sorted(names) if name.partition(".")[0] == digest]
        with contextlib.suppress(OSError):
            if digest in released or max(map(os.path.getmtime, paths)) < time.time() - YOUNG_SECONDS:
                for path in paths:
                    (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)
