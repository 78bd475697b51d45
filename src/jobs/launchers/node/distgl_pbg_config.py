"""Loads a config as PyTorch-BigGraph will, in the job's venv, and prints what the launcher needs."""

import json
import os
import sys
import tempfile
import time
import traceback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional

CHECK_SECONDS = 90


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


def check_on_hdfs(config: "Any", modules: "Dict[str, str]") -> "List[str]":
    """Return the config's URLs that distgl's plug-ins serve, once it is seen that they can be read."""
    paths = [("entity_path", config.entity_path), *(("edge path", path) for path in config.edge_paths)]
    paths += [("init_path", config.init_path or ""), ("checkpoint_path", config.checkpoint_path)]
    paths = [(what, url) for what, url in paths if not local_path(url) and url]
    if not paths:
        return []
    from torchbiggraph.checkpoint_storage import CHECKPOINT_STORAGES
    from torchbiggraph.graph_storages import EDGE_STORAGES, ENTITY_STORAGES

    with tempfile.TemporaryDirectory() as folder:
        for name, source in modules.items():
            with open(os.path.join(folder, f"{name}.py"), "w", encoding="utf-8") as file:
                file.write(source)
        sys.path.insert(0, folder)
        from distgl_back_ends import BACK_ENDS, locate
        from distgl_storage import StagingError

    # The config may have registered plug-ins of its own.
    own = {*CHECKPOINT_STORAGES.registry, *EDGE_STORAGES.registry, *ENTITY_STORAGES.registry}
    served, deadline = [], time.monotonic() + CHECK_SECONDS
    for what, url in paths:
        scheme = url.partition("://")[0].lower()
        if scheme in own:
            continue
        if scheme not in BACK_ENDS:
            sys.exit(f"no plug-in serves the {what} {url}; distgl's are for {' and '.join(BACK_ENDS)}")
        storage, path = locate(url, dict(os.environ), deadline)
        try:
            if not storage.exists(path) and what != "checkpoint_path":
                sys.exit(f"the {what} {url} is missing")
        except StagingError as error:
            sys.exit(f"the {what} {url} cannot be read: {error}")
        served.append(url)
    return served


def main() -> None:
    """Answer the question on standard input."""
    # As under torchbiggraph_train, the working folder is not searched for modules.
    sys.path[:] = [entry for entry in sys.path if entry]
    question = json.loads(sys.stdin.buffer.read().decode())
    config = load(question["name"], question["source"], question["overrides"])
    checkpoint, served = local_path(config.checkpoint_path), check_on_hdfs(config, question["modules"])
    paths = [config.entity_path, *config.edge_paths, config.checkpoint_path, *filter(None, [config.init_path])]
    answer = {
        "checkpoint": os.path.realpath(checkpoint) if checkpoint else config.checkpoint_path.rstrip("/"),
        "checkpoint_home": checkpoint and nearest_folder(checkpoint),
        "entity_path": local_path(config.entity_path),
        "edge_paths": [path for path in map(local_path, config.edge_paths) if path],
        "partitions": [
            max(config.entities[getattr(relation, side)].num_partitions for relation in config.relations)
            for side in ("lhs", "rhs")
        ],
        "uses_hdfs": bool(served),
        "is_all_on_hdfs": len(served) == len(paths),
        "partition_servers": config.num_partition_servers,
    }
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main()
