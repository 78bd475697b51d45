"""Requirements files and locks, as people and tools write them."""

import os
import tarfile
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from node_scripts import load

bundle, node, project, pylock, requirements = map(load, "bundle node project pylock requirements".split())


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text, encoding="utf-8"):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(text.encode(encoding))

    def read(self, text, encoding="utf-8"):
        self.write("r.txt", text, encoding)
        found = requirements.Requirements(self.folder)
        found.read(self.folder / "r.txt")
        return found


class RequirementsTest(Case):
    def test_encodings_comments_and_continued_lines(self):
        text = (
            "# é\r\na==1 # why\r\n\r\n b[x] >= 2 ; os_name == 'posix' \\\r\n  --hash=sha256:AA \\\r\n --hash sha256:bb"
        )
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            found = self.read(text, encoding)
            self.assertEqual(found.lines, ["a==1", "b[x] >= 2 ; os_name == 'posix'"])
            self.assertEqual(found.hashes, {"b": ["aa", "bb"]})

    def test_another_encoding_is_named(self):
        for encoding in ("utf-16-le", "latin-1"):
            with self.assertRaisesRegex(node.Failure, "save it as UTF-8"):
                self.read("a  # é", encoding)

    def test_an_include_is_relative_to_its_file_and_brings_its_options(self):
        self.write("more/base.txt", "-c limits.txt\n--extra-index-url=http://b.test\n-f wheels\na")
        self.write("more/limits.txt", "a<2")
        self.write("more/wheels/x.whl", "")
        found = self.read("-rmore/base.txt\n-i http://a.test --pre")
        self.assertEqual((found.lines, found.constraints), (["a"], ["a<2"]))
        self.assertEqual(
            found.options,
            {
                "extra-index-url": ["http://b.test"],
                "find-links": [str(self.folder / "more/wheels")],
                "index-url": ["http://a.test"],
                "pre": ["true"],
            },
        )

    def test_paths_and_repositories(self):
        self.write("lib/setup.py", "")
        found = self.read("-e .[dev]\nx @ file:lib ; os_name=='nt'\n-e git+https://g.test/a@v1#egg=a&subdirectory=s")
        self.assertEqual(found.lines, ["a @ git+https://g.test/a@v1#subdirectory=s"])
        self.assertEqual(
            [list(it.values()) for it in found.local],
            [["-e ", str(self.folder), "[dev]"], ["x @ ", str(self.folder / "lib"), " ; os_name=='nt'"]],
        )

    def test_a_secret_variable_is_filled_in_and_known(self):
        with mock.patch.dict(os.environ, MY_TOKEN="zebra", CUDA="cu118"):
            found = self.read("-i https://${MY_TOKEN}@a.test/${CUDA}")
        self.assertEqual(found.options["index-url"], ["https://zebra@a.test/cu118"])
        self.assertEqual(found.secrets, {"MY_TOKEN": "zebra"})

    def test_what_cannot_be_followed_is_refused_with_its_line(self):
        for line, reason in [
            ("-r r.txt", "includes itself"),
            ("-r absent.txt", "cannot read"),
            ("--user", "no option"),
            ("-i", "lacks its value"),
            ("numpy=1.26=py39_0", "not a requirement"),
            ("pip install torch", "not a requirement"),
            ("a --global-option=x", "only --hash"),
            ("-i https://${DISTGL_UNSET}@a.test", "DISTGL_UNSET is not set"),
        ]:
            with self.assertRaisesRegex(node.Failure, f"r.txt, line 2: .*{reason}"):
                self.read(f"a\n{line}")


class BundleTest(Case):
    def pack(self, kind="requirements", path="r.txt"):
        source = {"kind": kind, "path": path, "extras": [], "groups": [], "left_out": ["lib/key"]}
        return bundle.pack(source, str(self.folder), str(self.folder / "out.tar"))

    def test_only_a_packages_sources_travel_and_count(self):
        self.write("r.txt", "./lib\ntorch==2.1.1")
        for name in (
            "setup.py",
            "key",
            "a/b.py",
            ".secrets.yml",
            ".venv/pyvenv.cfg",
            "build/b.py",
            "a/__pycache__/b.pyc",
        ):
            self.write(f"lib/{name}", "")
        first = self.pack()
        with tarfile.open(self.folder / "out.tar") as tar:
            self.assertEqual([name.partition("/lib/")[2] for name in tar.getnames()[1:]], ["a/b.py", "setup.py"])
        self.assertEqual(first["pins"], {"pytorch_version": "2.1.1"})
        self.write("r.txt", "# a comment\n./lib\ntorch==2.1.1")
        self.assertEqual(self.pack(), first)
        self.write("lib/a/b.py", "edited")
        self.assertNotEqual(self.pack()["project"], first["project"])

    def test_a_bundle_is_kept_unless_a_login_is_anywhere_in_it(self):
        def is_kept(asked, config=""):
            self.write("r.txt", f"./lib\n{asked}")
            self.write("lib/setup.py", "")
            self.write("lib/setup.cfg", config)
            self.pack()
            project.forget_logins(self.folder / "out.tar")
            return (self.folder / "out.tar").exists()

        self.assertTrue(is_kept("git+https://g.test/a@v1\ngit+ssh://ada@g.test/b"))
        self.assertFalse(is_kept("git+https://zebra@g.test/a"))
        self.assertFalse(is_kept("--extra-index-url https://ada:zebra@a.test"))
        self.assertFalse(is_kept("", "index_url = http://ada:zebra@a.test"))
        with mock.patch.dict(os.environ, MY_TOKEN="zebra"):
            self.assertFalse(is_kept("https://a.test/a.whl?token=${MY_TOKEN}"))

    def test_a_new_password_is_no_new_project(self):
        self.write("r.txt", "-i https://ada:old@a.test\na")
        before = self.pack()
        self.write("r.txt", "-i https://ada:new@a.test\na")
        self.assertEqual(self.pack(), before)

    def test_the_pythons_that_a_project_allows(self):
        for required, limits in [
            (">=3.9, <3.12", ["3.9", "3.11"]),
            (">3.9.1,<3.12.4,!=3.10.1", ["3.9", "3.12"]),
            ("<=3.11", ["", "3.11"]),
            ("==3.12.*", ["3.12", "3.12"]),
            ("~=3.10", ["3.10", ""]),
            ("~=3.10.2", ["3.10", "3.10"]),
        ]:
            self.write("pyproject.toml", f"[project]\nrequires-python = '{required}'  # <3.8")
            found = self.pack("project", ".")
            self.assertEqual([found["oldest_python"], found["newest_python"]], limits, required)


class LayoutTest(unittest.TestCase):
    def test_pips_layout_of_a_lock(self):
        _, (wheel, folder) = pylock.parse(
            """lock-version = "1.0"
[[packages]]
name = "A_b"
version = "1.0"
[[packages.wheels]]
name = "a_b-1.0-py3-none-any.whl"
url = 'http://x.test/a_b-1.0-py3-none-any.whl'
[packages.wheels.hashes]
sha256 = "aa"
[[packages]]
name = "own"
[packages.directory]
path = "."
editable = true
[tool.other]
path = "elsewhere"
"""
        )
        self.assertEqual((wheel.name, wheel.version, wheel.sha256, wheel.is_direct), ("a-b", "1.0", "aa", False))
        self.assertEqual((folder.folder, folder.is_editable, folder.files), (".", True, []))
