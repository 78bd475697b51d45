"""Makes all that is hard to clean up, then waits. Rank N raises once the file `fail-N` exists."""

import atexit
import ctypes
import mmap
import os
import signal
import socket
import subprocess
import time

rank = os.environ["RANK"]
signal.signal(signal.SIGTERM, signal.SIG_IGN)
atexit.register(time.sleep, 9999)

# An orphan in its own session, with none of the job's variables.
subprocess.run("env -i setsid sleep 9999 >/dev/null 2>&1 &", shell=True)
server = socket.create_server(("", 0))
assert ctypes.CDLL(None).shmget(0, 4096, 0o600) >= 0
with open(f"/dev/shm/job-{os.getpid()}", "w+b") as file:
    file.truncate(4096)
    memory = mmap.mmap(file.fileno(), 4096)


def is_in_ledger():
    with open(os.environ["PYTHONPATH"].split(":")[0] + "/ledger.json") as ledger:
        return f"job-{os.getpid()}" in ledger.read()


while not is_in_ledger():
    time.sleep(0.1)
print("settled")
while not os.path.exists("fail-" + rank):
    time.sleep(0.1)
raise RuntimeError("asked to fail")
