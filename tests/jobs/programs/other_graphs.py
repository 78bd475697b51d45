"""Writes small graphs as Parquet, as DGL's files, and in the layout of OGB's downloads."""

from pathlib import Path

import dgl
import numpy as np
import pandas as pd
import torch

edges = pd.read_csv("edges.csv")
features, labels = np.load("x.npy"), np.load("y.npy")
names = np.array([f"user {number}" for number in range(len(labels))])

pd.DataFrame({"dst": names[edges.target], "src": names[edges.source]}).to_parquet("edges.parquet")
pd.DataFrame({"id": names, "vector": list(features)})[::-1].to_parquet("x.parquet")
pd.DataFrame({"id": names, "animal": np.array(["ant", "bee", "cat", "dog"])[labels]}).to_csv("y.csv", index=False)

ends = tuple(torch.from_numpy(edges[end].to_numpy()) for end in edges)
graph = dgl.graph(ends).int()
graph.ndata["feat"] = torch.from_numpy(features)
dgl.save_graphs("plain.bin", [graph])
mixed = {("user", "follows", "user"): ends, ("user", "likes", "page"): (ends[0], ends[1] % 100)}
dgl.save_graphs("mixed.dgl", [dgl.heterograph(mixed)])

order = np.arange(len(labels))
for dataset in ("ogbn_arxiv", "ogbl_ddi"):
    for name, rows in {
        "raw/edge": edges.to_numpy(),
        "raw/num-node-list": [len(labels)],
        "raw/num-edge-list": [len(edges)],
        "raw/node-feat": features,
        "raw/node_year": labels,
        "raw/node-label": labels,
        "split/time/train": order[:3000],
        "split/time/valid": order[3000:4000],
        "split/time/test": order[4000:],
    }.items():
        path = Path("dataset", dataset, f"{name}.csv.gz")
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(rows).to_csv(path, header=False, index=False)
    Path("dataset", dataset, "RELEASE_v1.txt").touch()
