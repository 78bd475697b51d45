"""The moments around an edit's rename, and its lock."""

import hashlib
import os
import tempfile
import threading
import unittest
from pathlib import Path
from unittest import mock

from node_scripts import load

# The executor closes all other descriptors as it starts.
with mock.patch("os.closerange"):
    core = load("distgl_core")
edit, file_lock, plain = load("distgl_edit"), load("distgl_file_lock"), load("distgl_write")

OPTIONS = {"attributes": {"owner": None, "group": None, "mode": None}, "backup": None, "unsafe_writes": False}


def holding(content):
    return {"content": {"size": len(content), "sha1": hashlib.sha1(content).hexdigest()}, "was_read": True}


class EditTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.file, self.lock = self.folder / "list", self.folder / ".distgl-list.lock"
        self.file.write_bytes(b"old\n")
        self.call = mock.Mock(cancelled=False, chunks=lambda: iter([b"old\nours\n"]))

    def write(self, expected=None):
        verdict = edit.write(self.call, str(self.file), None, OPTIONS, expected or holding(b"old\n"))
        self.assertEqual(os.listdir(self.folder), ["list"])
        return next(iter(verdict)), self.file.read_bytes()

    def append(self):
        with open(self.file, "ab") as file:
            file.write(b"theirs\n")

    def before(self, owner, name, action):
        """Patch a function so that `action` happens just before it."""
        original = getattr(owner, name)
        return mock.patch.object(owner, name, lambda *arguments, **named: (action(), original(*arguments, **named))[1])

    def test_a_refusal_brings_the_present_content(self):
        self.append()
        self.assertEqual(self.write(), ("refused", b"old\ntheirs\n"))
        self.call.emit.assert_called_once_with(b"old\ntheirs\n")

    def test_a_line_appended_while_the_new_file_is_written_stays(self):
        with self.before(plain, "fill", self.append):
            self.assertEqual(self.write(), ("made", b"old\nours\ntheirs\n"))

    def test_a_line_appended_between_the_check_and_the_rename_stays(self):
        with self.before(edit.Edit, "move_into_place", self.append):
            self.assertEqual(self.write(), ("made", b"old\nours\ntheirs\n"))

    def test_a_writer_that_opened_the_old_file_is_waited_for(self):
        if edit.may_have_writer(bytes(self.file)):
            self.skipTest("this file system has no leases")
        writer = open(self.file, "ab")
        with mock.patch.object(edit.time, "sleep", lambda _: (writer.write(b"theirs\n"), writer.close())):
            self.assertEqual(self.write(), ("made", b"old\nours\ntheirs\n"))

    def test_another_hosts_edit_is_never_taken_for_an_appended_line(self):
        def replace():
            (self.folder / "new").write_bytes(b"old\nours\n")
            (self.folder / "new").rename(self.file)

        with self.before(plain, "fill", replace):
            self.assertEqual(self.write(), ("refused", b"old\nours\n"))

    def test_a_file_that_vanishes_is_a_refusal(self):
        with self.before(plain, "inherit", self.file.unlink):
            verdict = edit.write(self.call, str(self.file), None, OPTIONS, holding(b"old\n"))
        self.assertEqual((verdict, os.listdir(self.folder)), ({"refused": None}, []))

    def test_a_file_that_appears_is_not_replaced(self):
        self.file.unlink()
        with self.before(edit.Edit, "install", self.append):
            self.assertEqual(self.write({"content": None, "was_read": False}), ("refused", b"theirs\n"))
        self.assertEqual(edit.link(self.call, str(self.file), "/", hard=False), {"refused": None})

    def test_a_file_is_removed_only_as_it_was_read(self):
        self.assertIn("refused", edit.remove(self.call, str(self.file), holding(b"other\n")))
        self.assertIn("made", edit.remove(self.call, str(self.file), holding(b"old\n")))
        self.assertEqual(os.listdir(self.folder), [])

    def test_the_lock_of_a_dead_holder_is_broken(self):
        self.lock.mkdir()
        (self.lock / ".distgl-dead.tmp").touch()
        with mock.patch.object(file_lock, "ABANDONED_SECONDS", 0):
            self.assertEqual(self.write(), ("made", b"old\nours\n"))

    def test_a_lock_that_holds_other_files_is_named_and_left(self):
        self.lock.mkdir()
        (self.lock / "data").touch()
        with mock.patch.object(file_lock, "ABANDONED_SECONDS", 0):
            self.assertRaisesRegex(core.RefusedError, "list.lock", self.write)
        self.assertEqual(sorted(path.name for path in self.folder.rglob("*")), [self.lock.name, "data", "list"])

    def test_a_holder_whose_lock_was_broken_changes_nothing(self):
        def take_for_dead():
            file_lock.break_lock(bytes(self.lock), os.listdir(bytes(self.lock)))

        with self.before(edit.Edit, "move_into_place", take_for_dead):
            self.assertEqual(self.write(), ("refused", b"old\n"))

    def test_editors_that_know_nothing_of_each_other_lose_nothing(self):
        def add(line):
            verdict = {}
            while "made" not in verdict:
                old = self.file.read_bytes()
                call = mock.Mock(cancelled=False, chunks=lambda old=old: iter([old + line]))
                verdict = edit.write(call, str(self.file), None, OPTIONS, holding(old))

        lines = [b"line %d\n" % number for number in range(12)]
        editors = [threading.Thread(target=add, args=(line,)) for line in lines]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, editors))
        self.assertCountEqual(self.file.read_bytes().splitlines(keepends=True), [b"old\n", *lines])
        self.assertEqual(os.listdir(self.folder), ["list"])
