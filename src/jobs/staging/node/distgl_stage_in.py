"""Brings a stored file or folder into the workspace. Nothing shows there until all has arrived."""

import itertools
import json
import os
import shutil

from distgl_storage import StagingError, below, files_of
from distgl_system import native, remove, slurp, write_whole
from distgl_transfer import Transfer, amount, beside, say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Tuple

    from distgl_storage import Tree

    # For each file, the versions of it that staging put there: [its origin, its local signature].
    Record = Dict[str, List[List[Any]]]

RECORD_VERSION = 1
LARGEST_PREVIEW = 16 << 20


def signature(path: str) -> "Optional[List[int]]":
    """Return what changes when a local file does. None if there is none."""
    if not os.path.lexists(path):
        return None
    status = os.lstat(path)
    return [status.st_size, status.st_mtime_ns]


def discard(path: str) -> None:
    """Remove a file or a folder, if there is one."""
    if not remove(path):
        shutil.rmtree(path, ignore_errors=True)


class StageIn(Transfer):
    """Files that staging did not put there are never removed, and replaced only on request."""

    def place(self, name: str) -> str:
        """Return where one of the tree's entries belongs."""
        return below(self.path, native(name))

    def load_record(self) -> "Record":
        """Return what earlier runs fetched. Without a readable record, no file counts as ours."""
        try:
            record = json.loads(slurp(self.state_path(self.local) + ".json").decode())
            return dict(record["files"]) if record["version"] == RECORD_VERSION else {}
        except (ValueError, LookupError, TypeError):
            return {}

    def save_record(self, files: "Record") -> None:
        """Replace the record."""
        content = json.dumps({"version": RECORD_VERSION, "path": self.local, "files": files})
        write_whole(self.state_path(self.local) + ".json", content.encode())

    def origin(self, name: str, record: "Record") -> "Any":
        """Return what a local file is an untouched copy of. None if it is not."""
        now = signature(self.place(name))
        return next((origin for origin, local in record.get(name, []) if local == now), None)

    def refuse_conflicts(self, tree: "Tree", record: "Record") -> None:
        """Refuse to replace what the user made or changed."""
        for name, size in sorted(tree.items()):
            place, shown = self.place(name), below(self.local, name)
            if not os.path.lexists(place):
                continue
            if os.path.isdir(place) != (size is None):
                kind = "folder" if size is None else "file"
                raise StagingError(f"{shown} is in the way of a {kind} of that name: move it")
            if size is not None and not self.overwrite and not self.origin(name, record):
                raise StagingError(
                    f"{shown} exists, and is not as staging left it: move it, or add --stage-overwrite to replace it"
                )

    def check(self, wanted: "List[str]", _is_dry_run: bool) -> "Dict[str, str]":
        """Refuse what would fail. Returns the text of those of the tree's files that are `wanted`."""
        tree = self.storage.tree(self.remote)
        self.refuse_conflicts(tree, self.load_record())
        chosen: Tree = {name: size for name, size in files_of(tree).items() if name in wanted}
        if sum(files_of(chosen).values()) > LARGEST_PREVIEW:
            raise StagingError(f"{', '.join(chosen)} is larger than {LARGEST_PREVIEW >> 20} MiB")
        by_file = itertools.groupby(self.pieces(self.remote, chosen), lambda piece: piece[0])
        return {name: b"".join(data for _, data in pieces).decode("utf-8", "replace") for name, pieces in by_file}

    def survey(self) -> "Tuple[Tree, Dict[str, List[Any]]]":
        """List the source, with what tells each file from any other version of it."""
        tree = self.storage.tree(self.remote)
        sizes = files_of(tree)
        stamps = self.storage.stamps([below(self.remote, name) for name in sizes])
        return tree, {name: [self.url, sizes[name], stamps[index]] for index, name in enumerate(sizes)}

    def run(self) -> None:
        """Fetch what is new or has changed."""
        with self.alone_with(self.local):
            (tree, origins), record = self.survey(), self.load_record()
            self.refuse_conflicts(tree, record)
            due: Tree = {name: tree[name] for name in origins if self.origin(name, record) != origins[name]}
            part = beside(self.path, "distgl-part")
            discard(part)
            try:
                if due:
                    say(f"fetching {amount(due)} from {self.url}")
                    self.fetch(due, part)
                    if self.survey() != (tree, origins):
                        raise StagingError("the source changed while it was read")
                    self.refuse_conflicts(tree, record)
                # Recorded first, so that a kill among the renames leaves no file that seems the user's.
                for name in due:
                    record.setdefault(name, []).append([origins[name], signature(below(part, native(name)))])
                self.save_record(record)
                self.commit(tree, due, part)
            finally:
                discard(part)
            for name in record.keys() - origins.keys():
                if self.origin(name, record):
                    os.unlink(self.place(name))
            self.save_record({name: [[origin, signature(self.place(name))]] for name, origin in origins.items()})
        say(f"{self.local} {'is now' if due else 'is already'} as in {self.url}: {amount(tree)}")

    def fetch(self, due: "Tree", part: str) -> None:
        """Write the files under the temporary name."""
        for name, pieces in itertools.groupby(self.pieces(self.remote, due), lambda piece: piece[0]):
            path = below(part, native(name))
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "xb") as file:
                file.writelines(data for _, data in pieces)
                file.flush()
                os.fsync(file.fileno())

    def commit(self, tree: "Tree", due: "Tree", part: str) -> None:
        """Move the files into place: in one step, unless they join others."""
        is_new = not os.path.lexists(self.path)
        if due and is_new:
            os.rename(part, self.path)
        for name, size in sorted(tree.items()):
            if size is None:
                os.makedirs(self.place(name), exist_ok=True)
            elif name in due and not is_new:
                os.rename(below(part, native(name)), self.place(name))
