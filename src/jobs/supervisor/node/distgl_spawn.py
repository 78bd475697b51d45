"""Starts a program in a session of its own. Importing `subprocess` would cost a short job a fifth of its time."""

import _signal  # type: ignore[import-not-found]
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Tuple


def spawn(argv: "List[str]", directory: str, environment: "Dict[str, str]") -> "Tuple[int, int]":
    """Return the process and the pipe with both of its streams, or raise OSError. Input is that of the caller."""
    (output, output_end), (errors, errors_end) = os.pipe(), os.pipe()
    pid = os.fork()
    if not pid:
        culprit = directory
        try:
            os.setsid()
            for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGTERM):
                _signal.signal(number, _signal.SIG_DFL)
            os.dup2(output_end, 1)
            os.dup2(output_end, 2)
            os.chdir(directory)
            culprit = argv[0]
            os.execvpe(argv[0], argv, environment)  # noqa: S606
        except (OSError, ValueError) as error:
            os.write(errors_end, b"%d %s" % (getattr(error, "errno", 22), os.fsencode(culprit)))
        finally:
            os._exit(127)
    os.close(output_end)
    os.close(errors_end)
    with open(errors, "rb") as pipe:
        code, _, name = os.fsdecode(pipe.read()).partition(" ")
    if code:
        os.close(output)
        os.waitpid(pid, 0)
        raise OSError(int(code), os.strerror(int(code)), name)
    return pid, output
