"""Has uv choose the versions, and leaves a wheel of each in a pool."""

from __future__ import annotations

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Sequence

import locks
import packages
import pylock
import versions
import web
from indexes import Indexes, as_url
from node import Failure, Json, progress, warn
from uv import Uv, toml

# These link against one build of torch, so they come from where it does.
TORCH_PROJECTS = ("torch", "torchvision", "torchaudio")
MANYLINUX = (17, 28, *range(31, 41))  # The releases of glibc 2 that uv has a name for.


class Resolver:
    """Chooses for Python `python_version` on `machine`. Source packages are built by `python`, if `builds`."""

    def __init__(
        self, uv: Uv, indexes: Indexes, python: str, python_version: str, machine: versions.Machine, builds: bool = True
    ) -> None:
        self.uv, self.indexes, self.python = uv, indexes, python
        glibc = max(minor for minor in MANYLINUX if minor <= versions.parse(machine["glibc"])[1])
        self.target = ["--python", python, f"--python-platform={machine['architecture']}-manylinux_2_{glibc}"]
        if not builds:
            self.target += [f"--python-version={python_version}.5", "--only-binary=:all:"]
        self.pinned: list[tuple[Json, list[str]]] = []
        self.logins: list[str] = []

    def use_sources(self, sources: packages.Sources, requirements: Sequence[str]) -> None:
        """Take PyTorch and DGL from their makers, where the settings say so."""
        if self.indexes.wheelhouse:
            return
        asked = {packages.project(requirement): requirement for requirement in reversed(requirements)}
        dgl = next((name for name in asked if re.fullmatch(r"dgl-cu\d+", name)), "dgl")
        pinned = {name: asked[name].partition("==")[2] for name in ("torch", dgl) if "==" in asked.get(name, "")}
        offers = []
        if sources["pytorch_index_url"] and "torch" in pinned:
            is_default = sources["pytorch_index_url"] == versions.DEFAULT_SOURCES["pytorch_index_url"]
            place = versions.torch_index(pinned["torch"]) if is_default else sources["pytorch_index_url"]
            index = {"name": "pytorch_index_url", "url": as_url(place)}
            offers.append((index, [name for name in TORCH_PROJECTS if name in asked]))
        if sources["dgl_find_links_url"] and dgl in pinned:
            page = sources["dgl_find_links_url"]
            if page == versions.DEFAULT_SOURCES["dgl_find_links_url"]:
                page = versions.dgl_page(pinned[dgl], pinned["torch"])
            offers.append(({"name": "dgl_find_links_url", "url": as_url(page), "format": "flat"}, [dgl]))
        with ThreadPoolExecutor(2) as threads:
            reasons = list(threads.map(lambda offer: self._why_not(offer[0], asked[offer[1][0]]), offers))
        for (index, projects), reason in zip(offers, reasons):
            name, url = index["name"], index["url"]
            is_named = dict(sources)[name] != versions.DEFAULT_SOURCES[name]
            lack = f"{name} {web.without_login(url)} does not give {asked[projects[0]]}"
            if reason and is_named:
                raise Failure(f"{lack}; correct it, or use the general index with `-e {name}=`\n{reason}")
            if reason:
                cause = reason.splitlines()[-1].strip()
                warn(f"{lack} ({cause}), so the general index is used; `-e {name}=` turns it off")
                continue
            self.pinned.append(({**index, "explicit": True}, projects))
            self.logins.append(url)
            if is_named and "format" in index:  # The user's own page may hold other wheels too.
                self.uv.settings["find-links"] = [*self.uv.settings["find-links"], url]

    def _why_not(self, index: Json, requirement: str) -> str:
        alone = {"index": [{**index, "default": True}], "find-links": [], "no-index": False}
        impatient = {"UV_HTTP_RETRIES": "1", "UV_HTTP_CONNECT_TIMEOUT": "5"}
        try:
            self.uv.run(
                "pip", "compile", "-", "--no-deps", *self.target, stdin=requirement, settings=alone, env=impatient
            )
        except Failure as error:
            return str(error)
        return ""

    def fill(self, pool: Path, requirements: Sequence[str], constraints: Sequence[str] = ()) -> Json:
        """Returns the `wheels`, `sha256` and `built` of a lock."""
        self.logins += [url for requirement in requirements for url in re.findall(r"https?://\S+", requirement)]
        with_torch: Json = {}
        while True:
            settings = {"extra-build-dependencies": with_torch} if with_torch else {}
            try:
                head, chosen = pylock.parse(self._compile(requirements, constraints, settings))
                hashes = self._download(pool, [package for package in chosen if package.url])
                built = self._build(pool, head, [package for package in chosen if not package.url], settings)
                return {"wheels": sorted({**hashes, **built}), "sha256": {**hashes, **built}, "built": sorted(built)}
            except Failure as error:
                # Many extensions import torch in setup.py, and do not declare it.
                found = re.search(r"(?s)Failed to [\w ]*build `([\w.-]+).*No module named '(torch|numpy)'", str(error))
                if not found or found[1] in with_torch:
                    raise
                with_torch[found[1]] = self._torch_to_build_with(pool, requirements)

    def _torch_to_build_with(self, pool: Path, requirements: Sequence[str]) -> list[str]:
        torch, numpy = ([it for it in requirements if packages.project(it) == name] for name in ("torch", "numpy"))
        chosen = pylock.parse(self._compile(torch, (), {}, "--no-deps"))[1] if torch else []
        wheels = self._download(pool, [package for package in chosen if package.name == "torch"])
        return [*([f"torch @ {(pool / name).as_uri()}" for name in wheels] or ["torch"]), *(numpy or ["numpy"])]

    def _compile(self, requirements: Sequence[str], constraints: Sequence[str], settings: Json, *options: str) -> str:
        progress("resolving the versions")
        # Only a project can tie a package to one index.
        index_of = {name: {"index": index["name"]} for index, projects in self.pinned for name in projects}
        tied = [requirement for requirement in requirements if packages.project(requirement) in index_of]
        project = {
            "project": {"name": "distgl-environment", "version": "0", "dependencies": tied},
            "tool": {"uv": {"index": [index for index, _ in self.pinned], "sources": index_of}},
        }
        texts = {
            "pyproject.toml": toml(project),
            "requirements.in": "\n".join(it for it in requirements if it not in tied),
            "constraints.txt": "\n".join(constraints),
        }
        for name, text in texts.items():
            (self.uv.scratch / name).write_text(text, encoding="utf-8")
        inputs = ["pyproject.toml", "requirements.in", "--constraints=constraints.txt"]
        inputs += [f"--constraints={file}" for file in self.indexes.pip.get("constraint", "").split()]
        return self.uv.run("pip", "compile", *inputs, "--format=pylock.toml", *self.target, *options, settings=settings)

    def _download(self, pool: Path, chosen: list[pylock.Package]) -> dict[str, str]:
        client = self.indexes.client(*self.logins)

        def download(package: pylock.Package) -> str:
            name = web.file_name(package.url)
            if (pool / name).exists() and locks.sha256(pool / name) == package.sha256:
                return name
            progress(f"fetching {name}")
            client.download(package.url, self.uv.scratch / name, package.sha256)
            (self.uv.scratch / name).replace(pool / name)
            return name

        with ThreadPoolExecutor(4) as threads:
            return dict(zip(threads.map(download, chosen), (package.sha256 for package in chosen)))

    def _build(self, pool: Path, head: str, chosen: list[pylock.Package], settings: Json) -> dict[str, str]:
        """uv builds what it installs, from an archive, a folder or git, and keeps the wheel in its cache."""
        if not chosen:
            return {}
        progress(f"building {', '.join(package.name for package in chosen)}")
        (self.uv.scratch / "pylock.toml").write_text(head + "".join(it.text for it in chosen), encoding="utf-8")
        self.uv.run("pip", "install", "-r", "pylock.toml", "--target=built", "--python", self.python, settings=settings)
        installed = {packages.release(info.stem) for info in self.uv.scratch.glob("built/*.dist-info")}
        hashes = {}
        for wheel in self.uv.cache.glob("sdists-v*/**/*.whl"):
            if packages.release(wheel.name) in installed and "src" not in wheel.relative_to(self.uv.cache).parts:
                hashes[wheel.name] = locks.sha256(wheel)
                wheel.replace(pool / wheel.name)
        if len(hashes) != len(chosen):
            raise Failure(f"uv built {len(chosen)} packages, but kept the wheels {sorted(hashes)}")
        return hashes
