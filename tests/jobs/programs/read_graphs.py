"""Checks the readers of `distgl partition`, which need pandas. The argument is a run's folder, which has them."""

import gzip
import os
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

sys.path.insert(0, os.path.abspath(sys.argv.pop(1)))

import distgl_delimited  # noqa: E402
from distgl_edge_list import read_edges  # noqa: E402
from distgl_input import InputError  # noqa: E402
from distgl_node_data import NodeData, draw_masks, order_nodes, typed  # noqa: E402

NUMBERS = [(10, 20), (20, 3000), (3000, 10)]
NAMES = [("Zoë", "New York"), ("New York", "NA"), ("NA", "Zoë")]


def save(content, name="f.csv"):
    if isinstance(content, np.ndarray):
        np.save(name := "f.npy", content)
    else:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def edges(path, **options):
    ids, ends = read_edges(path, {"header": None, "columns": None, "separator": None, "text_ids": False, **options})
    return list(zip(ids[ends[0]].tolist(), ids[ends[1]].tolist()))


class EdgeLists(unittest.TestCase):
    def test_numbers_as_people_save_them(self):
        for text in [
            "10,20\n20,3000\n3000,10",
            "\ufeffsrc,dst\r\n10,20\r\n\r\n20, 3000\r\n,\r\n3000,10\r\n",
            "# Nodes: 3\n% more\n10\t20\n# again\n20\t3000\n3000\t10\n",
            "  10   20\n20\t3000 \n3000 10\n",
            "sep=;\nvon;nach;Gewicht\n10;20;0,5\n20;3000;1,5\n3000;10;2\n",
            "Report,\n,\na,b\n10,20\n20,3000\n3000,10\n",
            "weight|Target|Source\n1|20|10\n1|3000|20\n1|10|3000\n",
            ",a,b\n0,10,20\n1,20,3000\n2,3000,10\n",
            "id,a,b\n0,10,20\n1,20,3000\n2,3000,10\n",
            '"10","20"\r"20","3000"\r"3000.0","10"\r',
            "\n".join(f"{one:.18e} {other:.18e}" for one, other in NUMBERS),
        ]:
            with self.subTest(text):
                self.assertEqual(edges(save(text)), NUMBERS)
        self.assertEqual(edges(save(gzip.compress(b"10 20\n20 3000\n3000 10\n"), "f.txt.gz")), NUMBERS)

    def test_names(self):
        rows = "Zoë,New York\nNew York , NA\nNA,Zoë\n"
        for text in [rows, "from,to\n" + rows, "person,friend\n# a, b\n" + rows]:
            with self.subTest(text):
                self.assertEqual(edges(save(text)), NAMES)
        self.assertEqual(edges(save("x,y\n" + rows), header=True), NAMES)
        self.assertEqual(edges(save('C#,"#rust"\n"#rust",C#\n')), [("C#", "#rust"), ("#rust", "C#")])
        self.assertEqual(edges(save("007,7\n7,07\n")), [("007", "7"), ("7", "07")])
        self.assertEqual(edges(save(f"{2**64},1\n1,2\n")), [(str(2**64), "1"), ("1", "2")])
        self.assertEqual(edges(save("1,2\n2,x\n"), text_ids=True), [("1", "2"), ("2", "x")])
        self.assertEqual(edges(save("a is b\nb is a\n"), columns=["1", "3"]), [("a", "b"), ("b", "a")])

    def test_numpy(self):
        for array in (np.array(NUMBERS), np.array(NUMBERS, np.uint32).T, np.array(NUMBERS, float)):
            self.assertEqual(edges(save(array)), NUMBERS)
        self.assertEqual(edges(save(np.array(NAMES))), NAMES)
        np.savez("f.npz", dst=[20, 3000, 10], src=[10, 20, 3000])
        self.assertEqual(edges("f.npz"), NUMBERS)

    def test_a_fault_is_named(self):
        for content, cause in [
            ("# c\n1,2\n\n2,x\n3,1\n", "line 4: `x` is no whole number"),
            ("1,2\n2,3.000\n3,1\n", "line 2: `3.000`"),
            ("1,2\n#N/A,3\n#REF!,1\n2,3\n3,1\n", "line 2: `#N/A`"),
            ("1,2\n2\n3,1\n", "line 2: it has 1 field"),
            ("1,2\n2,3,4\n3,1\n", "line 2: it has 3 field"),
            ("a,b\nb,\nb,a\n", "line 2: an id is missing"),
            ('a,b\nb,"c\nb,a\nc,a"\n', "line 2: a quote is not closed"),
            ("a,b\n#c,a\nb,a\n", "line 2: this may be a comment or a row"),
            ("x,y\na,b\nb,a\n", "line 1: `x` and `y` are in no other row"),
            ("u,v\nv,w\n", "line 1: it looks like a header"),
            ("a is b\nb is a\n", "--columns 1,3"),
            ("src,dst\n", "no edges"),
            ("1,2\n".encode("utf-16"), "not UTF-8"),
            (np.array([[1, 2], [2, 2.5], [3, 1]]), "row 2: 2.5 is no id"),
            (np.zeros((3, 3)), r"shape \(3, 3\)"),
        ]:
            with self.subTest(content), self.assertRaisesRegex(InputError, cause):
                edges(save(content))

    def test_lines_are_counted_across_blocks(self):
        self.addCleanup(setattr, distgl_delimited, "BLOCK_CHARACTERS", distgl_delimited.BLOCK_CHARACTERS)
        distgl_delimited.BLOCK_CHARACTERS = 64
        start = "# comment\n" * 20 + "src,dst\n" + "".join(f"{n},{n + 1}\n" for n in range(500))
        self.assertEqual(edges(save(start)), [(n, n + 1) for n in range(500)])
        for row in ("1,2.5", "1,", "1,2,3", f"1,{2**63}", "1,nan"):
            with self.subTest(row), self.assertRaisesRegex(InputError, "line 522: "):
                edges(save(f"{start}{row}\n1,2\n"))


class Nodes(unittest.TestCase):
    def rows(self, ids, content, listing=None):
        ids = np.array(ids, object if isinstance(ids[0], str) else np.int64)
        data = NodeData(save(content), ids)
        nodes, _ = order_nodes(ids, [data], listing and save(listing, "ids.txt"))
        return dict(zip(nodes.tolist(), typed("label", data.for_nodes(nodes), "f")[0].tolist()))

    def test_each_node_gets_its_row(self):
        self.assertEqual(self.rows([5, 70], np.array([1, 2])), {5: 1, 70: 2})
        self.assertEqual(self.rows([0, 2], np.array([1, 2, 3])), {0: 1, 1: 2, 2: 3})
        self.assertEqual(self.rows(["a", "b"], np.array([1, 2, 3]), "b\nc\na\n"), {"b": 1, "c": 2, "a": 3})
        self.assertEqual(self.rows([5, 70], "id;class\r\n70;1\r\n5;2\r\n"), {5: 2, 70: 1})
        self.assertEqual(self.rows(["a", "b"], "b,cat\na,dog\n"), {"a": 1, "b": 0})

    def test_rows_that_do_not_fit_are_refused(self):
        for ids, content, cause in [
            ([0, 1], np.zeros(3), "has 3 rows, but the graph has 2 nodes"),
            (["a", "b"], np.zeros(2), "not known which row"),
            ([5, 70], "5,1\n5,2\n", "lists the node `5` twice"),
            ([5, 70], "5,1\n6,2\n", "lacks 1 of the graph's nodes, such as `70`"),
            ([1, 2, 3, 4], "1,1\n2,x\n3,1\n4,1\n", "line 2: `x` is no number"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(InputError, cause):
                self.rows(ids, content)

    def test_only_labelled_nodes_are_split(self):
        masks = draw_masks(np.array([-1] * 5 + [0] * 10), 15, [0.8, 0.1, 0.1])
        self.assertEqual([mask.sum() for mask in masks.values()], [8, 1, 1])
        self.assertEqual(sum(masks.values()).tolist(), [0] * 5 + [1] * 10)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    unittest.main(buffer=True)
