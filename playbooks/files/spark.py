"""Runs a standalone Spark's daemons on one node, and takes them away again. Runs as root."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import time
from functools import partial
from typing import Iterator

import daemons
from node import Failure, Json, read_text, run
from spark_survey import COMMAND, HOME, PARTIAL, SPOOL
from steps import Step, carry_out, removal

SETTINGS = HOME / "conf/spark-defaults.conf"
APPLIED = SPOOL / "applied"
MASTER, WORKER = "distgl-spark-master", "distgl-spark-worker"
PORT, MASTERS_PAGE, WORKERS_PAGE = 7077, 7080, 7081
PATIENCE = 300
UNIT = """# Written by distgl.
[Unit]
Description=Spark {role}
Wants=network-online.target
After=network-online.target remote-fs.target

[Service]
User={user}
Environment=SPARK_HOME={home}
ExecStart={home}/bin/spark-class org.apache.spark.deploy.{command}
SuccessExitStatus=143
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
"""
SCRIPT = """#!/bin/sh
# Written by distgl.
export SPARK_HOME={home}
[ -r {settings} ] || {{ echo "only {user} can use this Spark, as its jobs run as {user}" >&2; exit 1; }}
exec "$SPARK_HOME/bin/spark-submit" "$@"
"""


def choose_secret(renew: bool) -> Json:
    """On the master. A node that has left must not keep a valid one."""
    found = re.search(r"^spark\.authenticate\.secret (\w+)$", read_text(SETTINGS), re.MULTILINE)
    return {"secret": found[1] if found and not renew else os.urandom(32).hex()}


def configure(user: str, address: str, master_address: str, python: str, secret: str, check: bool) -> Json:
    """The one call that gets the secret, so its task is `no_log`. Spark passes it to executors in no argv."""
    settings = {
        "spark.master": f"spark://{master_address}:{PORT}",
        "spark.authenticate": "true",
        "spark.authenticate.secret": secret,
        "spark.driver.host": address,
        # These two would let anyone start or end an application without the secret.
        "spark.master.rest.enabled": "false",
        "spark.ui.killEnabled": "false",
        "spark.worker.cleanup.enabled": "true",
    }
    text = "# Written by distgl.\n" + "".join(f"{name} {value}\n" for name, value in settings.items())
    variables = (
        f"# Written by distgl.\nexport SPARK_LOCAL_IP={address} SPARK_DAEMON_MEMORY=512m\n"
        f'[ -n "$PYSPARK_PYTHON" ] || [ ! -x {shlex.quote(python)} ] || export PYSPARK_PYTHON={shlex.quote(python)}\n'
    )
    files = {SETTINGS: text, HOME / "conf/spark-env.sh": variables}
    stale = {path: text for path, text in files.items() if daemons.differs(path, text)}
    for path, text in {} if check else stale.items():
        daemons.put(path, text.encode(), 0o400 if path == SETTINGS else 0o644)
    return {"changed": bool(stale)}


def converge(user: str, address: str, master_address: str, check: bool) -> Json:
    commands = {
        MASTER: f"master.Master --host {address} --port {PORT} --webui-port {MASTERS_PAGE}",
        WORKER: f"worker.Worker --host {address} --webui-port {WORKERS_PAGE} --work-dir {SPOOL}/work "
        f"spark://{master_address}:{PORT}",
    }
    units = [MASTER, WORKER] if address == master_address else [WORKER]
    files = {
        daemons.UNITS / f"{it}.service": UNIT.format(role=it.split("-")[-1], user=user, home=HOME, command=commands[it])
        for it in units
    }
    files[COMMAND] = SCRIPT.format(home=HOME, settings=SETTINGS, user=user)
    wanted = daemons.digest(list(files.values()), [read_text(path) for path in sorted(HOME.glob("conf/*"))])
    is_stale = any(daemons.differs(path, text) for path, text in files.items())
    if not is_stale and read_text(APPLIED) == wanted and daemons.is_up(*units):
        return {}
    if not check:
        APPLIED.unlink(missing_ok=True)
        carry_out(_ending(*{MASTER} - set(units)), check)
        (SPOOL / "work").mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in (SPOOL / "work", SETTINGS):
            shutil.chown(path, user)
        for path, text in files.items():
            daemons.put(path, text.encode(), 0o755 if path == COMMAND else 0o644)
        run("systemctl", "daemon-reload")
        for unit in units:
            daemons.restart(unit)
        daemons.put(APPLIED, wanted.encode(), 0o600)
    return {"changed": True}


def await_workers(master_address: str, addresses: list[str]) -> Json:
    """On the master, by its own status page."""
    from urllib import request

    opener, deadline = request.build_opener(request.ProxyHandler({})), time.monotonic() + PATIENCE
    while True:
        try:
            with opener.open(f"http://{master_address}:{MASTERS_PAGE}/json/", timeout=10) as page:
                alive = {worker["host"] for worker in json.load(page)["workers"] if worker["state"] == "ALIVE"}
            missing = ", ".join(address for address in addresses if address not in alive)
            if not missing:
                return {}
            problem = f"Spark's master hears nothing from {missing}; `journalctl -u {WORKER}` there tells why"
        except (OSError, ValueError, KeyError) as error:
            problem = f"Spark's master does not answer on port {MASTERS_PAGE} ({error})"
        if time.monotonic() > deadline:
            raise Failure(f"{problem}\n{daemons.log_of(MASTER)}")
        time.sleep(0.5)


def undo(check: bool) -> Json:
    return carry_out(undoing(), check)


def undoing() -> Iterator[Step]:
    yield from _ending(WORKER, MASTER)
    if str(HOME) in read_text(COMMAND):
        yield from removal(COMMAND)
    yield from removal(HOME, PARTIAL, SPOOL)


def _ending(*units: str) -> Iterator[Step]:
    def end(unit: str) -> None:
        daemons.stop(unit)
        (daemons.UNITS / f"{unit}.service").unlink()
        run("systemctl", "daemon-reload")

    for unit in units:
        if (daemons.UNITS / f"{unit}.service").exists():
            yield Step(f"stop and remove {unit}", partial(end, unit))
