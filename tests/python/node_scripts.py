"""Imports the Python that runs on the nodes, wherever in src/ or playbooks/ its files lie."""

import importlib
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
SCRIPTS = sorted({path.resolve() for top in ("src", "playbooks") for path in (REPOSITORY / top).rglob("*.py")})

# The build embeds playbooks/ whole, so no __pycache__ may appear there.
sys.dont_write_bytecode = True
# The scripts import each other by bare name, across folders.
sys.path.extend(sorted({str(script.parent) for script in SCRIPTS}))


def load(name):
    """Return the script whose file is NAME.py, as a module."""
    found = [script for script in SCRIPTS if script.stem == name]
    if len(found) != 1:
        raise ImportError(f"expected one {name}.py in src/ or playbooks/, found {len(found)}")
    module = importlib.import_module(name)
    if Path(module.__file__).resolve() != found[0]:
        raise ImportError(f"{found[0]} has the name of another module, {module.__file__}")
    return module
