"""An action plugin that does not return while distgl runs. Its forks serve distgl's requests."""

import base64
import contextlib
import os
import shutil
import socket
import sys
from typing import Any, Dict, Tuple

from ansible.errors import AnsibleUndefinedVariable
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import add_all_plugin_dirs
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.display import Display

HOME = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
sys.path.append(HOME)

import distgl_forks  # noqa: E402
import distgl_tasks  # noqa: E402
import distgl_templates  # noqa: E402
from distgl_peer import Peer  # noqa: E402


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: Any = None) -> Dict[str, Any]:
        with contextlib.suppress(ConnectionError):
            distgl_forks.serve(os.path.join(HOME, "socket"), self.work)
        # distgl has ended. If it was killed, it has left this folder.
        shutil.rmtree(HOME, ignore_errors=True)
        return {}

    def work(self, talk: socket.socket) -> None:
        peer = self._connection.peer = Peer(talk)
        hand_over_messages(peer)
        hand_over_vaults(peer)
        distgl_tasks.prepare()
        for number, request in enumerate(peer.requests()):
            if number == 0:
                add_folders(request["folders"])
            self._loader = new_loader(request["playbook"])
            run = distgl_tasks.run if request["kind"] == "task" else distgl_templates.run
            try:
                peer.tell("done", run(self, peer, request))
            except Exception as error:
                peer.tell("failed", {"message": describe(error), "undefined": is_undefined(error)})


def add_folders(folders: Dict[str, Any]) -> None:
    for folder in folders["plugins"]:
        add_all_plugin_dirs(folder)
    AnsibleCollectionConfig.playbook_paths = folders["collections"]


def hand_over_messages(peer: Peer) -> None:
    """Ansible's own output goes nowhere, so distgl shows what plugins have to say."""

    def warn(_: Display, msg: str, *more: Any, **options: Any) -> None:
        peer.tell("warning", str(msg))

    def ignore(*given: Any, **options: Any) -> None:
        pass

    Display.warning = Display.error = Display.display = warn
    Display.verbose = Display.debug = Display.deprecated = ignore


def hand_over_vaults(peer: Peer) -> None:
    """The passwords stay with distgl."""

    def decrypt(_: VaultLib, vaulttext: Any, *more: Any, **options: Any) -> Tuple[bytes, None, None]:
        return base64.b64decode(peer.ask("decrypt", {"text": vaulttext})), None, None

    VaultLib.decrypt_and_get_vault_id = decrypt


def new_loader(playbook_folder: str) -> Any:
    """A loader keeps the files that it has read, and a task may have changed them since."""
    loader = DataLoader()
    loader.set_basedir(playbook_folder)
    loader.set_vault_secrets([("distgl", VaultSecret(b"unused"))])
    return loader


def describe(error: BaseException) -> str:
    if is_undefined(error):
        # Older releases begin with the whole mapping that they were rendering, secrets and all.
        return str(error).rpartition("}: ")[2]
    if type(error).__module__.startswith("ansible"):
        return str(error)
    return "{}: {}".format(type(error).__name__, error)


def is_undefined(error: BaseException) -> bool:
    return isinstance(error, AnsibleUndefinedVariable)
