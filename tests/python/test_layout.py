"""The address and the names that each node gets."""

import unittest
from unittest import mock

from node_scripts import load
from surveys import network, survey

layout = load("layout")


def member(name, address=None, cluster_address=""):
    return {"name": name, "inventory_address": address or name, "cluster_address": cluster_address}


def describe(**networks):
    surveys = {name: survey(name, "0.0.0.0", network=each) for name, each in networks.items()}
    members = [member(name, cluster_address=each["cluster_address"]) for name, each in networks.items()]
    nodes, problems = layout.describe_nodes(members, surveys, {})
    return [node["address"] for node in nodes.values()], problems


class AddressTest(unittest.TestCase):
    def test_an_inventory_address_that_the_node_owns_is_kept(self):
        second = network("192.168.0.2", "10.0.0.2", inventory_ip="10.0.0.2")
        self.assertEqual(describe(a=network("10.0.0.1"), b=second), (["10.0.0.1", "10.0.0.2"], []))

    def test_cluster_address_outranks_the_inventory_address(self):
        first = network("192.168.0.1", "10.0.0.1", cluster_ip="10.0.0.1")
        self.assertEqual(describe(a=first, b=network("10.0.0.2"))[0], ["10.0.0.1", "10.0.0.2"])

    def test_a_worker_behind_nat_gets_its_address_on_the_way_to_the_master(self):
        second = network("192.168.0.2", "10.0.0.2", inventory_ip="203.0.113.2")
        self.assertEqual(describe(a=network("10.0.0.1"), b=second)[0], ["10.0.0.1", "10.0.0.2"])

    def test_an_address_that_every_machine_has_is_avoided(self):
        first, second = (network("10.0.2.15", f"10.0.0.{n}", inventory_ip="127.0.0.1") for n in (1, 2))
        self.assertEqual(describe(a=first, b=second), (["10.0.0.1", "10.0.0.2"], []))

    def test_only_a_lone_node_may_use_loopback(self):
        offline = network(inventory_ip="127.0.0.1")
        self.assertEqual(describe(a=offline), (["127.0.0.1"], []))
        self.assertIn("b has no IPv4 route", describe(a=network("10.0.0.1"), b=offline)[1][0])

    def test_a_cluster_address_of_another_machine_is_refused_with_the_nodes_own(self):
        _, problems = describe(a=network("10.0.0.1"), b=network("10.0.0.2", cluster_ip="10.0.0.9"))
        self.assertEqual(problems, ["b does not own its cluster_address 10.0.0.9; set it to one of: 10.0.0.2"])

    def test_one_machine_listed_twice_is_refused(self):
        _, problems = describe(a=network("10.0.0.1"), b=network("10.0.0.1"))
        self.assertIn("a and b both have the address 10.0.0.1", problems[0])


class OutsideTheLimitTest(unittest.TestCase):
    RECORD = {"b": {**member("b", "10.0.0.2"), "address": "10.1.0.2", "names": ["old"], "uid": 1000}}

    def describe(self, outsider, known):
        return layout.describe_nodes([member("a"), outsider], {"a": survey("a", "10.0.0.1")}, known)[0]

    def test_the_masters_record_stands_in(self):
        node = self.describe(member("b", "10.0.0.2"), self.RECORD)["b"]
        self.assertEqual((node["address"], node["names"]), ("10.1.0.2", ["old", "b"]))

    def test_a_new_inventory_address_outranks_the_record(self):
        self.assertEqual(self.describe(member("b", "10.0.0.7"), self.RECORD)["b"]["address"], "10.0.0.7")

    def test_an_unknown_node_needs_an_ip_address(self):
        self.assertEqual(self.describe(member("b", "10.0.0.2"), {})["b"]["address"], "10.0.0.2")
        with mock.patch.object(layout, "warn") as warn:
            self.assertEqual(list(self.describe(member("b"), {})), ["a"])
        self.assertIn("left out", warn.call_args[0][0])


class NamesTest(unittest.TestCase):
    def test_only_host_names_reach_etc_hosts(self):
        surveys = {"10.0.0.1": survey("10.0.0.1", "10.0.0.1", names=["localhost", "a b", "gpu.lab", "gpu"])}
        nodes, _ = layout.describe_nodes([member("10.0.0.1")], surveys, {})
        self.assertEqual(nodes["10.0.0.1"]["names"], ["gpu.lab", "gpu"])

    def test_a_name_that_clones_share_is_ambiguous(self):
        nodes = {"a": {"names": ["clone", "a"]}, "b": {"names": ["clone", "b"]}}
        self.assertEqual(layout.ambiguous_names(nodes), ["clone"])
