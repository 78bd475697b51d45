"""Hands the pool's files from the master to the other nodes, which check their hashes when they install them."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import locks
import relay
from node import Failure, Json, progress, run, warn

# ssh's usual first choice takes several times the processor time of the first of these.
CIPHERS = "aes128-gcm@openssh.com,aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes128-ctr,aes256-ctr"


def send(store: str, lock: Json, key: str, nodes: list[Json], inboxes: list[str], relay_text: str) -> Json:
    """Copy the lock's files into each node's inbox, if it has one, over the cluster's own network."""
    targets = [{**node, "inbox": inbox, "ssh": _ssh(node, key)} for node, inbox in zip(nodes, inboxes) if inbox]
    pool = Path(store, "wheels")
    files = [pool / name for name in locks.files(lock) if (pool / name).exists()]
    if not files:
        return {}  # Each node downloads by itself what the pool has lost.
    progress(f"sending wheels to {', '.join(target['name'] for target in targets)}")
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda target: _through_ssh(target, files), _down_a_chain(targets, files, relay_text)))
    return {"changed": True}


def _ssh(node: Json, key: str) -> list[str]:
    options = ["BatchMode=yes", "ConnectTimeout=30", "ServerAliveInterval=15", "Compression=no", f"Ciphers={CIPHERS}"]
    return ["ssh", *(f"-o{it}" for it in options), "-i", key, f"-p{node['port']}", f"-l{node['user']}", node["address"]]


def _down_a_chain(targets: list[Json], files: list[Path], relay_text: str) -> list[Json]:
    """Returns the nodes that did not get all."""
    key, sizes = os.urandom(16).hex(), [(file.name, file.stat().st_size) for file in files]
    receivers = [_Receiver(target) for target in targets]
    for receiver, target in zip(receivers, targets):
        receiver.tell(relay_text)
        receiver.tell({"address": target["address"], "inbox": target["inbox"], "key": key, "files": sizes})
    # No receiver starts to wait for its stream before the slowest login is through.
    doors = [(receiver, receiver.door()) for receiver in receivers]
    following = None
    for receiver, door in reversed(doors):
        receiver.tell(following)
        following = door or following
    if following:
        relay.feed(following, key, files)
    return [target for receiver, target in zip(receivers, targets) if receiver.has_failed()]


class _Receiver:
    """`relay.receive` on a node."""

    def __init__(self, target: Json) -> None:
        self.address = target["address"]
        command = [*target["ssh"], shlex.join([sys.executable, "-IS", "-c", relay.START])]
        self.ssh = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def tell(self, value: object) -> None:
        with suppress(OSError):
            if self.ssh.stdin:
                self.ssh.stdin.write(f"{json.dumps(value)}\n".encode())
                self.ssh.stdin.flush()

    def door(self) -> tuple[str, int] | None:
        marked = (line for line in self.ssh.stdout or () if line.startswith(relay.PORT_MARK.encode()))
        return next(((self.address, int(line.split()[1])) for line in marked), None)

    def has_failed(self) -> bool:
        with suppress(OSError):
            self.ssh.communicate()
        return self.ssh.wait() != 0


def _through_ssh(target: Json, files: list[Path]) -> None:
    """For a node behind a firewall, or behind a node that failed."""
    pack = ["tar", "-cf", "-", "-C", str(files[0].parent), *(f"./{file.name}" for file in files)]
    unpack = [*target["ssh"], f"tar -xf - -C {shlex.quote(target['inbox'])}"]
    try:
        run("sh", "-c", f"{shlex.join(pack)} | {shlex.join(unpack)}")
    except Failure as error:
        warn(
            f"the master cannot send wheels to {target['name']} ({error}), which downloads "
            "them itself; `distgl setup --tags ssh` lets the master in"
        )
