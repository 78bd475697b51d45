"""Reads a call's input, whose chunks end anywhere, piece by piece."""

from distgl_core import Call, RefusedError

LENGTH_BYTES = 8


class Reader:
    """A call's input as one stream."""

    def __init__(self, call: Call) -> None:
        self.chunks = call.chunks()
        self.rest = memoryview(b"")

    def piece(self, most: int) -> memoryview:
        """Return at least one byte, without copying."""
        if not self.rest:
            self.rest = memoryview(next(self.chunks, b""))
            if not self.rest:
                raise RefusedError("the transfer was cut short")
        piece, self.rest = self.rest[:most], self.rest[most:]
        return piece

    def exactly(self, size: int) -> bytes:
        """Return this many bytes."""
        pieces = []
        while size:
            pieces.append(self.piece(size))
            size -= len(pieces[-1])
        return b"".join(pieces)

    def block(self) -> bytes:
        """Return bytes that come behind their length."""
        return self.exactly(int.from_bytes(self.exactly(LENGTH_BYTES), "big"))
