"""Train GraphSAGE with DistDGL on the graph written by ``partition.py``.

The same command line runs as graph server and as trainer; ``DGL_ROLE`` decides.
Exits non-zero unless the loss falls and all ranks end with the same weights.
Saves a checkpoint after each epoch, from which a restarted job goes on.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import dgl
import torch
from dgl.nn import SAGEConv
from torch import distributed, nn


class Sage(nn.Module):
    """Two-layer GraphSAGE over sampled blocks."""

    def __init__(self, dim: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.first = SAGEConv(dim, hidden, "mean")
        self.second = SAGEConv(hidden, classes, "mean")

    def forward(self, blocks: list[dgl.DGLGraph], feat: torch.Tensor) -> torch.Tensor:
        """Return class logits for the seed nodes of ``blocks``."""
        return self.second(blocks[1], self.first(blocks[0], feat).relu())


def parse_args() -> argparse.Namespace:
    """Parse the command line; paths default to what the launcher exported."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="synthetic")
    parser.add_argument("--ip_config", default=os.environ.get("DGL_IP_CONFIG"))
    parser.add_argument("--part_config", default=os.environ.get("DGL_CONF_PATH"))
    parser.add_argument("--classes", type=int, default=4)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch_size", type=int, default=128)
    parser.add_argument("--save", type=Path, help="write the trained weights to this file")
    # Each run has its own, which all of its attempts share.
    checkpoint = f"checkpoints/run-{os.environ.get('DISTGL_RUN', os.getpid())}.pt"
    parser.add_argument("--checkpoint", type=Path, default=checkpoint, help="save to this file, and resume from it")
    parser.add_argument("--fail_rank", type=int, help="crash this rank after epoch 0")
    return parser.parse_args()


def weights_agree(model: nn.Module) -> bool:
    """Return whether every rank holds the same parameters."""
    mine = nn.utils.parameters_to_vector(model.parameters()).detach()
    everyone = [torch.empty_like(mine) for _ in range(distributed.get_world_size())]
    distributed.all_gather(everyone, mine)
    return all(torch.allclose(mine, theirs) for theirs in everyone)


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    """Replace the checkpoint so that a crash or a power cut leaves the old one or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    candidate = path.with_suffix(".tmp")
    with candidate.open("wb") as file:
        torch.save(state, file)
        file.flush()
        os.fsync(file.fileno())
    candidate.replace(path)


def resume(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> list[float]:
    """Give every rank what rank 0 saved last, and return the losses of the epochs that are done."""
    found = [torch.load(path) if distributed.get_rank() == 0 and path.exists() else None]
    distributed.broadcast_object_list(found)
    if found[0] is None:
        return []
    model.load_state_dict(found[0]["model"])
    optimizer.load_state_dict(found[0]["optimizer"])
    print(f"resumed after epoch {len(found[0]['losses']) - 1}")
    return list(found[0]["losses"])


def main() -> None:
    """Run one server or one trainer."""
    args = parse_args()
    dgl.distributed.initialize(args.ip_config)  # A server exits inside this call.
    distributed.init_process_group("gloo")

    graph = dgl.distributed.DistGraph(args.name, part_config=args.part_config)
    book = graph.get_partition_book()
    seeds = dgl.distributed.node_split(graph.ndata["train_mask"], book, force_even=True)
    sampler = dgl.dataloading.NeighborSampler([5, 5])
    loader = dgl.dataloading.DistNodeDataLoader(graph, seeds, sampler, batch_size=args.batch_size, shuffle=True)
    dim = graph.ndata["feat"].shape[1]
    model = nn.parallel.DistributedDataParallel(Sage(dim, 32, args.classes))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    epoch_losses = resume(args.checkpoint, model, optimizer)
    for epoch in range(len(epoch_losses), args.epochs):
        losses: list[float] = []
        with model.join():  # Ranks may differ by one batch.
            for inputs, outputs, blocks in loader:
                logits = model(blocks, graph.ndata["feat"][inputs])
                loss = nn.functional.cross_entropy(logits, graph.ndata["label"][outputs])
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
        epoch_losses.append(sum(losses) / len(losses))
        if distributed.get_rank() == 0:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "losses": epoch_losses}
            save_checkpoint(args.checkpoint, state)
        print(f"epoch {epoch} loss {epoch_losses[-1]:.4f}")
        if args.fail_rank == distributed.get_rank():
            raise RuntimeError("failure requested with --fail_rank")

    if not weights_agree(model):
        raise RuntimeError("ranks ended with different weights")
    if len(epoch_losses) > 1 and epoch_losses[-1] >= epoch_losses[0]:
        raise RuntimeError(f"loss did not fall: {epoch_losses}")
    if args.save and distributed.get_rank() == 0:
        args.save.parent.mkdir(parents=True, exist_ok=True)
        torch.save(model.module.state_dict(), args.save)
    print(f"trained on partition {book.partid}; all ranks hold the same weights")


if __name__ == "__main__":
    main()
