"""What apt needs beyond plain commands: a temporary start policy, and package files at URLs."""

import os
import subprocess

from distgl_core import Call, RefusedError, raw, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Dict, List, Tuple

POLICY = "/usr/sbin/policy-rc.d"
SET_ASIDE = POLICY + ".distgl-original"
MARK = b"#!/bin/sh\n# Temporary, by distgl\n"
# An archive's magic, its first member, and the header of the second: the control files.
ARCHIVE_START = 8 + 60 + 4 + 60


def restore_policy() -> None:
    """Undo `run_with_policy`, also one that lost power."""
    if os.path.isfile(POLICY):
        with open(POLICY, "rb") as policy:
            if policy.read(len(MARK)) == MARK:
                os.unlink(POLICY)
    if os.path.lexists(SET_ASIDE):
        os.rename(SET_ASIDE, POLICY)


def run_with_policy(call: Call, argv: "List[str]", environment: "Dict[str, str]", code: int) -> "Tuple[int, str, str]":
    """Run a command while policy-rc.d exits with `code`. Returns its exit code and output."""
    call.must_finish = True
    restore_policy()
    if os.path.lexists(POLICY):
        os.rename(POLICY, SET_ASIDE)
    try:
        with open(POLICY, "wb") as policy:
            policy.write(MARK + b"exit %d\n" % code)
        os.chmod(POLICY, 0o755)  # noqa: S103 - it is a program
        done = subprocess.run(
            [raw(word) for word in argv],
            env=dict(os.environ, **environment),
            input=b"",
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            check=False,
        )
    finally:
        restore_policy()
    return done.returncode, text(done.stdout), text(done.stderr)


def open_url(url: str, environment: "Dict[str, str]") -> "IO[bytes]":
    """Start a download, through the task's proxies."""
    from urllib import request

    given = {name.lower()[:-6]: value for name, value in environment.items() if name.lower().endswith("_proxy")}
    proxies = dict(request.getproxies(), **given)
    direct = request.proxy_bypass_environment(request.Request(url).host, proxies)  # type: ignore[attr-defined]  # noqa: S310
    try:
        return request.build_opener(request.ProxyHandler({} if direct else proxies)).open(url, timeout=60)  # type: ignore[no-any-return]
    except OSError as error:
        raise RefusedError("Failure downloading " + url + ", " + str(error)) from None


def control_at(_: Call, url: str, environment: "Dict[str, str]") -> str:
    """Return the control fields of a package file, downloading only its start."""
    import tempfile

    with open_url(url, environment) as source, tempfile.NamedTemporaryFile() as start:
        header = source.read(ARCHIVE_START)
        size = header[-12:-2].strip()
        if not header.startswith(b"!<arch>\n") or not size.isdigit():
            raise RefusedError(url + " is not a Debian package")
        start.write(header + source.read(int(size) + 1))
        start.flush()
        return text(subprocess.check_output(["dpkg-deb", "--field", start.name]))  # noqa: S607


def download(call: Call, url: str, environment: "Dict[str, str]") -> str:
    """Save a package file where `apt-get clean` would also find it, and return its path."""
    import tempfile

    descriptor, path = tempfile.mkstemp(".deb", "distgl-", "/var/cache/apt/archives")
    try:
        with open(descriptor, "wb") as file, open_url(url, environment) as source:
            os.fchmod(descriptor, 0o644)
            while not call.cancelled and file.write(source.read(1 << 18)):
                pass
    except BaseException:
        os.unlink(path)
        raise
    return path
