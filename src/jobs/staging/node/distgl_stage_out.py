"""Stores a file or folder of results. It gets its name only once it has been read back and compared."""

import contextlib
import hashlib
import itertools
import os
import posixpath
import stat

from distgl_storage import CHUNK_BYTES, StagingError, below
from distgl_system import native, readable
from distgl_transfer import Transfer, amount, beside, say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, Iterable, List

    from distgl_storage import Tree


def digest(chunks: "Iterable[bytes]") -> bytes:
    """Hash a file's content."""
    result = hashlib.sha256()
    for chunk in chunks:
        result.update(chunk)
    return result.digest()


class StageOut(Transfer):
    """The local files are only ever read."""

    def refuse_existing(self) -> bool:
        """Say whether there are results to replace. Refuse if that was not asked for."""
        exists = self.storage.exists(self.remote)
        if exists and not self.overwrite:
            raise StagingError("the destination exists: name a new one, or add --stage-overwrite to replace it")
        return exists

    def check(self, _wanted: "List[str]", is_dry_run: bool) -> "Dict[str, str]":
        """Refuse now what would otherwise fail after all the work."""
        self.refuse_existing()
        if not is_dry_run:
            probe = beside(self.remote, "distgl-probe")
            self.storage.make_folder(probe)
            self.storage.remove(probe)
        return {}

    def local_tree(self) -> "Tree":
        """List the results, following links."""
        if not os.path.exists(self.path):
            raise StagingError(f"the job left no {self.local}")
        found: Tree = {}
        waiting = [""]
        while waiting:
            name = waiting.pop()
            path = below(self.path, native(name))
            # Opening makes NFS ask its server, since another node may have just written this.
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            status = os.fstat(descriptor)
            os.close(descriptor)
            if stat.S_ISREG(status.st_mode):
                found[name] = status.st_size
            elif stat.S_ISDIR(status.st_mode):
                found[name] = None
                # Hadoop takes `.NAME.crc` for its own checksum of NAME, and never copies it.
                names = (own for own in os.listdir(path) if not (own.startswith(".") and own.endswith(".crc")))
                waiting.extend(posixpath.join(name, readable(own)) for own in names)
            else:
                raise StagingError(f"{below(self.local, name)} is neither a file nor a folder")
        return found

    def run(self) -> None:
        """Upload, verify, and then rename."""
        with self.alone_with(self.url):
            tree = self.local_tree()
            self.refuse_existing()
            # Every attempt from this workspace uses the same name, so the next one clears what a killed one left.
            writer = digest([os.fsencode(os.uname()[1] + self.workspace)]).hex()[:8]
            part = beside(self.remote, "distgl-part-" + writer)
            self.storage.make_folder(posixpath.dirname(self.remote))
            self.storage.remove(part)
            try:
                say(f"storing {amount(tree)} in {self.url}")
                self.storage.write(self.path, tree, part)
                self.verify(tree, part)
                self.commit(part)
            except (StagingError, OSError) as error:
                with contextlib.suppress(StagingError):
                    self.storage.remove(part)
                raise StagingError(f"{error}\n{self.local} is kept in the workspace") from None
        say(f"{self.local} is stored in {self.url}, and verified: {amount(tree)}")

    def verify(self, tree: "Tree", part: str) -> None:
        """Compare all that was stored with the local files."""
        stored = self.storage.tree(part)
        differing = {name for name, _ in set(stored.items()) ^ set(self.local_tree().items())}
        for name, pieces in itertools.groupby(self.pieces(part, {} if differing else tree), lambda piece: piece[0]):
            with open(below(self.path, native(name)), "rb") as file:
                if digest(data for _, data in pieces) != digest(iter(lambda: file.read(CHUNK_BYTES), b"")):
                    differing.add(name)
        if differing:
            raise StagingError(f"the stored copy of {below(self.local, min(differing))} differs from it")

    def commit(self, part: str) -> None:
        """Give the upload its name. What had the name is kept beside it."""
        if self.refuse_existing():
            previous = beside(self.remote, "previous")
            self.storage.remove(previous)
            self.storage.rename(self.remote, previous)
            say(f"the earlier results are now in {self.storage.url(previous)}")
        self.storage.rename(part, self.remote)
        # If someone has just made a folder of that name, the rename has put the upload inside it.
        stray = below(self.remote, posixpath.basename(part))
        if os.path.isdir(self.path) and self.storage.exists(stray):
            self.storage.remove(stray)
            raise StagingError("another writer has just made the destination")
