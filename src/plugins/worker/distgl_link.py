"""A connection plugin that hands each command and file to distgl, which keeps the login and sudo."""

import base64
from typing import Any, Optional, Tuple

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: distgl_link
short_description: Reaches hosts through distgl
description: Hands each command and file to the distgl that started this Ansible.
author: distgl
"""


class Connection(ConnectionBase):
    transport = "distgl_link"
    has_pipelining = True
    # So a module and its arguments travel on standard input, and reach no file.
    always_pipeline_modules = True
    allow_executable = False
    peer: Any = None

    def _connect(self) -> "Connection":
        self._connected = True
        return self

    def exec_command(self, cmd: str, in_data: Any = None, sudoable: bool = True) -> Tuple[int, bytes, bytes]:
        data: Optional[bytes] = in_data.encode() if isinstance(in_data, str) else in_data
        code, out, err = self.peer.ask("run", {"command": cmd, "input": data and base64.b64encode(data)})
        return code, base64.b64decode(out), base64.b64decode(err)

    def put_file(self, in_path: str, out_path: str) -> None:
        self.peer.ask("put", {"from": in_path, "to": out_path})

    def fetch_file(self, in_path: str, out_path: str) -> None:
        self.peer.ask("fetch", {"from": in_path, "to": out_path})

    def close(self) -> None:
        self._connected = False
