"""Resolves and downloads the cluster's wheels once, and hands them from the master to the rest."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Sequence

import web
from node import Failure, Json, last_lines, progress, run, warn
from packages import Sources, release

# ssh's usual first choice takes several times the processor time of the first of these.
CIPHERS = "aes128-gcm@openssh.com,aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes128-ctr,aes256-ctr"


def pip(launcher: Sequence[str | Path], *arguments: str | Path, scratch: Path) -> list[str]:
    """Run pip, showing its output as it comes. Returns the lines."""
    scratch.mkdir(parents=True, exist_ok=True)  # /tmp is often too small for PyTorch.
    settings = {
        "TMPDIR": str(scratch),
        "LC_ALL": "C.UTF-8",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_INPUT": "1",
        "PIP_PROGRESS_BAR": "off",
        "PIP_QUIET": "0",
        "PIP_USER": "0",
    }
    lines = []
    with subprocess.Popen(
        [*launcher, *arguments, "--no-cache-dir"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, **settings},
    ) as process:
        for line in process.stdout or ():
            lines.append(line.strip())
            if re.match("Collecting|Downloading|Building|Installing", lines[-1]):
                progress(lines[-1][:100])
    if process.returncode:
        errors = [i for i, line in enumerate(lines) if line.startswith("ERROR")]
        raise Failure(last_lines(lines[errors[0] :] if errors else lines))
    return lines


def source_options(sources: Sources, framework: str, wheelhouse: str = "") -> list[str]:
    """pip's options for the sources that answer."""
    if wheelhouse:
        return ["--no-index", "--find-links", Path(wheelhouse).as_uri()]
    options = ["--index-url", sources["pip_index_url"]] if sources["pip_index_url"] else []
    optional = [("pytorch_index_url", sources["pytorch_index_url"], "--extra-index-url", "/torch/")]
    if framework == "dgl":
        optional.append(("dgl_find_links_url", sources["dgl_find_links_url"], "--find-links", ""))
    for name, url, option, page in optional:
        reason = url and web.why_unreachable(url.rstrip("/") + page if page else url)
        if reason:
            warn(
                f"{name} {web.without_login(url)} cannot be reached ({reason}), so the general "
                f"index is used; `-e {name}=` turns it off"
            )
        elif url:
            options += [option, url]
    return options


def resolve(store: str, python: str, wanted: Json, sources: Sources, wheelhouse: str) -> Json:
    """Leave exactly the wanted wheels in the store's `wheels`, and return their list: the lock."""
    pool, scratch = Path(store, "wheels"), Path(store, "scratch")
    shutil.rmtree(scratch, ignore_errors=True)
    pool.mkdir(exist_ok=True)
    for wheel in pool.iterdir():
        if not zipfile.is_zipfile(wheel):  # Cut short by a killed run.
            wheel.unlink()
    options = source_options(sources, wanted["framework"], wheelhouse)
    tool = make_tool(python, scratch, options)
    try:
        with ThreadPoolExecutor(1) as beside:
            beside.submit(_fetch_uv, tool, scratch, options)
            said = pip(tool, "wheel", "-w", pool, *options, *wanted["requirements"], scratch=scratch)
    except Failure as error:
        fix = "check the versions, and that the master reaches a package index"
        if wheelhouse:
            fix = "fill the wheelhouse with `distgl wheelhouse`, given the same versions"
        raise Failure(f"pip cannot get {' '.join(wanted['requirements'])}: {fix}\n{error}") from None
    names = _chosen(said, pool, tool, wanted["requirements"], scratch)
    for wheel in (scratch / "pip").glob("pip-*.whl"):
        if not any(name.startswith("pip-") for name in names):
            names.append(wheel.name)
            wheel.replace(pool / wheel.name)
    return {"changed": True, "lock": {"wanted": wanted, "wheels": sorted(names)}}


def _fetch_uv(tool: list[str | Path], scratch: Path, options: list[str]) -> None:
    """uv unpacks in a fraction of pip's time. Where the sources lack it, pip does that too."""
    with suppress(Failure):
        only_wheel = ("--retries=1", "--no-deps", "--only-binary=:all:")
        pip(tool, "download", *only_wheel, "-d", scratch / "uv", *options, "uv", scratch=scratch)


def uv_wheels(folder: Path) -> list[Path]:
    return [wheel for wheel in folder.glob("uv-*.whl") if zipfile.is_zipfile(wheel)]


def make_venv(python: str, *arguments: str | Path, scratch: Path) -> None:
    scratch.mkdir(parents=True, exist_ok=True)  # Nothing would clear /tmp of what a killed ensurepip leaves.
    run(python, "-m", "venv", *arguments, env={"TMPDIR": str(scratch)})


def make_tool(python: str, scratch: Path, options: list[str]) -> list[str | Path]:
    """A pip for `python`. Ubuntu 20.04's own resolves wrongly and refuses today's wheels."""
    make_venv(python, scratch / "tool", scratch=scratch)
    own = scratch / "tool/bin/python"
    newest = newest_pip(own, scratch, options)
    return [own, newest[0] / "pip"] if newest else [own, "-m", "pip"]


def newest_pip(python: str | Path, scratch: Path, options: list[str]) -> list[Path]:
    """The wheel of the newest pip that `python` can run, if the sources have one."""
    folder = scratch / "pip"
    try:
        pip([python, "-m", "pip"], "download", "--retries=1", "-d", folder, *options, "pip", scratch=scratch)
    except Failure:
        warn("found no newer pip to resolve with; using the one that came with Python")
    return list(folder.glob("pip-*.whl"))


def _chosen(said: list[str], pool: Path, tool: list[str | Path], requirements: list[str], scratch: Path) -> list[str]:
    """The wheels that pip settled on, in a pool that may also hold those of earlier runs."""
    pattern = r"(?:Saved |File was already downloaded |Created wheel .*filename=)(.+?\.whl)"
    names = {Path(found[1]).name for line in said for found in [re.match(pattern, line)] if found}
    projects = [release(name)[0] for name in names]
    if len(set(projects)) == len(projects):
        return list(names)
    # pip names the kept wheels that it tried and dropped, too. Let it choose among them again.
    tried, chosen = scratch / "tried", scratch / "chosen"
    tried.mkdir()
    for name in names:
        os.link(pool / name, tried / name)
    pip(tool, "wheel", "-w", chosen, "--no-index", "-f", tried.as_uri(), *requirements, scratch=scratch)
    return os.listdir(chosen)


def send(store: str, lock: Json, key: str, nodes: list[Json], inboxes: list[str]) -> Json:
    """Copy the wheels into each node's inbox, if it has one, over the cluster's own network."""
    targets = [{**node, "inbox": inbox} for node, inbox in zip(nodes, inboxes) if inbox]
    pool = Path(store, "wheels")
    if not all((pool / name).exists() for name in lock["wheels"]):
        return {}  # Each node then downloads these versions by itself.

    def send_to(target: Json) -> None:
        progress(f"sending wheels to {target['name']}")
        ssh = ["ssh", "-oBatchMode=yes", "-oConnectTimeout=30", "-oServerAliveInterval=15"]
        ssh += ["-oCompression=no", f"-oCiphers={CIPHERS}", "-i", key, f"-p{target['port']}", f"-l{target['user']}"]
        unpack = f"tar -xf - -C {shlex.quote(target['inbox'])}"
        pack = ["tar", "-cf", "-", "-C", str(pool), *(f"./{name}" for name in lock["wheels"])]
        for wheel in uv_wheels(Path(store, "scratch/uv")):
            pack += ["-C", str(wheel.parent), wheel.name]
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
