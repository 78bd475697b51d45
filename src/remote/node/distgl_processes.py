"""Runs commands with streamed output, and ends them when nobody waits for them."""

import _thread
import errno
import os
import select
import time
from _signal import SIGKILL, SIGPIPE, SIGTERM, SIGXFSZ  # type: ignore[import-not-found]  # `signal` is slow to import

from distgl_core import STDERR, STDOUT, Call, raw
from distgl_family import exit_code, with_descendants

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import IO, Callable, Dict, List, Optional, Set, Tuple, Union

    Child = Union[Popen[bytes], "Spawned"]
    # By process id: name, parent and session.
    Table = Dict[int, Tuple[bytes, int, int]]

PACKAGE_MANAGERS = (b"apt", b"apt-get", b"aptitude", b"dpkg", b"unattended-upgr")
GRACE_SECONDS = 1


def process_table() -> "Table":
    """List the live processes. Empty where there is no /proc."""
    table: Table = {}
    for entry in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else []):
        try:
            with open("/proc/" + entry + "/stat", "rb") as stat:
                name, _, rest = stat.read().partition(b"(")[2].rpartition(b")")
        except OSError:
            continue
        fields = rest.split()
        if fields and fields[0] != b"Z":
            table[int(entry)] = (name, int(fields[1]), int(fields[3]))
    return table


def signal_all(pids: "Set[int]", number: int) -> None:
    """Signal each process, or group, that is still there."""
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            continue


def is_installing(pid: int, name: bytes) -> bool:
    """Tell a dpkg, or an apt between two calls of it: apt holds this log from the first to the last."""
    if name not in PACKAGE_MANAGERS or name == b"dpkg":
        return name == b"dpkg"
    folder = "/proc/" + str(pid) + "/fd/"
    try:
        return any(os.path.realpath(folder + entry).endswith("/term.log") for entry in os.listdir(folder))
    except OSError:
        return False


def end_session(call: Call, leader: int) -> None:
    """End a command and all that it started, except a dpkg at work and the apt that drives it."""
    table = process_table()
    parents = {pid: row[1] for pid, row in table.items()}
    family = with_descendants({pid for pid, row in table.items() if row[2] == leader}, parents)
    if any(is_installing(pid, table[pid][0]) for pid in family):
        call.must_finish = True
        managers = {pid for pid in family if table[pid][0] in PACKAGE_MANAGERS}
        # SIGKILL, because a sudo or a shell above apt would pass a gentler signal on.
        signal_all(family - with_descendants(managers, parents), SIGKILL)
        while managers & set(process_table()):
            time.sleep(0.2)
        return
    signal_all(family | {-leader}, SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while family and time.monotonic() < deadline:
        time.sleep(0.02)
        family &= set(process_table())
    signal_all(family | {-leader}, SIGKILL)


def feed(call: Call, stdin: "IO[bytes]") -> None:
    """Copy the call's input to a command, which may stop reading at any time."""
    try:
        with stdin:
            for chunk in call.chunks():
                stdin.write(chunk)
    except Exception:  # noqa: BLE001 - the command's exit code tells the story
        return


def environment_with(extra: "Dict[str, str]") -> "Dict[bytes, bytes]":
    """Return this process's environment with `extra` on top."""
    environment = dict(os.environb)
    environment.update((raw(name), raw(value)) for name, value in extra.items())
    return environment


def run(call: Call, argv: "List[str]", directory: "Optional[str]", environment: "Dict[str, str]") -> int:
    """Run a command and stream its output. Returns its exit code, or minus its signal."""
    return attend(call, start(argv, directory, environment, with_input=call.has_input), call.emit)


class Spawned:
    """What `attend` needs of a Popen, without the cost of importing `subprocess` and of a fork."""

    def __init__(self, program: bytes, argv: "List[bytes]", environment: "Dict[bytes, bytes]") -> None:
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        self.stdin, self.stdout, self.stderr = None, open(out, "rb", 0), open(err, "rb", 0)
        self.code: Optional[int] = None
        streams = [(os.POSIX_SPAWN_DUP2, out_end, 1), (os.POSIX_SPAWN_DUP2, err_end, 2)]
        try:
            self.pid = os.posix_spawn(
                program, argv, environment, file_actions=streams, setsid=True, setsigdef=(SIGPIPE, SIGXFSZ)
            )
        finally:
            os.close(out_end)
            os.close(err_end)

    def poll(self, options: int = os.WNOHANG) -> "Optional[int]":
        if self.code is None:
            pid, status = os.waitpid(self.pid, options)
            if pid:
                self.code = exit_code(status)
        return self.code

    def wait(self) -> int:
        return self.poll(0) or 0


def spawn(argv: "List[bytes]", environment: "Dict[bytes, bytes]") -> "Optional[Spawned]":
    """Start a program of the root file system. Any other could hang all threads on a dead mount."""
    folders = [b""] if b"/" in argv[0] else environment.get(b"PATH", b"").split(b":")
    found = filter(os.path.exists, (os.path.join(folder, argv[0]) for folder in folders))
    try:
        program = next(found)
        return Spawned(program, argv, environment) if os.stat(program).st_dev == os.stat("/").st_dev else None
    except (StopIteration, OSError, ValueError, NotImplementedError):
        return None


def start(argv: "List[str]", directory: "Optional[str]", environment: "Dict[str, str]", *, with_input: bool) -> "Child":
    """Start a command in a session of its own."""
    variables = environment_with(environment)
    is_simple = argv and not directory and not with_input and b"PATH" in variables and hasattr(os, "posix_spawn")
    child = spawn([raw(word) for word in argv], variables) if is_simple else None
    return child or popen(argv, directory, environment, with_input=with_input)


def popen(
    argv: "List[str]", directory: "Optional[str]", environment: "Dict[str, str]", *, with_input: bool
) -> "Popen[bytes]":
    """Start any command in a session of its own, or raise why that fails."""
    import subprocess

    if directory and not os.path.isdir(raw(directory)):
        raise OSError(errno.ENOTDIR, "Unable to change directory before execution", raw(directory))
    return subprocess.Popen(
        [raw(word) for word in argv],
        cwd=raw(directory) if directory else None,
        env=environment_with(environment),
        stdin=subprocess.PIPE if with_input else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


def output_of(call: Call, argv: "List[str]") -> "Optional[bytes]":
    """Return what a command prints. None if it is missing, or fails."""
    said: Dict[int, List[bytes]] = {STDOUT: [], STDERR: []}
    try:
        code = attend(call, start(argv, None, {}, with_input=False), lambda data, stream: said[stream].append(data))
    except OSError:
        return None
    return None if code else b"".join(said[STDOUT])


def attend(call: Call, child: "Child", on_output: "Callable[[bytes, int], None]") -> int:
    """Wait for a command, and end it if the call is cancelled."""
    ending = _thread.allocate_lock()
    ended: List[bool] = []

    def end() -> None:
        with ending:
            if not ended:
                end_session(call, child.pid)
                ended.append(True)

    call.on_cancel = end
    if call.cancelled:
        _thread.start_new_thread(end, ())
    if child.stdin:
        _thread.start_new_thread(feed, (call, child.stdin))
    relay(call, child, on_output)
    code = child.wait()
    if call.cancelled:
        end()
    return code


def relay(call: Call, child: "Child", on_output: "Callable[[bytes, int], None]") -> None:
    """Pass output on until it ends, or until only a daemon still holds the pipes."""
    pipes = {pipe: stream for pipe, stream in ((child.stdout, STDOUT), (child.stderr, STDERR)) if pipe}
    linger_until = None
    while pipes:
        if linger_until is None and child.poll() is not None:
            linger_until = time.monotonic() + GRACE_SECONDS
        ready = select.select(list(pipes), [], [], 0.2)[0]
        for pipe in ready:
            data = os.read(pipe.fileno(), 1 << 18)
            if data:
                on_output(data, pipes[pipe])
            else:
                del pipes[pipe]
                pipe.close()
        if linger_until and time.monotonic() > linger_until and not ready and not call.must_finish:
            break
    for pipe in pipes:
        pipe.close()
