"""Chooses the versions of a user's project: from its requirements, its pyproject.toml, or a lock."""

from __future__ import annotations

import html
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Sequence

import packages
import pylock
import web
from bundle import is_package
from earlier import metadata_of
from indexes import Indexes
from node import Failure, Json, progress, warn
from project import Project, build_files
from resolver import Resolver


class ProjectResolver(Resolver):
    def __init__(self, plain: Resolver, project: Project, seeds: list[str], usual: Indexes) -> None:
        """`seeds` are pip and its like. Where the project's own index lacks them, the `usual` ones give them."""
        vars(self).update(vars(plain))
        self.project, self.seeds, self.usual = project, seeds, usual
        self.locked: list[pylock.Package] = []

    def fill(self, pool: Path, requirements: Sequence[str], constraints: Sequence[str] = ()) -> Json:
        described = self.project.described
        lock = super().fill(pool, requirements, [*constraints, *described["constraints"]])
        for package in (package for package in self.chosen if package.is_editable):
            copy = self.project.to_edit(package.folder)
            if copy:
                progress(f"{package.name} is editable: jobs read it from {copy}")
            else:
                warn(
                    f"{package.name} is installed as it is now, so sync again after each edit; to make it editable, "
                    f"`distgl push` {self.project.as_given(package.folder)} into the workspace first"
                )
        # A project may keep its dependencies in another file, which only its wheel tells.
        own = [package.name for package in self.chosen if package.folder == self.project.here(described["path"])]
        needs = [metadata_of(pool / it)["requires-dist"] for it in lock["built"] if packages.release(it)[0] in own]
        return {**lock, "imports": self._asked_for([*requirements, *sum(needs, [])])}

    def _asked_for(self, requirements: Sequence[str]) -> list[str]:
        """Of a lock that does not say, every package."""
        kind, text = self.project.described["kind"], self.project.described["text"]
        listed = "".join(re.findall(r"(?s)\[tool\.distgl\].*", text)) if kind == "lock" else text
        names = {*map(packages.project, [*requirements, *re.findall(r"""["']([^"'\n]+)""", listed)])}
        is_all = kind == "lock" and not listed
        return sorted(it.name for it in self.chosen if it.name in names or it.is_direct or is_all)

    def _choose(
        self, requirements: Sequence[str], constraints: Sequence[str], settings: Json
    ) -> tuple[str, list[pylock.Package]]:
        described = self.project.described
        if described["kind"] == "lock":
            head, chosen = self._select(pylock.with_paths(described["text"], self.project.here))
        elif described["kind"] == "project":
            head, chosen = self._of_pyproject(Path(self.project.here(described["path"])), settings)
        else:
            head, chosen = self._compile(requirements, constraints, settings)
            chosen = [self._held_to_hashes(package) for package in chosen]
        seeds = [seed for seed in self.seeds if seed not in (package.name for package in chosen)]
        if not seeds:
            return head, chosen
        with suppress(Failure):
            return head, chosen + self._compile(seeds, constraints, {})[1]
        self.logins += self.usual.urls
        return head, chosen + self._compile(seeds, constraints, self.usual.uv_settings())[1]

    def _held_to_hashes(self, package: pylock.Package) -> pylock.Package:
        hashes = self.project.described["hashes"].get(package.name)
        if not hashes:
            if "require-hashes" in self.project.described["options"]:
                raise Failure(f"--require-hashes is set, and {package.name} has no --hash")
            return package
        files = [file for file in package.files if file.sha256 in hashes]
        if not files:
            raise Failure(f"no file of {package.name} {package.version} has a hash that the requirements list")
        return package.among(files)

    def _of_pyproject(self, folder: Path, settings: Json) -> tuple[str, list[pylock.Package]]:
        described = self.project.described
        options = [f"--project={folder}", *(f"--extra={name}" for name in described["extras"])]
        options += [f"--group={name}" for name in described["groups"]]
        if "[[tool.uv.index]]" in described["text"]:  # It expects uv's rule: the first index that has a package.
            settings = {**settings, "index-strategy": None}
        if not (folder / "uv.lock").exists():
            itself = [f"-e {folder.as_uri()}"] * is_package(described["text"])
            return self._compile(itself, (), settings, str(folder / "pyproject.toml"), *options)
        export = ["export", *options, "--no-default-groups", "--format=pylock.toml", "--python", self.python]
        try:
            # Under pip's settings, uv would take a lock of PyPI's for outdated wherever there is a mirror.
            text = self.uv.run(*export, "--locked", "--offline", settings=dict.fromkeys(self.uv.settings))
        except Failure:
            before = _releases(folder / "uv.lock")
            text = self.uv.run(*export, settings={**settings, "dependency-metadata": []})
            if _releases(folder / "uv.lock") != before:
                warn("uv.lock does not match pyproject.toml, so some versions are not from it; run `uv lock`")
        return self._select(pylock.with_paths(text, lambda path: os.path.abspath(self.uv.scratch / path)))

    def _select(self, text: str) -> tuple[str, list[pylock.Package]]:
        """uv picks the packages and files that fit the nodes, from a page that lists the lock's and no others."""
        head, self.locked = pylock.parse(text)
        python = {"requires-python": pylock.field(head, "requires-python") or ">=3"}
        entries, links, requirements = {}, [], []
        for number, package in enumerate(self.locked):
            # uv need not see a folder, a repository or a single file: a made-up release stands for it.
            version = f"0.dev{number}" if package.is_direct else package.version
            stand_in = [pylock.File(f"https://distgl.invalid/{package.name}-{version}.tar.gz", "0" * 64)]
            for url, sha256 in stand_in if package.is_direct else package.files:
                links.append(f'<a href="{html.escape(url)}#sha256={sha256}">{html.escape(web.file_name(url))}</a>')
            marker = pylock.field(package.text, "marker")
            requirements.append(f"{package.name}==={version}" + (f" ; {marker}" if marker else ""))
            entries[package.name, version] = package
        page = self.uv.scratch / "locked.html"
        page.write_text("\n".join(links).replace('#sha256="', '"'), encoding="utf-8")
        metadata = [{"name": name, "version": version, **python} for name, version in entries]
        alone = {"no-index": True, "index": [], "find-links": [page.as_uri()], "dependency-metadata": metadata}
        head, chosen = self._compile(requirements, (), alone, "--no-deps")
        pairs = [(package, entries.get((package.name, package.version), package)) for package in chosen]
        return head, [entry if entry.is_direct else package for package, entry in pairs]

    def _locate(self, project: str, url: str) -> str:
        """A lock names the index of its day. The same file on one of the user's serves, as its hash is checked."""
        hashes = [file.sha256 for package in self.locked for file in package.files if file.url == url]
        if not any(hashes) or url.startswith(Path(self.project.files).as_uri()):
            return url
        for other in self.indexes.files_of(project, []):
            place, _, sha256 = other.partition("#sha256=")
            if web.file_name(place) == web.file_name(url) and sha256 in ("", *hashes):
                return place
        return url

    def _to_build(self, package: pylock.Package) -> pylock.Package:
        text = package.text
        for file in package.files:
            text = text.replace(file.url, self._locate(package.name, file.url))
        if package.is_editable:
            copy = self.project.to_edit(package.folder)
            text = (
                pylock.with_paths(text, lambda _: copy) if copy else re.sub(r"(editable\s*=\s*)true", r"\1false", text)
            )
        return package._replace(text=text)

    def _content(self, package: pylock.Package) -> object:
        copy = self.project.to_edit(package.folder) if package.is_editable else ""
        if copy:
            return [copy, build_files(copy)]
        return (package.folder and self.project.content(package.folder)) or super()._content(package)


def _releases(uv_lock: Path) -> list[str]:
    return re.findall(r"(?m)^(?:name|version) = .*", uv_lock.read_text(encoding="utf-8"))
