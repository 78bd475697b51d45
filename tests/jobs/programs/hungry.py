"""Uses known amounts: 200 MiB for a moment, 30 MiB of /dev/shm, and on rank 1 a core and a card."""

import mmap
import os
import sys
import time

peak = b"x" * (200 << 20)
del peak
with open("/dev/shm/hungry", "w+b") as file:
    file.truncate(30 << 20)
    shared = mmap.mmap(file.fileno(), 0)
shared.write(b"x" * (30 << 20))
is_busy = os.environ["RANK"] == "1"
if is_busy:
    with open("/etc/card-users", "w") as users:
        users.write(f"GPU-1, {os.getpid()}, 512 MiB\n")
print("settled")
while not os.path.exists("end-" + os.environ["DISTGL_ATTEMPT"]):
    sum(range(1000000))
    time.sleep(0.02 if is_busy else 1)
os.unlink("/dev/shm/hungry")
sys.exit(3 if is_busy and os.environ["DISTGL_ATTEMPT"] == "1" else 0)
