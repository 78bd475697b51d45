"""Runs cases on fresh hosts: records what Ansible does, or compares distgl with the recording."""

from __future__ import annotations

import argparse
import difflib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.differential.case import Case, CaseError, all_cases
from tests.differential.output import summarise
from tests.lab.labs import IN_HUB, Lab, clean_environment, running_lab
from tests.lab.state import Rules, State

TIME_LIMIT_SECONDS = 900


@dataclass
class Transcript:
    """The runs of one case under one tool."""

    case: Case
    tool: list[str]
    lines: list[str] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)
    exit_codes: dict[str, int] = field(default_factory=dict)

    def make(self) -> str:
        runs = self.case.runs
        check_changes = self.case.words("check") == ["changes"]
        for batch in [runs[:1], runs[1:]] if check_changes else [runs]:
            with prepared_lab(self.case) as (lab, state):
                for run in batch:
                    self.play(lab, run)
                    changes = state.changes()
                    if run == "check" and changes and not check_changes:
                        raise CaseError("\n".join(["--check changed something:", *changes]))
                    self.lines += changes
        return "".join(f"{line}\n" for line in self.lines)

    def play(self, lab: Lab, run: str) -> None:
        variables = [f"{name}={value}" for name, value in clean_environment().items()]
        # Pipelining makes recording cheap. Each run logs in afresh, as distgl does.
        variables += ["ANSIBLE_PIPELINING=1", f"ANSIBLE_SSH_CONTROL_PATH_DIR=/tmp/{run}", *self.case.words("env")]
        if "DISTGL_ANSIBLE" in os.environ and self.case.name.startswith("plugins/"):
            variables.append(f"DISTGL_ANSIBLE={os.environ['DISTGL_ANSIBLE']}")
        flags = [*self.case.words("flags"), *(["--check"] if run == "check" else [])]
        command = ["env", "-i", "--chdir", str(IN_HUB / "work"), *variables, *self.tool, "-i", "inventory.ini"]
        # A file, since a lingering SSH master would hold a pipe open.
        log = lab.folder / f"log/{run}.log"
        with log.open("w") as output:
            code = subprocess.call(
                lab.command("run", "timeout", "-k", "5", str(TIME_LIMIT_SECONDS), *command, "main.yml", *flags),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.exit_codes[run], self.outputs[run] = code, log.read_text(errors="replace")
        self.lines.append(f"== {run} run: exit {code}")
        # When an error ends a run, Ansible drops the last results and the recap; distgl shows them.
        if code != 1:
            self.lines += summarise(self.outputs[run], in_any_order=self.case.words("order") == ["any"])


@contextmanager
def prepared_lab(case: Case) -> Iterator[tuple[Lab, State]]:
    kind, count, *options = case.words("lab", "light 1")
    with running_lab(kind, int(count), options) as lab:
        work = lab.folder / "work"
        (work / "hosts").unlink()
        if case.is_folder:
            shutil.copytree(case.playbook.parent, work, symlinks=True, dirs_exist_ok=True, copy_function=shutil.copy)
            # git keeps only the executable bit; the rest comes from the umask of the checkout.
            subprocess.run(["chmod", "-R", "u=rwX,go=rX", work], check=True)
        else:
            shutil.copyfile(case.playbook, work / "main.yml")
        if (work / "www").is_dir():
            shutil.copytree(work / "www", lab.folder / "www/files", dirs_exist_ok=True)
        scripts = [*case.values("prepare"), *(file.read_text() for file in work.glob("prepare.sh"))]
        for host in lab.hosts if scripts else ():
            prepared = lab.on(host, "\n".join(scripts))
            if prepared.returncode:
                raise CaseError(f"could not prepare host{host}:\n{prepared.stdout}")
        rules = Rules(case.words("ignore"), case.words("ignore-content"), case.values("mask"))
        yield lab, State(lab, rules, case.values("probe"))


def record(transcript: Transcript) -> None:
    text = transcript.make()
    # A typo in a case would otherwise be recorded as the right answer.
    wanted = int(transcript.case.words("exit", "0")[0])
    if transcript.exit_codes.get("first", wanted) != wanted:
        raise CaseError(f"the first run did not exit with {wanted}; if it should not, add `# exit: N`")
    transcript.case.recording.write_text(text)
    for run, code in transcript.exit_codes.items():
        if code != wanted:
            print(f"{transcript.case.name}: note that the {run} run exits with {code}")


def compare(transcript: Transcript) -> None:
    if not transcript.case.recording.exists():
        raise CaseError(f"no recording; run scripts/record-cases {transcript.case.name}")
    expected, actual = transcript.case.recording.read_text(), transcript.make()
    if expected != actual:
        lines = difflib.unified_diff(expected.splitlines(), actual.splitlines(), "Ansible", "distgl", lineterm="")
        raise CaseError("\n".join(["differs from the recording:", *lines]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    tools = parser.add_mutually_exclusive_group(required=True)
    tools.add_argument("--record", metavar="ANSIBLE_PLAYBOOK", type=os.path.abspath)
    tools.add_argument("--compare", metavar="DISTGL", type=os.path.abspath)
    parser.add_argument("--exact", action="store_true", help="a filter is a whole name")
    parser.add_argument("--missing", action="store_true", help="only cases that have no recording")
    parser.add_argument("--show", action="store_true", help="print the tool's output, even if all is well")
    parser.add_argument("filters", nargs="*", default=[""], help="parts of names, such as language/loops")
    options = parser.parse_args()
    cases = [
        case
        for case in all_cases()
        if any(case.name == part if options.exact else part in case.name for part in options.filters)
        and not (options.missing and case.recording.exists())
    ]
    if not cases:
        parser.error("no case matches")
    os.umask(0o022)
    failures = 0
    for case in cases:
        transcript = Transcript(case, [options.record] if options.record else [options.compare, "play"])
        problem = None
        try:
            (record if options.record else compare)(transcript)
        except CaseError as error:
            problem = error
            failures += 1
        for run, output in transcript.outputs.items() if problem or options.show else ():
            print(f"---- output of the {run} run\n{output}")
        print(f"{case.name}: {problem or 'ok'}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
