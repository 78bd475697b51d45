"""One transfer between the workspace and a storage, and what both directions need."""

import contextlib
import fcntl
import hashlib
import os

from distgl_storage import StagingError, below, files_of
from distgl_system import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterator, Tuple

    from distgl_storage import Storage, Tree

STATE_FOLDER = ".distgl/staging"


def say(line: str) -> None:
    """Write a line to the step's log, whatever the locale."""
    os.write(1, line.encode("utf-8", "replace") + b"\n")


def beside(path: str, suffix: str) -> str:
    """Return a name next to `path` that Hadoop's readers and the shell's `*` pass over."""
    parent, name = os.path.split(path)
    return os.path.join(parent, f".{name}.{suffix}")


def amount(tree: "Tree") -> str:
    """Say how much a tree holds."""
    sizes = files_of(tree).values()
    return f"{len(sizes)} file{'' if len(sizes) == 1 else 's'}, {sum(sizes) / 1e6:.1f} MB"


class Transfer:
    """`local` is the path as the user gave it, and `path` is where that leads on this node."""

    def __init__(self, storage: "Storage", remote: str, workspace: str, local: str, overwrite: bool) -> None:
        self.storage, self.remote, self.url = storage, remote, storage.url(remote)
        self.workspace, self.local, self.overwrite = os.path.realpath(workspace), local, overwrite
        self.path = os.path.realpath(os.path.join(workspace, native(local)))
        if (self.workspace + "/").startswith(self.path.rstrip("/") + "/"):
            raise StagingError(f"{local} holds the whole workspace: name a file or a folder in it")

    def state_path(self, subject: str) -> str:
        """Return the start of the names of the files in which staging keeps track of `subject`."""
        return os.path.join(self.workspace, STATE_FOLDER, hashlib.sha256(subject.encode()).hexdigest()[:16])

    @contextlib.contextmanager
    def alone_with(self, subject: str) -> "Iterator[None]":
        """Wait until no other job of this workspace writes to `subject`."""
        os.makedirs(os.path.join(self.workspace, STATE_FOLDER), exist_ok=True)
        with open(self.state_path(subject) + ".lock", "ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say(f"waiting for another job that is staging {subject}")
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def pieces(self, top: str, tree: "Tree") -> "Iterator[Tuple[str, bytes]]":
        """Yield each stored file's content under its name, in order. A failure may show only after the last."""
        sizes = files_of(tree)
        stream = self.storage.read([below(top, name) for name, size in sizes.items() if size])
        with contextlib.closing(stream):
            rest = b""
            for name, left in sizes.items():
                yield name, b""
                while left:
                    chunk = rest or next(stream, b"")
                    if not chunk:
                        raise StagingError(f"the data ended {left} bytes short, at {below(top, name)}")
                    piece, rest = chunk[:left], chunk[left:]
                    left -= len(piece)
                    yield name, piece
            if rest or next(stream, b""):
                raise StagingError(f"{self.storage.url(top)} gave more data than its listing says")
