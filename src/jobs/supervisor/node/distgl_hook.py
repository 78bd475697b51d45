"""Runs as `sitecustomize` in each Python of a job, and reports a failure before exit handlers run.

A trainer that raised would wait in DGL's exit barrier for ever, with no exit code to show for it.
A process that succeeds is left alone.
"""

import atexit
import faulthandler
import gc
import os
import stat
import sys
import threading
from _signal import SIGURG  # type: ignore[import-not-found]  # `signal` is slow to import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import List, NoReturn

FOLDER = os.path.dirname(os.path.abspath(__file__))
OUTERMOST_FRAMES = (("__main__", "<module>"), ("runpy", "_run_module_as_main"))
REPORTS = os.environ.get("DISTGL_FAILURES", "")
# Only the outermost Python reports, because one that started another may have expected it to fail.
OUTERMOST_PYTHON = os.environ.setdefault("DISTGL_OUTERMOST_PYTHON", str(os.getpid()))
exit_codes: "List[object]" = []


def watch_system_exit() -> None:
    """Learn the code of the SystemExit that ends the program, for which Python has no hook."""
    attributes = gc.get_referents(SystemExit.__dict__)[0]
    slot = attributes["code"]

    def code(error: SystemExit) -> object:
        value = slot.__get__(error)
        # A read with no Python frame above it comes from the interpreter itself, which is about to exit.
        if sys._getframe().f_back is None and threading.current_thread() is threading.main_thread():
            exit_codes.append(value)
        return value

    def leave(status: object = None) -> "NoReturn":
        """Exit by raising SystemExit. The built-in one may skip making the exception."""
        raise SystemExit(status)

    attributes["code"] = property(code, slot.__set__, slot.__delete__)
    sys.exit = leave


def coming_exit_code() -> int:
    """Return the code with which this process is about to exit."""
    if not exit_codes:
        # Libraries such as pytest also set this, for an exception that did not end the program.
        traceback = getattr(sys, "last_traceback", None)
        top = traceback and (traceback.tb_frame.f_globals.get("__name__"), traceback.tb_frame.f_code.co_name)
        return int(top in OUTERMOST_FRAMES)
    code = exit_codes[-1]
    return code & 0xFF if isinstance(code, int) else int(code is not None)


def program_name() -> str:
    """Name this program as spec/command.rs does: by its module, or by its script's file name."""
    module = getattr(sys.modules.get("__main__"), "__spec__", None)
    if module and module.name != "__main__":
        return str(module.name[: -len(".__main__")] if module.name.endswith(".__main__") else module.name)
    return os.path.basename(sys.argv[0]) if sys.argv else ""


def tell_supervisor(stake: str, code: int) -> None:
    """Send a report in the form that distgl_reports.py reads."""
    import traceback

    error = None if exit_codes else getattr(sys, "last_value", None)
    if isinstance(error, BrokenPipeError) and stake != "own":
        return  # The reader of its output has had enough, as `head` does.
    lines = traceback.format_exception(type(error), error, error.__traceback__) if error else []
    text = f"{stake} {code} {program_name()}\n{''.join(lines)}".replace("\0", "")
    try:
        if stat.S_ISFIFO(os.stat(REPORTS).st_mode):
            with open(REPORTS, "ab") as pipe:
                pipe.write(text.encode("utf-8", "replace") + b"\0")
    except OSError:
        return


def report(code: int) -> None:
    """Tell the supervisor of a failure, and keep any process out of DGL's barrier."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except (AttributeError, OSError, ValueError):
            continue
    dgl = sys.modules.get("dgl.distributed.dist_context")
    if str(os.getppid()) == os.environ.get("DISTGL_SUPERVISOR"):
        if dgl:
            atexit.unregister(dgl.exit_client)
        tell_supervisor("own", code)
        return
    if str(os.getpid()) == OUTERMOST_PYTHON:
        tell_supervisor("unknown", code)
    if dgl and dgl.is_initialized():
        os._exit(code)


def watch_shutdown() -> None:
    """Step in where the interpreter starts to shut down: before it joins threads and runs atexit."""
    join_threads = threading._shutdown  # type: ignore[attr-defined]

    def shut_down() -> None:
        try:
            if coming_exit_code():
                report(coming_exit_code())
        finally:
            join_threads()

    threading._shutdown = shut_down  # type: ignore[attr-defined]


def offer_stack() -> None:
    """Let distgl_stacks.py ask where this process is."""
    path = f"{FOLDER}/stack-{os.getpid()}"
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.unlink(path)
    except OSError:
        return
    # Reading the stack of a thread that runs meanwhile could crash the process.
    faulthandler.register(SIGURG, descriptor, all_threads=False)


def run_hidden_sitecustomize() -> None:
    """Import the `sitecustomize` that this one stands in front of."""
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)
        sys.modules["distgl_hook"] = this


watch_shutdown()
if sys.implementation.name == "cpython":
    offer_stack()
    watch_system_exit()
run_hidden_sitecustomize()
