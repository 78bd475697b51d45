"""A filter that takes a plugin's result before Ansible turns it into text or reads all of it."""

from typing import Any, Dict


def keep(result: Any) -> str:
    # Ansible may load this file before distgl's own can be imported.
    import distgl_peer
    import distgl_templates

    distgl_templates.kept.append(distgl_peer.Encoded(distgl_peer.encode(result, refers=True)))
    return ""


class FilterModule:
    def filters(self) -> Dict[str, Any]:
        return {"distgl_keep": keep}
