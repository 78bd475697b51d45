"""Resolves and downloads the cluster's wheels once, and hands them from the master to the rest."""

from __future__ import annotations

import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, cast

import locks
import packages
import uv
import without_uv
from indexes import Indexes
from node import Failure, Json, progress, run, warn
from resolver import Resolver
from versions import Machine

# ssh's usual first choice takes several times the processor time of the first of these.
CIPHERS = "aes128-gcm@openssh.com,aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes128-ctr,aes256-ctr"


def resolve(
    store: str,
    python: str,
    brings_python: bool,
    machine: Json,
    wanted: Json,
    sources: packages.Sources,
    wheelhouse: str,
    constraints: list[str],
) -> Json:
    """Leave the wanted files in the store's `wheels`, and return their lock.

    `python` is empty if this node has none of the wanted version. With `brings_python`, the lock has one.
    """
    pool, scratch = Path(store, "wheels"), Path(store, "scratch")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    pool.mkdir(exist_ok=True)
    indexes = Indexes(sources["pip_index_url"], wheelhouse)
    indexes.drop_dead()
    if wheelhouse and not brings_python and not list(Path(wheelhouse).glob(f"uv-{uv.VERSION}-*.whl")):
        with _explained(wanted, indexes):
            lock = without_uv.resolve(python, wanted, Path(wheelhouse), pool, scratch)
    else:
        if wheelhouse and brings_python:
            _take_python(Path(wheelhouse), wanted["python_version"], machine["architecture"], pool)
        tools = {"uv": uv.fetch(indexes, pool, scratch)}
        tool = uv.Uv(tools["uv"], scratch, indexes)
        if brings_python:
            tools["python"] = fetch_python(tool, wanted["python_version"], machine["architecture"], pool)
            python = tool.install_python(tools["python"], scratch / "pythons")
        resolver = Resolver(tool, indexes, python, wanted["python_version"], cast(Machine, machine))
        resolver.use_sources(sources, wanted["requirements"])
        with _explained(wanted, indexes):
            lock = resolver.fill(pool, packages.with_seeds(wanted), constraints)
        for key, file in tools.items():
            lock[key] = file.name
            lock["sha256"][file.name] = locks.sha256(file)
    shutil.rmtree(scratch)  # Now, before a sync writes it out.
    return {"changed": True, "lock": {"wanted": wanted, "sources": locks.sources_digest(sources), **lock}}


@contextmanager
def _explained(wanted: Json, indexes: Indexes) -> Iterator[None]:
    try:
        yield
    except Failure as error:
        fix = "check the versions, and that the master reaches a package index"
        if indexes.wheelhouse:
            fix = "fill the wheelhouse with `distgl wheelhouse`, given the same versions"
        raise Failure(f"cannot get {' '.join(wanted['requirements'])}: {fix}\n{error}") from None


def fetch_python(tool: uv.Uv, version: str, architecture: str, folder: Path) -> Path:
    try:
        return tool.fetch_python(version, architecture, folder)
    except Failure as error:
        raise Failure(
            f"apt has no python{version}-venv, and {error}\nname a mirror as UV_PYTHON_INSTALL_MIRROR in the "
            "master's /etc/environment, use `distgl wheelhouse`, or set python_executable to a Python on the nodes"
        ) from None


def _take_python(wheelhouse: Path, version: str, architecture: str, pool: Path) -> None:
    archives = uv.python_archives(wheelhouse, version, architecture)
    if not archives:
        raise Failure(
            f"apt has no python{version}-venv, and the wheelhouse has no Python {version}; "
            "fill the wheelhouse again with `distgl wheelhouse`, or set python_executable to a Python on the nodes"
        )
    archives[-1].replace(pool / archives[-1].name)


def send(store: str, lock: Json, key: str, nodes: list[Json], inboxes: list[str]) -> Json:
    """Copy the lock's files into each node's inbox, if it has one, over the cluster's own network."""
    targets = [{**node, "inbox": inbox} for node, inbox in zip(nodes, inboxes) if inbox]
    pool = Path(store, "wheels")
    names = [name for name in locks.files(lock) if (pool / name).exists()]
    if not names:
        return {}  # Each node downloads by itself what the pool has lost.

    def send_to(target: Json) -> None:
        progress(f"sending wheels to {target['name']}")
        ssh = ["ssh", "-oBatchMode=yes", "-oConnectTimeout=30", "-oServerAliveInterval=15"]
        ssh += ["-oCompression=no", f"-oCiphers={CIPHERS}", "-i", key, f"-p{target['port']}", f"-l{target['user']}"]
        unpack = f"tar -xf - -C {shlex.quote(target['inbox'])}"
        pack = ["tar", "-cf", "-", "-C", str(pool), *(f"./{name}" for name in names)]
        try:
            run("sh", "-c", f"{shlex.join(pack)} | {shlex.join([*ssh, target['address'], unpack])}")
        except Failure as error:
            warn(
                f"the master cannot send wheels to {target['name']} ({error}), which downloads "
                "them itself; `distgl setup --tags ssh` lets the master in"
            )

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(send_to, targets))
    return {"changed": True}
