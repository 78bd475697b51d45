"""The wheelhouses and locks of distgl 0.1.0 hold pip and no uv. Nodes may reach nothing else, so pip serves those."""

from __future__ import annotations

import os
from pathlib import Path

from node import Failure, Json, run


def resolve(python: str, wanted: Json, wheelhouse: Path, pool: Path, scratch: Path) -> Json:
    chosen, places = scratch / "chosen", ["--no-index", "--find-links", wheelhouse.as_uri()]
    _pip(python, list(wheelhouse.iterdir()), scratch, "download", "-d", chosen, *places, *wanted["requirements"], "pip")
    names = sorted(os.listdir(chosen))
    for name in names:
        (chosen / name).replace(pool / name)
    return {"wheels": names}


def install(venv: Path, python: str, prompt: str, wheels: list[Path], scratch: Path) -> None:
    scratch.mkdir(parents=True, exist_ok=True)
    run(python, "-m", "venv", f"--prompt={prompt}", venv, env={"TMPDIR": str(scratch)})
    _pip(str(venv / "bin/python"), wheels, scratch, "install", "--no-deps", "--no-index", "--no-compile", *wheels)


def _pip(python: str, files: list[Path], scratch: Path, *arguments: str | Path) -> None:
    own = sorted(file for file in files if file.match("pip-*.whl"))
    if not own:
        raise Failure("the wheels include neither uv nor pip")
    scratch.mkdir(parents=True, exist_ok=True)
    settings = {"TMPDIR": str(scratch), "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_USER": "0"}
    run(python, own[-1] / "pip", *arguments, "--no-cache-dir", env=settings)
