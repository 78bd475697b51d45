"""Puts the user's files together as one DGL graph, if the node has the memory to partition it."""

import os

import numpy as np
from distgl_datasets import load_ogb, load_saved
from distgl_edge_list import foreseen_edges, read_edges
from distgl_input import InputError, format_of
from distgl_node_data import MASKS, NodeData, draw_masks, order_nodes, typed
from distgl_room import Room

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Optional, Tuple

    from distgl_input import Array

USUAL_SPLIT = [0.8, 0.1, 0.1]
# The options that only some formats have a use for.
TEXT_ONLY = ("separator", "header")
EDGE_LIST_ONLY = ("columns", "node_ids", "text_ids")


def refuse_idle_options(options: "Dict[str, Any]", kind: str) -> None:
    """Refuse an option that this kind of input would ignore."""
    idle = () if kind == "text" else TEXT_ONLY + (EDGE_LIST_ONLY if kind in ("dgl", "ogb") else ())
    for name in idle:
        if options[name] or name == "header" and options[name] is not None:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {options['input']}")


def load_graph(options: "Dict[str, Any]") -> "Tuple[Any, Optional[Array], Optional[Array]]":
    """Return the graph, its nodes' own ids if it has one type of them, and its classes if they have names."""
    path, kind = options["input"], format_of(options["input"])
    refuse_idle_options(options, kind)
    room = Room(options["parts"], not options["ignore_memory"])
    files, directions = options["node_data"], 1 + options["undirected"]
    # A file of float64 shrinks to half.
    foreseen_bytes = sum(os.path.getsize(file) for _, file in files if format_of(file) == "numpy") // 2

    graph = None
    ids: Array
    if kind in ("dgl", "ogb"):
        room.require(0, 0, foreseen_bytes + (os.path.getsize(path) if kind == "dgl" else 0), "at least")
        graph = load_saved(path) if kind == "dgl" else load_ogb(path)
        ids = np.arange(graph.num_nodes()) if len(graph.ntypes) == 1 else None
        if ids is None and (files or options["split"]):
            raise InputError(f"{path} has several types of nodes: save their data and masks in the graph itself")
        data = [NodeData(file, ids) for _, file in files]
    else:
        room.require(foreseen_edges(path, options), 0, foreseen_bytes, "at least")
        ids, edges = read_edges(path, options)
        data = [NodeData(file, ids) for _, file in files]
        ids, moves = order_nodes(ids, data, options["node_ids"])
        edges = edges if moves is None else moves[edges]
    arrays, classes = {}, None
    for name, file in files:
        arrays[name], words = typed(name, data.pop(0).for_nodes(ids), file)
        classes = classes if words is None else words

    # These take seconds, so a fault in the files is found first.
    import dgl
    import torch

    if graph is None:
        graph = dgl.graph(tuple(torch.from_numpy(edges)), num_nodes=len(ids))
    if ids is not None:
        graph.ndata.update({name: torch.from_numpy(np.ascontiguousarray(each)) for name, each in arrays.items()})
        labels = graph.ndata["label"].numpy() if "label" in graph.ndata else None
        has_masks = any(name in graph.ndata for name in MASKS)
        if options["split"] and has_masks:
            raise InputError("--split would replace the masks that the graph has")
        if options["split"] or "label" in arrays and not has_masks:
            masks = draw_masks(labels, len(ids), options["split"] or USUAL_SPLIT)
            graph.ndata.update({name: torch.from_numpy(mask) for name, mask in masks.items()})

    if graph.num_nodes() < options["parts"]:
        raise InputError(f"{path} has {graph.num_nodes()} nodes, too few for {options['parts']} parts")
    frames = [graph.nodes[each].data for each in graph.ntypes]
    edge_frames = [graph.edges[each].data for each in graph.canonical_etypes]
    data_bytes = sum(frame[name].numpy().nbytes for frame in frames + edge_frames for name in frame)
    estimate = room.require(graph.num_edges() * directions, graph.num_nodes(), data_bytes, "about")
    if options["undirected"]:
        if len(graph.ntypes) > 1 or any(edge_frames):
            raise InputError(f"--undirected needs one type of nodes and no data on the edges, unlike {path}")
        graph = dgl.to_bidirected(graph, copy_ndata=True)
    names = sorted({name for frame in frames for name in frame})
    print(f"{graph.num_nodes():,} nodes, {graph.num_edges():,} edges, node data: {', '.join(names) or 'none'}")
    print(f"partitioning {estimate}")
    return graph, ids, classes
