"""Downloads the nodes' wheels, uv and Python on the controller, whose system and Python may be any other."""

from __future__ import annotations

import re
import sys
import tempfile
from pathlib import Path
from typing import cast

import builds
import packages
import uv
import versions
import web
from indexes import Indexes
from node import Failure, Json, warn, write_atomically
from requirements import Requirements
from resolver import Resolver

OLDEST_GLIBC = "2.31"  # Ubuntu 20.04
STRICT_GLIBC = "{}.{}".format(*versions.STRICT_GLIBC)


def fill(
    folder: str,
    architecture: str,
    glibc: str,
    settings: packages.PackageSettings,
    sources: packages.Sources,
    requirements: str,
    here: str,
    launcher_url: str,
) -> Json:
    """A version that is empty in `settings` is the one that setup would take. With no `glibc`, on any node.

    `requirements` is a file relative to the folder `here`, or empty.
    """
    asked = Requirements(Path(here))
    if requirements:
        asked.read(Path(here) / Path(requirements).expanduser())
    if asked.local:
        warn(f"the wheelhouse lacks what the local packages of {requirements} need, unless the file lists that too")
    if glibc and not re.fullmatch(r"2\.\d\d", glibc):
        raise Failure(f"wheelhouse_glibc is {glibc!r}; write the version that `ldd --version` shows, such as 2.35")
    machine: versions.Machine = {"architecture": architecture, "glibc": glibc or OLDEST_GLIBC}
    usual = as_setup_takes(settings, machine)
    problems = _problems(usual, machine)
    if problems:
        raise Failure("\n".join(problems))
    strict: versions.Machine = {"architecture": architecture, "glibc": glibc or STRICT_GLIBC}
    newer = as_setup_takes(settings, strict)
    house = Path(folder)
    house.mkdir(parents=True, exist_ok=True)
    before = set(house.iterdir())
    indexes = Indexes(sources["pip_index_url"], options=asked.options)
    indexes.drop_dead()
    with tempfile.TemporaryDirectory(prefix=".distgl-", dir=house) as name:
        scratch = Path(name)
        nodes_uv = uv.fetch(indexes, house, scratch, architecture)
        is_alike = sys.platform == "linux" and versions.this_machine()["architecture"] == architecture
        tool = uv.Uv(nodes_uv if is_alike else uv.fetch(indexes, scratch, scratch), scratch, indexes)

        def download(chosen: packages.PackageSettings) -> None:
            resolver = Resolver(tool, indexes, sys.executable, chosen["python_version"], machine, builds=False)
            _download_wheels(resolver, house, chosen, sources, architecture, asked)
            _download_launcher(house, chosen, launcher_url)

        download(usual)
        try:
            if newer != usual and not _problems(newer, strict):
                download(newer)
        except Failure as error:
            warn(f"the wheelhouse serves only nodes whose glibc is older than {STRICT_GLIBC}, as it {error}")
        version = settings["python_version"]
        try:
            if not settings["python_executable"]:
                tool.fetch_python(version, architecture, house)
        except Failure as error:
            warn(f"the wheelhouse serves only nodes whose apt has python{version}-venv, as {error}")
    return {"changed": set(house.iterdir()) != before, "count": len(list(house.glob("*.whl")))}


def as_setup_takes(settings: packages.PackageSettings, machine: versions.Machine) -> packages.PackageSettings:
    defaults = {**versions.DEFAULTS, **versions.fitting(machine)}
    taken = {name: settings.get(name) or defaults[name] for name in versions.DEFAULTS}
    return cast(packages.PackageSettings, {**settings, **taken})


def _problems(settings: packages.PackageSettings, machine: versions.Machine) -> list[str]:
    return packages.problems(settings) or versions.misfits(settings, machine, "the nodes")


def _download_wheels(
    resolver: Resolver,
    house: Path,
    settings: packages.PackageSettings,
    sources: packages.Sources,
    architecture: str,
    asked: Requirements,
) -> None:
    """The cards cannot be seen from here, so `cuda=auto` gives the CPU builds."""
    build = builds.build(settings, sources, packages.asked_cuda(settings).replace("auto", ""))
    wanted = build["wanted"]
    requirements = [*packages.with_seeds(wanted), *asked.lines]
    resolver.use_sources(cast(packages.Sources, {**sources, **build["source_changes"]}), requirements)
    try:
        resolver.fill(house, requirements, asked.constraints)
    except Failure as error:
        raise Failure(
            f"cannot get wheels of {' '.join(wanted['requirements'])} for Python {wanted['python_version']} on "
            f"{architecture} Linux: check the versions\n{error}"
        ) from None


def _download_launcher(house: Path, settings: packages.PackageSettings, url: str) -> None:
    launcher = house / f"launch-{settings['dgl_version']}.py"
    if settings["framework"] == "dgl" and url and not launcher.exists():
        try:
            write_atomically(launcher, web.launch_script(url, settings["dgl_version"]))
        except Failure as error:
            warn(f"{error}; `distgl launch` does not need it")
