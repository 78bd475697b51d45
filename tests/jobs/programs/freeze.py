"""Stops the staging step once 16 MB have crossed this host's network, and prints its process group."""

import glob
import os
import signal
import time


def traffic():
    rows = [line.split(":")[1].split() for line in open("/proc/net/dev") if ":" in line and "lo:" not in line]
    return sum(int(row[0]) + int(row[8]) for row in rows)


enough = traffic() + 16_000_000
print("watching", flush=True)
while traffic() < enough:
    time.sleep(0.005)
for path in glob.glob("/proc/[0-9]*/cmdline"):
    try:
        if b"distgl_stage.py\0" in open(path, "rb").read():
            os.killpg(int(path.split("/")[2]), signal.SIGSTOP)
            print(path.split("/")[2])
    except OSError:
        continue
