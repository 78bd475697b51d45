"""Which packages each framework needs, and which settings for them are refused."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, Mapping, TypedDict

import versions
from node import Json
from versions import parse


class PackageSettings(TypedDict):
    framework: str
    dgl_version: str
    pytorch_version: str
    python_version: str
    python_executable: str
    extra_pip_packages: list[str] | str
    cuda: str
    project: str  # The digest of what bundle.py made of the file in `requirements`, or empty.


class Sources(TypedDict):
    pip_index_url: str
    pytorch_index_url: str
    dgl_find_links_url: str


FRAMEWORKS = ("dgl", "pbg", "torch")
CUDA_VERSION = r"1\d\.\d"


def project(requirement: str) -> str:
    """The name in a requirement. Empty for a bare URL."""
    found = re.match(r"([A-Za-z0-9][\w.-]*)\s*($|[\[(<>=!~;@])", requirement)
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else ""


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
        **({"project": settings["project"]} if settings.get("project") else {}),
    }


def with_seeds(wanted: Json) -> list[str]:
    """The requirements, and what `python -m venv` would put beside them."""
    return [*wanted["requirements"], "pip", *["setuptools"] * (parse(wanted["python_version"]) < (3, 12))]


def library_path(venv: Path, wanted: Json) -> list[str]:
    """The folders of the CUDA libraries that DGL does not find by itself."""
    return [str(venv / folder) for folder in wanted.get("library_folders", [])]


def variables(venv: Path, wanted: Json) -> dict[str, str]:
    """What the venv's Python needs in its environment."""
    folders = library_path(venv, wanted)
    searched = {"LD_LIBRARY_PATH": ":".join(filter(None, [*folders, os.environ.get("LD_LIBRARY_PATH")]))}
    return {"DGLBACKEND": "pytorch", **(searched if folders else {})}


def asked_cuda(settings: Mapping[str, Any]) -> str:
    """`auto`, a variant such as cu121, or empty."""
    value = str(settings.get("cuda", "false")).lower()
    if value in ("auto", "true", "yes", "on"):
        return "auto"
    return "cu" + value.replace(".", "") if re.fullmatch(CUDA_VERSION, value) else ""


def problems(settings: Mapping[str, Any]) -> list[str]:
    """Before login, some settings are absent. Only what is wrong whatever those turn out to be is a problem."""
    found, cuda = _malformed(settings) or versions.conflicts(settings), asked_cuda(settings)
    return found if found or cuda in ("", "auto") else versions.cuda_conflicts(settings, cuda)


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
    if not asked_cuda(settings) and str(settings.get("cuda", "false")).lower() not in ("false", "no", "off"):
        found.append(f"cuda is {settings['cuda']!r}; write auto, false, or a version such as 12.1")
    for package in _extras(settings):
        if not re.match(r"[A-Za-z0-9]", package):
            found.append(f"extra_pip_packages holds {package!r}; list requirements such as ogb==1.3.6")
    return found
