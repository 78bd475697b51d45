"""Loads a graph that is one already: a file of DGL's, or a dataset of the Open Graph Benchmark."""

import io
import os
import sys

from distgl_input import InputError
from distgl_node_data import MASKS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

OGB_FOLDER = "dataset"
# Where it finds none of these, OGB deletes the folder and downloads it again.
OGB_FILES = (
    "processed/dgl_data_processed",
    "raw/edge.csv.gz",
    "raw/data.npz",
    "raw/triplet-type-list.csv.gz",
    "raw/edge_index_dict.npz",
)


def load_saved(path: str) -> "Any":
    """Load what `dgl.save_graphs` wrote."""
    import dgl

    try:
        graphs, labels = dgl.load_graphs(path)
    except dgl.DGLError as error:
        raise InputError(f"{path} is not a graph that this DGL can load: {str(error).splitlines()[0]}") from None
    if len(graphs) != 1:
        raise InputError(f"{path} has {len(graphs)} graphs, and a partition is of one")
    if labels:
        print(f"{path}: the labels of the graph as a whole are not used: {', '.join(labels)}")
    return graphs[0].long()


def load_ogb(path: str) -> "Any":
    """Load a dataset by its name or its folder, with its labels and its split. OGB downloads one that is missing."""
    import torch

    parent, name = os.path.split(path.rstrip("/"))
    if name.endswith("_dgl"):
        name = name[: -len("_dgl")]
    root = parent or ("." if os.path.isdir(path) else OGB_FOLDER)
    folder = os.path.join(root, name.replace("-", "_"))
    folder = next(filter(os.path.isdir, (folder + "_dgl", folder)), "")
    if folder and not any(os.path.exists(os.path.join(folder, file)) for file in OGB_FILES):
        raise InputError(f"{folder} is not a whole OGB dataset: complete it, or remove it to download it again")
    # OGB asks whether to delete an old release, and whether to download a large one.
    sys.stdin = io.StringIO("n\n" if folder else "y\n")
    # With this module, importing OGB asks the web for its latest release.
    sys.modules["outdated"] = None  # type: ignore[assignment]
    try:
        from ogb.linkproppred import DglLinkPropPredDataset
        from ogb.nodeproppred import DglNodePropPredDataset
    except ImportError as error:
        raise InputError(f"{name} needs the package ogb: {error}") from None

    kind = {"ogbn": DglNodePropPredDataset, "ogbl": DglLinkPropPredDataset}.get(name[:4])
    if not kind:
        raise InputError(f"{name} is not one graph, as the ogbn and ogbl datasets are")
    try:
        dataset = kind(name.replace("_", "-"), root)
    except ValueError as error:
        raise InputError(f"OGB cannot load {name}: {' '.join(str(error).split())}") from None
    if kind is DglLinkPropPredDataset:
        return dataset[0]

    (graph, labels), split = dataset[0], dataset.get_idx_split()

    def by_type(values: "Any") -> "Any":
        return (values if isinstance(values, dict) else {graph.ntypes[0]: values}).items()

    for node_type, values in by_type(labels):
        graph.nodes[node_type].data["label"] = values.squeeze(1)
    for mask, part in zip(MASKS, ("train", "valid", "test")):
        for node_type, members in by_type(split[part]):
            values = torch.zeros(graph.num_nodes(node_type), dtype=torch.uint8)
            values[members] = 1
            graph.nodes[node_type].data[mask] = values
    return graph
