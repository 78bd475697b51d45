"""The hub's web server. Below /simple/ it tells each file's hash and a wheel's metadata, as PyPI does.
Below /private/ it serves the same again, but only to the login ada:ZEBRA22.

usage: web.py ADDRESS FOLDER
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import sys
import zipfile
from functools import lru_cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

LOGIN = "Basic " + base64.b64encode(b"ada:ZEBRA22").decode()


@lru_cache(maxsize=None)
def sha256(path: Path, _changed_at: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def link(file: Path) -> str:
    metadata = ' data-core-metadata="true"' if file.suffix == ".whl" else ""
    return f'<a href="{quote(file.name)}#sha256={sha256(file, file.stat().st_ctime_ns)}"{metadata}>{file.name}</a>\n'


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path.startswith("/private/"):
            if self.headers["Authorization"] != LOGIN:
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="lab"')
                self.end_headers()
                return
            self.path = self.path[len("/private") :]
        path = Path(self.translate_path(self.path))
        if re.fullmatch(r"/simple/[^/]+/", self.path) and path.is_dir():
            self.answer(("<!DOCTYPE html>\n" + "".join(map(link, sorted(path.iterdir())))).encode(), "text/html")
        elif path.name.endswith(".whl.metadata") and os.path.exists(path.with_suffix("")):
            with zipfile.ZipFile(path.with_suffix("")) as wheel:
                name = next(name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
                self.answer(wheel.read(name), "text/plain")
        else:
            super().do_GET()

    def answer(self, body: bytes, kind: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # uv asks for many pages at once.


if __name__ == "__main__":
    Server((sys.argv[1], 80), partial(Handler, directory=sys.argv[2])).serve_forever()
