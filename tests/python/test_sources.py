"""pip's settings, as uv and the downloads get them, and what happens when a source fails."""

import base64
import hashlib
import os
import socket
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

from node_scripts import load

indexes, node, pylock, resolver, versions, web = map(load, "indexes node pylock resolver versions web".split())


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.home = Path(folder.name)
        for patch in (
            mock.patch.dict(os.environ, {"HOME": folder.name}, clear=True),
            mock.patch.object(
                indexes.pip_settings, "_files", lambda: [self.home / "site.conf", self.home / "own.conf"]
            ),
        ):
            patch.start()
            self.addCleanup(patch.stop)


class SettingsTest(Case):
    def test_the_environment_outranks_the_users_file_which_outranks_the_sites(self):
        (self.home / "site.conf").write_text(
            "[global]\nindex-url = http://site.test\nproxy = site.test:3128\ncert = /ca"
        )
        (self.home / "own.conf").write_text("[global]\nindex_url = http://own.test\nextra-index-url =\n http://x.test")
        os.environ["PIP_PROXY"] = "mine.test:3128"
        found = indexes.Indexes()
        self.assertEqual(found.urls, ["http://x.test", "http://own.test"])
        self.assertEqual(found.uv_environment()["https_proxy"], "http://mine.test:3128")
        self.assertEqual(found.uv_environment()["SSL_CERT_FILE"], "/ca")
        self.assertEqual(indexes.Indexes("http://given.test").urls[-1], "http://given.test")

    def test_a_wheelhouse_is_the_only_source(self):
        os.environ["PIP_FIND_LINKS"] = "http://links.test"
        found = indexes.Indexes("http://given.test", str(self.home))
        self.assertEqual((found.urls, found.pages), ([], [self.home.as_uri()]))

    def test_a_broken_file_is_named_and_not_quoted(self):
        (self.home / "own.conf").write_text("index-url = http://ada:ZEBRA@own.test")
        with self.assertRaisesRegex(node.Failure, "own.conf cannot be parsed") as raised:
            indexes.Indexes()
        self.assertNotIn("ZEBRA", str(raised.exception))


class DownloadTest(Case):
    def serve(self, redirect=""):
        """A server's address, and the path and login of each request that it gets."""
        seen = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                seen.append((self.path, base64.b64decode(self.headers.get("Authorization", "")[6:]).decode()))
                self.send_response(302 if redirect else 200)
                self.send_header("Location", redirect)
                self.end_headers()
                self.wfile.write(b"wheel")

            def log_message(self, *_):
                pass

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"127.0.0.1:{server.server_port}", seen

    def test_a_login_goes_to_its_own_server_only(self):
        storage, at_storage = self.serve()
        index, at_index = self.serve(redirect=f"http://{storage}/b.whl")
        client = web.Client({}, [f"http://ada:p%40ss@{index}/simple"])
        client.download(f"http://{index}/a.whl", self.home / "a.whl", hashlib.sha256(b"wheel").hexdigest())
        self.assertEqual((at_index, at_storage), ([("/a.whl", "ada:p@ss")], [("/b.whl", "")]))

    def test_pips_proxy_and_netrc_apply(self):
        (proxy, seen), (index, _) = self.serve(), self.serve()
        (self.home / ".netrc").write_text("machine 127.0.0.1 login ada password secret\n")
        web.Client({"proxy": proxy}, []).read(f"http://{index}/simple/")
        self.assertEqual(seen, [(f"http://{index}/simple/", "ada:secret")])

    def test_a_further_index_that_is_dead_is_left_out_with_a_warning(self):
        alive, _ = self.serve()
        with socket.socket() as closed, mock.patch.object(indexes, "warn") as warn:
            closed.bind(("127.0.0.1", 0))
            os.environ["PIP_EXTRA_INDEX_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]} http://{alive}/extra"
            found = indexes.Indexes(f"http://{alive}/main")
            found.drop_dead()
        self.assertEqual(found.urls, [f"http://{alive}/extra", f"http://{alive}/main"])
        self.assertIn("Connection refused", warn.call_args[0][0])

    def test_a_file_with_another_hash_is_not_kept(self):
        index, _ = self.serve()
        with self.assertRaisesRegex(node.Failure, "but its source lists 00"):
            web.Client({}, []).download(f"http://{index}/a.whl", self.home / "a.whl", "00")
        self.assertFalse((self.home / "a.whl").exists())


class FallbackTest(Case):
    def use(self, **sources):
        uv = mock.Mock(**{"run.side_effect": node.Failure("error: no answer")})
        made = resolver.Resolver(uv, indexes.Indexes(), "python", "3.9", {"architecture": "x86_64", "glibc": "2.43"})
        made.use_sources({**versions.DEFAULT_SOURCES, **sources}, ["torch==2.4.0", "dgl==2.4.0"])
        return made

    def test_a_default_source_gives_way_with_a_warning(self):
        with mock.patch.object(resolver, "warn") as warn:
            self.assertEqual(self.use().pinned, [])
        self.assertIn("torch-2.4/repo.html does not give dgl==2.4.0 (error: no answer)", warn.call_args[0][0])

    def test_a_named_source_does_not(self):
        with self.assertRaisesRegex(node.Failure, "http://mirror.test does not give torch==2.4.0"):
            self.use(pytorch_index_url="http://ada:secret@mirror.test")


class PylockTest(unittest.TestCase):
    def test_a_package_has_its_compiled_wheel_or_must_be_built(self):
        _, (both, source) = pylock.parse(
            """lock-version = "1.0"
[[packages]]
name = "both"
sdist = { url = "http://x.test/both-1.tar.gz", hashes = { sha256 = "aa" } }
wheels = [
    { url = "http://x.test/both-1-py3-none-any.whl", size = 1, hashes = { sha256 = "bb" } },
    { url = "http://x.test/both-1%2Bcpu-cp39-cp39-linux_x86_64.whl", size = 1, hashes = { sha256 = "cc" } },
]
[[packages]]
name = "source"
vcs = { type = "git", url = "http://x.test/source", commit-id = "dd" }
"""
        )
        self.assertEqual((web.file_name(both.url), both.sha256), ("both-1+cpu-cp39-cp39-linux_x86_64.whl", "cc"))
        self.assertEqual((source.name, source.url), ("source", ""))
