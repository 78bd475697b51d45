"""How `cluster_users` is read, and which uid each person gets."""

import unittest

from node_scripts import load
from test_plan import CIFS, plan, problems

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 ada@laptop"
ADA = {"name": "ada", "keys": [KEY]}


def accounts(*taken, **ids):
    return {"people": {"ids": ids, "uids": [*taken, *ids.values()], "gids": []}}


class ReadingTest(unittest.TestCase):
    def test_a_key_file_as_it_was_saved_gives_its_lines(self):
        listed = plan(cluster_users=[{"name": "ada", "keys": f"\ufeff{KEY}\r\n\r\n{KEY}2\r\n", "sudo": "No"}])["people"]
        self.assertEqual(listed["listed"], [{"name": "ada", "keys": [KEY, KEY + "2"], "sudo": False}])

    def test_each_slip_is_named(self):
        for given, said in [
            ("ada,bob", "must be a list"),
            ([{**ADA, "name": "Ada L"}], "has the name 'Ada L'"),
            ([ADA, ADA], "lists ada twice"),
            ([{"name": "ada", "key": KEY}], "has `key`"),
            ([{**ADA, "sudo": "maybe"}], "write true or false"),
            ([{"name": "ada"}], "has no keys"),
        ]:
            self.assertIn(said, problems(cluster_users=given))
        self.assertIn("needs NFS", problems(cluster_users=[ADA], **CIFS))

    def test_a_private_key_is_refused_and_not_shown(self):
        said = problems(cluster_users=[{"name": "ada", "keys": ["-----BEGIN OPENSSH PRIVATE KEY-----\nZEBRA"]}])
        self.assertIn("no public SSH key", said)
        self.assertNotIn("ZEBRA", said)


class IdTest(unittest.TestCase):
    def test_a_new_uid_is_free_everywhere_and_was_no_former_persons(self):
        made = plan(cluster_users=[ADA], b=accounts(2002), people={"ids": {"distgl": 2000, "bob": 2001}})
        self.assertEqual((made["people"]["ids"]["ada"], made["problems"]), (2003, []))

    def test_an_account_that_exists_gives_its_uid_unless_that_clashes(self):
        self.assertEqual(plan(cluster_users=[ADA], b=accounts(ada=1500))["people"]["ids"]["ada"], 1500)
        self.assertIn(
            "1501 on b but 1500 on a", problems(cluster_users=[ADA], a=accounts(ada=1500), b=accounts(ada=1501))
        )
        self.assertIn("is another's on a", problems(cluster_users=[ADA], a=accounts(1500), b=accounts(ada=1500)))
        self.assertIn("account of the system", problems(cluster_users=[ADA], a=accounts(ada=33)))


class RetirementTest(unittest.TestCase):
    def test_the_inventory_may_differ_from_the_cluster_only_in_the_nodes_that_leave(self):
        known = {name: {"address": f"10.0.0.{n}", "names": [f"host{n}"]} for n, name in enumerate("abc", 1)}

        def said(retired, remaining):
            return "\n".join(load("retirement").problems(list(retired), list(remaining), known))

        self.assertEqual(said("c", "ab"), "")
        self.assertIn("run `distgl remove c`", said(["host3"], "abc"))
        self.assertIn("d is not among the nodes", said("d", "abc"))
        self.assertIn("b is part of the cluster but not", said("c", "a"))
        self.assertIn("d is in the inventory but not", said("c", "abd"))


class HostsTest(unittest.TestCase):
    def test_replaced_lines_come_back_and_later_edits_stay(self):
        original = ["127.0.0.1 localhost a", "127.0.1.1\ta.lab a", "10.9.9.9 gone", "# IPv6"]
        now = ["127.0.0.1 localhost", "# IPv6", "10.0.0.1 a.lab a # distgl", "10.9.9.8 new"]
        wanted = ["127.0.0.1 localhost a", "127.0.1.1\ta.lab a", "# IPv6", "10.9.9.8 new"]
        self.assertEqual(load("originals").restored_hosts(now, original), wanted)
