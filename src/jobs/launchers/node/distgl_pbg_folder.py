"""A folder on HDFS whose files pass through this node's disk one at a time.

The local copies have no name, so the kernel frees them even when the process is killed.
"""

import contextlib
import os
import tempfile

from distgl_back_ends import locate
from distgl_storage import MissingError, StagingError, below, files_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Dict, Iterator, List, Optional


class Folder:
    """Names are relative to it. A file that does not exist raises MissingError, and any other fault StagingError."""

    def __init__(self, url: str, deadline: "Optional[float]" = None) -> None:
        self.url = url.rstrip("/")
        self.storage, self.path = locate(url, dict(os.environ), deadline)

    @contextlib.contextmanager
    def doing(self, verb: str, name: str) -> "Iterator[None]":
        """Say in a failure which file it was."""
        try:
            yield
        except StagingError as error:
            raise type(error)(f"cannot {verb} {below(self.url, name)}: {error}") from None

    def sizes(self) -> "Dict[str, int]":
        """List the files."""
        with self.doing("list", ""):
            return files_of(self.storage.tree(self.path))

    def make(self, name: str = "") -> None:
        """Make this folder, or one in it."""
        with self.doing("make", name):
            self.storage.make_folder(below(self.path, name))

    @contextlib.contextmanager
    def fetched(self, name: str) -> "Iterator[IO[bytes]]":
        """Lend a local copy."""
        with tempfile.TemporaryFile() as copy:
            with self.doing("read", name):
                copy.writelines(self.storage.read([below(self.path, name)]))
            copy.seek(0)
            yield copy

    def store(self, name: str, source: "IO[bytes]") -> None:
        """Store a file, so that nobody sees half of it."""
        with self.doing("write", name):
            self.storage.replace(source, below(self.path, name))

    @contextlib.contextmanager
    def writing(self, name: str) -> "Iterator[IO[bytes]]":
        """Lend a local file, and store it afterwards."""
        with tempfile.TemporaryFile() as copy:
            yield copy
            self.store(name, copy)

    def write_text(self, name: str, text: str) -> None:
        """Store a small file."""
        with self.writing(name) as copy:
            copy.write(text.encode())

    def read_text(self, name: str) -> str:
        """Read a small file."""
        with self.fetched(name) as copy:
            return copy.read().decode()

    def read_texts(self, prefix: str) -> "Dict[str, str]":
        """Read all the small files whose names start so, with one start of the client."""
        sizes = {name: size for name, size in self.sizes().items() if name.startswith(prefix)}
        with self.doing("read", prefix + "*"):
            data = b"".join(self.storage.read([below(self.path, name) for name in sizes]))
            if len(data) != sum(sizes.values()):
                raise StagingError("the files changed while they were read")
        texts, start = {}, 0
        for name, size in sizes.items():
            texts[name], start = data[start : start + size].decode(), start + size
        return texts

    def remove(self, names: "List[str]") -> None:
        """Remove those of the files that exist."""
        with self.doing("remove files in", ""):
            self.storage.remove(*(below(self.path, name) for name in names))

    def sizes_if_any(self) -> "Dict[str, int]":
        """List the files, of which a missing folder has none."""
        try:
            return self.sizes()
        except MissingError:
            return {}
