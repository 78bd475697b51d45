"""Has uv choose the versions, and leaves a wheel of each in a pool."""

from __future__ import annotations

import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Callable, Sequence, TypeVar

import locks
import packages
import pylock
import versions
import web
from earlier import Earlier
from indexes import Indexes, as_url
from node import Failure, Json, progress, warn
from uv import Uv, toml

# These link against one build of torch, so they come from where it does.
TORCH_PROJECTS = ("torch", "torchvision", "torchaudio")
MANYLINUX = (17, 28, *range(31, 41))  # The releases of glibc 2 that uv has a name for.
T = TypeVar("T")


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
        self.earlier = Earlier()
        # Unlike `builds`, this leaves the choice as it is, and fails where that needs a build.
        self.may_build = True
        self.names: dict[str, str] = {}
        self.chosen: list[pylock.Package] = []
        self.pylock = ""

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
        """Returns the `wheels`, `sha256`, `built`, `origins` and `names` of a lock, and sets `chosen` and `pylock`."""
        self.logins += [url for requirement in requirements for url in re.findall(r"https?://\S+", requirement)]
        progress("resolving the versions")
        head, self.chosen = self._resolve(pool, requirements, constraints)
        self.pylock = head + "".join(package.text for package in self.chosen)
        hashes = self._download(pool, [package for package in self.chosen if package.url])
        origins = {package.name: self._origin(package) for package in self.chosen if not package.url}
        built = self.earlier.built_from(origins)
        done = {packages.release(name)[0] for name in built}
        rest = [self._to_build(package) for package in self.chosen if not package.url and package.name not in done]
        if rest and not self.may_build:
            raise Failure(f"{rest[0].name} has no wheel")
        if rest:
            progress(f"building {', '.join(package.name for package in rest)}")
            pins = [f"{packages.release(name)[0]} @ {(pool / name).as_uri()}" for name in hashes]
            built.update(self._with_torch(pool, pins, lambda settings: self._build(pool, head, rest, settings)))
        return {
            "wheels": sorted({**hashes, **built}),
            "sha256": {**hashes, **built},
            "built": sorted(built),
            "origins": {name: origins[packages.release(name)[0]] for name in built},
            "names": self.names,
        }

    def _resolve(
        self, pool: Path, requirements: Sequence[str], constraints: Sequence[str]
    ) -> tuple[str, list[pylock.Package]]:
        """What an earlier wheel needs is taken on trust, as asking its sources can take minutes. That is checked."""
        trusted, self.names = self.earlier.metadata(), dict(self.earlier.lock.get("names", {}))

        def choose(settings: Json) -> tuple[str, list[pylock.Package]]:
            settings = {**settings, "dependency-metadata": list(trusted.values())}
            return self._choose([self._named(it) for it in requirements], constraints, settings)

        while True:
            try:
                head, self.chosen = self._with_torch(pool, [*requirements, *constraints], choose)
            except Failure:
                if not trusted:
                    raise
                trusted, self.names = {}, {}
                continue
            origins = {it.name: self._origin(it) for it in self.chosen if it.is_direct and it.name in trusted}
            stale = origins.keys() - {packages.release(name)[0] for name in self.earlier.built_from(origins)}
            if not stale:
                return head, self.chosen
            trusted = {name: metadata for name, metadata in trusted.items() if name not in stale}

    def _choose(
        self, requirements: Sequence[str], constraints: Sequence[str], settings: Json
    ) -> tuple[str, list[pylock.Package]]:
        return self._compile(requirements, constraints, settings)

    def _to_build(self, package: pylock.Package) -> pylock.Package:
        return package

    def _origin(self, package: pylock.Package) -> str:
        """Equal for equal builds. An extension fits only the torch that it was built with."""
        beside = [it.version for it in self.chosen if it.name == "torch"]
        beside += [it.version.partition(".")[0] for it in self.chosen if it.name == "numpy"]
        return locks.digest([self._content(package), beside])

    def _content(self, package: pylock.Package) -> object:
        """A folder may have changed since any earlier build."""
        return os.urandom(8).hex() if package.folder else web.without_logins(package.text)

    def _with_torch(self, pool: Path, requirements: Sequence[str], attempt: Callable[[Json], T]) -> T:
        """Many extensions import torch in setup.py, and do not declare it. They get the one of `requirements`."""
        needy: list[str] = []
        torch: list[str] = []
        lacking: set[str] = set()
        while True:
            try:
                return attempt({"extra-build-dependencies": dict.fromkeys(needy, torch)} if needy else {})
            except Failure as error:
                modules = set(re.findall(r"No module named '(torch|numpy)'", str(error)))
                failed = re.search(r"Failed to [\w ]*build `([\w.-]+)(`|==| @)", str(error))
                if not modules or (failed and failed[1] in needy and modules <= lacking):
                    raise
                if not modules <= lacking:
                    lacking |= modules
                    torch = self._torch_to_build_with(pool, [*requirements, *lacking])
                if failed:
                    needy.append(failed[1])
                elif not self._learn_names(requirements, torch):
                    raise

    def _torch_to_build_with(self, pool: Path, requirements: Sequence[str]) -> list[str]:
        """As files of the pool, so that they are downloaded only once."""
        asked = [it for it in requirements if packages.project(it) in ("torch", "numpy")]
        limits = [it for it in requirements if packages.project(it) and it not in asked and "[" not in it]
        wheels = self._download(pool, [it for it in self._compile(asked, limits, {})[1] if it.url])
        places = {packages.release(name)[0]: (pool / name).as_uri() for name in wheels}
        return [f"{name} @ {place}" for name, place in places.items() if name != "setuptools"]

    def _learn_names(self, requirements: Sequence[str], torch: list[str]) -> bool:
        """uv adds to a build only by the package's name, which a bare URL does not tell. True if any name is new."""
        bare = [it for it in requirements if re.match(r"(-e )?[\w+]+://", self._named(it))]
        venv, known = self.uv.scratch / "with-torch", len(self.names)
        self.uv.make_venv(self.python, venv)
        self.uv.run("pip", "install", "--python", venv, "setuptools", "wheel", *torch)
        for requirement in bare:
            options = ["--no-deps", "--no-build-isolation", "--format=pylock.toml", "--python", str(venv)]
            with suppress(Failure):  # It needs more to build, and then tells its name in the usual way.
                for package in pylock.parse(self.uv.run("pip", "compile", "-", *options, stdin=requirement))[1]:
                    self.names[locks.digest(web.without_logins(requirement))] = package.name
        return len(self.names) > known

    def _named(self, requirement: str) -> str:
        name = self.names.get(locks.digest(web.without_logins(requirement)))
        return re.sub(r"^(-e )?(\S+?)(\[[^]/]*\])?(?= |$)", rf"\1{name}\3 @ \2", requirement) if name else requirement

    def _compile(
        self, requirements: Sequence[str], constraints: Sequence[str], settings: Json, *options: str
    ) -> tuple[str, list[pylock.Package]]:
        # Only a project can tie a package to one index.
        index_of = {name: {"index": index["name"]} for index, projects in self.pinned for name in projects}
        tied = [it for it in requirements if packages.project(it) in index_of and "://" not in it]
        project = {
            "project": {"name": "distgl-environment", "version": "0", "dependencies": tied},
            "tool": {"uv": {"index": [index for index, _ in self.pinned], "sources": index_of}},
        }
        texts = {
            "tied/pyproject.toml": toml(project),
            "requirements.txt": "\n".join(it for it in requirements if it not in tied),
            "constraints.txt": "\n".join(constraints),
            "pylock.toml": self.earlier.pylock,  # uv keeps the versions that it finds in its output file.
        }
        (self.uv.scratch / "tied").mkdir(exist_ok=True)
        for name, text in texts.items():
            (self.uv.scratch / name).write_text(text, encoding="utf-8")
        if not self.earlier.pylock:
            (self.uv.scratch / "pylock.toml").unlink()
        inputs = [*["tied/pyproject.toml"] * bool(tied), "requirements.txt", "--constraints=constraints.txt"]
        inputs += [f"--constraints={file}" for file in self.indexes.pip.get("constraint", "").split()]
        output = ["--output-file=pylock.toml", "--no-header"]
        text = self.uv.run("pip", "compile", *inputs, *output, *self.target, *options, settings=settings)
        return pylock.parse(pylock.with_paths(text, lambda path: os.path.abspath(self.uv.scratch / path)))

    def _download(self, pool: Path, chosen: list[pylock.Package]) -> dict[str, str]:
        client = self.indexes.client(*self.logins)

        def download(package: pylock.Package) -> tuple[str, str]:
            name = web.file_name(package.url)
            there = self.earlier.files.get(name) or ((pool / name).exists() and locks.sha256(pool / name))
            if there != package.sha256:
                progress(f"fetching {name}")
                client.download(self._locate(package.name, package.url), self.uv.scratch / name, package.sha256)
                (self.uv.scratch / name).replace(pool / name)
                self.earlier.files.pop(name, None)
            return name, package.sha256 or locks.sha256(pool / name)

        with ThreadPoolExecutor(4) as threads:
            return dict(threads.map(download, chosen))

    def _locate(self, project: str, url: str) -> str:
        """Where to get the file that was chosen at `url`."""
        return url

    def _build(self, pool: Path, head: str, chosen: list[pylock.Package], settings: Json) -> dict[str, str]:
        """uv builds what it installs, from an archive, a folder or git, and keeps the wheel in its cache."""
        (self.uv.scratch / "pylock.toml").write_text(head + "".join(it.text for it in chosen), encoding="utf-8")
        # A wheel that was built only to learn what it needs may be of another torch, or of another folder.
        for wheel in self._cached_wheels():
            wheel.unlink()
            wheel.with_suffix("").unlink(missing_ok=True)
        self.uv.run("pip", "install", "-r", "pylock.toml", "--target=built", "--python", self.python, settings=settings)
        installed = {packages.release(info.stem) for info in self.uv.scratch.glob("built/*.dist-info")}
        hashes = {}
        for wheel in self._cached_wheels():
            if packages.release(wheel.name) in installed:
                hashes[wheel.name] = locks.sha256(wheel)
                wheel.replace(pool / wheel.name)
        if len(hashes) != len(chosen):
            raise Failure(f"uv built {len(chosen)} packages, but kept the wheels {sorted(hashes)}")
        return hashes

    def _cached_wheels(self) -> list[Path]:
        cache = self.uv.cache
        return [wheel for wheel in cache.glob("sdists-v*/**/*.whl") if "src" not in wheel.relative_to(cache).parts]
