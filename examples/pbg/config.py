"""An ordinary single-machine config for PyTorch-BigGraph. Paths are relative to the workspace."""

from typing import Any


def get_torchbiggraph_config() -> dict[str, Any]:
    return {
        "entity_path": "graph/entities",
        "edge_paths": ["graph/train"],
        "checkpoint_path": "model",
        # Two for each machine, at least.
        "entities": {"user": {"num_partitions": 4}},
        "relations": [{"name": "follows", "lhs": "user", "rhs": "user", "operator": "none"}],
        "dimension": 32,
        "global_emb": False,
        "num_epochs": 10,
        "lr": 0.1,
        "batch_size": 250,
        "eval_fraction": 0,
        "workers": 1,
    }
