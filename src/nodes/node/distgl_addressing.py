"""Offers the address rule, which the playbooks share, as primitives."""

import distgl_addresses
from distgl_core import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Optional


def describe(_: Call, inventory_address: "Optional[str]", cluster_address: "Optional[str]") -> "Dict[str, Any]":
    """Describe this node's network."""
    return distgl_addresses.network(inventory_address, cluster_address)


def choose(_: Call, networks: "Dict[str, Dict[str, Any]]") -> "List[Dict[str, Any]]":
    """Choose each node's address, from the networks of all."""
    return list(distgl_addresses.choose(networks, {}).values())
