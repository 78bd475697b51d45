"""Activates a venv as its own tool would, and keeps one of distgl's from being removed while it is used."""

import fcntl
import os

from distgl_core import STDERR, STDOUT, Call, RefusedError, text
from distgl_json import unpack
from distgl_processes import attend, start
from distgl_system import names_in, native, readable, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Tuple

RECORD = "/distgl.json"
SHELLS_OWN = ("_", "SHLVL", "PWD", "OLDPWD", "PS1")

# By path: the variables, and the folders that go first in each search path. A job's keeper inherits this.
activated: "Dict[str, Tuple[Dict[str, str], Dict[str, List[str]]]]" = {}


def hold(path: str) -> str:
    """Return the folder to run in. If distgl made it, it stays for as long as this process or a fork of it lives."""
    path = native(path)
    while os.path.exists(path + RECORD):
        folder = os.path.realpath(path)
        try:
            record = os.open(folder + RECORD, os.O_RDONLY)
            fcntl.flock(record, fcntl.LOCK_SH)
        except FileNotFoundError:
            continue
        except OSError:  # It is another user's, or on a file system without locks.
            return readable(folder)
        # Whoever removes a venv unlinks its record under the exclusive lock.
        if os.path.exists(folder + RECORD):
            return readable(folder)
        os.close(record)
    return readable(path)


def variables(virtualenv: "Optional[str]", given: "Dict[str, str]") -> "Dict[str, str]":
    """Return the login's variables with the venv activated, and those `given` on top."""
    given = {native(name): native(value) for name, value in given.items()}
    if not virtualenv:
        return {**os.environ, **given}
    if virtualenv not in activated:
        activated[virtualenv] = activate(native(virtualenv))
    own, first = activated[virtualenv]
    result = {**own, **given}
    for name in first.keys() & given.keys():
        put_first(result, name, first[name])
    return result


def changes(_: Call, path: str) -> "Optional[Dict[str, Any]]":
    """Hold a venv, and say what its activation sets and unsets. None if there is no venv."""
    folder = hold(os.path.expanduser(path))
    if not os.path.exists(native(folder) + "/bin/python"):
        return None
    after = variables(folder, {})
    return {
        "set": {readable(name): readable(value) for name, value in after.items() if os.environ.get(name) != value},
        "unset": [readable(name) for name in os.environ if name not in after],
    }


def activate(folder: str) -> "Tuple[Dict[str, str], Dict[str, List[str]]]":
    """distgl's own venvs have nothing in their scripts, and so cost no shell."""
    result, first = without_logins_venv(), {"PATH": [folder + "/bin"]}
    record = read_object(folder + RECORD)
    if os.path.isdir(folder + "/conda-meta"):
        put_first(result, "PATH", first["PATH"])
        result.update(conda_variables(folder))
        scripts = [it for it in sorted(names_in(folder + "/etc/conda/activate.d")) if it.endswith(".sh")]
        return after_sourcing([f"{folder}/etc/conda/activate.d/{name}" for name in scripts], result), first
    if not record and os.path.isfile(folder + "/bin/activate"):
        result = after_sourcing([folder + "/bin/activate"], result)
    # The script of a venv that was moved still names the old place.
    if result.get("VIRTUAL_ENV") != folder:
        result["VIRTUAL_ENV"] = folder
        put_first(result, "PATH", first["PATH"])
    if record.get("library_path"):
        first["LD_LIBRARY_PATH"] = [native(it) for it in record["library_path"]]
        put_first(result, "LD_LIBRARY_PATH", first["LD_LIBRARY_PATH"])
    return result, first


def read_object(file: str) -> "Dict[str, Any]":
    """Read a JSON object. Empty if there is no such file."""
    try:
        return {**unpack(slurp(file).strip() or b"{}")}
    except (ValueError, TypeError):
        raise RefusedError(f"{readable(file)} is damaged, so its environment cannot be activated") from None


def put_first(environment: "Dict[str, str]", name: str, folders: "List[str]") -> None:
    """Put folders at the start of a search path."""
    rest = environment.get(name, os.defpath if name == "PATH" else "")
    environment[name] = ":".join(filter(None, [*folders, rest]))


def without_logins_venv() -> "Dict[str, str]":
    """Return the login's variables without the venv of `setup`, whose programs and libraries suit no other."""
    result = dict(os.environ)
    result.pop("PYTHONHOME", None)
    active = result.pop("VIRTUAL_ENV", "")
    for name in ("PATH", "LD_LIBRARY_PATH"):
        if active and name in result:
            result[name] = ":".join(it for it in result[name].split(":") if not it.startswith(active + "/"))
            if not result[name]:
                del result[name]
    return result


def conda_variables(folder: str) -> "Dict[str, str]":
    """Return conda's own, those of the packages, and those of `conda env config vars`."""
    parent, name = os.path.split(folder)
    name = name if parent.endswith("/envs") else folder
    result = {"CONDA_PREFIX": folder, "CONDA_DEFAULT_ENV": name, "CONDA_SHLVL": "1"}
    files = [f"{folder}/etc/conda/env_vars.d/{it}" for it in sorted(names_in(folder + "/etc/conda/env_vars.d"))]
    for found in [*map(read_object, files), read_object(folder + "/conda-meta/state").get("env_vars", {})]:
        result.update((native(key), native(str(value))) for key, value in found.items())
    return {key: value for key, value in result.items() if value != "***unset***"}


def as_sent(word: str) -> str:
    """Undo `native`, and lose no byte."""
    return os.fsencode(word).decode("utf-8", "surrogateescape")


def after_sourcing(scripts: "List[str]", before: "Dict[str, str]") -> "Dict[str, str]":
    """Return the variables that bash has after reading these scripts."""
    if not scripts:
        return before
    unset = " ".join(name for name in os.environ if name not in before)
    program = f'unset {unset}; for _script; do set --; . "$_script" </dev/null >&2; done; exec /usr/bin/env -0'
    argv = ["bash", "--norc", "-c", program, "bash", *map(as_sent, scripts)]
    shell = start(argv, None, {as_sent(name): as_sent(value) for name, value in before.items()}, with_input=False)
    said = {STDOUT: bytearray(), STDERR: bytearray()}
    code = attend(Call(0, has_input=False), shell, lambda data, stream: said[stream].extend(data))
    if code or not said[STDOUT]:
        reason = "".join(text(bytes(said[STDERR])).splitlines()[-1:]) or f"exit code {code}"
        raise RefusedError(f"the shell ended while it read {readable(', '.join(scripts))}: {reason}")
    pairs = (os.fsdecode(entry).partition("=") for entry in bytes(said[STDOUT]).split(b"\0") if entry)
    after = {name: value for name, _, value in pairs if name not in SHELLS_OWN}
    return {**after, **{name: before[name] for name in SHELLS_OWN if name in before}}
