"""Train GraphSAGE with PyTorch Geometric and DistributedDataParallel on a synthetic graph.

Exits non-zero unless the loss falls and all ranks end with the same weights.
"""

import argparse

import torch
from torch import distributed, nn
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE
from torch_geometric.utils import k_hop_subgraph, to_undirected

NODES, CLASSES, FEATURES, DEGREE, HOPS = 6000, 4, 16, 5, 2


def make_graph() -> Data:
    """Return the same graph on every rank. Most edges join nodes of one class, whose features only hint at it."""
    torch.manual_seed(0)
    labels = torch.arange(NODES) % CLASSES
    sources = torch.arange(NODES).repeat(DEGREE)
    alike = torch.randint(NODES // CLASSES, sources.shape) * CLASSES + labels[sources]
    targets = torch.where(torch.rand(sources.shape) < 0.8, alike, torch.randint(NODES, sources.shape))
    features = 0.3 * torch.randn(CLASSES, FEATURES)[labels] + torch.randn(NODES, FEATURES)
    return Data(x=features, y=labels, edge_index=to_undirected(torch.stack([sources, targets])))


def main() -> None:
    """Run one rank."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch_size", type=int, default=256)
    args = parser.parse_args()
    distributed.init_process_group("gloo")
    rank, ranks = distributed.get_rank(), distributed.get_world_size()

    graph = make_graph()
    # Equal shares give all ranks the same number of steps.
    share = torch.randperm(NODES)[rank::ranks][: NODES // ranks]
    model = nn.parallel.DistributedDataParallel(GraphSAGE(FEATURES, 32, HOPS, CLASSES))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    history = []
    for epoch in range(args.epochs):
        total = torch.zeros(())
        for seeds in share[torch.randperm(len(share))].split(args.batch_size):
            nodes, edges, places, _ = k_hop_subgraph(seeds, HOPS, graph.edge_index, relabel_nodes=True)
            loss = nn.functional.cross_entropy(model(graph.x[nodes], edges)[places], graph.y[seeds])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach() * len(seeds)
        distributed.all_reduce(total)
        history.append(total.item() / (len(share) * ranks))
        if rank == 0:
            print(f"epoch {epoch} loss {history[-1]:.4f}")

    weights = nn.utils.parameters_to_vector(model.parameters()).detach()
    first = weights.clone()
    distributed.broadcast(first, src=0)
    distributed.destroy_process_group()
    if not torch.allclose(weights, first):
        raise RuntimeError(f"rank {rank} ended with other weights than rank 0")
    if len(history) > 1 and history[-1] >= history[0]:
        raise RuntimeError(f"loss did not fall: {history}")
    print(f"trained on {len(share)} nodes; this rank holds the same weights as rank 0")


if __name__ == "__main__":
    main()
