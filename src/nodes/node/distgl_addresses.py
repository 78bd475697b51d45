"""Describes a node's IPv4 network, and decides at which address the other nodes reach each node."""

import _socket
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterator, List, Mapping, Optional, Tuple

    Json = Dict[str, Any]

# From the kernel's netlink.h, rtnetlink.h, if_link.h, if_addr.h and if.h.
NLMSG_ERROR, NLMSG_DONE, NLM_F_REQUEST, NLM_F_DUMP = 2, 3, 0x1, 0x300
RTM_GETLINK, RTM_GETADDR, RTM_GETROUTE = 18, 22, 26
IFLA_IFNAME, IFF_UP, IFA_LOCAL, RT_SCOPE_UNIVERSE = 3, 0x1, 2, 0
RTA_DST, RTA_OIF, RTA_PREFSRC, RT_TABLE_MAIN, RTM_F_CLONED = 1, 4, 7, 254, 0x200
HEADER_SIZE = 16


def network(inventory_address: "Optional[str]", cluster_address: "Optional[str]") -> "Json":
    """Describe this node for `choose`. The arguments are what the inventory says of it."""
    links = {
        _number(fields[4:8]): os.fsdecode(attributes[IFLA_IFNAME].rstrip(b"\0"))
        for fields, attributes in _ask_kernel(RTM_GETLINK, _socket.AF_UNSPEC, 16)
        if _number(fields[8:12]) & IFF_UP
    }
    addresses = _addresses(links)
    connection = os.environ.get("SSH_CONNECTION", "").split()
    return {
        "inventory_ip": _resolve(inventory_address),
        "cluster_address": cluster_address or "",
        "cluster_ip": _resolve(cluster_address),
        "arrived_at": connection[2] if len(connection) == 4 else "",
        "addresses": addresses,
        "routes": list(_routes(links, addresses)),
    }


def _resolve(name: "Optional[str]") -> str:
    try:
        # As bytes, an ASCII name needs no IDNA codec, which imports `re`.
        plain: Any = name.encode() if name and max(name) < "\x80" else name
        return _socket.gethostbyname(plain) if name else ""
    except (OSError, UnicodeError):
        return ""


def _addresses(links: "Dict[int, str]") -> "List[Json]":
    """`is_first` marks each interface's first address, which is the only one that DGL and gloo see."""
    found, seen = [], set()
    for fields, attributes in _ask_kernel(RTM_GETADDR, _socket.AF_INET, 8):
        index = _number(fields[4:8])
        if index in links and IFA_LOCAL in attributes:
            address, is_global = _socket.inet_ntoa(attributes[IFA_LOCAL]), fields[3] == RT_SCOPE_UNIVERSE
            found.append(
                {"address": address, "interface": links[index], "is_first": index not in seen, "is_global": is_global}
            )
            seen.add(index)
    return found


def _routes(links: "Dict[int, str]", addresses: "List[Json]") -> "Iterator[Json]":
    """List the main table. A route that names no source has its interface's first global address."""
    usual = {each["interface"]: each["address"] for each in reversed(addresses) if each["is_global"]}
    for fields, attributes in _ask_kernel(RTM_GETROUTE, _socket.AF_INET, 12):
        interface = links.get(_number(attributes.get(RTA_OIF, b"")))
        if interface and fields[4] == RT_TABLE_MAIN and not _number(fields[8:12]) & RTM_F_CLONED:
            source = attributes.get(RTA_PREFSRC)
            yield {
                "destination": _socket.inet_ntoa(attributes.get(RTA_DST, bytes(4))),
                "prefix": fields[1],
                "interface": interface,
                "source": _socket.inet_ntoa(source) if source else usual.get(interface, ""),
            }


def _ask_kernel(table: int, family: int, size: int) -> "Iterator[Tuple[bytes, Dict[int, bytes]]]":
    """List a netlink table. Each row is `size` bytes of fixed fields, and attributes by their number."""
    header = ((HEADER_SIZE + size, 4), (table, 2), (NLM_F_REQUEST | NLM_F_DUMP, 2), (0, 8))
    request = b"".join(value.to_bytes(width, sys.byteorder) for value, width in header)
    kernel = _socket.socket(_socket.AF_NETLINK, _socket.SOCK_RAW, _socket.NETLINK_ROUTE)
    try:
        kernel.send(request + bytes([family]).ljust(size, b"\0"))
        while True:
            for kind, row in _records(kernel.recv(1 << 16), 4, HEADER_SIZE):
                if kind in (NLMSG_DONE, NLMSG_ERROR):
                    code = -int.from_bytes(row[:4], sys.byteorder, signed=True)
                    if code:
                        raise OSError(code, "the kernel does not describe the network: " + os.strerror(code))
                    return
                yield row[:size], dict(_records(row[size:], 2, 4))
    finally:
        kernel.close()


def _records(data: bytes, length_size: int, header_size: int) -> "Iterator[Tuple[int, bytes]]":
    """Split messages or attributes. Each starts with its length and its type, and is padded to four bytes."""
    while len(data) >= header_size:
        length = max(_number(data[:length_size]), header_size)
        yield _number(data[length_size : length_size + 2]), data[header_size:length]
        data = data[(length + 3) & ~3 :]


def _number(data: bytes) -> int:
    return int.from_bytes(data, sys.byteorder)


def choose(networks: "Mapping[str, Optional[Json]]", known: "Mapping[str, str]") -> "Dict[str, Json]":
    """Give each node its `address`, `interface`, `is_first` and `problem`.

    `networks` has every node by name, first node first. `known` has earlier choices: one breaks a tie on the first
    node, and stands in for any other node whose network is None because it was not asked.

    A problem is None, or has a `kind`: `not_owned` (the node lacks its cluster_address, and has those in `owned`),
    `no_route`, or `shared` (the node `other` has the same address).
    """
    asked = {name: each for name, each in networks.items() if each is not None}
    first, is_alone = next(iter(networks)), len(networks) == 1
    others = [each for name, each in asked.items() if name != first]
    hub = _stated(asked[first], is_alone) or _best_for(others, asked[first], known.get(first))
    hub = hub or ("127.0.0.1" if is_alone else _last_resort(asked[first]))

    choices: Dict[str, Json] = {}
    owners: Dict[str, str] = {}
    for name, own in networks.items():
        if own is None:
            address = known[name]
        else:
            address = hub if name == first else _stated(own, is_alone) or _route(own, hub)[1] or _last_resort(own)
        owned = _usable(own, is_alone) if own else []
        problem: Optional[Json] = None
        if own and own["cluster_address"] and own["cluster_ip"] not in owned:
            problem = {"kind": "not_owned", "owned": owned}
        elif not address or (_is_loopback(address) and not is_alone):
            problem = {"kind": "no_route"}
        elif owners.setdefault(address, name) != name:
            problem = {"kind": "shared", "other": owners[address]}
        held: Json = next((each for each in (own["addresses"] if own else []) if each["address"] == address), {})
        choices[name] = {
            "address": address,
            "interface": held.get("interface", ""),
            "is_first": held.get("is_first", False),
            "problem": problem,
        }
    return choices


def _is_loopback(address: str) -> bool:
    return address.startswith("127.")


def _usable(own: "Json", is_alone: bool) -> "List[str]":
    return [each["address"] for each in own["addresses"] if is_alone or not _is_loopback(each["address"])]


def _global(own: "Json") -> "List[str]":
    return [each["address"] for each in own["addresses"] if each["is_global"]]


def _stated(own: "Json", is_alone: bool) -> str:
    """Return the address that the inventory gives, if the node owns it."""
    if own["cluster_ip"] in _usable(own, is_alone):
        return str(own["cluster_ip"])
    return str(own["inventory_ip"]) if own["inventory_ip"] in _global(own) else ""


def _route(own: "Json", destination: str) -> "Tuple[int, str]":
    """Return the prefix length and the source of the best route through an interface with a global address."""
    interfaces = {each["interface"] for each in own["addresses"] if each["is_global"]}
    matches = [
        (route["prefix"], route["source"])
        for route in own["routes"]
        if destination and route["interface"] in interfaces
        if (_bits(destination) ^ _bits(route["destination"])) >> (32 - route["prefix"]) == 0
    ]
    return max(matches, key=lambda match: match[0], default=(-1, ""))


def _bits(address: str) -> int:
    return int.from_bytes(_socket.inet_aton(address), "big")


def _best_for(others: "List[Json]", own: "Json", known: "Optional[str]") -> str:
    """For a first node behind NAT or an alias: the address that suits the other nodes best."""
    towards_others = {_route(own, _stated(other, False))[1] for other in others}

    def merit(address: str) -> "Tuple[bool, ...]":
        return (
            # Bridges and user-mode NAT give every machine the same address.
            all(address not in _global(other) for other in others),
            address in towards_others,
            all(_route(other, address)[0] > 0 for other in others),
            address == known,
            address == own["arrived_at"],
            any(route["prefix"] == 0 and route["source"] == address for route in own["routes"]),
        )

    return max(_global(own), key=merit, default="")


def _last_resort(own: "Json") -> str:
    """Never what the host name resolves to: on stock Ubuntu, that is 127.0.1.1."""
    usable = _usable(own, False)
    default = {route["interface"] for route in own["routes"] if route["prefix"] == 0}
    on_default = [each["address"] for each in own["addresses"] if each["interface"] in default]
    candidates = [own["inventory_ip"], own["arrived_at"], *on_default, *usable]
    return next((address for address in candidates if address in usable), "")
