"""A case: a playbook under tests/cases, and the settings in its opening comment."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

CASES = Path(__file__).resolve().parents[1] / "cases"
SETTINGS = "lab flags env runs exit check order prepare probe ignore ignore-content mask".split()
RUNS = ["check", "first", "second"]


class CaseError(Exception):
    """A case is malformed, or did not go as it says it should."""


@dataclass(frozen=True)
class Case:
    playbook: Path

    @property
    def is_folder(self) -> bool:
        return self.playbook.parent.parent != CASES

    @property
    def name(self) -> str:
        return str((self.playbook.parent if self.is_folder else self.playbook.with_suffix("")).relative_to(CASES))

    @property
    def recording(self) -> Path:
        return self.playbook.with_suffix(".expected")

    def values(self, setting: str) -> list[str]:
        """The value of each `# setting: value` line."""
        header = re.split(r"^(?!#)", self.playbook.read_text(), maxsplit=1, flags=re.MULTILINE)[0]
        lines: list[tuple[str, str]] = re.findall(r"^# ([a-z-]+): (.*)", header, re.MULTILINE)
        for key, _ in lines:
            if key not in SETTINGS:
                raise CaseError(f"unknown setting `{key}`; the settings are: {', '.join(SETTINGS)}")
        return [value for key, value in lines if key == setting]

    def words(self, setting: str, default: str = "") -> list[str]:
        return shlex.split(" ".join(self.values(setting)) or default)

    @property
    def runs(self) -> list[str]:
        runs = self.words("runs", " ".join(RUNS))
        if runs != [run for run in RUNS if run in runs]:
            raise CaseError(f"`runs` takes some of these, in this order: {' '.join(RUNS)}")
        return runs


def all_cases() -> list[Case]:
    return [Case(playbook) for playbook in sorted([*CASES.glob("*/*.yml"), *CASES.glob("*/*/main.yml")])]
