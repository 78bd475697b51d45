"""Which packages each framework needs, and which versions are known not to work together."""

from __future__ import annotations

import re
from typing import Any, Mapping, Tuple, TypedDict

from node import Json

Version = Tuple[int, ...]


class PackageSettings(TypedDict):
    framework: str
    dgl_version: str
    pytorch_version: str
    python_version: str
    python_executable: str
    extra_pip_packages: list[str] | str


class Sources(TypedDict):
    pip_index_url: str
    pytorch_index_url: str
    dgl_find_links_url: str


FRAMEWORKS = ("dgl", "pbg", "torch")

# PyTorch release: the oldest and newest Python 3 that it has wheels for.
PYTHONS = {
    (1, 11): (7, 10),
    (1, 12): (7, 10),
    (1, 13): (7, 11),
    (2, 0): (8, 11),
    (2, 1): (8, 11),
    (2, 2): (8, 12),
}
NEWEST_PYTHON = 14


def parse(version: str) -> Version:
    numbers = [int(part) for part in re.findall(r"\d+", version.partition("+")[0])[:3]]
    return (*numbers, *[0] * (3 - len(numbers)))


def release(file_name: str) -> tuple[str, str]:
    """The project and public version in the name of a wheel or a dist-info folder."""
    name, _, rest = file_name.partition("-")
    return re.sub(r"[_.]+", "-", name).lower(), re.split("[-+]", rest)[0]


def _extras(settings: Mapping[str, Any]) -> list[str]:
    """In text, a comma or space ends a package unless it is part of it: `ogb,scipy>=1,<2`."""
    extras = settings.get("extra_pip_packages") or []
    if isinstance(extras, str):
        return re.findall(r"(?:\[[^]]*\]|[^\s,]|[\s,]+(?=[<>=!~])|(?<=[<>=])\s+)+", extras)
    return [str(extra) for extra in (extras if isinstance(extras, list) else [extras])]


def wanted(settings: PackageSettings) -> Json:
    """All that decides an environment's content. While it stays equal, nothing is resolved again."""
    torch, dgl = parse(settings["pytorch_version"]), parse(settings["dgl_version"])
    framework = settings["framework"]
    requirements = [f"torch=={settings['pytorch_version']}"]
    # Wheels built against NumPy 1 import beside NumPy 2, then fail on the first tensor.
    built_for_numpy_1 = torch < (2, 3) or framework == "pbg" or (framework == "dgl" and dgl < (2, 2))
    requirements.append("numpy<2" if built_for_numpy_1 else "numpy")
    if framework == "pbg":
        # It imports pkg_resources, which later releases of setuptools warn about, and then lack.
        requirements += ["torchbiggraph==1.0.0", "setuptools<80"]
    if framework == "dgl":
        requirements.append(f"dgl=={settings['dgl_version']}")
        # DGL imports these without declaring them.
        if dgl >= (1, 0):
            requirements.append("packaging")
        if dgl >= (2, 0):
            requirements += ["torchdata==0.7.1", "pyyaml", "pydantic", "pandas"]
    return {
        "framework": framework,
        "python_version": settings["python_version"],
        "requirements": requirements + _extras(settings),
    }


def problems(settings: Mapping[str, Any]) -> list[str]:
    """Before login, some settings are absent. Only what is wrong whatever those turn out to be is a problem."""
    return _malformed(settings) or _conflicts(settings)


def _conflicts(settings: Mapping[str, Any]) -> list[str]:
    if "pytorch_version" not in settings:
        return []
    found = []
    torch = parse(str(settings["pytorch_version"]))
    named_torch = f"PyTorch {settings['pytorch_version']}"
    # To name a DGL, and no framework, is to ask for DGL.
    if "dgl_version" in settings and settings.get("framework", "dgl") == "dgl":
        dgl = parse(str(settings["dgl_version"]))
        pair = f"DGL {settings['dgl_version']} does not work with {named_torch}"
        otherwise = "" if "framework" in settings else ", or name the framework if it is not dgl"
        if dgl == (2, 1, 0) and not (2, 0, 0) <= torch <= (2, 2, 1):
            found.append(f"{pair}: it is built for 2.0.0 to 2.2.1; set pytorch_version=2.2.1{otherwise}")
        elif dgl >= (1, 1, 3) and torch < (1, 13):
            found.append(f"{pair}: it needs 1.13.0 or later; set pytorch_version=2.1.1{otherwise}")
        elif dgl >= (0, 9) and torch < (1, 9):
            found.append(f"{pair}: it needs 1.9.0 or later; set pytorch_version=1.12.1{otherwise}")
    if settings.get("framework") == "pbg" and torch >= (2, 6):
        found.append(f"PyTorch-BigGraph cannot load its checkpoints under {named_torch}; set pytorch_version=1.12.1")
    if "python_version" in settings:
        minor = parse(str(settings["python_version"]))[1]
        oldest, newest = PYTHONS.get((torch[0], torch[1]), (0, NEWEST_PYTHON))
        if minor <= NEWEST_PYTHON and not oldest <= minor <= newest:
            found.append(
                f"{named_torch} has no build for Python {settings['python_version']}; set "
                f"python_version to one from 3.{oldest} to 3.{newest}, or change pytorch_version"
            )
    return found


def _malformed(settings: Mapping[str, Any]) -> list[str]:
    found = []
    if settings.get("framework", "dgl") not in FRAMEWORKS:
        found.append(f"framework is {settings['framework']!r}; use one of {', '.join(FRAMEWORKS)}")
    version = r"\d+(\.\d+)+(\.?[a-z]+\d*)*(\+[\w.]+)?"
    for name, pattern, example in (
        ("dgl_version", version, "0.9.0"),
        ("pytorch_version", version, "1.12.1"),
        ("python_version", r"3\.\d+", "3.9"),
    ):
        if name in settings and not re.fullmatch(pattern, str(settings[name])):
            found.append(f'{name} is {settings[name]!r}; write a version such as "{example}"')
    for package in _extras(settings):
        if not re.match(r"[A-Za-z0-9]", package):
            found.append(f"extra_pip_packages holds {package!r}; list requirements such as ogb==1.3.6")
    return found
