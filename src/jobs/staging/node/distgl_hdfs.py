"""The back end for hdfs://, through the node's `hdfs` client and its configuration.

The client takes seconds to start, so each call gets many files.
"""

import os
import posixpath
import re
import shutil
import subprocess
import tempfile
import time

from distgl_storage import CHUNK_BYTES, MissingError, StagingError, Storage
from distgl_system import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Generator, List, Optional

    from distgl_storage import Tree

FILES_PER_CALL = 200
LISTED = re.compile(r"([-d])\S{9,10} .*? (\d+) \d{4}-\d\d-\d\d \d\d:\d\d (?:hdfs:(?://[^/]*)?)?(/.*)")
MISSING = "No such file or directory"


class HdfsClient(Storage):
    """Runs `hdfs dfs`."""

    def program(self) -> str:
        """Find the client."""
        folders = os.get_exec_path(self.environment)
        if "HADOOP_HOME" in self.environment:
            folders.insert(0, os.path.join(self.environment["HADOOP_HOME"], "bin"))
        found = shutil.which("hdfs", path=os.pathsep.join(folders))
        if not found:
            raise StagingError(
                "`hdfs` is not on the PATH of an SSH command: add --env HADOOP_HOME=FOLDER, or use webhdfs://"
            )
        return found

    def output(
        self, arguments: "List[str]", folder: "Optional[str]" = None, source: "Optional[IO[bytes]]" = None
    ) -> "Generator[bytes, None, None]":
        """Run the client, and yield what it prints."""
        argv = [self.program(), "dfs", *arguments]
        if self.deadline:
            argv[:0] = ["timeout", str(max(int(self.deadline - time.monotonic()), 1))]
        # In any other locale, Java garbles names that are not ASCII.
        environment = dict(self.environment, LC_ALL="C.UTF-8")
        with tempfile.TemporaryFile() as errors:
            with subprocess.Popen(
                argv,
                cwd=folder,
                env=environment,
                stdin=source or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as client:
                try:
                    while client.stdout:
                        chunk = client.stdout.read(CHUNK_BYTES)
                        if not chunk:
                            break
                        yield chunk
                    client.wait()
                finally:
                    client.terminate()
            if client.returncode:
                errors.seek(0)
                raise self.explain(arguments[0], client.returncode, errors.read())

    def explain(self, command: str, code: int, errors: bytes) -> StagingError:
        """Pick the client's own message out of its logging and stack traces."""
        lines = [line for line in errors.decode("utf-8", "replace").splitlines() if line[:1].strip()]
        own = [line for line in lines if line.lstrip("-").startswith(command[1:] + ": ")]
        silence = "it got no answer in time" if self.deadline and code == 124 else f"exit code {code}"
        kind = MissingError if own and own[0].endswith(MISSING) else StagingError
        return kind("`hdfs dfs` failed: " + ("; ".join(own[:1] or lines[-3:]) or silence))

    def lines(self, *arguments: str) -> "List[str]":
        """Run the client to its end."""
        return b"".join(self.output(list(arguments))).decode("utf-8", "replace").split("\n")[:-1]

    def pattern(self, path: str) -> str:
        """Spell a path for the client, which takes each as a glob."""
        return native(self.url(re.sub(r"[][*?{}\\]", r"\\\g<0>", path)))

    def exists(self, path: str) -> bool:
        try:
            # `-test` exits 1 for a missing path and for a dead server alike.
            self.lines("-stat", "%Y", self.pattern(path))
        except MissingError:
            return False
        return True

    def tree(self, top: str) -> "Tree":
        found: Tree = {"": None}
        for line in self.lines("-ls", "-R", self.pattern(top)):
            listed = LISTED.fullmatch(line)
            name = posixpath.relpath(listed.group(3), top) if listed else ".."
            if not listed or ".." in name.split("/"):
                raise StagingError(f"`hdfs dfs -ls` printed a line that is no file of {top}: {line!r}")
            found["" if name == "." else name] = None if listed.group(1) == "d" else int(listed.group(2))
        return found

    def batches(self, paths: "List[str]") -> "List[List[str]]":
        """Split many paths among several command lines."""
        patterns = [self.pattern(path) for path in paths]
        return [patterns[start : start + FILES_PER_CALL] for start in range(0, len(paths), FILES_PER_CALL)]

    def stamps(self, paths: "List[str]") -> "List[str]":
        # `-ls` gives only the minute.
        stamps = [line for batch in self.batches(paths) for line in self.lines("-stat", "%Y", *batch)]
        if len(stamps) != len(paths):
            raise StagingError(f"`hdfs dfs -stat` printed {len(stamps)} lines for {len(paths)} files")
        return stamps

    def read(self, paths: "List[str]") -> "Generator[bytes, None, None]":
        for batch in self.batches(paths):
            yield from self.output(["-cat", *batch])

    def write(self, source: str, tree: "Tree", top: str) -> None:
        # The client reads a local path as a URI and as a glob, so it gets a link with a plain name.
        with tempfile.TemporaryDirectory(prefix="distgl-stage-") as folder:
            os.symlink(source, os.path.join(folder, "results"))
            for _ in self.output(["-put", "results", self.pattern(top)], folder):
                pass

    def replace(self, source: "IO[bytes]", path: str) -> None:
        source.flush()
        os.lseek(source.fileno(), 0, os.SEEK_SET)
        # The client writes under another name, removes the old file, and renames.
        for _ in self.output(["-put", "-f", "-", self.pattern(path)], source=source):
            pass

    def make_folder(self, path: str) -> None:
        self.lines("-mkdir", "-p", self.pattern(path))

    def rename(self, old: str, new: str) -> None:
        self.lines("-mv", self.pattern(old), self.pattern(new))

    def remove(self, *paths: str) -> None:
        for batch in self.batches(list(paths)):
            self.lines("-rm", "-r", "-f", "-skipTrash", *batch)
