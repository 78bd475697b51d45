"""Downloads files with the user's logins, proxy and certificates. uv has no command that keeps a wheel."""

from __future__ import annotations

import base64
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterable, Mapping
from urllib.parse import unquote, urlsplit

import pip_settings
from node import Failure, within

TIMEOUT = 10
ATTEMPTS = 3


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def without_logins(text: str) -> str:
    """Of all URLs in it. SSH's `git@` names an account, and is no secret."""
    return re.sub(r"""(?<=://)(?!git@)[^/\s"']+@""", "", text)


def has_login(text: str) -> bool:
    """Whether a URL in it has a password or a token."""
    return bool(re.search(r"""https?://[^/\s"']+@""", text))


def file_name(url: str) -> str:
    return os.path.basename(unquote(urlsplit(url).path))


def certificates(settings: Mapping[str, str]) -> str:
    """The file of trusted certificates that pip would use in place of the system's, if any."""
    named = settings.get("cert") or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    return os.path.expanduser(named or "")


def proxy(settings: Mapping[str, str]) -> str:
    url = settings.get("proxy", "")
    return f"http://{url}" if url and "://" not in url else url


class Client:
    """`settings` are pip's. A login in one of `urls` is sent to that server, and to no other."""

    def __init__(self, settings: Mapping[str, str], urls: Iterable[str]) -> None:
        self.settings = settings
        self.logins = {
            urlsplit(without_login(url))[:2]: f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            for url in urls
            for parts in [urlsplit(url)]
            if parts.username
        }

    def read(self, url: str, timeout: float = 0) -> tuple[bytes, str]:
        """The content, and the URL that it came from after redirects."""
        with self._open(url, timeout) as response:
            return response.read(), response.geturl()

    def download(self, url: str, path: Path, sha256: str) -> None:
        """`sha256` is empty where the source tells none."""
        from http.client import HTTPException

        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                digest = hashlib.sha256()
                with self._open(url) as response, path.open("wb") as file:
                    for block in iter(lambda: response.read(1 << 20), b""):
                        digest.update(block)
                        file.write(block)
                if sha256 and digest.hexdigest() != sha256:
                    raise OSError(f"its SHA-256 is {digest.hexdigest()}, but its source lists {sha256}")
                return
            except (OSError, HTTPException) as error:
                path.unlink(missing_ok=True)
                if not attempts_left:
                    raise Failure(f"could not download {without_login(url)}: {error}") from None

    def _open(self, url: str, timeout: float = 0) -> Any:
        from urllib import request  # Slow to import, and rarely needed.

        login_for = self._login_for

        class Logins(request.BaseHandler):
            def http_request(self, asked: request.Request) -> request.Request:
                login = login_for(asked.full_url)
                if login:
                    asked.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
                return asked

            https_request = http_request

        through = proxy(self.settings)
        handlers = [Logins(), request.ProxyHandler({"http": through, "https": through} if through else None)]
        opener = request.build_opener(*handlers, request.HTTPSHandler(context=self._tls(url)))
        opener.addheaders = [("User-Agent", "distgl"), ("Accept", "text/html, */*;q=0.5")]
        return opener.open(without_login(url), timeout=timeout or float(self.settings.get("timeout", 30)))

    def _login_for(self, url: str) -> str:
        import netrc

        parts = urlsplit(url)
        if parts[:2] in self.logins:
            return self.logins[parts[:2]]
        with suppress(OSError, netrc.NetrcParseError):
            entry = netrc.netrc(os.environ.get("NETRC") or Path.home() / ".netrc").authenticators(parts.hostname or "")
            if entry:
                return f"{entry[0]}:{entry[2]}"
        return ""

    def _tls(self, url: str) -> Any:
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        parts, trusted = urlsplit(without_login(url)), certificates(self.settings)
        if {parts.hostname, parts.netloc} & set(self.settings.get("trusted-host", "").split()):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif trusted:
            context.load_verify_locations(*((None, trusted) if os.path.isdir(trusted) else (trusted,)))
        else:
            context.load_default_certs()
        if "client-cert" in self.settings:
            context.load_cert_chain(os.path.expanduser(self.settings["client-cert"]))
        return context


def launch_script(url: str, dgl_version: str) -> bytes:
    """DGL's release tags have a leading v in some years, and none in others."""
    client = Client(pip_settings.read(), [url])

    def get(candidate: str) -> bytes:
        return within(2 * TIMEOUT, lambda: client.read(candidate, TIMEOUT)[0])  # Name look-ups ignore the timeout.

    release = dgl_version.partition("+")[0]
    reason = ""
    for candidate in dict.fromkeys(url.replace("{version}", t) for t in (release, f"v{release}")):
        try:
            return get(candidate)
        except Exception as error:  # noqa: BLE001 - http.client's errors have no useful base
            reason = reason or f"{without_login(candidate)}: {error}"
            if not hasattr(error, "code"):
                break
    raise Failure(f"could not download launch.py from {reason}")
