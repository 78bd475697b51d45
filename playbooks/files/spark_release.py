"""Installs Spark from its makers' package on the Python index, which holds all of it. Runs as root."""

from __future__ import annotations

import os
import re
import shutil
import tarfile
from pathlib import Path

import web
from indexes import Indexes
from node import Failure, Json, read_text
from spark_survey import HOME, PARTIAL, SPOOL

VERSION = "3.5.10"
ARCHIVE = f"pyspark-{VERSION}.tar.gz"
SHA256 = "a1c89c22bd4ed5954441aa4bfc83227ba6a483a4b216785ee90d02e2a2b57017"
# Spark's scripts take a folder with this file for a release.
RELEASE = "RELEASE"
WANTED = re.compile(r"[^/]+/(?:deps/((?:bin|jars)/[^/]+)|(lib/[^/]+))")


def install(pip_index_url: str, check: bool) -> Json:
    if read_text(HOME / RELEASE) == f"Spark {VERSION}\n":
        return {}
    if not check:
        os.umask(0o022)
        SPOOL.mkdir(exist_ok=True)
        shutil.rmtree(PARTIAL, ignore_errors=True)
        PARTIAL.mkdir(parents=True)
        try:
            _download(Indexes(pip_index_url), PARTIAL / ARCHIVE)
            _unpack(PARTIAL / ARCHIVE)
            (PARTIAL / RELEASE).write_text(f"Spark {VERSION}\n")
            os.sync()
            shutil.rmtree(HOME, ignore_errors=True)
            PARTIAL.rename(HOME)
        finally:
            shutil.rmtree(PARTIAL, ignore_errors=True)
    return {"changed": True}


def _download(indexes: Indexes, path: Path) -> None:
    failures: list[str] = []
    url = next((url for url in indexes.files_of("pyspark", failures) if web.file_name(url) == ARCHIVE), "")
    if not url:
        fix = "let this node reach a package index that has it, or name its folder as find-links in /etc/pip.conf"
        raise Failure("\n".join([f"cannot get {ARCHIVE}: {fix}", *failures]))
    indexes.client().download(url.partition("#")[0], path, SHA256)


def _unpack(path: Path) -> None:
    with tarfile.open(path, "r|gz") as archive:
        for member in archive:
            found = WANTED.fullmatch(member.name)
            source = archive.extractfile(member) if found and member.isfile() else None
            if found and source:
                target = PARTIAL / (found[1] or f"python/{found[2]}")
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(source, file)
                target.chmod(member.mode & 0o755)
    path.unlink()
