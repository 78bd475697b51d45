"""A step of a job: `hash` lists the files that copies.rs ordered, and `copy NODE` puts them on a node's disk."""

import glob
import hashlib
import json
import os
import shutil
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict

    # By a copy's name: its original's `path` and `sha256`.
    Listing = Dict[str, Dict[str, str]]

ORDERS = os.path.join(os.path.dirname(__file__), "orders.json")
HASHES = os.path.join(os.path.dirname(__file__), "hashes.json")
CHUNK = 1 << 20


def load(path: str) -> "Any":
    """Read a JSON file."""
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def sha256(path: str) -> str:
    """Hash a file."""
    state = hashlib.sha256()
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(CHUNK), b""):
            state.update(chunk)
    return state.hexdigest()


def list_originals(order: "Dict[str, Any]") -> "Listing":
    """Find and hash the files of one order."""
    paths = [os.path.join(order["source"], name) for name in order["names"]]
    for pattern in order["patterns"]:
        matches = glob.glob(os.path.join(glob.escape(order["source"]), pattern), recursive=True)
        paths.extend(sorted(filter(os.path.isfile, matches)))
    listing: Listing = {}
    for path in paths:
        original = {"path": path, "sha256": sha256(path)}
        first = listing.setdefault(os.path.basename(path), original)
        if first["sha256"] != original["sha256"]:
            sys.exit(f"{first['path']} and {path} have one name, but differ: remove one")
    return listing


def mirror(listing: "Listing", folder: str) -> int:
    """Make the folder's files those of the listing. Returns how many had to be copied."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    for entry in list(os.scandir(folder)):
        if entry.name not in listing and not entry.is_dir(follow_symlinks=False):
            os.unlink(entry.path)
    copied = 0
    for name, original in listing.items():
        path = os.path.join(folder, name)
        if not (os.path.isfile(path) and sha256(path) == original["sha256"]):
            replace(path, original)
            copied += 1
    return copied


def replace(path: str, original: "Dict[str, str]") -> None:
    """Give a copy its name only once its hash is right."""
    partial = path + ".partial"
    try:
        shutil.copyfile(original["path"], partial)
        if sha256(partial) != original["sha256"]:
            sys.exit(f"the copy of {original['path']} has another hash: is something still writing to it?")
        os.chmod(partial, 0o700)
        os.rename(partial, path)
    finally:
        if os.path.exists(partial):
            os.unlink(partial)


def main(step: str, node: str) -> None:
    """Do one step, from the workspace."""
    orders = load(ORDERS)
    if step == "hash":
        listings = [list_originals(order) for order in orders]
        with open(HASHES, "w", encoding="utf-8") as file:
            json.dump(listings, file, indent=1)
        return
    own = [(listing, order["to"][node]) for order, listing in zip(orders, load(HASHES)) if node in order["to"]]
    copied = sum(mirror(listing, folder) for listing, folder in own)
    sys.stdout.write(f"{sum(len(listing) for listing, _ in own)} checked by hash, {copied} copied\n")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
