"""What staging asks of a storage back end. It adds all the checking itself."""

import posixpath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Dict, Generator, List, Optional

    # The size of each file, and None for each folder, by its path below the top. The top itself is "".
    Tree = Dict[str, Optional[int]]

CHUNK_BYTES = 1 << 20


class StagingError(Exception):
    """Says, for the user, why a transfer cannot be made."""


class MissingError(StagingError):
    """The server says that a path does not exist."""


def below(top: str, name: str) -> str:
    """Return the path of one of a tree's entries."""
    return posixpath.join(top, name) if name else top


def files_of(tree: "Tree") -> "Dict[str, int]":
    """Leave out the folders."""
    return {name: size for name, size in sorted(tree.items()) if size is not None}


class Storage:
    """One server. Paths are absolute and literal. Whatever goes wrong raises StagingError."""

    def __init__(self, scheme: str, server: str, environment: "Dict[str, str]", deadline: "Optional[float]") -> None:
        self.scheme, self.server, self.environment = scheme, server, environment
        # By time.monotonic(). A transfer has none, but a check that the user waits for does.
        self.deadline = deadline

    def url(self, path: str) -> str:
        """Spell a path as the user would."""
        return f"{self.scheme}://{self.server}{path}"

    def exists(self, path: str) -> bool:
        """Say whether there is a file or a folder."""
        raise NotImplementedError

    def tree(self, top: str) -> "Tree":
        """List a file, or a folder with all that it holds."""
        raise NotImplementedError

    def stamps(self, paths: "List[str]") -> "List[str]":
        """Return a text for each file that changes whenever it does. They are from the last `tree`."""
        raise NotImplementedError

    def read(self, paths: "List[str]") -> "Generator[bytes, None, None]":
        """Yield the files' contents end to end. None of it counts unless the end comes with no error."""
        raise NotImplementedError

    def write(self, source: str, tree: "Tree", top: str) -> None:
        """Copy the local `tree` at `source` to `top`, which does not exist. Its parent does."""
        raise NotImplementedError

    def replace(self, source: "IO[bytes]", path: str) -> None:
        """Store an open file from its start. No reader sees half of it, but one may find neither it nor the old."""
        raise NotImplementedError

    def make_folder(self, path: str) -> None:
        """Make a folder and its parents, unless they exist."""
        raise NotImplementedError

    def rename(self, old: str, new: str) -> None:
        """Rename in one step. If `new` is a folder, `old` moves into it."""
        raise NotImplementedError

    def remove(self, *paths: str) -> None:
        """Remove files or whole folders, where they exist."""
        raise NotImplementedError
