"""Who has the last word on a queued run: its supervisors, or its scheduler."""

import json
import tempfile
import unittest
from pathlib import Path

from node_scripts import load

queue, files = load("distgl_queue"), load("distgl_queue_files")
FORGOTTEN = {"kind": "forgotten", "reason": "Slurm no longer lists job 7"}
SIGNALLED = {"verdict": files.verdict("stop_requested", "its supervisor was told to end")}


def final_verdict(report, written):
    with tempfile.TemporaryDirectory() as workspace:
        run = files.QueuedRun(workspace, 1)
        Path(run.folder, files.PRIVATE).mkdir(parents=True)
        for name, content in {files.TICKET: {"via": "slurm"}, **written}.items():
            Path(run.folder, name).write_text(json.dumps(content))
        return queue.final_verdict(run, report)


class FinalVerdictTest(unittest.TestCase):
    def test_a_forgotten_job_that_lost_its_first_node_has_failed(self):
        verdict = final_verdict(FORGOTTEN, {"node-1.json": SIGNALLED})
        self.assertEqual((verdict["state"], verdict["code"], verdict["cause"]), ("failed", 4, "supervisor_killed"))

    def test_a_stop_that_was_asked_for_stays_one(self):
        asked = {"node-1.json": SIGNALLED, files.STOP: {"reason": "ada stopped it", "code": 99}}
        self.assertEqual(final_verdict(FORGOTTEN, asked)["reason"], "ada stopped it")
        cancelled = {"kind": "ended", "cause": "stop_requested", "reason": "Slurm job 7 was cancelled"}
        self.assertEqual(final_verdict(cancelled, {"node-1.json": SIGNALLED})["state"], "stopped")

    def test_supervisors_that_know_the_cause_are_not_overruled(self):
        self.assertIsNone(final_verdict(FORGOTTEN, {"node-0.json": SIGNALLED, "node-1.json": SIGNALLED}))
        lost = {"verdict": {"state": "failed", "code": 4, "cause": "lost_contact"}}
        self.assertIsNone(final_verdict(FORGOTTEN, {"node-1.json": lost}))
