"""Whose executors a change to a login's files replaces."""

import unittest
from unittest import mock

from node_scripts import load

# The executor closes all other descriptors as it starts.
with mock.patch("os.closerange"):
    login = load("distgl_login")

ACCOUNTS = {
    login.PASSWD: b"ada:x:1001:2000::/home/ada:/bin/sh\nbob:x:1002:1002::/home/bob:/bin/sh\neve:x:1003:1003::/:\n",
    login.GROUP: b"ops:x:2000:bob\n",
}
SUDOERS, LIMITS, BASHRC = b"/etc/sudoers.d/ops", b"/etc/security/limits.conf", b"/etc/bash.bashrc"
ALL = None


def concerned(path, old, new):
    with mock.patch.dict(login.contents, ACCOUNTS):
        return login.concerned(path, old, new)


class Concerned(unittest.TestCase):
    def test_a_rule_concerns_its_user_or_its_groups_members(self):
        self.assertEqual(concerned(SUDOERS, b"", b"# Operators\n%ops ALL=(shop) ALL\n"), {b"ada", b"bob"})
        self.assertEqual(concerned(LIMITS, b"* - core 0\n", b"* - core 0\n\neve - nofile 9\n"), {b"eve"})
        self.assertEqual(concerned(LIMITS, b"@ops - nofile 9\n* - core 0\n", b"* - core 0\n"), {b"ada", b"bob"})

    def test_any_other_rule_concerns_all(self):
        for rule in (
            b"Defaults secure_path=/new",
            b"ADMINS ALL=ALL",
            b"ada,eve ALL=ALL",
            b"ada , eve ALL=ALL",
            b"%directory ALL=ALL",
            b"#1003 ALL=ALL",
            b"#include /etc/more",
            b"@includedir /etc/more",
            b"ada \\\n  , eve ALL=ALL",
            b"* - nofile 9",
            b"1000: - nofile 9",
        ):
            self.assertIs(concerned(SUDOERS, b"", rule + b"\n"), ALL, rule)

    def test_rules_that_change_places_count(self):
        self.assertIs(concerned(SUDOERS, b"ALL ALL=ALL\neve ALL=!ALL\n", b"eve ALL=!ALL\nALL ALL=ALL\n"), ALL)

    def test_a_file_that_cannot_be_read_concerns_all(self):
        self.assertIs(concerned(SUDOERS, None, None), ALL)

    def test_only_what_a_command_shell_reads_of_a_bashrc_counts(self):
        stock = b'# System-wide\n[ -z "$PS1" ] && return\nalias l=ls\n'
        self.assertEqual(concerned(BASHRC, stock, stock + b"export A=1\n"), set())
        self.assertIs(concerned(BASHRC, stock, b"export A=1\n" + stock), ALL)
        self.assertIs(concerned(BASHRC, stock, b"# System-wide"), ALL)
        self.assertIs(concerned(BASHRC, b"A=1\n", b"A=1\nB=2\n"), ALL)
