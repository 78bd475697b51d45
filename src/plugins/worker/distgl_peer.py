"""A worker's side of the conversation with distgl. plugins/wire.rs describes the format."""

import datetime
import json
import math
import socket
from collections import UserString, abc
from typing import Any, Dict, Iterator, Mapping

import ansible.template
from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleUndefinedVariable

# From 2.19, text is a template only if it is marked. Before, it is one unless it is marked.
MARKS_TEMPLATES = hasattr(ansible.template, "trust_as_template")
OLD_OMIT = "__omit_place_holder__distgl"
HOST_QUESTIONS = ("python", "run", "put", "fetch")

if not MARKS_TEMPLATES:
    from ansible.utils.unsafe_proxy import wrap_var


def template(text: str) -> Any:
    return ansible.template.trust_as_template(text) if MARKS_TEMPLATES else text


class Encoded:
    def __init__(self, data: Any) -> None:
        self.data = data


def decode(data: Any, peer: "Peer") -> Any:
    if isinstance(data, str):
        return data if MARKS_TEMPLATES or "{" not in data else wrap_var(data)
    if isinstance(data, list):
        return [decode(item, peer) for item in data]
    if not isinstance(data, dict):
        return data
    if "m" in data:
        return {tuple(key) if isinstance(key, list) else key: decode(value, peer) for key, value in data["m"]}
    if "h" in data:
        return AllHosts(peer) if data["h"] is None else OneHost(peer, data["h"])
    return template(data["t"]) if "t" in data else float(data["f"])


def encode(value: Any, refers: bool = False) -> Any:
    """With `refers`, `hostvars` and its entries are named and not read."""
    if isinstance(value, Encoded):
        return value.data
    if refers and isinstance(value, Asking):
        return {"h": value.host if isinstance(value, OneHost) else None}
    if isinstance(value, (bytes, bytearray)):
        return value.decode(errors="replace")
    if isinstance(value, str):
        return str.encode(value, errors="replace").decode()
    if isinstance(value, float) and not math.isfinite(value):
        return {"f": str(value)}
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return str(value)
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, abc.Mapping):
        return {"m": [[encode(key), encode(item, refers)] for key, item in value.items()]}
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    is_text = isinstance(value, UserString) or hasattr(value, "__ENCRYPTED__")
    if isinstance(value, abc.Iterable) and not is_text:
        return [encode(item, refers) for item in value]
    return str(value)


class Peer:
    def __init__(self, talk: socket.socket) -> None:
        self.talk = talk
        self.lines = talk.makefile("rb")

    def requests(self) -> Iterator[Dict[str, Any]]:
        for line in self.lines:
            yield decode(json.loads(line), self)

    def tell(self, word: str, details: Any) -> None:
        self.talk.sendall(json.dumps([word, encode(details)]).encode() + b"\n")

    def ask(self, word: str, details: Any = None) -> Any:
        self.tell(word, details)
        answer = next(self.requests())
        if "value" in answer:
            return answer["value"]
        if answer["undefined"]:
            raise AnsibleUndefinedVariable(answer["error"])
        raise (AnsibleConnectionFailure if word in HOST_QUESTIONS else AnsibleError)(answer["error"])

    def variables(self) -> Dict[str, Any]:
        """The task's variables as Ansible holds them: not yet rendered, except in `hostvars`."""
        variables: Dict[str, Any] = self.ask("variables")
        variables.setdefault("ansible_facts", {})
        variables["vars"] = dict(variables)
        variables["hostvars"] = AllHosts(self)
        if not MARKS_TEMPLATES:
            variables["omit"] = OLD_OMIT
        return variables


class Asking(Mapping[str, Any]):
    """A mapping that asks distgl for each entry when it is read."""

    # Older releases then do not render what distgl has rendered.
    __UNSAFE__ = True

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __deepcopy__(self, _: Any) -> "Asking":
        return self


class AllHosts(Asking):
    def __init__(self, peer: Peer) -> None:
        self.peer = peer

    def __iter__(self) -> Iterator[str]:
        yield from self.peer.ask("hosts")

    def __getitem__(self, host: str) -> "OneHost":
        variables = OneHost(self.peer, host)
        if not variables.names():
            raise KeyError(host)
        return variables


class OneHost(Asking):
    def __init__(self, peer: Peer, host: str) -> None:
        self.peer, self.host = peer, host
        self.known: Dict[str, None] = {}

    def names(self) -> Dict[str, None]:
        self.known = self.known or dict.fromkeys(self.peer.ask("names", {"host": self.host}) or ())
        return self.known

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def __contains__(self, name: object) -> bool:
        return name in self.names()

    def __getitem__(self, name: str) -> Any:
        for value in self.peer.ask("variable", {"host": self.host, "name": name}):
            return value
        raise KeyError(name)
