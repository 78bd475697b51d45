"""Rank 1 does not reach a collective until the file `finish` exists."""

import os
import time

from torch import distributed


def load_batch():
    while not os.path.exists("finish"):
        time.sleep(1)


distributed.init_process_group("gloo")
print("joined")
if distributed.get_rank() == 1:
    load_batch()
distributed.barrier()
