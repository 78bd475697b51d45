"""Chooses between the CPU builds of PyTorch and DGL and those for a CUDA, from the nodes' cards and drivers."""

from __future__ import annotations

import re
from typing import Any, Iterator, Mapping

import locks
import packages
import versions
from node import CUDA_ROOM, Json, warn
from versions import parse

# DGL links these, and its wheels hold none. The folders below site-packages/nvidia are named after them.
LIBRARIES = ("cuda-runtime", "cuda-nvrtc", "cublas", "cusparse", "curand")
SETTINGS_OF = {"torch": ("pytorch_version", "pytorch_index_url"), "dgl": ("dgl_version", "dgl_find_links_url")}


def build(settings: packages.PackageSettings, sources: packages.Sources, variant: str = "") -> Json:
    """What is `wanted` for a variant such as cu121, or for the CPU, with its `source_changes` and `constraints`."""
    wanted = packages.wanted(settings)
    if not variant:
        return {"wanted": wanted, "source_changes": {}, "constraints": []}
    torch, dgl = settings["pytorch_version"], settings["dgl_version"]
    # The general index's file has no variant in its version.
    is_general = variant == versions.general_variant(torch) and not _named_variants(settings, sources, "torch")
    exact = {f"torch=={torch}": f"torch=={torch.partition('+')[0]}{'' if is_general else '+' + variant}"}
    requirements = wanted["requirements"]
    if settings["framework"] == "dgl":
        exact[f"dgl=={dgl}"] = (
            f"dgl-{variant}=={dgl}" if parse(dgl) < (1, 0) else f"dgl=={dgl.partition('+')[0]}+{variant}"
        )
        major = versions.cuda_of(variant)[0]
        libraries = [*LIBRARIES, *["nvjitlink"] * (major >= 12)]
        requirements = [*requirements, *(f"nvidia-{name}-cu{major}" for name in libraries)]
        folder = f"lib/python{wanted['python_version']}/site-packages/nvidia"
        wanted["library_folders"] = [f"{folder}/{name.replace('-', '_')}/lib" for name in libraries]
    is_default = sources["pytorch_index_url"] == versions.DEFAULT_SOURCES["pytorch_index_url"]
    return {
        "wanted": {**wanted, "requirements": [exact.get(it, it) for it in requirements], "cuda": variant},
        "source_changes": {"pytorch_index_url": ""} if is_general and is_default else {},
        "constraints": [],
    }


def _named_variants(settings: Mapping[str, Any], sources: Mapping[str, Any], project: str) -> list[str]:
    """Those that the user's own version or source of `project` ends in."""
    version, source = SETTINGS_OF[project]
    url = "" if sources[source] == versions.DEFAULT_SOURCES[source] else sources[source]
    return re.findall(r"(?m)[+/](cpu|cu\d+)(?:/|/repo\.html)?$", f"{settings[version]}\n{url}")


class Choice:
    """The `first` build to install. If there is a `fallback`, that is taken where the first fails."""

    def __init__(
        self, settings: packages.PackageSettings, sources: packages.Sources, surveys: dict[str, Json], lock: Json
    ) -> None:
        """`lock` is that of the master's present venv."""
        self.settings, self.sources, self.surveys, self.present = settings, sources, surveys, lock.get("wanted", {})
        self.first = build(settings, sources)
        self.problems: list[str] = []
        self.fallback: Json = {}
        self.gpus = {name: survey["gpus"] for name, survey in surveys.items() if survey["gpus"]["cards"]}
        self.machine: versions.Machine = {
            "architecture": next(iter(surveys.values()))["architecture"],
            "glibc": max((survey["glibc"] for survey in surveys.values()), key=parse),
        }

    def make(self, failure: Json, is_limited: bool) -> None:
        """`failure` has the `attempt` that an earlier run gave up, and its `reason`."""
        asked = packages.asked_cuda(self.settings)
        for name, survey in self.surveys.items():
            if asked and survey["gpus"]["problem"]:
                warn("{name}: {detail}. {fix}".format(name=name, **survey["gpus"]["problem"]))
        if asked == "auto":
            self._find(failure, is_limited)
        elif asked:
            self._insist(asked)

    def _insist(self, variant: str) -> None:
        self.first = build(self.settings, self.sources, variant)
        fitting = self._fitting(self.settings, self.sources)
        fix = f"set cuda={versions.cuda_name(fitting[0])}" if fitting else f"set cuda=false, or {self._advice()}"
        reasons = [*self._misfits(variant), *self._contradictions(variant, self.settings, self.sources)]
        self.problems += [f"{reason}; {fix}" for reason in reasons[:1]]
        self._need_room()
        if not self.gpus and self.present != self.first["wanted"]:
            warn("no node has a working NVIDIA card, so the CUDA builds are proved on the CPU alone")

    def _find(self, failure: Json, is_limited: bool) -> None:
        offered, fitting = self._offered(self.settings, self.sources), self._fitting(self.settings, self.sources)
        kept = self.present.get("cuda", "")
        # Neither a sick card nor a source that is down takes a cluster off builds that it has proved.
        if kept in offered and _releases(build(self.settings, self.sources, kept)["wanted"]) == _releases(self.present):
            self.first = build(self.settings, self.sources, kept if kept in fitting or not fitting else fitting[0])
            self._need_room()
            if not fitting:
                warn(f"{next(self._misfits(kept))}; {self._advice()}")
            return
        if not self.gpus or (is_limited and self.present == self.first["wanted"]):
            return
        self.first["constraints"] = self._without_cuda()
        if not fitting:
            warn(unused(self._why_none(offered), self._advice()))
            return
        candidate = build(self.settings, self.sources, fitting[0])
        cards = {name: [it["driver"], [card["uuid"] for card in it["cards"]]] for name, it in self.gpus.items()}
        attempt = locks.digest([candidate, locks.sources_digest(self.sources), cards])
        advice = f"`-e cuda={versions.cuda_name(fitting[0])}` tries it again. Or {self._advice()}"
        cramped = list(self._cramped(candidate))
        if failure.get("attempt") == attempt:
            warn(unused(failure["reason"], advice))
        elif cramped:
            warn(unused(cramped[0], "free some, and run this again"))
        else:
            self.fallback = {**self.first, "attempt": attempt, "warning": unused("{reason}", advice)}
            self.first = candidate

    def _without_cuda(self) -> list[str]:
        """From a source that has both, `dgl==1.1.3` would take 1.1.3+cu121."""
        return [
            f"{project}!={self.settings.get(version)}+{variant}"
            for project, (version, _) in SETTINGS_OF.items()
            if not _named_variants(self.settings, self.sources, project) and "+" not in str(self.settings.get(version))
            for variant in versions.variants(self.settings)
        ]

    def _offered(self, settings: Mapping[str, Any], sources: Mapping[str, Any]) -> list[str]:
        return [it for it in versions.variants(settings) if not any(self._contradictions(it, settings, sources))]

    def _fitting(self, settings: Mapping[str, Any], sources: Mapping[str, Any]) -> list[str]:
        return [variant for variant in self._offered(settings, sources) if not any(self._misfits(variant))]

    def _contradictions(self, variant: str, settings: Mapping[str, Any], sources: Mapping[str, Any]) -> Iterator[str]:
        if self.machine["architecture"] != "x86_64":
            yield f"distgl knows no CUDA builds for {self.machine['architecture']}"
        for project in ("torch", "dgl") if settings["framework"] == "dgl" else ("torch",):
            for named in _named_variants(settings, sources, project):
                if named != variant:
                    yield f"the version or source that you named for {project} is for {named}"

    def _misfits(self, variant: str) -> Iterator[str]:
        for name, gpus in self.gpus.items():
            named = f"CUDA {versions.cuda_name(variant)}"
            least = versions.least_driver(variant)
            if parse(gpus["driver"]) < parse(least):
                yield f"{named} needs driver {least} or later, and {name} has {gpus['driver']}"
            for card in gpus["cards"]:
                if card["compute_capability"] and not versions.has_code_for(variant, card["compute_capability"]):
                    yield f"{named} has no code for the {card['name']} of {name}"

    def _why_none(self, offered: list[str]) -> str:
        releases = " and ".join(_releases(self.first["wanted"]))
        if offered:
            return f"no CUDA build of {releases} fits: {next(self._misfits(max(offered, key=versions.cuda_of)))}"
        unfit = (self._contradictions(it, self.settings, self.sources) for it in versions.variants(self.settings))
        return next((reason for reasons in unfit for reason in reasons), f"{releases} have no CUDA build in common")

    def _advice(self) -> str:
        """Names other versions that would use the cards, with the fewest changes."""
        for changes in versions.alternatives(self.settings):
            settings = {**self.settings, **changes}
            is_possible = not versions.conflicts(settings) and not versions.misfits(settings, self.machine, "")
            if is_possible and self._fitting(settings, versions.DEFAULT_SOURCES):
                flags = " ".join(f"-e {name}={value}" for name, value in changes.items())
                return f"give `{flags}`, which would use the cards"
        return "upgrade the driver, as no other versions that distgl knows would use the cards"

    def _cramped(self, candidate: Json) -> Iterator[str]:
        for name, survey in self.surveys.items():
            virtualenv = survey["virtualenv"]
            if virtualenv["room"] < CUDA_ROOM and virtualenv["lock"].get("wanted") != candidate["wanted"]:
                yield (
                    f"CUDA builds need {CUDA_ROOM >> 30} GiB beside {virtualenv['path']}, "
                    f"and {name} has {virtualenv['room'] / 2**30:.1f} GiB free"
                )

    def _need_room(self) -> None:
        fix = "free some, choose another virtualenv_path, or set cuda=false"
        self.problems += [f"{reason}; {fix}" for reason in self._cramped(self.first)]


def unused(reason: str, advice: str) -> str:
    return (
        f"the venv has CPU builds, so jobs cannot use the cards: {reason}\n{advice}; `-e cuda=false` ends this warning"
    )


def _releases(wanted: Json) -> list[str]:
    return [it for it in wanted["requirements"] if re.match(r"(torch|dgl(-cu\d+)?)==", it)]
