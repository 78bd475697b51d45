"""Runs a filter, a test or a lookup through Ansible's templar, so that it is called as in a playbook."""

import re
from typing import Any, Dict, List

from ansible.errors import AnsibleError
from ansible.plugins import loader
from ansible.template import Templar
from distgl_peer import MARKS_TEMPLATES, Peer, template

CALLS = {
    "filter": "distgl.input | {}(*distgl.positional, **distgl.keywords)",
    "test": "distgl.input is {}(*distgl.positional, **distgl.keywords)",
    "lookup": "query('{}', *distgl.positional, **distgl.keywords)",
}

kept: List[Any] = []


def run(action: Any, peer: Peer, request: Dict[str, Any]) -> Any:
    kind, name = request["kind"], request["name"]
    if not re.fullmatch(r"[\w.-]+", name):
        raise AnsibleError("`{}` cannot be the name of a plugin".format(name))
    templar = Templar(loader=action._loader)
    if kind == "has":
        return find(templar, request["what"], name) is not None
    needs_variables = kind == "lookup" or takes_context(find(templar, kind, name))
    variables = peer.variables() if needs_variables else {}
    variables["distgl"] = {part: request.get(part) for part in ("input", "positional", "keywords")}
    templar.available_variables = variables
    templar.template(template("{{ (" + CALLS[kind].format(name) + ") | distgl_keep }}"))
    return kept.pop()


def find(templar: Any, kind: str, name: str) -> Any:
    """The function of a filter or a test, or None."""
    if MARKS_TEMPLATES:
        return getattr(getattr(loader, kind + "_loader").get(name), "j2_function", None)
    try:
        return getattr(templar.environment, kind + "s")[name]
    except Exception:  # Its class differs from release to release.
        return None


def takes_context(function: Any) -> bool:
    return getattr(getattr(function, "jinja_pass_arg", None), "name", None) == "context"
