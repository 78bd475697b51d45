"""Reads features, labels and the like, and matches their rows to the nodes."""

import numpy as np
import pandas as pd
from distgl_delimited import Delimited, is_integer, is_number
from distgl_input import InputError, as_ids, format_of, load_numpy, load_parquet

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Optional, Tuple

    from distgl_input import Array

MASKS = ("train_mask", "val_mask", "test_mask")


class NodeData:
    """One file: an array with a row for each node, or a table whose first column has the nodes' `ids`."""

    def __init__(self, path: str, known: "Array") -> None:
        self.path = path
        self.ids: Optional[Array] = None
        if format_of(path) == "numpy":
            self.values = load_numpy(path)
            if not isinstance(self.values, np.ndarray) or not self.values.ndim:
                raise InputError(f"{path} must hold one array, with a row for each node")
            return
        frame = load_parquet(path) if format_of(path) == "parquet" else read_table(path, known)
        if frame.index.name:
            frame = frame.reset_index()
        self.ids, self.values = as_ids(frame.iloc[:, 0].to_numpy(), path), frame.iloc[:, 1:].to_numpy()
        if self.values.shape[1:] == (1,) and len(frame) and isinstance(self.values[0, 0], np.ndarray):
            self.values = np.stack(self.values[:, 0])

    def for_nodes(self, ids: "Array") -> "Array":
        """Return one row for each of `ids`."""
        if self.ids is not None and not self.values.shape[1]:
            raise InputError(f"{self.path} has one column: a table needs the nodes' ids, and then their values")
        if len(self.values) != len(ids):
            raise InputError(
                f"{self.path} has {len(self.values):,} rows, but the graph has {len(ids):,} nodes; "
                "if some nodes have no edge, list all with --node-ids"
            )
        return self.values if self.ids is None else self.values[places_in(self.ids, ids, self.path)]


def read_table(path: str, known: "Array") -> "pd.DataFrame":
    """Read text whose ids are of the same kind as `known`."""
    table, are_numbers = Delimited(path), known.dtype.kind == "i"
    (line, first), rest = table.sample[0], [row for _, row in table.sample[1:] if len(row) == table.width]
    is_numeric = [2 * sum(map(is_number, column)) > len(column) for column in zip(*rest or [first])]
    if are_numbers:
        is_header = not is_number(first[0])
    else:
        is_header = first[0] not in set(known) and not any(map(is_number, first[1:]))
    if is_header:
        print(f"{path}: line {line} is the header")

    def check(row: "List[str]") -> "Optional[str]":
        if not all(row):
            return "a field is empty"
        if are_numbers and not is_integer(row[0]):
            return f"`{row[0]}` is no id of this graph; a table's first column must have the nodes' ids"
        wrong = [field for field, wanted in zip(row[1:], is_numeric[1:]) if wanted and not is_number(field)]
        return f"`{wrong[0]}` is no number" if wrong else None

    kinds = {column: np.float64 if is_numeric[column] else str for column in range(table.width)}
    kinds[0] = np.int64 if are_numbers else str
    return pd.concat(table.frames(line + is_header, kinds, check))


def places_in(listed: "Array", ids: "Array", path: str) -> "Array":
    """Find each of `ids` among those that a file lists."""
    if listed.dtype != ids.dtype:
        listed, ids = listed.astype(str), ids.astype(str)
    index = pd.Index(listed)
    if not index.is_unique:
        raise InputError(f"{path} lists the node `{index[index.duplicated()][0]}` twice")
    places = index.get_indexer(ids)
    if (places < 0).any():
        raise InputError(f"{path} lacks {(places < 0).sum():,} of the graph's nodes, such as `{ids[places < 0][0]}`")
    return places


def order_nodes(ids: "Array", data: "List[NodeData]", listing: "Optional[str]") -> "Tuple[Array, Optional[Array]]":
    """Return all nodes in the order of the arrays' rows, and the new place of each of `ids` if it has moved."""
    if listing:
        listed = NodeData(listing, ids)
        nodes = as_ids(listed.values.ravel(), listing) if listed.ids is None else listed.ids
        return nodes, places_in(nodes, ids, listing)
    array = next((each for each in data if each.ids is None), None)
    if array and ids.dtype.kind != "i" and len(array.values) == len(ids):
        raise InputError(
            f"the nodes have names, so it is not known which row of {array.path} is whose: "
            "list the names in that order in a file, and give it to --node-ids"
        )
    if array and ids.dtype.kind == "i" and ids[0] >= 0 and ids[-1] + 1 == len(array.values) > len(ids):
        print(f"row N of {array.path} is node N; {len(array.values) - len(ids):,} of these nodes have no edge")
        return np.arange(len(array.values)), ids
    if array and len(array.values) == len(ids) and (ids[0], ids[-1]) != (0, len(ids) - 1):
        print(f"the rows of {array.path} are the nodes in ascending order, from {ids[0]} to {ids[-1]}")
    return ids, None


def typed(name: str, values: "Array", path: str) -> "Tuple[Array, Optional[Array]]":
    """Give values the type that training expects. Labels in words become numbers, and the words are returned too."""
    if name != "feat" and values.shape[1:] == (1,):
        values = values[:, 0]
    if values.dtype.kind not in "biuf":
        if name != "label" or values.ndim != 1:
            raise InputError(f"{path} has values that are no numbers")
        codes, classes = pd.factorize(values, sort=True)
        return codes.astype(np.int64), classes
    if name == "feat":
        return values.astype(np.float32, copy=False).reshape(len(values), *values.shape[1:] or [1]), None
    if name.endswith("_mask") or values.dtype.kind == "b" and name != "label":
        if not np.isin(values, (0, 1)).all():
            raise InputError(f"{path} is a mask, and has other values than 0 and 1")
        return values.astype(np.uint8), None
    if values.dtype.kind != "f" or name == "label" and (values == np.floor(values)).all():
        return values.astype(np.int64, copy=False), None
    return values.astype(np.float32, copy=False), None


def draw_masks(labels: "Optional[Array]", nodes: int, shares: "List[float]") -> "Dict[str, Array]":
    """Split the nodes at random, alike in each run. Those with a label of NaN or the class -1 are left out."""
    chosen = np.arange(nodes)
    if labels is not None:
        is_unknown = np.isnan(labels) if labels.dtype.kind == "f" else labels == -1
        chosen = chosen[~is_unknown.reshape(nodes, -1).all(axis=1)]
    np.random.RandomState(0).shuffle(chosen)
    masks = {name: np.zeros(nodes, np.uint8) for name in MASKS}
    for mask, members in zip(masks.values(), np.split(chosen, np.rint(np.cumsum(shares) * len(chosen)).astype(int))):
        mask[members] = 1
    print("split at random: " + ", ".join(f"{int(mask.sum()):,} in {name}" for name, mask in masks.items()))
    return masks
