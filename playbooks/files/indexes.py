"""Where packages come from: pip's settings under distgl's variables, or a wheelhouse alone."""

from __future__ import annotations

import html
import os
import re
from functools import partial
from pathlib import Path
from typing import Iterator
from urllib.parse import unquote, urljoin, urlsplit

import pip_settings
import web
from node import Json, warn, within

PYPI = "https://pypi.org/simple/"


class Indexes:
    def __init__(self, index_url: str = "", wheelhouse: str = "", options: dict[str, list[str]] | None = None) -> None:
        """`options` are those of a requirements file. As for pip, its index takes the place of all others."""
        self.pip = pip_settings.read()
        if "index-url" in (options or {}):
            index_url, self.pip["extra-index-url"] = "", ""
        for name, values in (options or {}).items():
            own = [self.pip.get(name, "")] if name in ("extra-index-url", "find-links", "trusted-host") else []
            self.pip[name] = " ".join([*own, *values])
        self.wheelhouse = wheelhouse
        # The main index comes last.
        self.urls = [*self.pip.get("extra-index-url", "").split(), index_url or self.pip.get("index-url", PYPI)]
        if wheelhouse or pip_settings.is_on(self.pip, "no-index"):
            self.urls = []
        places = [wheelhouse] if wheelhouse else map(os.path.expanduser, self.pip.get("find-links", "").split())
        # pip passes over a folder that is not there, and uv would stop at it.
        self.pages = [as_url(place) for place in places if "://" in place or os.path.exists(place)]

    def client(self, *further_urls: str) -> web.Client:
        return web.Client(self.pip, [*self.urls, *self.pages, *further_urls])

    def drop_dead(self) -> None:
        """pip passes over a further index or page that does not answer, and uv would stop at it."""
        from urllib.error import HTTPError

        def answers(url: str, page: str = "") -> bool:
            if not url.startswith(("http:", "https:")):
                return True
            try:
                within(
                    2 * web.TIMEOUT, lambda: self.client().read(url.rstrip("/") + page if page else url, web.TIMEOUT)
                )
            except OSError as error:
                if page and getattr(error, "code", 0) == 401:
                    warn(_refusal(url))
                if not (page and isinstance(error, HTTPError)):  # An index need not have that project.
                    warn(f"{web.without_login(url)}, a further source, cannot be reached ({error}), and is left out")
                    return False
            return True

        self.urls[:-1] = [url for url in self.urls[:-1] if answers(url, "/uv/")]
        self.pages = [url for url in self.pages if answers(url)]

    def refusals(self) -> list[str]:
        """uv takes an index that refuses the login for an empty one, and does not say so."""
        found = []
        for url in self.urls:
            try:
                within(2 * web.TIMEOUT, partial(self.client().read, f"{as_url(url).rstrip('/')}/uv/", web.TIMEOUT))
            except Exception as error:  # noqa: BLE001, PERF203 - http.client's errors have no useful base
                found += [_refusal(url)] * (getattr(error, "code", 0) == 401)
        return found

    def uv_settings(self) -> Json:
        return {
            # Some indexes answer 403 for a project that they lack.
            "index": [{"url": as_url(url), "ignore-error-codes": [403]} for url in self.urls[:-1]]
            + [{"url": as_url(url), "default": True} for url in self.urls[-1:]],
            "no-index": not self.urls,
            "find-links": self.pages,
            "index-strategy": "unsafe-best-match",  # pip's: the best version of all indexes.
            "allow-insecure-host": self.pip.get("trusted-host", "").split(),
            "system-certs": True,
        }

    def uv_environment(self) -> dict[str, str]:
        trusted, proxy = web.certificates(self.pip), web.proxy(self.pip)
        variables = {
            "SSL_CERT_DIR" if os.path.isdir(trusted) else "SSL_CERT_FILE": trusted,
            "SSL_CLIENT_CERT": os.path.expanduser(self.pip.get("client-cert", "")),
            "UV_HTTP_TIMEOUT": self.pip.get("timeout", "").partition(".")[0],
            "UV_HTTP_RETRIES": self.pip.get("retries", ""),
            "UV_PRERELEASE": "allow" if pip_settings.is_on(self.pip, "pre") else "",
            **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), proxy),
        }
        return {name: value for name, value in variables.items() if value}

    def files_of(self, project: str, failures: list[str]) -> Iterator[str]:
        """The URLs on all pages that may list `project`. Why a page could not be read goes into `failures`."""
        from http.client import HTTPException

        for page in [*self.pages, *(f"{as_url(url).rstrip('/')}/{project}/" for url in reversed(self.urls))]:
            folder = Path(unquote(urlsplit(page).path))
            if page.startswith("file:") and folder.is_dir():
                yield from (file.as_uri() for file in sorted(folder.iterdir()))
                continue
            try:
                text, base = self.client().read(page)
            except (OSError, HTTPException) as error:
                failures.append(f"{web.without_login(page)}: {error}")
                continue
            for link in re.findall(r"""href=["']([^"']+)""", text.decode(errors="replace")):
                yield urljoin(base, html.unescape(link))


def _refusal(url: str) -> str:
    return f"{web.without_login(url)} gives no package, as its login is missing or wrong (401 Unauthorized)"


def as_url(place: str) -> str:
    return place if "://" in place else Path(place).absolute().as_uri()
