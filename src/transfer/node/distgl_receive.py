"""The node's half of `push`: compares a manifest with a folder, then takes in what differs."""

import os
import struct
from stat import S_IMODE, S_ISLNK

from distgl_changes import Changes, Extras
from distgl_core import Call, RefusedError, encode, raw, text
from distgl_stream import Reader
from distgl_tree import CONTENT, PARTIAL, WHOLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Optional

    from distgl_changes import Entry


def write_file(reader: Reader, partial: bytes, mode: int) -> bool:
    """Write the next content of the stream. Says whether the sender vouches for it."""
    left, time = CONTENT.unpack(reader.exactly(CONTENT.size))
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        while left:
            piece = reader.piece(left)
            left -= len(piece)
            while piece:
                piece = piece[os.write(descriptor, piece) :]
        os.fchmod(descriptor, S_IMODE(mode))
        os.utime(descriptor, ns=(time, time))
    finally:
        os.close(descriptor)
    return reader.piece(1) == WHOLE


def place(reader: Reader, destination: bytes, entry: "Entry", partial_name: bytes) -> None:
    """Replace a file or a link in one step."""
    _, mode, _, time, target = entry
    partial = destination.rpartition(b"/")[0] + partial_name
    try:
        if S_ISLNK(mode):
            os.symlink(target, partial)
            os.utime(partial, ns=(time, time), follow_symlinks=False)
        elif not write_file(reader, partial, mode):
            os.unlink(partial)
            return
        os.rename(partial, destination)
    except Exception as error:
        if os.path.lexists(partial):
            os.unlink(partial)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, destination) from None
        raise


def receive(call: Call, folder: str, delete_except: "Optional[Dict[str, Any]]", *, dry_run: bool) -> None:
    """Make a folder match the controller's. With `delete_except`, tell what would go and wait for consent."""
    root, reader = raw(folder) + b"/", Reader(call)
    changes = Changes(root, reader.block())
    extras = Extras(changes, **(delete_except or {"excludes": [], "left_out": [], "in_use": []}))
    if delete_except and b"" not in changes.new_folders:
        extras.find(b"")
    for path in sorted(changes.obstacles.difference(extras.paths)):
        why = ", and replacing it would delete what must be kept" if delete_except else "; --delete replaces it"
        raise RefusedError(text(root + path) + " is a folder on one side only" + why)
    call.emit(struct.pack(f">{len(changes.wanted)}I", *(index for index, _ in changes.wanted)))
    call.emit(encode(extras.findings()))
    if dry_run:
        return
    if delete_except:
        reader.piece(1)
    changes.open_folders()
    in_the_way = tuple(path + b"/" for path in changes.obstacles)
    changes.remove([path for path in extras.paths if (path + b"/").startswith(in_the_way)])
    changes.make_folders()
    partial_name = b"/" + PARTIAL + os.urandom(6).hex().encode()
    for _, entry in changes.wanted:
        place(reader, root + entry[0], entry, partial_name)
    for path, mode, *_ in changes.modes:
        os.chmod(root + path, S_IMODE(mode))
    changes.remove([path for path in extras.paths if not (path + b"/").startswith(in_the_way)])
    changes.close_folders()
