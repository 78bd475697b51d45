"""Makes a venv of exactly these wheels. Bytecode is left to the first import, which compiles a tenth of it."""

from __future__ import annotations

import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import packages
import wheels
from node import Failure, progress, run, warn


def install(venv: Path, python: str, prompt: str, files: list[Path], uv: list[Path], scratch: Path) -> None:
    """`uv` holds the wheel of uv, if the sources had one."""
    by_project = {packages.release(file.name)[0]: file for file in files}
    needs_no_seed = {"pip", "setuptools"} <= by_project.keys()
    options = ["--clear", f"--prompt={prompt}", *["--without-pip"] * needs_no_seed]
    wheels.make_venv(python, *options, venv, scratch=scratch)
    if uv:
        try:
            return _with_uv(venv, files, uv[0], scratch)
        except (Failure, OSError) as error:
            warn(f"uv failed, so pip installs the packages: {error}")
            wheels.make_venv(python, *options, venv, scratch=scratch)
    # PyTorch takes as long to unpack as all the rest.
    largest, *rest = sorted(files, key=lambda file: -file.stat().st_size)
    _with_pip(venv, [[largest], rest] if needs_no_seed else [files], by_project.get("pip"), scratch)


def _with_uv(venv: Path, files: list[Path], uv: Path, scratch: Path) -> None:
    progress(f"installing {len(files)} packages")
    with zipfile.ZipFile(uv) as wheel:
        members = [name for name in wheel.namelist() if name.endswith("/scripts/uv")]
        if not members:
            raise Failure(f"{uv.name} holds no program")
        program = Path(wheel.extract(members[0], scratch))
    program.chmod(0o700)
    # Its cache is beside the venv, so that files are linked into place, not copied.
    options = ["--no-config", "--offline", "--no-index", "--no-deps", "--link-mode=hardlink"]
    run(program, "pip", "install", *options, "--cache-dir", scratch / "cache", "--python", venv / "bin/python", *files)


def _with_pip(venv: Path, shares: list[list[Path]], pip: Path | None, scratch: Path) -> None:
    tool: list[str | Path] = [venv / "bin/python", pip / "pip"] if pip else [venv / "bin/python", "-m", "pip"]

    def install_share(share: list[Path]) -> None:
        if share:
            wheels.pip(tool, "install", "--no-deps", "--no-index", "--no-compile", *share, scratch=scratch)

    with ThreadPoolExecutor(min(2, os.cpu_count() or 1)) as threads:
        list(threads.map(install_share, shares))
