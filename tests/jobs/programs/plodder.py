"""Works until the file `finish-RUN` exists, and then leaves proof that it finished."""

import mmap
import os
import subprocess
import time

run, attempt, rank = (os.environ[name] for name in ("DISTGL_RUN", "DISTGL_ATTEMPT", "RANK"))
subprocess.run("setsid sleep 9999 >/dev/null 2>&1 &", shell=True)
with open(f"/dev/shm/torch_{os.getpid()}_1_0", "w+b") as file:
    file.truncate(4096)
    memory = mmap.mmap(file.fileno(), 4096)
print("working")
while not os.path.exists("finish-" + run):
    time.sleep(0.2)
open(f"done-{run}-{attempt}-{rank}", "x").close()
