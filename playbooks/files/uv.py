"""Fetches and runs the pinned uv, which resolves, builds, installs, and supplies Pythons."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Mapping

import web
from indexes import Indexes
from node import Failure, Json, progress, run

VERSION = "0.13.15"
PYTHON_ARCHIVE = re.compile(r"(cpython-(\d+)\.(\d+)\.(\d+)-linux-(\w+)-gnu)\.tar\.(?:gz|zst)")
# With pip's switch for distributors, and the scheme that later Pythons have, pip and uv ask sysconfig instead.
WITHOUT_DISTUTILS = (
    "import sysconfig as s; s._PIP_USE_SYSCONFIG = True; "
    "s._INSTALL_SCHEMES['venv'] = s._INSTALL_SCHEMES['posix_prefix']\n"
)


def fetch(indexes: Indexes, folder: Path, scratch: Path, architecture: str = "") -> Path:
    """The wheel of uv, in `folder`: for Linux on `architecture`, or else for this machine."""
    system = "macosx" if sys.platform == "darwin" and not architecture else "manylinux"
    pattern = re.compile(rf"uv-{re.escape(VERSION)}-.*{system}\w*_{architecture or os.uname().machine}\b.*whl")
    for wheel in folder.glob("uv-*.whl"):
        if pattern.fullmatch(wheel.name) and zipfile.is_zipfile(wheel):
            return wheel
    failures: list[str] = []
    url = next((url for url in indexes.files_of("uv", failures) if pattern.fullmatch(web.file_name(url))), "")
    if not url:
        fix = "check that this machine reaches a package index that has it, or use `distgl wheelhouse`"
        raise Failure("\n".join([f"cannot get uv {VERSION}, which installs the packages: {fix}", *failures]))
    name = web.file_name(url)
    progress(f"downloading {name}")
    scratch.mkdir(parents=True, exist_ok=True)
    indexes.client().download(url.partition("#")[0], scratch / name, url.partition("#sha256=")[2])
    (scratch / name).replace(folder / name)
    return folder / name


class Uv:
    """All that it writes is in `scratch`: beside the venv, so that files are linked into place, not copied."""

    def __init__(self, wheel: Path, scratch: Path, indexes: Indexes | None = None) -> None:
        self.scratch, self.cache = scratch, scratch / "cache"
        (scratch / "tmp").mkdir(parents=True, exist_ok=True)
        scratch.chmod(0o700)  # The settings may hold logins.
        with zipfile.ZipFile(wheel) as archive:
            member = next(name for name in archive.namelist() if name.endswith("/scripts/uv"))
            self.program = Path(archive.extract(member, scratch))
        self.program.chmod(0o700)
        self.settings: Json = indexes.uv_settings() if indexes else {"offline": True, "no-index": True}
        # Of uv's own variables only those about downloading Python apply; packages follow pip's settings.
        kept = re.compile(r"(?!UV_)|UV_(PYTHON_(INSTALL_MIRROR|DOWNLOADS_JSON_URL)|ASTRAL_MIRROR_URL|HTTP_)")
        self.environment = {
            **{name: value for name, value in os.environ.items() if kept.match(name)},
            **(indexes.uv_environment() if indexes else {}),
            "TMPDIR": str(scratch / "tmp"),  # /tmp is often too small for PyTorch.
            "UV_CACHE_DIR": str(self.cache),
            "UV_PYTHON_INSTALL_DIR": str(scratch / "pythons"),
            "UV_NO_WRAP": "1",
            "NO_COLOR": "1",
        }

    def run(
        self,
        *arguments: str | Path,
        stdin: str = "",
        settings: Json | None = None,
        env: Mapping[str, str] | None = None,
    ) -> str:
        """Return uv's output, or fail with its reason. `settings` go over the usual ones, and None takes one away."""
        file = self.scratch / f"settings-{os.urandom(4).hex()}/uv/uv.toml"
        file.parent.mkdir(parents=True)
        merged = {**self.settings, **(settings or {})}
        file.write_text(toml({name: it for name, it in merged.items() if it is not None}), encoding="utf-8")
        # A file that is named would hide a project's own settings. The system's lies under them.
        is_project = any(str(argument).startswith("--project=") for argument in arguments)
        named = [] if is_project else [f"--config-file={file}"]
        system = {"XDG_CONFIG_DIRS": str(file.parents[1])} if is_project else {}
        done = subprocess.run(
            [self.program, *named, *arguments],
            cwd=self.scratch,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={**self.environment, **system, **(env or {})},
            check=False,
        )
        if done.returncode:
            raise Failure(_reason(done.stderr) or f"uv ended with status {done.returncode}")
        return done.stdout

    def make_venv(self, python: str, venv: Path, prompt: str = "venv") -> None:
        if not _lacks_distutils(python):
            self.run("venv", "--allow-existing", "--no-project", f"--prompt={prompt}", "--python", python, venv)
            return
        run(python, "-Im", "venv", "--without-pip", f"--prompt={prompt}", venv)
        for folder in venv.glob("lib/*/site-packages"):
            (folder / "distgl-sysconfig.pth").write_text(WITHOUT_DISTUTILS)

    def usable(self, python: str) -> str:
        """`python`, in a form that uv accepts."""
        if not _lacks_distutils(python):
            return python
        self.make_venv(python, self.scratch / "base")
        return str(self.scratch / "base/bin/python")

    def fetch_python(self, version: str, architecture: str, folder: Path) -> Path:
        """Have uv download and check a Python, and keep its archive in `folder`."""
        for archive in python_archives(folder, version, architecture):
            return archive
        progress(f"downloading Python {version}")
        kept, unpacked = self.scratch / "python-archive", self.scratch / "pythons"
        request = f"cpython-{version}-linux-{architecture}-gnu"
        try:
            self.run("python", "install", "--no-bin", request, env={"UV_PYTHON_CACHE_DIR": str(kept)})
        except Failure as error:
            raise Failure(f"uv cannot download Python {version}\n{error}") from None
        (archive,) = kept.glob("*.tar.*")
        (home,) = unpacked.glob(f"cpython-{version}.*")
        return Path(shutil.move(str(archive), folder / f"{home.name}.tar{archive.suffix}"))

    def install_python(self, archive: Path, folder: Path) -> str:
        """Unpack an archive of `fetch_python` below `folder`. Returns the interpreter."""
        key, major, minor, patch, architecture = PYTHON_ARCHIVE.findall(archive.name)[0]
        download = {
            **{"name": "cpython", "os": "linux", "libc": "gnu", "arch": {"family": architecture, "variant": None}},
            **{"major": int(major), "minor": int(minor), "patch": int(patch), "prerelease": "", "variant": None},
            **{"url": archive.as_uri(), "sha256": None},
        }
        listing = self.scratch / "pythons.json"
        listing.write_text(json.dumps({key: download}))
        variables = {"UV_PYTHON_DOWNLOADS_JSON_URL": listing.as_uri(), "UV_PYTHON_INSTALL_DIR": str(folder)}
        self.environment.pop("UV_PYTHON_INSTALL_MIRROR", None)  # uv would refuse a file that is not on it.
        try:
            self.run("python", "install", "--no-bin", key, env=variables)
        except Failure:
            archive.unlink()  # It may be damaged, and the next run would take it again.
            raise
        return str(interpreter(archive.name, folder))


def interpreter(archive_name: str, folder: Path) -> Path:
    """Where `install_python` puts it."""
    key, major, minor, _, _ = PYTHON_ARCHIVE.findall(archive_name)[0]
    return folder / f"{key}/bin/python{major}.{minor}"


def _lacks_distutils(python: str) -> bool:
    """Before Python 3.10, uv and pip ask distutils where to install. Debian packages it separately."""
    real = Path(python).resolve()
    library = real.parents[1] / "lib" / real.name
    return real.name in ("python3.8", "python3.9") and library.is_dir() and not (library / "distutils/dist.py").exists()


def python_archives(folder: Path, version: str, architecture: str) -> list[Path]:
    found = folder.glob(f"cpython-{version}.*-linux-{architecture}-gnu.tar.*")
    return sorted(archive for archive in found if PYTHON_ARCHIVE.fullmatch(archive.name))


def toml(table: Json) -> str:
    def written(value: object) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{json.dumps(key)} = {written(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(written, value)) + "]"
        return json.dumps(value, ensure_ascii=False)

    return "".join(f"{key} = {written(value)}\n" for key, value in table.items())


def _reason(said: str) -> str:
    """From uv's error on, without its hints, which are about flags and files that the user does not have."""
    lines = re.split(r"(?m)^hint: This error likely", said[max(said.find("error: "), 0) :])[0].strip().splitlines()
    if "CaUsedAsEndEntity" in said:
        lines.append("uv refuses a server whose own certificate is an authority's: list it as pip's trusted-host")
    return "\n".join(lines if len(lines) <= 40 else [*lines[:5], "  ...", *lines[-35:]])
