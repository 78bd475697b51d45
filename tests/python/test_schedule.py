"""What the first node starts when, and how it judges a job's end."""

import unittest
from unittest import mock

from node_scripts import load

schedule = load("distgl_schedule")


def process(phase="main", wave=0, duty="work"):
    return {"phase": phase, "wave": wave, "duty": duty}


class ScheduleTest(unittest.TestCase):
    def begin(self, *processes, nodes=1, timeout=None, **later):
        self.now, self.orders = 0, []
        clock = mock.patch.object(schedule.time, "monotonic", lambda: self.now)
        clock.start()
        self.addCleanup(clock.stop)
        job = {
            "nodes": [{"name": f"host{n}", "address": f"10.0.0.{n}"} for n in range(1, nodes + 1)],
            "processes": list(processes),
            "port": 29400,
            "timeout": timeout,
            "grace": 15,
            "attempt": 1,
            "elapsed": 0,
            "first_phase": 0,
            **later,
        }
        self.schedule = schedule.Schedule(job, self.orders.append)

    def hear(self, kind, **fields):
        self.schedule.hear({"type": kind, "cause": "process_failed", **fields})

    def due(self):
        """Return the orders given since the last call."""
        self.schedule.advance()
        orders, self.orders[:] = list(self.orders), []
        return orders

    def assert_starts(self, *processes):
        self.assertEqual(self.due(), [{"type": "start", "processes": list(processes)}])

    def assert_ends(self, state, code):
        verdict = self.due()[0]["verdict"]
        self.assertEqual((verdict["state"], verdict["code"]), (state, code))
        return verdict

    def test_nothing_starts_until_every_node_has_joined(self):
        self.begin(process(), process(), nodes=2)
        self.assertEqual(self.due(), [])
        self.hear("joined", node=1)
        self.assert_starts(0, 1)

    def test_a_node_that_never_joins_is_named(self):
        self.begin(process(), nodes=3)
        self.hear("joined", node=1)
        self.now = 1000
        self.assertIn("host3 cannot reach host1 at 10.0.0.1:29400", self.assert_ends("failed", 4)["reason"])

    def test_a_wave_waits_until_the_one_before_is_ready(self):
        self.begin(process(wave=1), process(duty="expendable"))
        self.assert_starts(1)
        self.assertEqual(self.due(), [])
        self.hear("ready", process=1)
        self.assert_starts(0)

    def test_phases_run_in_order_and_then_the_job_succeeds(self):
        self.begin(process("after"), process("main"), process("before"))
        for index in (2, 1, 0):
            self.assert_starts(index)
            self.assertEqual(self.due(), [])
            self.hear("exited", process=index)
        self.assert_ends("succeeded", 0)

    def test_a_failure_ends_the_job_with_its_code_and_blames_its_process(self):
        self.begin(process(), process())
        self.assert_starts(0, 1)
        self.hear("failed", process=1, code=7, reason="rank-1 exited with code 7")
        self.assertEqual(self.assert_ends("failed", 7)["process"], 1)

    def test_an_expendable_process_may_not_fail_while_work_goes_on(self):
        self.begin(process(), process(duty="expendable"))
        self.assert_starts(0, 1)
        self.hear("failed", process=1, code=3, reason="")
        self.assert_ends("failed", 3)

    def test_an_expendable_process_may_fail_after_the_work(self):
        self.begin(process(), process(duty="expendable"))
        self.assert_starts(0, 1)
        self.hear("exited", process=0)
        self.hear("failed", process=1, code=3, reason="")
        self.assert_ends("succeeded", 0)

    def test_what_outlives_the_work_is_dismissed_once_after_the_grace(self):
        self.begin(process(), process(duty="expendable"))
        self.assert_starts(0, 1)
        self.hear("exited", process=0)
        self.assertEqual(self.due(), [])
        self.now = 15
        self.assertEqual(self.due(), [{"type": "dismiss"}])
        self.assertEqual(self.due(), [])

    def test_the_time_limit_ends_the_job(self):
        self.begin(process(), timeout=60)
        self.assert_starts(0)
        self.now = 61
        self.assert_ends("timed out", 124)

    def test_a_later_attempt_repeats_no_finished_phase_and_has_only_the_time_that_is_left(self):
        self.begin(process("before"), process(), nodes=2, timeout=60, attempt=2, elapsed=50, first_phase=1)
        self.assert_starts(1)
        self.now = 11
        self.assert_ends("timed out", 124)
