"""A series of readings stays short, and keeps its time, its means and its peaks of memory."""

import unittest

from node_scripts import load

series = load("distgl_series")


class SeriesTest(unittest.TestCase):
    def test_a_day_stays_short_and_loses_no_peak(self):
        kept = []
        for step in range(1, 43201):
            node = {"cpu": 4 if step <= 21600 else 0, "memory": 9 if step == 777 else 1}
            processes = {"0": {"cpu": 1, "gpu": None}} if step > 100 else {}
            kept.append({"time": 2 * step, "seconds": 2, "node": node, "cards": {}, "processes": processes})
            if len(kept) > series.MOST_READINGS:
                kept = series.shorten(kept)
                self.assertLessEqual(len(kept), series.RECENT + series.OLDER)
        self.assertEqual(sum(it["seconds"] for it in kept), 86400)
        self.assertAlmostEqual(sum(it["node"]["cpu"] * it["seconds"] for it in kept) / 86400, 2, places=2)
        [peak] = [it for it in kept if it["node"]["memory"] == 9]
        self.assertTrue(peak["time"] - peak["seconds"] < 2 * 777 <= peak["time"])
        self.assertLess(max(it["seconds"] for it in kept), 86400 / 40)
        self.assertEqual(kept[0]["processes"], {"0": {"cpu": 1}})
