"""Writing many files at once."""

import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace

from node_scripts import load

batch = load("distgl_batch")
KEEP = {"owner": None, "group": None, "mode": None}


class BatchTest(unittest.TestCase):
    def test_input_that_is_cut_short_replaces_nothing_and_leaves_nothing(self):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "a").write_text("old")
            stream = b"".join(len(each).to_bytes(8, "big") + each for each in (b"new", b"second"))
            call = SimpleNamespace(chunks=lambda: iter([stream[:-1]]))
            with self.assertRaisesRegex(Exception, "cut short"):
                batch.write_all(call, [(str(folder / each), False, KEEP) for each in "ab"])
            self.assertEqual({path.name: path.read_text() for path in folder.iterdir()}, {"a": "old"})
