"""A supervisor's thread that writes its node's readings into the run's folder. A dead mount stops only this thread."""

import contextlib
import os
import time

from distgl_json import pack, unpack
from distgl_meter import THRIFT, Meter
from distgl_permissions import create_file
from distgl_run_files import write_file
from distgl_series import MOST_READINGS, shorten
from distgl_system import native, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

    from distgl_attempt import Attempt
    from distgl_supervisor import Supervisor

    Json = Dict[str, Any]

FIRST_SECONDS, USUAL_SECONDS = 0.5, 2


class Series:
    """The file has one reading on each line. It goes on from what an earlier supervisor wrote."""

    def __init__(self, workspace: str, path: str) -> None:
        self.workspace, self.path = workspace, path
        self.readings: List[Json] = []
        for line in slurp(path).splitlines():
            try:
                self.readings.append(unpack(line))
            except ValueError:
                continue
        self.is_in_step = not os.path.exists(path)

    def add(self, reading: "Json") -> None:
        """Append a reading. After a failed write, as on a full disk, the next one writes the file anew."""
        self.readings.append(reading)
        if len(self.readings) > MOST_READINGS:
            self.readings, self.is_in_step = shorten(self.readings), False
        try:
            if not self.is_in_step:
                write_file(self.workspace, self.path, b"".join(pack(it) + b"\n" for it in self.readings))
            else:
                with open(self.open_to_append(), "ab") as file:
                    file.write(pack(reading) + b"\n")
            self.is_in_step = True
        except OSError:
            self.is_in_step = False

    def open_to_append(self) -> int:
        """It is closed after each line, which is when NFS shows that to other nodes."""
        if len(self.readings) == 1:
            return create_file(self.path, os.stat(self.workspace))
        return os.open(self.path, os.O_WRONLY | os.O_APPEND)


def families(attempt: "Optional[Attempt]") -> "Dict[str, List[int]]":
    """List the ids below each living process, as the supervisor last saw them."""
    found = {str(child.index): list(child.own(attempt.family)) for child in attempt.children} if attempt else {}
    return {name: pids for name, pids in found.items() if pids}


def keep(supervisor: "Supervisor") -> None:
    """Take readings for as long as the supervisor lives."""
    with contextlib.suppress(OSError), open("/proc/thread-self/comm", "wb", buffering=0) as name:
        name.write(b"readings")
    job = supervisor.job
    workspace, node = native(job["workspace"]), job["node"]
    series = Series(workspace, os.path.join(workspace, job["folder"], f"readings-{node}.jsonl"))
    meter, pause = Meter(job["nodes"][node].get("interface"), families(supervisor.attempt)), FIRST_SECONDS
    while True:
        time.sleep(pause)
        began = time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID)
        reading = meter.read(families(supervisor.attempt))
        pause = max(USUAL_SECONDS, THRIFT * (time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID) - began))
        series.add(reading)
