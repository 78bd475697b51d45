"""Decides whether `distgl remove` may retire these nodes. Touches no node."""

from __future__ import annotations

from typing import Iterator

from node import Json


def problems(retired: list[str], remaining: list[str], known: dict[str, Json]) -> Iterator[str]:
    """The other nodes are brought to the inventory, so it must differ from the cluster in nothing else."""
    for name in retired:
        meant = [key for key, node in known.items() if name in (node["address"], *node["names"])]
        if name not in known and meant:
            yield f"the cluster knows {name} by its name in the inventory; run `distgl remove {meant[0]}`"
            return
        if name not in known:
            yield (
                f"{name} is not among the nodes that this user set up ({', '.join(known) or 'none'}); "
                f"if it was removed while it was down, clear it with `distgl teardown -l {name}`"
            )
            return
    for name in known.keys() - {*retired, *remaining}:
        yield f"{name} is part of the cluster but not of the inventory; list it again, or name it too"
    for name in set(remaining) - known.keys():
        yield f"{name} is in the inventory but not part of the cluster; take it out, or run `distgl setup` first"
