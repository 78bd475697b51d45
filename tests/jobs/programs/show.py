"""Prints how it was started. It declares what scripts for DGL's launch.py declare."""

import argparse
import json
import os
import sys

parser = argparse.ArgumentParser()
parser.add_argument("--local_rank", type=int)
parser.add_argument("--ip_config")
known, _ = parser.parse_known_args()
print("arguments", json.dumps(sys.argv[1:]), "in", os.getcwd(), "under", sys.prefix)
if known.ip_config:
    with open(known.ip_config) as file:
        print("ip_config", file.read().splitlines())
