"""What the readers of a graph's files share."""

import os
import re

import numpy as np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Array = Any

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
FORMATS = {".npy": "numpy", ".npz": "numpy", ".parquet": "parquet", ".pq": "parquet", ".bin": "dgl", ".dgl": "dgl"}
OGB_NAME = re.compile(r"ogb[a-z][-_][\w-]+")


class InputError(Exception):
    """Says, for the user, why the graph cannot be partitioned."""


def suffix_of(path: str) -> str:
    """Return a file's ending, such as `.csv`."""
    return os.path.splitext(path.rstrip("/"))[1].lower()


def format_of(path: str) -> str:
    """Tell by its name whether a path is `numpy`, `parquet`, `dgl`, `ogb` or `text`."""
    if OGB_NAME.fullmatch(os.path.basename(path.rstrip("/"))) and not os.path.isfile(path):
        return "ogb"
    return FORMATS.get(suffix_of(path), "text")


def load_numpy(path: str, *, is_mapped: bool = False) -> "Any":
    """Load an array, or an archive of them. A pickle could run code, so none is loaded."""
    try:
        return np.load(path, mmap_mode="r" if is_mapped else None)
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is not a whole NumPy file of numbers or text: {error}") from None


def load_parquet(path: str) -> "Any":
    """Load a file, or a folder of them."""
    import pandas as pd

    try:
        return pd.read_parquet(path)
    except ImportError:
        raise InputError(
            f"{path} needs pyarrow, which this venv lacks: add it to extra_pip_packages, or with `distgl env sync`"
        ) from None
    except ValueError as error:
        raise InputError(f"{path} is not a whole Parquet file: {error}") from None


def as_ids(values: "Array", path: str) -> "Array":
    """Return a column of a binary file as int64, or as names."""
    import pandas as pd

    is_bad = pd.isna(values)
    if values.dtype.kind == "f":
        # A larger float may be a neighbouring id, rounded.
        is_bad |= (values != np.floor(values)) | (np.abs(values) > 2.0 ** (np.finfo(values.dtype).nmant + 1))
    if is_bad.any():
        row = int(is_bad.argmax())
        raise InputError(f"{path}, row {row + 1}: {values[row]} is no id")
    if values.dtype.kind in "if" or values.dtype.kind == "u" and values.max(initial=0) < 2**63:
        return values.astype(np.int64, copy=False)
    return values if values.dtype.kind == "O" else values.astype(str).astype(object)
