"""The Spark application of a run: one barrier task on each node, which runs distgl_task.py.

It runs in Spark's own Python. distgl_spark.py adds the call of `main`.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from typing import Any, Dict, Iterator, List

from pyspark import BarrierTaskContext, SparkConf, SparkContext

# What Spark sets for its own Pythons, and its secrets.
SPARKS_VARIABLES = ("PYSPARK_", "PYTHON", "_SPARK", "SPARK_AUTH", "OMP_NUM_THREADS")
# A link to a machine that has lost its power is given up after about a minute.
KEEPALIVE = {socket.TCP_KEEPIDLE: 30, socket.TCP_KEEPINTVL: 10, socket.TCP_KEEPCNT: 3}


def run_task(job: Dict[str, Any]) -> List[int]:
    """Run this node's task, with a connection to the run's driver as its input and output."""
    slot = BarrierTaskContext.get().partitionId()
    address = BarrierTaskContext.get().getTaskInfos()[slot].address.partition(":")[0]
    variables = {name: value for name, value in os.environ.items() if not name.startswith(SPARKS_VARIABLES)}
    with socket.create_connection((job["host"], job["port"])) as line, tempfile.TemporaryFile() as program:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in KEEPALIVE.items():
            line.setsockopt(socket.IPPROTO_TCP, option, value)
        line.sendall(job["tokens"][slot])
        program.write(job["program"])
        program.flush()
        python = job["python"] if os.path.exists(job["python"]) else sys.executable
        argv = [python, "-IS", f"/dev/fd/{program.fileno()}", "task", "spark", str(slot), address]
        # In a session of its own, it can clean up after Spark has killed this process.
        task = subprocess.Popen(
            argv,
            stdin=line.fileno(),
            stdout=line.fileno(),
            env=variables,
            pass_fds=[program.fileno()],
            start_new_session=True,
        )
    if task.wait():
        raise RuntimeError(f"the run ended with code {task.returncode}")
    return []


def executors_hosts(context: SparkContext) -> Iterator[str]:
    """List the host of each executor. PySpark has no call for this."""
    statuses = context._jsc.sc().statusStore().executorList(True)
    for index in range(statuses.size()):
        if statuses.apply(index).id() != "driver":
            yield statuses.apply(index).hostPort().rpartition(":")[0]


def main(job: Dict[str, Any]) -> None:
    """Wait for enough nodes, and run the barrier stage once."""
    slots = len(job["tokens"])
    settings = SparkConf().setIfMissing("spark.executor.instances", str(slots)).setAppName(job["name"])
    # The supervisors restart a job themselves, and a barrier stage needs a fixed set of executors.
    settings.set("spark.stage.maxConsecutiveAttempts", "1").set("spark.dynamicAllocation.enabled", "false")
    with SparkContext(conf=settings) as context:
        context.setLogLevel("WARN")
        if context.master.startswith("local") and slots > 1:
            sys.exit(f"Spark's master is {context.master}, which has one node: name another with --spark=--master=URL")
        while not context.master.startswith("local") and len(set(executors_hosts(context))) < slots:
            if context._jsc.sc().isStopped():
                sys.exit("Spark ended the application before it had its executors")
            time.sleep(0.2)
        job["host"] = context.getConf().get("spark.driver.host")
        context.parallelize(range(slots), slots).barrier().mapPartitions(lambda _: run_task(job)).collect()
