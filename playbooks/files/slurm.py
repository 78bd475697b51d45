"""Configures Slurm's daemons on one node, and takes them away again. Runs as root."""

from __future__ import annotations

import glob
import os
import re
import shutil
from functools import partial
from pathlib import Path
from typing import Iterator

import daemons
import distgl_nvidia
import munge
import slurm_survey
from node import Json, read_text, run, warn
from slurm_survey import FOLDERS, MARK, SPOOL
from steps import Step, carry_out, removal

APPLIED = SPOOL / "applied"
TOPOLOGY = ("CPUs", "Boards", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")
DROP_INS = {unit: daemons.UNITS / f"{unit}.service.d/distgl.conf" for unit in ("slurmd", "slurmctld")}
DROP_IN = f"""{MARK}.
[Unit]
Wants=network-online.target
After=network-online.target remote-fs.target munge.service

[Service]
Restart=on-failure
RestartSec=5
"""
# After a boot the cards have no device files until something asks the driver, and slurmd insists on them.
WAKE_CARDS = "ExecStartPre=-/usr/bin/timeout 60 nvidia-smi -L\n"


def inspect(name: str) -> Json:
    """The node as Slurm itself measures it."""
    measured = dict(re.findall(r"(\w+)=(\S+)", run("/usr/sbin/slurmd", "-C")))
    node = {
        "name": measured["NodeName"],
        "version": slurm_survey.version(),
        "topology": " ".join(f"{key}={measured[key]}" for key in TOPOLOGY),
        "cpus": int(measured["CPUs"]),
        "memory": int(measured["RealMemory"]),
        "gpus": _card_files(name),
    }
    return {"node": node}


def _card_files(name: str) -> list[str]:
    found = distgl_nvidia.read()
    files = sorted(glob.glob("/dev/nvidia[0-9]*"), key=lambda path: (len(path), path))
    if found["problem"]:
        warn(f"Slurm gets no GPU of {name}: {found['problem']['detail']}")
    elif found["cards"] and len(files) != len(found["cards"]):
        warn(f"Slurm gets no GPU of {name}: it has {len(found['cards'])} card(s), but {len(files)} /dev/nvidiaN")
    return files if len(files) == len(found["cards"]) else []


def converge(settings: str, gres: str, is_master: bool, has_gpus: bool, check: bool) -> Json:
    """Leaves a changed controller stopped: it would drain each node that still reports by the old settings."""
    folder = FOLDERS[1] if slurm_survey.version().startswith("19.") else FOLDERS[0]
    files = {folder / "slurm.conf": settings, folder / "gres.conf": gres}
    files[DROP_INS["slurmd"]] = DROP_IN + (WAKE_CARDS if has_gpus else "")
    if is_master:
        files[DROP_INS["slurmctld"]] = DROP_IN
    stale = {path: text for path, text in files.items() if daemons.differs(path, text)}
    wanted = daemons.digest(list(files.values()), munge.current().hex())
    if not stale and read_text(APPLIED) == wanted and daemons.is_up("munge", "slurmd"):
        return {}
    if not check:
        os.umask(0o022)
        (SPOOL / "node").mkdir(parents=True, exist_ok=True)
        APPLIED.unlink(missing_ok=True)
        daemons.stop("slurmctld")
        if is_master:
            (SPOOL / "controller").mkdir(mode=0o700, exist_ok=True)
            shutil.chown(SPOOL / "controller", "slurm", "slurm")
        for path, text in stale.items():
            daemons.put(path, text.encode())
        run("systemctl", "daemon-reload")
        daemons.restart("munge")
        daemons.restart("slurmd")
        daemons.put(APPLIED, wanted.encode(), 0o600)
    return {"changed": True}


def undo(check: bool) -> Json:
    return carry_out(undoing(), check)


def undoing() -> Iterator[Step]:
    if SPOOL.exists():
        yield Step("stop Slurm, and forget the jobs in its queue", partial(daemons.stop, *DROP_INS))
    yield from munge.undoing()
    files = [folder / name for folder in FOLDERS for name in ("slurm.conf", "gres.conf")]
    yield from removal(*(file for file in files if read_text(file).startswith(MARK)))
    for path in filter(Path.exists, DROP_INS.values()):
        yield Step(f"remove {path}", partial(_remove_drop_in, path))
    yield from removal(SPOOL)  # Last, as it tells the next run to finish a killed one's work.


def _remove_drop_in(path: Path) -> None:
    path.unlink()
    if not os.listdir(path.parent):
        path.parent.rmdir()
    run("systemctl", "daemon-reload")
