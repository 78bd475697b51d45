"""Computes on each card that is named by its UUID, with DGL too if `framework` is `dgl`.

A sound nvidia-smi does not show a stopped Fabric Manager, or a build that has no code for the card.
"""

import os
import sys

framework, os.environ["CUDA_VISIBLE_DEVICES"] = sys.argv[1:]


def compute(card: int) -> None:
    """Multiply on one card, and pass a message along an edge."""
    import torch

    ones = torch.ones(2, 2, device=f"cuda:{card}")
    total = ones @ ones
    if framework == "dgl":
        import dgl

        total = dgl.ops.copy_u_sum(dgl.graph(([0, 1], [1, 0])).to(ones.device), total)
    if total.sum().item() != 8:
        raise ArithmeticError("its result is wrong")


for place, uuid in enumerate(sys.argv[2].split(",")):
    try:
        compute(place)
    except Exception as error:
        # CUDA's errors end in general advice, and doctor shows only the last line.
        sys.exit(f"{uuid}: " + next(iter(str(error).splitlines()), repr(error)))
