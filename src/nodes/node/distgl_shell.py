"""Writes the commands with which `distgl ssh` enters the workspace and the venv."""

import os
from shlex import quote

import distgl_activation
from distgl_core import Call, RefusedError
from distgl_system import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List

AS_A_LOGIN_SHELL = """case $- in *i*)
    [ -r /etc/profile ] && . /etc/profile
    for _file in ~/.bash_profile ~/.bash_login ~/.profile; do [ -r "$_file" ] && . "$_file" && break; done
    unset _file
esac"""


def activation(folder: str) -> "List[str]":
    """List the commands that activate a venv, whichever other the user's startup files have activated."""
    after = distgl_activation.variables(folder, {})
    changed = {name: value for name, value in after.items() if os.environ.get(name) != value}
    lines = [f"unset {name}" for name in os.environ if name not in after and name.isidentifier()]
    lines += [f"export {name}={quote(value)}" for name, value in changed.items() if name.isidentifier()]
    # What the startup files add to PATH stays, behind the venv.
    return ["_path=$PATH", *lines, f'export PATH={quote(after["PATH"])}:"$_path"', "unset _path"]


def prepare(_: Call, workspace: str, virtualenv: str, *, needs_virtualenv: bool) -> "Dict[str, Any]":
    """Write a private file that removes itself when a shell reads it."""
    path = f"/tmp/distgl-shell-{os.urandom(8).hex()}"
    lines, warnings = [f"rm -f {path}", AS_A_LOGIN_SHELL], []
    folder = distgl_activation.hold(virtualenv)
    if os.path.exists(native(folder) + "/bin/python"):
        name = "".join(it for it in os.path.basename(virtualenv) if it.isalnum() or it in "._-")
        lines += [*activation(folder), f'case $- in *i*) PS1="({native(name)}) $PS1"; esac']
    elif needs_virtualenv:
        raise RefusedError(f"the venv {virtualenv} has no bin/python")
    else:
        warnings.append(f"there is no venv at {virtualenv}, so none is active")
    if not os.path.isdir(native(workspace)):
        raise RefusedError(f"the workspace {workspace} does not exist: name another folder with --workspace")
    lines.append(f"cd {quote(native(workspace))}\n")
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(os.fsencode("\n".join(lines)))
    return {"file": path, "warnings": warnings}
