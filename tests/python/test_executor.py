"""How the executor compiles scripts, and how it confirms a change's premises."""

import ast
import hashlib
import json
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from node_scripts import SCRIPTS, load

# The executor closes all other descriptors as it starts.
with mock.patch("os.closerange"):
    core = load("distgl_core")
premises = load("distgl_premises")


class LateCompiling(unittest.TestCase):
    def test_two_blank_lines_stand_only_between_a_scripts_statements_and_around_each_function(self):
        for script in (script for script in SCRIPTS if script.parent.name == "node"):
            parts = [(part, ast.parse(part).body) for part in script.read_bytes().split(b"\n\n\n")]
            whole = ast.parse(script.read_bytes()).body
            self.assertEqual([ast.dump(it) for _, body in parts for it in body], list(map(ast.dump, whole)), script)
            self.assertEqual({len(body) for part, body in parts if part.startswith(b"def ")} - {1}, set(), script)

    def test_a_function_is_compiled_by_its_first_call_and_sees_the_scripts_names(self):
        names = {}
        core.define(b"A = 1\n\n\ndef add(b=A):\n    return A + b\n\n\ndef unused(:\n\n\nimported = add\n", names)
        names["A"] = 10
        self.assertEqual([names["imported"](b=2), names["imported"](3), names["add"](4)], [12, 13, 14])


class Premises(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = Path(folder.name, "file")
        self.file.write_text("one")
        stat = {"path": str(self.file), "follow": True, "checksum": None}
        self.status = self.premise("stat", stat, b"")
        self.content = self.premise("read", {"path": str(self.file)}, b"one")

    def premise(self, function, arguments, output):
        question = {"script": "distgl_read", "function": function, "arguments": arguments}
        result = json.loads(json.dumps(core.invoke(premises.Listener(), question)))
        return {"question": question, "result": result, "output": hashlib.sha1(output).hexdigest()}

    def test_reading_a_file_does_not_outdate_it(self):
        self.status["result"]["atime"] -= 100
        self.assertEqual([premises.holds(self.status), premises.holds(self.content)], [True, True])

    def test_another_mode_content_or_absence_does(self):
        os.chmod(self.file, 0o400 | 0o001)
        self.assertEqual([premises.holds(self.status), premises.holds(self.content)], [False, True])
        self.file.unlink()
        self.assertFalse(premises.holds(self.content))
        self.file.write_text("two")
        self.assertFalse(premises.holds(self.content))
