"""doctor's TCP check, as two calls: each node opens a random port, then connects to those of all others."""

from __future__ import annotations

import os
import time

import distgl_tcp
from node import Failure, Json


def listen(name: str, address: str, visitors: int) -> Json:
    """Leaves a process that answers until all `visitors` have come. It gives up on them after a minute or so."""
    server, key = distgl_tcp.open_door(address), os.urandom(8).hex()
    door = {"name": name, "address": address, "port": server.getsockname()[1], "key": key}
    if os.fork():
        return {"door": door}
    try:
        os.setsid()
        for stream in range(3):  # The task lasts for as long as these are open.
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        deadline = time.monotonic() + 60 + 2 * visitors
        distgl_tcp.serve(server, key, lambda greeted: greeted >= visitors or time.monotonic() > deadline)
    finally:
        os._exit(0)


def reach(name: str, doors: list[Json]) -> Json:
    peers = [door for door in doors if door["name"] != name]
    answers = zip(peers, distgl_tcp.reach(peers, flood=False))
    blocked = [f"{peer['name']} ({peer['address']}: {answer['Err']})" for peer, answer in answers if "Err" in answer]
    if blocked:
        raise Failure(
            f"{name} cannot connect to a random port on {', '.join(blocked)}, so jobs would hang; let all TCP ports "
            "pass between the nodes, in their firewalls and in a cloud's security group. If the address is the wrong "
            "one, set cluster_address"
        )
    return {}
