#!/usr/bin/python3
"""Takes the arguments and files of Dorylus's graphserver or weightserver, by its own name, and ends as they do.

ENDING says how graph server 1 ends: `abort`, `hang`, `crash` (before the last epoch) or `no-output`.
"""

import os
import resource
import socket
import sys
import time
from pathlib import Path


def lines(path):
    return Path(path).read_text().splitlines()


def own_number(machines, own):
    return [line.split("@")[1] for line in lines(machines)].index(*lines(own))


def weight_server(machines, own, graph_servers, _data_port, port, _graph_port, layers, folder, *settings):
    print(f"graph servers {lines(graph_servers)}, layers {lines(layers)}, settings {' '.join(settings)}")
    Path(folder, f"output_{own_number(machines, own)}").touch()
    time.sleep(1)  # A graph server that starts too early finds nobody.
    with socket.create_server(("", int(port))) as listener:
        for _ in lines(graph_servers):
            listener.accept()[0].recv(1)
    print("We are terminating the weight server")


def graph_server(options):
    number = own_number(options["--dshmachinesfile"], options["--pripfile"])
    ending = os.environ.get("ENDING") if number == 1 else None
    [weight_server] = lines(options["--wserveripfile"])
    connection = socket.create_connection((weight_server, int(options["--weightserverport"])))
    parts = options["--datasetdir"]
    open(f"{parts}graph.{number}.bin", "x").close()
    files = options["--featuresfile"], options["--labelsfile"], parts + "graph.bsnap.edges", parts + "graph.bsnap.parts"
    library = Path(os.environ["LD_LIBRARY_PATH"], "libcommon.so")
    print(f"node {number} read", *(Path(each).read_text() for each in (*files, library)))
    for epoch in range(1, int(options["--numEpochs"]) + 1):
        print(f"Time for epoch {epoch}: 1.00ms")
        if ending == "crash":
            os.abort()
    if ending != "no-output":
        Path(options["--tmpdir"], f"output_{number}").write_text(f"result {number}")
    connection.close()
    if ending == "hang":
        time.sleep(9999)


resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
if sys.argv[0].endswith("weightserver"):
    weight_server(*sys.argv[1:])
else:
    graph_server(dict(zip(sys.argv[1::2], sys.argv[2::2])))
os.abort()
