"""The graph for bench/partition, and the shortest script that partitions it with DGL."""

import sys

import numpy as np
import pandas as pd

DEGREE, COMMUNITY, FEATURES = 10, 1000, 32


def generate(edges: int) -> None:
    """Nine edges in ten stay within a community."""
    generator, nodes = np.random.default_rng(0), edges // DEGREE
    sources = np.arange(nodes).repeat(DEGREE)
    near = (sources // COMMUNITY * COMMUNITY + generator.integers(COMMUNITY, size=edges)) % nodes
    targets = np.where(generator.random(edges) < 0.9, near, generator.integers(nodes, size=edges))
    pd.DataFrame({"src": sources, "dst": targets}).to_csv("edges.csv", index=False)
    np.save("x.npy", generator.random((nodes, FEATURES), np.float32))
    np.save("y.npy", generator.integers(10, size=nodes))


def partition() -> None:
    """It trusts the ids to be dense, and keeps no mapping, masks or report."""
    import dgl
    import torch

    graph = dgl.graph(tuple(torch.from_numpy(column.to_numpy()) for _, column in pd.read_csv("edges.csv").items()))
    graph.ndata["feat"] = torch.from_numpy(np.load("x.npy"))
    graph.ndata["label"] = torch.from_numpy(np.load("y.npy"))
    dgl.distributed.partition_graph(graph, "edges", 4, "direct")


if __name__ == "__main__":
    generate(int(sys.argv[2])) if sys.argv[1] == "generate" else partition()
