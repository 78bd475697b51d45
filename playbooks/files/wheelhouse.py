"""Downloads the nodes' wheels on the controller, whose system and Python may be any other."""

from __future__ import annotations

import importlib.util
import json
import sys
import tempfile
from pathlib import Path

import packages
import web
import wheels
from node import Failure, Json, run, warn, write_atomically

NEWEST_GLIBC = 31  # Ubuntu 20.04

# pip's --platform and --python-version pick wheels, but it still judges a dependency's
# `; python_version < "3.10"` by the machine that it runs on.
PIP_AS_ON_A_NODE = """
import json, runpy, sys
sys.path[:0] = json.loads(sys.argv.pop(1))
from pip._vendor.packaging import markers
node = {**markers.default_environment(), **json.loads(sys.argv.pop(1))}
markers.default_environment = lambda: dict(node)
runpy.run_module("pip", run_name="__main__")
"""


def fill(
    folder: str, architecture: str, settings: packages.PackageSettings, sources: packages.Sources, launcher_url: str
) -> Json:
    problems = packages.problems(settings)
    if problems:
        raise Failure("\n".join(problems))
    house = Path(folder)
    house.mkdir(parents=True, exist_ok=True)
    before = set(house.iterdir())
    wanted = packages.wanted(settings)
    version = wanted["python_version"]
    markers = {
        "implementation_name": "cpython",
        "os_name": "posix",
        "platform_machine": architecture,
        "platform_python_implementation": "CPython",
        "platform_system": "Linux",
        "python_full_version": f"{version}.5",
        "python_version": version,
        "sys_platform": "linux",
    }
    systems = [f"manylinux_2_{minor}" for minor in range(NEWEST_GLIBC, 4, -1)]
    systems += ["manylinux2014", "manylinux2010", "manylinux1", "linux"]
    options = [f"--platform={system}_{architecture}" for system in systems]
    options += [f"--python-version={version}.5", "--implementation=cp", "--only-binary=:all:"]
    places = wheels.source_options(sources, wanted["framework"])
    with tempfile.TemporaryDirectory(prefix=".distgl-", dir=house) as name:
        scratch = Path(name)
        python = _python_with_pip(scratch)
        # Before 20.3, as on Ubuntu 20.04, pip heeds only the last --platform.
        newest = [str(wheel) for wheel in wheels.newest_pip(python, scratch, places)]
        tool = [python, "-c", PIP_AS_ON_A_NODE, json.dumps(newest), json.dumps(markers)]
        requirements = [*wanted["requirements"], "pip"]
        try:
            wheels.pip(tool, "download", "-d", house, *options, *places, *requirements, scratch=scratch)
        except Failure as error:
            raise Failure(
                f"pip cannot get wheels of {' '.join(requirements)} for Python {version} on "
                f"{architecture} Linux: check the versions\n{error}"
            ) from None
    launcher = house / f"launch-{settings['dgl_version']}.py"
    if wanted["framework"] == "dgl" and launcher_url and not launcher.exists():
        try:
            write_atomically(launcher, web.launch_script(launcher_url, settings["dgl_version"]))
        except Failure as error:
            warn(f"{error}; `distgl launch` does not need it")
    return {"changed": set(house.iterdir()) != before, "count": len(list(house.glob("*.whl")))}


def _python_with_pip(scratch: Path) -> str:
    if importlib.util.find_spec("pip"):
        return sys.executable
    try:
        run(sys.executable, "-m", "venv", scratch / "tool")
    except Failure:
        raise Failure(f"{sys.executable} has neither pip nor venv; install python3-pip") from None
    return str(scratch / "tool/bin/python")
