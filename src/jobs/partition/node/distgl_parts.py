"""Runs DGL's partitioner, and puts its files into place so that a config never names half of a partition."""

import contextlib
import glob
import io
import json
import os
import shutil

import numpy as np
import pandas as pd
from distgl_input import InputError
from distgl_room import amount

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterator, List, Optional

    from distgl_input import Array

HIDDEN = ".distgl-partition-"
EDGES_AT_ONCE = 1 << 20
LARGEST_CONFIG_BYTES = 16 << 20


def files_named_by(config: str) -> "Optional[List[str]]":
    """List the parts' files, relative to their config. None if that is no partition config."""
    try:
        with open(config, "rb") as file:
            content = json.loads(file.read(LARGEST_CONFIG_BYTES))
        return [path for part in range(content["num_parts"]) for path in content[f"part-{part}"].values()]
    except (OSError, ValueError, LookupError, TypeError):
        return None


class Destination:
    """A folder for one graph's parts. It may hold other files too."""

    def __init__(self, folder: str, name: str) -> None:
        self.folder, self.name = folder, name
        self.config = os.path.join(folder, f"{name}.json")
        self.draft = os.path.join(folder, HIDDEN + os.urandom(4).hex())

    def check(self) -> None:
        """Refuse to replace anything but an earlier partition of this name."""
        for path in glob.glob(os.path.join(glob.escape(self.folder), "*.json")):
            is_partition = files_named_by(path) is not None
            if is_partition and path != self.config:
                raise InputError(f"{path} has its parts in this folder, under the same names: choose another --out")
            if not is_partition and path == self.config:
                raise InputError(f"{path} exists, and is no partition config: choose another --name")
        os.makedirs(self.folder, exist_ok=True)
        if not os.access(self.folder, os.W_OK):
            raise InputError(f"this user cannot write to {self.folder}")

    @contextlib.contextmanager
    def drafting(self) -> "Iterator[None]":
        """Publish what is written to `draft`, unless that fails."""
        for stale in glob.glob(os.path.join(glob.escape(self.folder), HIDDEN + "*")):
            shutil.rmtree(stale)
        try:
            yield
            self.publish()
        finally:
            shutil.rmtree(self.draft, ignore_errors=True)

    def publish(self) -> None:
        """The old config goes first, and the new one comes last."""
        paths = [os.path.join(folder, name) for folder, _, names in os.walk(self.draft) for name in names]
        for path in paths:
            with open(path, "rb") as file:
                os.fsync(file.fileno())
        old = [path for path in files_named_by(self.config) or [] if not os.path.isabs(path) and ".." not in path]
        for name in (f"{self.name}.json", f"{self.name}.classes.csv", *old):
            with contextlib.suppress(FileNotFoundError):
                os.remove(os.path.join(self.folder, name))
        for folder in set(filter(None, map(os.path.dirname, old))):
            with contextlib.suppress(OSError):
                os.rmdir(os.path.join(self.folder, folder))
        for path in sorted(paths, key=lambda path: path.endswith(".json")):
            final = os.path.join(self.folder, os.path.relpath(path, self.draft))
            os.makedirs(os.path.dirname(final), exist_ok=True)
            os.rename(path, final)


def partition(graph: "Any", folder: str, options: "Dict[str, Any]") -> "Dict[str, Array]":
    """Write the parts. Returns, for each type of node, which of the graph's each new id is."""
    import dgl

    masks = {kind: graph.nodes[kind].data.get("train_mask") for kind in graph.ntypes}
    masks = {kind: mask for kind, mask in masks.items() if mask is not None}
    if options["balance_train"] and not masks:
        raise InputError("--balance-train needs a train_mask: give --labels or --split")
    try:
        # DGL's own report gives the number of cut edges as 0, whatever it is.
        with contextlib.redirect_stdout(io.StringIO()):
            order, _ = dgl.distributed.partition_graph(
                graph,
                options["name"],
                options["parts"],
                folder,
                part_method=options["method"],
                balance_ntypes=masks if options["balance_train"] else None,
                balance_edges=options["balance_edges"],
                return_mapping=True,
            )
    except IndexError as error:
        problem = f"DGL failed with `{error}`, as it does when a part gets no node or no edge of some type"
        raise InputError(f"{problem}: the graph is too small for {options['parts']} parts") from None
    order = order if isinstance(order, dict) else {graph.ntypes[0]: order}
    return {kind: nodes.numpy() for kind, nodes in order.items()}


def write_ids(path: str, order: "Dict[str, Array]", ids: "Optional[Array]") -> None:
    """Write the way back from DGL's ids to the user's."""
    for number, (kind, nodes) in enumerate(order.items()):
        frame = pd.DataFrame({"id": nodes if ids is None else ids[nodes]})
        if len(order) > 1:
            frame["type"] = kind
        frame.to_csv(path, mode="a", header=not number, index_label="node")


def report(graph: "Any", order: "Dict[str, Array]", config: str) -> "List[str]":
    """Return a table of the parts' sizes. An edge belongs to the part of its destination."""
    with open(config, "rb") as file:
        content = json.load(file)
    parts = content["num_parts"]
    nodes, edges, cut = np.zeros((3, parts), np.int64)
    part_of = {}
    for kind, members in order.items():
        counts = [end - start for start, end in content["node_map"][kind]]
        nodes += counts
        part_of[kind] = np.empty(len(members), np.int32)
        part_of[kind][members] = np.repeat(np.arange(parts), counts)
    for relation in graph.canonical_etypes:
        ends = [end.numpy() for end in graph.edges(etype=relation)]
        for start in range(0, len(ends[0]), EDGES_AT_ONCE):
            source, owner = (
                part_of[kind][end[start : start + EDGES_AT_ONCE]] for kind, end in zip(relation[::2], ends)
            )
            edges += np.bincount(owner, minlength=parts)
            cut += np.bincount(owner[source != owner], minlength=parts)
    files = [content[f"part-{part}"].values() for part in range(parts)]
    sizes = [sum(os.path.getsize(os.path.join(os.path.dirname(config), path)) for path in each) for each in files]
    rows = [*zip(range(parts), nodes, edges, cut, sizes), ("all", nodes.sum(), edges.sum(), cut.sum(), sum(sizes))]
    line = "{:<4} {:>13} {:>15} {:>9} {:>12}".format
    return [line("part", "nodes", "edges", "edges cut", "size")] + [
        line(part, f"{own:,}", f"{inward:,}", f"{crossing / max(inward, 1):.1%}", amount(size))
        for part, own, inward, crossing, size in rows
    ]
