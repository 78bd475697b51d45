"""The records that setup leaves on a node, and the kernel's table of mounts."""

import tempfile
import unittest
from pathlib import Path

from node_scripts import load

node = load("node")
mounts = load("distgl_mounts")


class RecordTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name, "python.json")

    def test_a_record_is_read_as_written_and_none_is_empty(self):
        self.assertEqual(node.read_record(self.path, "settings"), {})
        node.write_record(self.path, {"settings": {"framework": "pbg"}})
        self.assertEqual(node.read_record(self.path, "settings")["settings"], {"framework": "pbg"})

    def test_a_damaged_record_is_named(self):
        for text in (b"", b'{"version": 1', b"[]", b"{}", b'{"version": 1, "settings": []}', b"\xff"):
            self.path.write_bytes(text)
            with self.subTest(text), self.assertRaisesRegex(node.Failure, r"python\.json is damaged .*delete it"):
                node.read_record(self.path, "settings")

    def test_a_newer_record_is_not_called_damaged(self):
        self.path.write_text('{"version": 2}')
        with self.assertRaisesRegex(node.Failure, "upgrade distgl"):
            node.read_record(self.path, "settings")


class MountTableTest(unittest.TestCase):
    TABLE = mounts.parse(
        b"1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
        b"2 1 0:5 / /my\\040work rw shared:1 - autofs systemd-1 rw\n"
        b"3 2 0:6 / /my\\040work rw shared:2 - nfs4 10.0.0.1:/a\\134b rw\n"
    )

    def test_stacked_mounts_come_bottom_first_and_unescaped(self):
        found = mounts.mounts_at("/my work", self.TABLE)
        self.assertEqual([mount["source"] for mount in found], ["systemd-1", "10.0.0.1:/a\\b"])

    def test_a_path_is_held_by_the_topmost_mount_above_it(self):
        self.assertEqual(mounts.mount_holding("/my work/data", self.TABLE)["type"], "nfs4")
        self.assertEqual(mounts.mount_holding("/my works", self.TABLE)["type"], "ext4")
