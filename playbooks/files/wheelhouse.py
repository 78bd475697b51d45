"""Downloads the nodes' wheels, uv and Python on the controller, whose system and Python may be any other."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import packages
import uv
import versions
import web
from indexes import Indexes
from node import Failure, Json, warn, write_atomically
from resolver import Resolver

OLDEST_GLIBC = "2.31"  # Ubuntu 20.04


def fill(
    folder: str, architecture: str, settings: packages.PackageSettings, sources: packages.Sources, launcher_url: str
) -> Json:
    machine: versions.Machine = {"architecture": architecture, "glibc": OLDEST_GLIBC}
    problems = packages.problems(settings) or versions.misfits(settings, machine, "the nodes")
    if problems:
        raise Failure("\n".join(problems))
    house = Path(folder)
    house.mkdir(parents=True, exist_ok=True)
    before = set(house.iterdir())
    wanted = packages.wanted(settings)
    version = wanted["python_version"]
    indexes = Indexes(sources["pip_index_url"])
    indexes.drop_dead()
    with tempfile.TemporaryDirectory(prefix=".distgl-", dir=house) as name:
        scratch = Path(name)
        nodes_uv = uv.fetch(indexes, house, scratch, architecture)
        is_alike = sys.platform == "linux" and versions.this_machine()["architecture"] == architecture
        tool = uv.Uv(nodes_uv if is_alike else uv.fetch(indexes, scratch, scratch), scratch, indexes)
        resolver = Resolver(tool, indexes, sys.executable, version, machine, builds=False)
        resolver.use_sources(sources, wanted["requirements"])
        try:
            resolver.fill(house, packages.with_seeds(wanted))
        except Failure as error:
            raise Failure(
                f"cannot get wheels of {' '.join(wanted['requirements'])} for Python {version} on "
                f"{architecture} Linux: check the versions\n{error}"
            ) from None
        try:
            if not settings["python_executable"]:
                tool.fetch_python(version, architecture, house)
        except Failure as error:
            warn(f"the wheelhouse serves only nodes whose apt has python{version}-venv, as {error}")
    launcher = house / f"launch-{settings['dgl_version']}.py"
    if wanted["framework"] == "dgl" and launcher_url and not launcher.exists():
        try:
            write_atomically(launcher, web.launch_script(launcher_url, settings["dgl_version"]))
        except Failure as error:
            warn(f"{error}; `distgl launch` does not need it")
    return {"changed": set(house.iterdir()) != before, "count": len(list(house.glob("*.whl")))}
