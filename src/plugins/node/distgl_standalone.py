"""Starts a module that reads its arguments from a file, with neither of the two on any disk.

Standard input holds the module and then its arguments. The command line holds the module's
length and then its interpreter, if it has one.
"""

import os
import signal
import sys


def in_memory(content: bytes) -> str:
    """Return a path to `content` that the module's children can open too."""
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("module", 0)
    else:
        import ctypes

        descriptor = ctypes.CDLL(None).memfd_create(b"module", 0)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(content)
    return "/proc/{}/fd/{}".format(os.getpid(), descriptor)


def main() -> None:
    given, length = sys.stdin.buffer.read(), int(sys.argv[1])
    argv = sys.argv[2:] + [in_memory(part) for part in (given[:length], given[length:]) if part]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        sys.exit("cannot start {}: {}".format(argv[0], error.strerror))


if __name__ == "__main__":
    main()
