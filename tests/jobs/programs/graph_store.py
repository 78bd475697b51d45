"""Forms a graph store's three gloo groups as GiGL does: masters announce what their host names resolve to."""

import json
import os
import socket
import sys
import time

from torch import distributed

rank = int(os.environ["RANK"])
compute = int(os.environ["GIGL_GRAPH_STORE_NUM_COMPUTE_NODES"])
storage = int(os.environ["GIGL_GRAPH_STORE_NUM_STORAGE_NODES"])
readiness = os.environ["GIGL_GRAPH_STORE_READINESS_URI"]
assert not os.path.exists(readiness)
assert "LOCAL_RANK" not in os.environ

spec = json.loads(os.environ["CLUSTER_SPEC"])
machines = [(pool, index) for pool, members in sorted(spec["cluster"].items()) for index in range(len(members))]
assert machines[rank] == (spec["task"]["type"], spec["task"]["index"])
assert len(spec["cluster"]["workerpool2"]) == storage


def announce(master):
    with socket.socket() as probe:
        probe.bind(("", 0))
        address = [f"tcp://{socket.gethostbyname(socket.gethostname())}:{probe.getsockname()[1]}"]
    distributed.broadcast_object_list(address, src=master)
    return address[0]


distributed.init_process_group("gloo")
assert distributed.get_world_size() == compute + storage
compute_master, storage_master = announce(0), announce(compute)
distributed.barrier()
distributed.destroy_process_group()

first, size, master = (0, compute, compute_master) if rank < compute else (compute, storage, storage_master)
distributed.init_process_group("gloo", init_method=master, rank=rank - first, world_size=size)
ranks = [None] * size
distributed.all_gather_object(ranks, rank)
print(f"{sys.argv[1]} ranks {ranks} met at {master.rsplit(':', 1)[0]}")
if rank == compute:
    open(readiness, "x").close()
while not os.path.exists(readiness):
    time.sleep(0.1)
distributed.barrier()
