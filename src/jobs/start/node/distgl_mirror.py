"""For a node that does not share the first host's workspace: the job's code goes there, and its record comes back."""

import base64
import io
import os
import shutil
import tarfile
import threading

import distgl_records
from distgl_core import Call, RefusedError
from distgl_permissions import create_file, make_folder
from distgl_queue_files import QueuedRun
from distgl_run_files import write_file
from distgl_system import native, readable, remove, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, Iterator, Optional, Tuple

    Json = Dict[str, Any]

# In a run's folder: the copy of the frozen code, in which the job works.
COPY = "code"
LARGEST_CODE = 256 << 20
CHUNK = 1 << 18
ROUND_SECONDS = 0.3


def pack_code(tree: str) -> str:
    """Return a folder as text."""
    size = sum(os.lstat(os.path.join(top, name)).st_size for top, _, names in os.walk(tree) for name in names)
    if size > LARGEST_CODE:
        raise RefusedError(
            f"the code has {size >> 20} MiB, and at most {LARGEST_CODE >> 20} MiB go to nodes that share no workspace"
        )
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(tree, ".")
    return base64.b64encode(packed.getvalue()).decode()


def unpack_code(code: str, folder: str) -> bool:
    """Make a folder whole or not at all. False if it was there."""
    if os.path.isdir(folder):
        return False
    candidate = f"{folder}.{os.urandom(4).hex()}.tmp"
    try:
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(code))) as archive:
            # It is the user's own code, whose links may lead anywhere.
            archive.extraction_filter = lambda member, _: member
            archive.extractall(candidate)
        os.rename(candidate, folder)
    except OSError:
        shutil.rmtree(candidate, ignore_errors=True)
        if not os.path.isdir(folder):
            raise
        return False
    return True


def store(run: QueuedRun, message: "Json") -> None:
    """On the first host: take in a file of the record, or more of a log."""
    parts, data, model = native(message["name"]).split("/"), base64.b64decode(message["data"]), os.stat(run.workspace)
    for depth in range(1, len(parts)):
        make_folder(os.path.join(run.folder, *parts[:depth]), model)
    path = os.path.join(run.folder, *parts)
    if message["offset"] is None:
        write_file(run.workspace, path, data)
        return
    if not os.path.exists(path):
        os.close(create_file(path, model))
    with open(path, "r+b") as log:
        log.seek(message["offset"])
        log.write(data)


class Mirror:
    """A folder for the run on this node, whose changes are sent to the first host until `finish`."""

    def __init__(self, call: Call, run: QueuedRun, send: "Callable[..., None]") -> None:
        distgl_records.make_folders(call, readable(run.workspace), distgl_records.RUNS)
        if not make_folder(run.folder, os.stat(run.workspace)):
            raise RefusedError(f"its own workspace has another run {run.number}: launch again")
        self.run, self.send = run, send
        self.tree: Optional[str] = None
        self.seen: Dict[str, Tuple[int, ...]] = {}
        self.sent: Dict[str, int] = {}
        self.finishing = threading.Event()
        self.thread = threading.Thread(target=self.follow, daemon=True)

    def files(self) -> "Iterator[Tuple[str, Tuple[int, ...]]]":
        """List the record's files, each with what tells of a change."""
        for top, folders, names in os.walk(self.run.folder):
            folders[:] = [name for name in folders if not (top == self.run.folder and name.startswith(COPY))]
            for path in (os.path.join(top, name) for name in names if not name.endswith(".tmp")):
                try:
                    status = os.stat(path)
                except OSError:
                    continue
                yield os.path.relpath(path, self.run.folder), (status.st_size, status.st_ino, status.st_mtime_ns)

    def begin(self, own: "Dict[str, str]", files: "Any") -> None:
        """Write the record and the job's files as the first host has them."""
        distgl_records.write_run(self.run.workspace, self.run.number, own, files)
        self.seen = dict(self.files())
        self.thread.start()

    def follow(self) -> None:
        """Send what changes, and once more at the end."""
        is_last = False
        while not is_last:
            is_last = self.finishing.wait(ROUND_SECONDS)
            for name, signs in self.files():
                if self.seen.get(name) != signs:
                    self.seen[name] = signs
                    self.send_file(name, signs[0])

    def send_file(self, name: str, size: int) -> None:
        """A log only grows. Any other file is sent whole."""
        path = os.path.join(self.run.folder, name)
        if not name.endswith(".log"):
            self.send("file", name=readable(name), offset=None, data=base64.b64encode(slurp(path)).decode())
            return
        with open(path, "rb") as log:
            for offset in range(self.sent.get(name, 0), max(size, 1), CHUNK):
                log.seek(offset)
                data = log.read(min(CHUNK, size - offset))
                self.send("file", name=readable(name), offset=offset, data=base64.b64encode(data).decode())
        self.sent[name] = size

    def finish(self) -> None:
        """Send the rest."""
        self.finishing.set()
        if self.thread.is_alive():
            self.thread.join()

    def discard(self) -> None:
        """Remove the record here. The copy of the code stays, since the job may have left results in it."""
        for name, _ in list(self.files()):
            remove(os.path.join(self.run.folder, name))
        distgl_records.remove_empty_folders(self.run.folder, keep_top=False)
        if self.tree:
            shutil.rmtree(self.tree, ignore_errors=True)
