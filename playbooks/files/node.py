"""What all the programs in this folder share. They reach a node through templates/call.py.j2.

Each call starts a new Python, so modules that few calls need are imported where they are used.
"""

from __future__ import annotations

import json
import os
import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, Callable, Dict, Mapping, Sequence, TypeVar

Json = Dict[str, Any]
T = TypeVar("T")

STATE = Path("/var/lib/distgl")
VENV_RECORD = "distgl.json"
FORMAT = 1
# A venv of CUDA builds has about 3 GB of wheels, which unpack to 6 GB.
CUDA_ROOM = 10 << 30

_warnings: list[str] = []


class Failure(Exception):
    """Its text names the cause and the fix, and is all that the user sees."""


class KilledError(Failure):
    """A signal ended a command, which may have had no time to say why."""

    def __init__(self, said: str, number: int, stdout: str) -> None:
        from signal import strsignal

        super().__init__(said)
        self.signal, self.stdout = f"signal {number} ({strsignal(number)})", stdout


def serve(call: str, request: str) -> None:
    """Call "file.function" with the request's fields, and print its answer as JSON.

    Every answer has `changed` and `warnings`. A failure has no answer: it is a message on stderr, and status 1.
    """
    os.chdir("/")  # The login folder may be on a dead mount, or hold modules that shadow pip's.
    file, function = call.split(".")
    try:
        answer = getattr(import_module(file), function)(**json.loads(request))
    except (Failure, OSError) as error:
        sys.exit(str(error))
    print(json.dumps({"changed": False, "warnings": _warnings, **answer}))


def warn(message: str) -> None:
    if message not in _warnings:
        _warnings.append(message)


def progress(message: str) -> None:
    print(os.environ.get("DISTGL_PROGRESS_MARK", "") + message, file=sys.stderr, flush=True)


def run(*argv: str | Path, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Return a command's output, or fail with it."""
    import subprocess

    done = subprocess.run(
        argv,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "LC_ALL": "C.UTF-8", **(env or {})},
        check=False,
    )
    if done.returncode:
        ended = f"{argv[0]} ended with status {done.returncode}"
        if done.returncode < 0:
            raise KilledError(last_lines(done.stderr.splitlines()) or ended, -done.returncode, done.stdout)
        raise Failure(last_lines((done.stderr or done.stdout).splitlines()) or ended)
    return done.stdout


def last_lines(lines: Sequence[str]) -> str:
    return "\n".join(lines[-12:]).strip()


def within(seconds: float, action: Callable[[], T]) -> T:
    """Run what may block for ever on a dead mount. Raises TimeoutError."""
    import threading

    results: list[T] = []
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            results.append(action())
        except Exception as error:  # noqa: BLE001 - raised again below
            errors.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    if errors:
        raise errors[0]
    if not results:
        raise TimeoutError(f"no answer in {seconds:g} s")
    return results[0]


def read_text(path: str | Path) -> str:
    """A file's text; empty if this user has no such file to read."""
    try:
        return Path(path).read_text(encoding="utf-8", errors="replace")
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return ""


def write_atomically(path: Path, data: bytes) -> None:
    import signal

    partial = path.with_name(f".distgl-partial-{path.name}")
    # The end of a run waits for the rename, so that it leaves no partial file.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGHUP})
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError:
        partial.unlink(missing_ok=True)
        raise
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def read_record(
    path: Path, *sections: str, recovery: str = "delete it and run setup again", newest: int = FORMAT
) -> Json:
    """One of distgl's own files, in which each of `sections` is a mapping. Empty if there is none."""

    def damaged(reason: object) -> Failure:
        return Failure(f"{path} is damaged ({reason}); {recovery}")

    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except PermissionError:
        warn(f"this user may not read {path}, so what an earlier run recorded there is not used")
        return {}
    except (ValueError, IsADirectoryError) as error:
        raise damaged(error) from None
    version = record.get("version") if isinstance(record, dict) else None
    if type(version) is int and version > newest:
        raise Failure(f"{path} was written by a newer distgl (format {version}, not {newest}); upgrade distgl")
    if type(version) is not int or version < 1:
        raise damaged("it has no valid version")
    for section in sections:
        if not isinstance(record.get(section), dict):
            raise damaged(f"it has no {section}")
    return dict(record)


def store_of(path: str) -> str:
    parent, name = os.path.split(path)
    return os.path.join(parent, f".{name}.distgl")


def is_foreign_venv(path: str) -> bool:
    """Whether something is at `path` that distgl did not make."""
    if os.path.islink(path):
        return os.path.dirname(os.readlink(path)) != store_of(path)
    return os.path.exists(path) and (not os.path.isdir(path) or bool(os.listdir(path)))


def venv_record(venv: Path) -> Json:
    """What a complete venv was built from. Empty for any other."""
    return read_record(venv / VENV_RECORD, "lock", recovery="delete it, and setup builds the environment again")


def write_record(path: Path, record: Json) -> None:
    write_atomically(path, json.dumps({**record, "version": FORMAT}, indent=1).encode())


def escape(path: str) -> str:
    """A path as one word of fstab or exports."""
    return re.sub(r"""[\s\\#"']""", lambda match: f"\\{ord(match[0]):03o}", path, flags=re.ASCII)


def has_systemd() -> bool:
    return os.path.isdir("/run/systemd/system")
