"""Primitives that say which cards a node has, and for which CUDA a venv's torch was built."""

import os

import distgl_nvidia
from distgl_core import Call, text
from distgl_system import names_in, native, slurp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Optional


def read(_: Call, *, with_users: bool) -> "Dict[str, Any]":
    """Describe the cards and their driver."""
    return distgl_nvidia.read(with_users=with_users)


def torch_build(_: Call, virtualenv: str) -> "Optional[Dict[str, Optional[str]]]":
    """Give torch's `version`, and its `cuda` if it has one, without starting it. None if there is no torch."""
    library = os.path.join(native(virtualenv), "lib")
    for python in sorted(names_in(library)):
        source = text(slurp(os.path.join(library, python, "site-packages/torch/version.py")))
        assignments = (line.partition("=") for line in source.splitlines())
        values = {name.partition(":")[0].strip(): value.strip(" '\"") for name, _, value in assignments}
        if "__version__" in values:
            cuda = values.get("cuda", "None")
            return {"version": values["__version__"], "cuda": None if cuda == "None" else cuda}
    return None
