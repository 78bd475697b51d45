"""What a run does about Slurm, and which nodes Slurm gets."""

import unittest

from node_scripts import load
from test_plan import plan, problems

slurm_plan = load("slurm_plan")

OURS = {"slurm": {"is_ours": True, "foreign": "", "version": "20.11", "jobs": []}}


def node(name, memory=1000, version="20.11"):
    return {"name": name, "version": version, "cpus": 2, "memory": memory}


def members(inspected, recorded):
    return slurm_plan.members(["a", "b"], ["10.0.0.1", "10.0.0.2"], inspected, recorded)


class PlanTest(unittest.TestCase):
    def test_only_the_master_gets_the_controller(self):
        missing = plan(slurm=True)["missing_packages"]
        self.assertEqual(["slurmctld" in missing[name] for name in "ab"], [True, False])
        self.assertNotIn("slurmd", plan()["missing_packages"]["a"])

    def test_nodes_are_drained_only_for_steps_that_could_harm_a_job(self):
        self.assertEqual(plan(a=OURS, b=OURS, slurm=True)["slurm"]["drained"], ["a-host", "b-host"])
        self.assertEqual(plan(a=OURS, b=OURS, slurm=True, tags=["slurm"])["slurm"]["drained"], [])

    def test_what_slurm_cannot_serve_is_refused(self):
        foreign = {"slurm": {**OURS["slurm"], "foreign": "/etc/slurm/slurm.conf"}}
        self.assertIn("b has a Slurm that distgl did not set up", problems(slurm=True, b=foreign))
        self.assertEqual(problems(b=foreign), "")
        self.assertIn("b is called a-host, like another", problems(slurm=True, b={"names": ["a-host.lab"]}))
        self.assertIn("b does not run systemd", problems(slurm=True, b={"systemd": False}))

    def test_slurm_is_not_turned_off_under_a_job(self):
        busy = {"slurm": {**OURS["slurm"], "jobs": ["7"]}}
        self.assertIn("Slurm's job 7 is running on b", problems(b=busy, tags=["slurm"]))


class MembersTest(unittest.TestCase):
    def test_memory_that_varies_with_the_boot_changes_nothing(self):
        first = members({"a": node("a"), "b": node("b")}, {})["nodes"]
        later = members({"a": node("a", 990), "b": node("b", 2000)}, first)["nodes"]
        self.assertEqual([first["a"]["memory"], later["a"]["memory"], later["b"]["memory"]], [950, 950, 1900])

    def test_a_node_outside_the_limit_stays_and_its_version_counts(self):
        recorded = members({"a": node("a"), "b": node("b")}, {})["nodes"]
        self.assertEqual(members({"a": node("a")}, recorded)["nodes"], recorded)
        with self.assertRaisesRegex(slurm_plan.Failure, "a has 22.05, b has 20.11"):
            members({"a": node("a", version="22.05")}, recorded)
