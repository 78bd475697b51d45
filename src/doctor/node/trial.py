"""The job of `distgl doctor --train`: `partition N` prepares a graph, `dgl` and `torch` train."""

import os
import sys
from typing import Any, Callable

import torch

GRAPH = "distgl_doctor"
FEATURES = 8


def partition(parts: int) -> None:
    """Write a random graph beside this file."""
    import dgl

    graph = dgl.rand_graph(100 * parts, 1000 * parts)
    graph.ndata["feat"] = torch.randn(graph.num_nodes(), FEATURES)
    dgl.distributed.partition_graph(graph, GRAPH, parts, os.path.dirname(__file__), part_method="random")


def fit(layer: Any, predict: Callable[[Any], Any], inputs: Any) -> None:
    """Learn each input's sum on all ranks together, and fail unless the loss falls."""
    model = torch.nn.parallel.DistributedDataParallel(layer)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    losses = []
    for _ in range(20):
        loss = torch.nn.functional.mse_loss(predict(model), inputs.sum(1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    print(f"the loss went from {losses[0]:.3f} to {losses[-1]:.3f}")
    if not losses[-1] < losses[0]:
        sys.exit("the loss did not fall")
    torch.distributed.barrier()


def train_dgl() -> None:
    """Sample and read features from every partition, so that every server is asked."""
    import dgl

    dgl.distributed.initialize(os.environ["DGL_IP_CONFIG"])
    torch.distributed.init_process_group("gloo")
    graph = dgl.distributed.DistGraph(GRAPH, part_config=os.environ["DGL_CONF_PATH"])
    seeds = torch.arange(0, graph.num_nodes(), 2)
    block = dgl.to_block(dgl.distributed.sample_neighbors(graph, seeds, 5), seeds)
    features = graph.ndata["feat"][block.srcdata[dgl.NID]]
    fit(dgl.nn.SAGEConv(FEATURES, 1, "mean"), lambda model: model(block, features), features[: len(seeds)])


def train_torch() -> None:
    """Train without DGL."""
    torch.distributed.init_process_group("gloo")
    features = torch.randn(100, FEATURES)
    fit(torch.nn.Linear(FEATURES, 1), lambda model: model(features), features)


if sys.argv[1] == "partition":
    partition(int(sys.argv[2]))
elif sys.argv[1] == "dgl":
    train_dgl()
else:
    train_torch()
