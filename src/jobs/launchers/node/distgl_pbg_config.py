"""Loads a config as PyTorch-BigGraph will, in the job's venv, and prints what the launcher needs."""

import json
import os
import sys
import tempfile
import traceback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Optional


def local_path(url: str) -> "Optional[str]":
    """Return the path in a URL, unless a plug-in serves it."""
    path = url[len("file://") :] if url.startswith("file://") else url
    return None if "://" in path else path


def nearest_folder(path: str) -> str:
    """Return the folder that is `path`, or in which it will be made. The workspace is ""."""
    while path and not os.path.isdir(path):
        path = os.path.dirname(path)
    return path


def load(name: str, source: str, overrides: "Any") -> "Any":
    """Load a config from its text, since it may have yet to be staged in."""
    try:
        from torchbiggraph.config import ConfigFileLoader
    except ImportError as error:
        sys.exit(f"{sys.executable}: {error}; `distgl setup -e framework=pbg` installs PyTorch-BigGraph")
    with tempfile.NamedTemporaryFile(suffix=".py") as copy:
        copy.write(source.encode())
        copy.flush()
        loader = ConfigFileLoader()
        try:
            return loader.load_config(copy.name, overrides)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename.startswith(loader.config_dir.name)]
            place = f"{name}, line {lines[-1]}: " if lines else ""
            sys.exit(f"{place}{type(error).__name__}: {error}")


def main() -> None:
    """Answer the question on standard input."""
    # As under torchbiggraph_train, the working folder is not searched for modules.
    sys.path[:] = [entry for entry in sys.path if entry]
    config = load(**json.loads(sys.stdin.buffer.read().decode()))
    checkpoint = local_path(config.checkpoint_path)
    answer = {
        "checkpoint": checkpoint and os.path.realpath(checkpoint),
        "checkpoint_home": checkpoint and nearest_folder(checkpoint),
        "entity_path": local_path(config.entity_path),
        "edge_paths": [path for path in map(local_path, config.edge_paths) if path],
        "partitions": [
            max(config.entities[getattr(relation, side)].num_partitions for relation in config.relations)
            for side in ("lhs", "rhs")
        ],
        "partition_servers": config.num_partition_servers,
    }
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main()
