"""A stored job is filled in anew for each attempt."""

import json
import shlex
import unittest

from node_scripts import load

spec = load("distgl_spec")


def text(*parts):
    return {"$text": [{"literal": part} if isinstance(part, str) else part for part in parts]}


def fact(slot, name):
    return {"node": {"slot": slot, "fact": name}}


def port(name, preferred, count=1, listeners="first"):
    return {"name": name, "preferred": preferred, "count": count, "listeners": listeners}


def attempt(number, subnet, master, workspace="/w"):
    nodes = [{"address": f"{subnet}.{n}", "workspace": workspace, "virtualenv": None, "cpus": 8} for n in (1, 2)]
    return {"number": number, "run": 7, "nodes": nodes, "ports": {"master": master, "supervisor": 29400}}


JOB = {
    "version": 1,
    "processes": [
        {
            "node": slot,
            "role": "rank",
            "number": slot,
            "argv": [text({"unshown": "guard; "}, "train ", {"shell_word": text(fact(slot, "workspace"), "/a")})],
            "environment": {
                "MASTER": text(fact(0, "address"), ":", {"port": "master"}),
                "THREADS": text({"cpus": {"slot": slot, "divisor": 16, "least": 1}}),
                "TOKEN": text({"secret": {"index": 0, "shown": "********"}}),
            },
        }
        for slot in (0, 1)
    ],
    "files": [{"path": text(".distgl/runs/", {"run": None}, "/f")}],
    "ports": [port("master", 29500), port("supervisor", 29400)],
    "fixed_ports": [],
    "shared_memory_names": [],
    "timeout": None,
    **dict.fromkeys(spec.POLICY, 0),
    "grace": 15,
}


class FillTest(unittest.TestCase):
    def test_another_attempt_gets_other_addresses_and_ports(self):
        for each, master in (
            (attempt(1, "10.0.0", 29500), "10.0.0.1:29500"),
            (attempt(2, "10.9.9", 29777), "10.9.9.1:29777"),
        ):
            orders = spec.orders(JOB, each, 1, ["hush"])
            self.assertEqual(orders["processes"][1]["environment"], {"MASTER": master, "THREADS": "1", "TOKEN": "hush"})
            self.assertEqual(orders["files"], [".distgl/runs/7/f"])

    def test_what_is_recorded_has_no_secret_and_no_guard(self):
        shown = spec.fill(JOB, attempt(1, "10.0.0", 1), None)["processes"][0]
        self.assertEqual((shown["argv"], shown["environment"]["TOKEN"]), (["train /w/a"], "********"))

    def test_a_folder_stays_text_in_a_shell_line_and_in_json(self):
        folder = '/it\'s "$(here)" é'
        each = attempt(1, "10.0.0", 1, workspace=folder)
        self.assertEqual(shlex.split(spec.fill(JOB, each, None)["processes"][0]["argv"][0]), ["train", folder + "/a"])
        document = text({"json": {"value": {"to": text(fact(0, "workspace"))}, "is_indented": False}})
        self.assertEqual(json.loads(spec.fill(document, each, None)), {"to": folder})

    def test_a_later_version_is_refused(self):
        with self.assertRaisesRegex(spec.SpecError, "version is 2"):
            spec.orders(dict(JOB, version=2), attempt(1, "10.0.0", 1), 0, [])


class PortTest(unittest.TestCase):
    def choose(self, *ports, busy=(), fixed=(), take=lambda _: True):
        return spec.choose_ports({"ports": ports, "fixed_ports": fixed}, busy, take)

    def test_a_block_avoids_busy_ports_and_the_jobs_own(self):
        chosen = self.choose(port("a", 100, 2), port("b", 100), port("c", 100), busy={101}, fixed=[(1, 104)])
        self.assertEqual(chosen, {"a": 102, "b": 100, "c": 105})

    def test_a_port_that_another_launch_takes_first_is_passed_over(self):
        self.assertEqual(self.choose(port("a", 100), take=lambda block: block.start > 101), {"a": 102})

    def test_the_search_stops_short_of_the_ephemeral_ports(self):
        with self.assertRaisesRegex(spec.SpecError, "from 32760 to 32768"):
            self.choose(port("a", 32760), busy=range(32768))

    def test_only_nodes_that_listen_claim_a_port(self):
        job = {"ports": [port("a", 1), port("b", 5, 2, "all")], "fixed_ports": [(1, 9)]}
        claimed = [spec.listening_ports(job, {"ports": {"a": 1, "b": 5}}, slot) for slot in (0, 1)]
        self.assertEqual(claimed, [[1, 5, 6], [9, 5, 6]])
