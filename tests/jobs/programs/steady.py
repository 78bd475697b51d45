"""Prints numbered lines until the file `finish` exists. Rank R fails in attempt A once `fail-R-A` exists."""

import mmap
import os
import sys
import time

rank, attempt = os.environ["RANK"], os.environ["DISTGL_ATTEMPT"]
print(f"attempt {attempt} port {os.environ['MASTER_PORT']} found {os.listdir('/dev/shm')}")
with open(f"/dev/shm/torch_{os.getpid()}_1_0", "w+b") as file:
    file.truncate(4096)
    memory = mmap.mmap(file.fileno(), 4096)
line = 0
while not os.path.exists("finish"):
    if os.path.exists(f"fail-{rank}-{attempt}"):
        sys.exit(7)
    line += 1
    print(f"line {attempt}.{line}")
    time.sleep(0.2)
print(f"finished after {line}")
