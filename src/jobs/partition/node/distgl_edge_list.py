"""Reads an edge list from text, Parquet or NumPy."""

import os
import re

import numpy as np
import pandas as pd
from distgl_delimited import Delimited, is_integer, is_number
from distgl_input import COMPRESSIONS, InputError, as_ids, format_of, load_numpy, load_parquet, suffix_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional, Tuple

    from distgl_input import Array

    # The nodes' ids, and a 2 by E array of places in them.
    Edges = Tuple[Array, Array]

ENDS = [
    re.compile(f"(?:{words})(?:node)?(?:id|idx|index|name)?")
    for words in (
        "src|source|from|head|start|row|node1|id1|u",
        "dst|dest|destination|target|to|tail|end|col|node2|id2|v",
    )
]
HEADING = re.compile(r"(?:user|item|node|vertex|person|friend|follow(?:er|ee|ed)|parent|child|)(?:id|name)?")
ROW_NUMBERS = ("id", "index", "edgeid", "unnamed0")


def plain(name: object) -> str:
    """Spell a column's name without case or punctuation."""
    return re.sub(r"[\W_]", "", str(name).lower())


def named_ends(names: "List[str]") -> "Optional[List[int]]":
    """Find the two columns whose names say that they are an edge's ends."""
    found = [[place for place, name in enumerate(names) if end.fullmatch(plain(name))] for end in ENDS]
    return [places[0] for places in found] if all(len(places) == 1 for places in found) else None


def choose_columns(path: str, names: "List[str]", wanted: "Optional[List[str]]") -> "List[int]":
    """Return the places of the sources and the destinations, and say which they are."""
    numbers = [str(place + 1) for place in range(len(names))]
    if wanted:
        missing = [name for name in wanted if name not in names + numbers]
        if missing:
            raise InputError(f"{path} has no column `{missing[0]}`, only {', '.join(names)}")
        ends = [(names if name in names else numbers).index(name) for name in wanted]
    elif len(names) < 2:
        raise InputError(f"{path} has one column, and an edge needs two; --separator names what is between them")
    else:
        places = [place for place, name in enumerate(names) if name]
        is_numbered = len(places) > 2 and plain(names[0]) in ROW_NUMBERS and places[0] == 0
        ends = named_ends(names) or (places[is_numbered:] if len(places) > 1 else [0, 1])[:2]
    if ends[0] == ends[1]:
        raise InputError("--columns names one column twice")
    unused = [name for place, name in enumerate(names) if place not in ends and name]
    rest = f"; not used: {', '.join(unused)}" if unused else ""
    print(f"{path}: edges go from column {names[ends[0]]} to column {names[ends[1]]}{rest}")
    return ends


def number_nodes(ends: "Array") -> "Edges":
    """Numbers are put in ascending order, and names in that of their appearance."""
    places, ids = pd.factorize(ends.ravel(), sort=ends.dtype.kind == "i")
    return ids, places.astype(np.int64, copy=False).reshape(2, -1)


def has_header(table: Delimited, options: "Dict[str, Any]") -> "Optional[bool]":
    """None if only the whole file can tell."""
    (_, first), rest = table.sample[0], [row for _, row in table.sample[1:] if len(row) == table.width]
    if options["header"] is not None:
        return bool(options["header"])
    if named_ends(first) or all(HEADING.fullmatch(plain(name)) for name in first):
        return True
    if any(not name.isdigit() for name in options["columns"] or []):
        return True
    if any(map(is_number, first)):
        return False
    columns = zip(first, *rest)
    return any(2 * sum(map(is_number, below)) > len(below) for _, *below in columns) or None


def read_text(path: str, options: "Dict[str, Any]") -> "Edges":
    """Ids are numbers if most of the first rows' are, so that a stray word is a fault and no new node."""
    table = Delimited(path, options["separator"])
    (line, first), is_header = table.sample[0], has_header(table, options)
    if len(first) != table.width or table.width > 1 and sum(map(bool, first)) < 2:
        count = f"{sum(map(bool, first))} field(s), and the other rows have {table.width}"
        raise table.fault(line, f"it has {count}; a title needs a # in front")
    ends = choose_columns(path, first if is_header else [str(n + 1) for n in range(table.width)], options["columns"])
    rows = [row for _, row in table.sample[bool(is_header) :] if len(row) == table.width]
    if not (is_header or options["columns"]):
        refuse_triples(path, rows)
    are_numbers = not options["text_ids"] and all(
        2 * sum(is_integer(row[end]) for row in rows) >= len(rows)
        and not any(row[end].isdigit() and not is_integer(row[end]) for row in rows)
        for end in ends
    )

    def check(row: "List[str]") -> "Optional[str]":
        for field in (row[end] for end in ends):
            if not field:
                return "an id is missing"
            if are_numbers and not is_integer(field):
                return f"`{field}` is no whole number, as the other ids are; --text-ids reads all as names"
        return None

    for number, row in table.sample[bool(is_header) :]:
        if len(row) == table.width and check(row):
            raise table.fault(number, str(check(row)))
    frames = table.frames(line + bool(is_header), dict.fromkeys(ends, np.int64 if are_numbers else str), check)
    ids, edges = number_nodes(np.concatenate([frame.to_numpy().T for frame in frames], axis=1))
    names, question = [first[end] for end in ends], "say --header yes or --header no"
    if is_header is None and edges.shape[1] > 1 and np.isin(edges, edges[:, 0]).sum() == 2:
        raise table.fault(line, f"`{names[0]}` and `{names[1]}` are in no other row, so it may be a header; {question}")
    if is_header and options["header"] is None and not are_numbers and pd.Index(ids).isin(names).any():
        raise table.fault(line, f"it looks like a header, but a later row has `{names[0]}` or `{names[1]}`; {question}")
    return ids, edges


def refuse_triples(path: str, rows: "List[List[str]]") -> None:
    """Knowledge graphs put the relation between the two ends."""
    if rows and len(rows[0]) > 2:
        first, second, third = ({row[place] for row in rows} for place in range(3))
        if not first & second and any(not is_number(name) for name in first & third):
            raise InputError(f"{path} may have its relations in the second column: give --columns 1,3 or 1,2")


def read_columns(path: str, options: "Dict[str, Any]") -> "List[Array]":
    """Return the sources and the destinations in a binary file."""
    loaded = load_parquet(path) if format_of(path) == "parquet" else load_numpy(path)
    if not isinstance(loaded, np.ndarray):
        keys = list(loaded.keys())
        if "edge_index" in keys and not options["columns"]:
            loaded = loaded["edge_index"]
        elif len(keys) == 1 and format_of(path) == "numpy":
            loaded = loaded[keys[0]]
        elif "indptr" in keys:
            raise InputError(f"{path} is a compressed sparse matrix: save its `tocoo()`")
        else:
            return [
                np.asarray(loaded[keys[end]]) for end in choose_columns(path, [*map(str, keys)], options["columns"])
            ]
    if loaded.ndim != 2 or 2 not in loaded.shape and not options["columns"]:
        raise InputError(f"{path} has the shape {loaded.shape}: edges are (E, 2) or (2, E), unless --columns picks two")
    if loaded.shape[1] != 2 and not options["columns"]:
        return list(loaded)
    names = [str(place + 1) for place in range(loaded.shape[1])]
    return [loaded[:, end] for end in choose_columns(path, names, options["columns"])]


def read_edges(path: str, options: "Dict[str, Any]") -> "Edges":
    """Edges keep their order and their direction."""
    if format_of(path) == "text":
        ids, edges = read_text(path, options)
    else:
        ends = [as_ids(column, path) for column in read_columns(path, options)]
        if ends[0].ndim != 1 or ends[0].shape != ends[1].shape:
            raise InputError(f"{path} has sources of the shape {ends[0].shape}, and destinations of {ends[1].shape}")
        if options["text_ids"] or ends[0].dtype != ends[1].dtype:
            ends = [end.astype(str).astype(object) for end in ends]
        ids, edges = number_nodes(np.stack(ends))
    if not len(ids):
        raise InputError(f"{path} has no edges")
    return ids, edges


def foreseen_edges(path: str, options: "Dict[str, Any]") -> int:
    """Return a number that is rather too low, without reading the file."""
    if suffix_of(path) == ".npy":
        return int(max(load_numpy(path, is_mapped=True).shape, default=0))
    if format_of(path) == "text" and suffix_of(path) not in COMPRESSIONS:
        # A sorted file has its shortest rows first.
        return int(os.path.getsize(path) / Delimited(path, options["separator"]).characters_per_row / 2)
    return os.path.getsize(path) // 32
