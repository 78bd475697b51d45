"""The table of which DGL, PyTorch, Python, processor and CUDA go together. What is newer than it is allowed."""

from __future__ import annotations

import os
import re
from typing import Any, Iterator, Mapping, NamedTuple, Tuple, TypedDict

Version = Tuple[int, ...]


class Machine(TypedDict):
    architecture: str
    glibc: str


class Torch(NamedTuple):
    pythons: tuple[int, int]  # The oldest and newest Python 3 that it has wheels for.
    cuda: str  # The variants on PyTorch's index.
    general: str  # The variant that the general index has for x86-64.


class Dgl(NamedTuple):
    oldest_torch: str
    newest_torch: str
    usual_torch: str
    pythons: tuple[int, int]
    has_arm_build: bool
    cuda: str  # Before 1.0, the CUDA builds are projects of other names.


TORCH = {
    "1.11": Torch((7, 10), "cu102 cu113 cu115", "cu102"),
    "1.12": Torch((7, 10), "cu102 cu113 cu116", "cu102"),
    "1.13": Torch((7, 11), "cu116 cu117", "cu117"),
    "2.0": Torch((8, 11), "cu117 cu118", "cu117"),
    "2.1": Torch((8, 11), "cu118 cu121", "cu121"),
    **dict.fromkeys(["2.2", "2.3"], Torch((8, 12), "cu118 cu121", "cu121")),
    "2.4": Torch((8, 12), "cu118 cu121 cu124", "cu121"),
    "2.5": Torch((9, 13), "cu118 cu121 cu124", "cu124"),
    "2.6": Torch((9, 13), "cu118 cu124 cu126", "cu124"),
    "2.7": Torch((9, 13), "cu118 cu126 cu128", "cu126"),
    "2.8": Torch((9, 13), "cu126 cu128 cu129", "cu128"),
    **dict.fromkeys(["2.9", "2.10"], Torch((10, 14), "cu126 cu128 cu130", "cu128")),
    "2.11": Torch((10, 14), "cu126 cu128 cu130", "cu130"),
    **dict.fromkeys(["2.12", "2.13", "2.14"], Torch((10, 14), "cu126 cu130 cu132", "cu130")),
}
# Each row holds up to the next, and the last up to END_OF_DGL.
DGL = {
    "0.9.0": Dgl("1.9.0", "", "1.12.1", (6, 10), False, "cu102 cu111 cu113 cu116"),
    "1.0.0": Dgl("1.9.0", "", "1.12.1", (6, 11), False, "cu102 cu113 cu116 cu117"),
    "1.0.1": Dgl("1.9.0", "", "1.12.1", (6, 11), True, "cu102 cu113 cu116 cu117 cu118"),
    "1.1.2": Dgl("1.12.0", "", "1.12.1", (7, 11), True, "cu116 cu117 cu118 cu121"),
    "1.1.3": Dgl("1.13.0", "", "2.1.1", (7, 11), True, "cu116 cu117 cu118 cu121"),
    "2.0.0": Dgl("1.13.0", "", "2.1.1", (7, 12), True, "cu116 cu117 cu118 cu121"),
    "2.1.0": Dgl("2.0.0", "2.2.1", "2.2.1", (8, 12), True, "cu117 cu118 cu121"),
    "2.2.0": Dgl("2.0.0", "", "2.2.1", (8, 12), True, "cu118 cu121"),
    "2.3.0": Dgl("2.1.0", "", "2.3.1", (8, 12), True, "cu118 cu121"),
    "2.4.0": Dgl("2.1.0", "2.4.0", "2.4.0", (8, 12), True, "cu118 cu121 cu124"),
}
END_OF_DGL = (2, 5)
# DGL and PyTorch. The first are the defaults.
KNOWN_TO_TRAIN = [("0.9.0", "1.12.1"), ("1.1.3", "2.1.1"), ("2.1.0", "2.2.1")]
DEFAULTS = dict(zip(("dgl_version", "pytorch_version"), KNOWN_TO_TRAIN[0]))
# The least driver for each major version of CUDA.
LEAST_DRIVERS = {10: "440.33", 11: "450.80.02", 12: "525.60.13", 13: "580"}
# The least CUDA that has code for a compute capability and those above it.
LEAST_CUDAS = {"10.0": (12, 8), "9.0": (11, 8), "8.0": (11, 0)}
# PyTorch's builds for a later CUDA have no code for the cards before Turing.
TURING, LAST_CUDA_BEFORE_TURING = "7.5", (12, 6)
# An older PyTorch asks for an executable stack, which glibc refuses to a library from this release on.
STRICT_GLIBC, TORCH_FOR_STRICT_GLIBC = (2, 41), (1, 13)
DEFAULT_SOURCES = {
    "pytorch_index_url": "https://download.pytorch.org/whl/cpu",
    "dgl_find_links_url": "https://data.dgl.ai/wheels/repo.html",
}


def parse(version: object) -> Version:
    numbers = [int(part) for part in re.findall(r"\d+", str(version).partition("+")[0])[:3]]
    return (*numbers, *[0] * (3 - len(numbers)))


def this_machine() -> Machine:
    return {"architecture": os.uname().machine, "glibc": (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")[2]}


def dgl_page(dgl_version: str, pytorch_version: str) -> str:
    """From 2.2 on, DGL has a page of wheels for each PyTorch."""
    folder = "torch-{}.{}/".format(*parse(pytorch_version)) if parse(dgl_version) >= (2, 2) else ""
    folder += "".join(f"{variant}/" for variant in re.findall(r"\+(cu\d+)$", dgl_version))
    return DEFAULT_SOURCES["dgl_find_links_url"].replace("repo.html", f"{folder}repo.html")


def torch_index(pytorch_version: str) -> str:
    """PyTorch has an index for each variant."""
    variant = next(iter(re.findall(r"\+(cu\d+)$", pytorch_version)), "cpu")
    return DEFAULT_SOURCES["pytorch_index_url"].replace("/cpu", f"/{variant}")


def cuda_of(variant: str) -> Version:
    return int(variant[2:-1]), int(variant[-1])


def cuda_name(variant: str) -> str:
    return "{}.{}".format(*cuda_of(variant))


def least_driver(variant: str) -> str:
    return LEAST_DRIVERS[min(cuda_of(variant)[0], max(LEAST_DRIVERS))]


def has_code_for(variant: str, compute_capability: str) -> bool:
    cuda, capability = cuda_of(variant), parse(compute_capability)
    if capability < parse(TURING):
        return cuda <= LAST_CUDA_BEFORE_TURING
    return all(cuda >= least for first, least in LEAST_CUDAS.items() if capability >= parse(first))


def general_variant(pytorch_version: str) -> str:
    row = _torch_row({"pytorch_version": pytorch_version})
    return row.general if row else ""


def variants(settings: Mapping[str, Any]) -> list[str]:
    """Those that both PyTorch and the framework have, best first.

    What is newer than the table is tried with the variants of its last row.
    """
    torch, dgl = _torch_row(settings), _dgl_row(settings)
    if not torch and parse(settings["pytorch_version"]) < parse(next(iter(TORCH))):
        return []
    found = (torch or list(TORCH.values())[-1]).cuda.split()
    if settings.get("framework", "dgl") == "dgl":
        # NVIDIA has no pip packages of CUDA 10's libraries, which DGL would need.
        found = [it for it in found if it != "cu102" and it in (dgl or list(DGL.values())[-1]).cuda]
    general = general_variant(settings["pytorch_version"])
    return sorted(found, key=lambda it: (it == general != "cu102", cuda_of(it)), reverse=True)


def alternatives(settings: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    """Changes that give other versions, those that keep the framework and the Python first. Some are impossible."""
    torches = [{"pytorch_version": f"{minor}.0"} for minor in TORCH if parse(minor) >= (2, 1)]
    groups = [torches]
    if settings["framework"] == "dgl":
        pairs = [*KNOWN_TO_TRAIN, *((dgl, row.usual_torch) for dgl, row in list(DGL.items())[-1:])]
        groups = [[{"dgl_version": dgl, "pytorch_version": torch} for dgl, torch in pairs]]
        groups.append([{"framework": "torch", **changes} for changes in torches])
    for group in groups:
        others = [it for it in group if any(settings[name] != value for name, value in it.items())]
        yield from others
        yield from ({**changes, "python_version": "3.10"} for changes in others)


def _torch_row(settings: Mapping[str, Any]) -> Torch | None:
    return TORCH.get("{}.{}".format(*parse(settings.get("pytorch_version", ""))))


def _dgl_row(settings: Mapping[str, Any]) -> Dgl | None:
    """To name a DGL, and no framework, is to ask for DGL."""
    dgl = parse(settings.get("dgl_version", ""))
    rows = [row for first, row in DGL.items() if parse(first) <= dgl < END_OF_DGL]
    return rows[-1] if rows and settings.get("framework", "dgl") == "dgl" else None


def conflicts(settings: Mapping[str, Any]) -> list[str]:
    """What is wrong on any machine. A setting that is absent is not judged."""
    found = list(_pair_conflicts(settings))
    parts = [("PyTorch", "pytorch_version", _torch_row(settings)), ("DGL", "dgl_version", _dgl_row(settings))]
    rows = [(f"{title} {settings[name]}", name, row) for title, name, row in parts if row]
    for named, name, row in rows:
        # Minor releases of CUDA come and go, so only the family is judged.
        build = str(settings[name]).partition("+")[2]
        endings = row.cuda if parse(settings[name]) >= (1, 0) else ""
        if re.fullmatch(r"cu\d{3}", build) and build[:4] not in endings:
            others = f", or end it in one of +{endings.replace(' ', ', +')}" if endings else ""
            found.append(f"there is no {named}; leave +{build} out of {name}{others}")
    if "python_version" in settings:
        minor = parse(settings["python_version"])[1]
        for named, name, row in rows:
            if not row.pythons[0] <= minor <= row.pythons[1]:
                oldest, newest = max(it[2].pythons[0] for it in rows), min(it[2].pythons[1] for it in rows)
                nearest = _nearest(settings, None)
                found.append(
                    f"{named} has no build for Python {settings['python_version']}; set python_version to one "
                    f"from 3.{oldest} to 3.{newest}, or {f'set {_as_flags(nearest)}' if nearest else f'change {name}'}"
                )
                break
    return found


def cuda_conflicts(settings: Mapping[str, Any], variant: str) -> list[str]:
    """Why no such build exists. A setting that is absent, or newer than the table, is not judged."""
    parts = [("PyTorch", "pytorch_version", _torch_row(settings)), ("DGL", "dgl_version", _dgl_row(settings))]
    rows = [(f"{title} {settings[name]}", row.cuda.split()) for title, name, row in parts if row]
    common = sorted(set.intersection(*(set(has) for _, has in rows)) - {"cu102"}) if rows else []
    fix = ", ".join([*map(cuda_name, common), "auto or false"])
    lacking = [named for named, has in rows if variant not in has]
    return [f"{named} has no build for CUDA {cuda_name(variant)}; set cuda to {fix}" for named in lacking[:1]]


def _pair_conflicts(settings: Mapping[str, Any]) -> Iterator[str]:
    if "pytorch_version" not in settings:
        return
    torch, named_torch = parse(settings["pytorch_version"]), f"PyTorch {settings['pytorch_version']}"
    row = _dgl_row(settings)
    if row and (torch < parse(row.oldest_torch) or (row.newest_torch and torch > parse(row.newest_torch))):
        needs = f"is built for {row.oldest_torch} to {row.newest_torch}"
        otherwise = "" if "framework" in settings else ", or name the framework if it is not dgl"
        yield (
            f"DGL {settings['dgl_version']} does not work with {named_torch}: it "
            f"{needs if row.newest_torch else f'needs {row.oldest_torch} or later'}; "
            f"set pytorch_version={row.usual_torch}{otherwise}"
        )
    if settings.get("framework") == "pbg" and torch >= (2, 6):
        yield f"PyTorch-BigGraph cannot load its checkpoints under {named_torch}; set pytorch_version=1.12.1"


def _why_not(settings: Mapping[str, Any], machine: Machine) -> str:
    row = _dgl_row(settings)
    if row and machine["architecture"] == "aarch64" and not row.has_arm_build:
        return f"DGL {settings['dgl_version']} has no build for aarch64"
    if parse(machine["glibc"]) >= STRICT_GLIBC and parse(settings["pytorch_version"]) < TORCH_FOR_STRICT_GLIBC:
        return f"PyTorch {settings['pytorch_version']} does not load under glibc {machine['glibc']}"
    return ""


def misfits(settings: Mapping[str, Any], machine: Machine, name: str) -> list[str]:
    """What forbids these versions on the machine called `name`."""
    reason, nearest = _why_not(settings, machine), _nearest(settings, machine)
    fix = f"set {_as_flags(nearest)}" if nearest else "choose later versions"
    return [f"{reason}, as on {name}; {fix}"] if reason else []


def fitting(machine: Machine) -> dict[str, str]:
    """The versions to take in place of the defaults, with the `reason`. Empty where the defaults run."""
    reason = _why_not(DEFAULTS, machine)
    return {**_nearest({}, machine), "reason": reason} if reason else {}


def _nearest(settings: Mapping[str, Any], machine: Machine | None) -> dict[str, str]:
    """The oldest set that is known to train, and suits the Python of `settings` and the machine."""
    minor = parse(settings.get("python_version", "3.9"))[1]
    for dgl, torch in KNOWN_TO_TRAIN:
        chosen = {"dgl_version": dgl, "pytorch_version": torch}
        if settings.get("framework", "dgl") != "dgl":
            del chosen["dgl_version"]
        rows = [row for row in (_torch_row(chosen), _dgl_row(chosen)) if row]
        if all(row.pythons[0] <= minor <= row.pythons[1] for row in rows) and not (
            machine and _why_not(chosen, machine)
        ):
            return chosen
    later = [torch for torch, row in TORCH.items() if row.pythons[1] >= minor > TORCH["2.2"].pythons[1]]
    return {"pytorch_version": f"{later[0]}.0"} if later and settings.get("framework") == "torch" else {}


def _as_flags(chosen: Mapping[str, str]) -> str:
    return " and ".join(f"{name}={version}" for name, version in chosen.items())
