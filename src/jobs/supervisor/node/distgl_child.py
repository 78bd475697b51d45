"""Starts one of a job's processes and reports what becomes of it.

All that touches the workspace happens in this process's own threads, so that a dead mount never
stops the supervisor.
"""

import os
import select
import time
from _signal import SIGKILL, SIGTERM  # type: ignore[import-not-found]  # `signal` is slow to import

import distgl_activation
from distgl_family import exit_code, with_descendants
from distgl_ledger import TERMINATION_SECONDS, send_signal
from distgl_output import TAIL_BYTES, Masker, Output
from distgl_permissions import create_file
from distgl_reports import Reports
from distgl_spawn import spawn
from distgl_system import is_listening, native, refresh, slurp
from distgl_threads import Flag, in_background
from distgl_verdict import describe_exit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, Optional, Set, Union

    from distgl_messages import Cause, Failed, Message, Progress
    from distgl_reports import Report
    from distgl_system import Process

# A shell that fails with its child does so within this time, and its own exit code then counts.
SHELL_SECONDS = 1
# A kill for memory explains a failure that follows within this many rounds.
MEMORY_ROUNDS = 4


def memory_kills() -> int:
    """Count the processes that the kernel has killed for memory, a cgroup's limit included. Any user may read this."""
    return int(slurp("/proc/vmstat").partition(b"\noom_kill ")[2].partition(b"\n")[0] or 0)


def environment_for(job: "Dict[str, Any]", plan: "Dict[str, Any]", hook_folder: str) -> "Dict[str, str]":
    """Build a process's variables: the login's with the venv activated, and the job's on top."""
    given = {"PYTHONUNBUFFERED": "1", "PWD": job["workspace"], **plan["environment"]}
    variables = distgl_activation.variables(job["virtualenv"], given)
    variables.pop("DISTGL_OUTERMOST_PYTHON", None)
    variables["PYTHONPATH"] = ":".join(filter(None, [hook_folder, variables.get("PYTHONPATH")]))
    variables.update(DISTGL_JOB_ID=job["id"], DISTGL_RUN=str(job["number"]), DISTGL_SUPERVISOR=str(os.getpid()))
    variables.update(DISTGL_ATTEMPT=str(job["attempt"]), DISTGL_WORKSPACE=native(job["workspace"]))
    return variables


class Child:
    """One process. `tell` carries reports to the supervisor's loop."""

    def __init__(self, job: "Dict[str, Any]", index: int, tell: "Callable[[Message], None]") -> None:
        self.job, self.index, self.tell = job, index, tell
        self.plan = job["processes"][index]
        self.record: Dict[str, Any] = {"process": index, "started": time.time()}
        self.pid = 0
        self.output: Optional[Output] = None
        self.told: Set[str] = set()
        self.dismissed_at: Optional[float] = None
        self.vital: Dict[int, bool] = {}
        self.traceback = ""
        self.remarks: List[str] = []
        self.spawned, self.exited, self.drained = Flag(), Flag(), Flag()
        self.reports: Optional[Reports] = None
        self.memory_kills = [memory_kills()]
        self.peak_bytes = 0

    def report(self, message: "Union[Progress, Failed]") -> None:
        """Report each kind of event once."""
        if message["type"] not in self.told:
            self.told.add(message["type"])
            self.tell(message)

    def fail(self, code: int, what: str) -> None:
        """Report a failure, unless the process was told to end."""
        cause: Cause = "process_failed"
        if memory_kills() > self.memory_kills[0] and code in (-SIGKILL, 128 + SIGKILL):
            cause = "out_of_memory"
            what = f"was killed by the kernel for lack of memory, at a peak of {self.peak_bytes >> 20:,} MiB"
            # Another rank may have failed of it, and have been heard first.
            self.record["note"] = what
        elif memory_kills() > self.memory_kills[0]:
            what += ", just after the kernel had killed a process there for lack of memory"
        if self.dismissed_at is None and "failed" not in self.told:
            self.record.update(code=code, failure=what)
            reason = f"{self.plan['label']} on {self.job['nodes'][self.plan['node']]['name']} {what}"
            code = 128 - code if code < 0 else code or 1
            self.report({"type": "failed", "process": self.index, "code": code, "reason": reason, "cause": cause})

    def mask(self, text: str) -> str:
        """Mask text that did not come through the process's output."""
        return Masker(self.job["masked"]).mask(text.encode(errors="replace"), is_last=True).decode(errors="replace")

    def hear(self, report: "Report") -> None:
        """Act on a failure that happened in the process, or below it. Where there is evidence, only that counts."""
        stake = report.stake or dict(self.plan["stakes"]).get(report.name, "overlooked")
        if self.plan["evidence"] or stake == "handled":
            return
        self.traceback = self.traceback or self.mask(report.traceback)[-TAIL_BYTES:]
        if stake != "own" and self.exited.wait(SHELL_SECONDS) and self.record["code"]:
            return
        if stake != "overlooked":
            self.fail(report.code, describe_exit(report.code))
        elif self.dismissed_at is None and "overlooked" not in self.record:
            what = self.mask(f"{report.subject} {describe_exit(report.code)}")
            self.record["overlooked"] = {"failure": what, "traceback": self.traceback}
            self.remarks.append(f"distgl: warning: {what}, and the command goes on\n")

    def run(self, hook_folder: str) -> None:
        """Live as long as the process does."""
        try:
            reports = self.reports = Reports()
            self.spawn(hook_folder, reports.path)
        except (OSError, ValueError) as error:
            self.fail(127 if isinstance(error, FileNotFoundError) else 126, f"could not start: {self.mask(str(error))}")
            self.drained.set()
            return
        finally:
            self.spawned.set()
        reports.listen(self.hear)
        _, status, usage = os.wait4(self.pid, 0)
        code, self.peak_bytes = exit_code(status), max(self.peak_bytes, usage.ru_maxrss << 10)
        self.record.setdefault("code", code)
        self.record["ended"] = time.time()
        self.exited.set()
        reports.finish()
        self.judge(code)
        self.report({"type": "exited", "process": self.index})

    def spawn(self, hook_folder: str, reports: str) -> None:
        """Start the process, in a session of its own."""
        workspace, evidence = native(self.job["workspace"]), self.plan["evidence"] or {}
        # The first node has only just made these, and NFS may remember them as missing.
        for path in (self.plan["log"], *self.job["files"]):
            refresh(workspace, native(os.path.dirname(path)))
        log = create_file(os.path.join(workspace, native(self.plan["log"])), os.stat(workspace))
        self.output = Output(log, self.job["masked"], evidence.get("pattern"))
        if self.dismissed_at is not None:
            raise OSError("the job has ended")
        self.pid, pipe = spawn(
            [native(word) for word in self.plan["argv"]],
            os.path.join(workspace, native(self.plan["directory"])),
            dict(environment_for(self.job, self.plan, hook_folder), DISTGL_FAILURES=reports),
        )
        in_background(self.pump, pipe, self.output)

    def pump(self, pipe: int, output: Output) -> None:
        """Store output until it ends, and look for signs of progress meanwhile."""
        waiting = select.poll()
        waiting.register(pipe, select.POLLIN)
        while True:
            self.look_for_progress()
            if waiting.poll(200):
                data = os.read(pipe, 1 << 16)
                if not data:
                    break
                output.add(data)
            elif self.remarks:
                output.keep(self.remarks.pop(0).encode())
        os.close(pipe)
        output.close()
        self.drained.set()
        while not self.exited.wait(0.2):
            self.look_for_progress()

    def look_for_progress(self) -> None:
        """Report the process as ready, or as finished, once its rule says so."""
        ready = self.plan["ready"]
        if "ready" not in self.told and (
            ready["when"] == "started" or (ready["when"] == "listening" and is_listening(int(ready["port"])))
        ):
            self.report({"type": "ready", "process": self.index})
        if self.plan["evidence"] and "finished" not in self.told and not self.missing_evidence():
            self.report({"type": "finished", "process": self.index})

    def missing_evidence(self) -> "Optional[str]":
        """Say which part of the process's evidence of success is missing, if any is."""
        evidence = self.plan["evidence"]
        if not (self.output and self.output.has_matched):
            return "before it had finished its work"
        paths = (os.path.join(self.job["workspace"], path) for path in evidence["files"])
        return next(("without writing " + path for path in paths if not os.path.exists(native(path))), None)

    def judge(self, code: int) -> None:
        """Apply the process's success rule to its end."""
        if self.plan["evidence"]:
            self.drained.wait(2)
            missing = self.missing_evidence()
            if missing:
                self.fail(code, describe_exit(code) + " " + missing)
            elif code and self.dismissed_at is None:
                self.record["note"] = describe_exit(code) + " after it had finished its work"
        elif code:
            self.fail(code, describe_exit(code))

    def dismiss(self, note: "Optional[str]" = None) -> None:
        """From now on, the process's end is no failure."""
        if self.dismissed_at is None and not self.exited.is_set:
            self.dismissed_at = time.monotonic()
            if note:
                self.record["note"] = note

    def release(self) -> None:
        """Give back what was kept for a process of which nothing is left."""
        if self.reports:
            self.reports.close()

    def own(self, family: "Dict[int, Process]") -> "Set[int]":
        """Pick this process and those below it."""
        if self.pid not in family or self.exited.is_set:
            return set()
        return with_descendants({self.pid}, {pid: each.parent for pid, each in family.items()})

    def inspect(self, family: "Dict[int, Process]") -> None:
        """End the process if it was dismissed, and notice the death of a child that it needs."""
        own = [family[pid] for pid in self.own(family)]
        self.memory_kills = [*self.memory_kills, memory_kills()][-MEMORY_ROUNDS:]
        self.peak_bytes = max([self.peak_bytes, *(each.resident_bytes for each in own)])
        if self.dismissed_at is not None:
            late = time.monotonic() > self.dismissed_at + TERMINATION_SECONDS
            send_signal({each.pid: each.started for each in own}, SIGKILL if late else SIGTERM)
        elif own and self.plan["vital_children"] and "finished" not in self.told:
            self.inspect_children({each.pid: each for each in own if each.pid != self.pid})

    def inspect_children(self, children: "Dict[int, Process]") -> None:
        """Fail once a vital child has failed and, a round later, its parent has still not noticed."""
        mark = self.plan["vital_children"].encode()
        was_dead, self.vital = self.vital, {}
        for pid, each in children.items():
            if pid in was_dead or mark in slurp(f"/proc/{pid}/cmdline"):
                self.vital[pid] = each.is_zombie
                code = exit_code(each.wait_status)
                if was_dead.get(pid) and code not in (0, -SIGTERM):
                    self.fail(code, "lost a child process, which " + describe_exit(code))

    def summary(self) -> "Dict[str, Any]":
        """Return this process's part of the node's record."""
        record = dict(self.record)
        if self.output and self.output.trouble:
            record["note"] = self.output.trouble
        if self.output and "failure" in record:
            tail = self.output.tail.decode("utf-8", "replace")
            # The command may have sent the traceback to a file.
            is_shown = self.traceback.strip().rpartition("\n")[2] in tail
            record["last_output"] = tail if is_shown else tail + self.traceback
        return record
