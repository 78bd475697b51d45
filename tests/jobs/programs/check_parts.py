"""Reads a partition back through DGL, and compares it with the example's edges.csv, x.npy and y.npy."""

import dgl
import numpy as np
import pandas as pd

ids = pd.read_csv("data/synthetic.ids.csv")["id"].to_numpy()
stored, cut = [], 0
for number in range(2):
    part, data, _, book, *_ = dgl.distributed.load_partition("data/synthetic.json", number)
    own = ids[book.partid2nids(number).numpy()]
    assert np.array_equal(data["_N/feat"].numpy(), np.load("x.npy")[own].astype(np.float32))
    assert np.array_equal(data["_N/label"].numpy(), np.load("y.npy")[own])
    ends = [part.ndata[dgl.NID][end[part.edata["inner_edge"].bool()]] for end in part.edges()]
    stored += zip(*(ids[end.numpy()] for end in ends))
    cut += int((book.nid2partid(ends[0]) != number).sum())
assert sorted(stored) == sorted(pd.read_csv("edges.csv").itertuples(index=False))
print(f"cut={cut / len(stored):.1%}")
