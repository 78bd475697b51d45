"""What a new venv takes over from the old one must outlive that one."""

import shutil
import tempfile
import unittest
from pathlib import Path

from node_scripts import load

carry_over = load("carry_over")


class PythonTest(unittest.TestCase):
    def test_a_linked_python_names_only_its_new_place(self):
        with tempfile.TemporaryDirectory() as folder:
            old, new = Path(folder, "old"), Path(folder, "new")
            (old / "3.12.1/__pycache__").mkdir(parents=True)
            (old / "3.12.1/os.py").write_text("same")
            (old / "3.12.1/_sysconfigdata_x.py").write_text(f"prefix = '{old}/3.12.1'")
            (old / "3.12.1/__pycache__/_sysconfigdata_x.pyc").write_text(str(old))
            (old / "3.12").symlink_to(old / "3.12.1")
            inode = (old / "3.12/os.py").stat().st_ino

            carry_over.link_python(old, new)
            self.assertIn(str(old), (old / "3.12/_sysconfigdata_x.py").read_text())
            shutil.rmtree(old)
            self.assertEqual((new / "3.12/os.py").stat().st_ino, inode)
            self.assertEqual((new / "3.12/_sysconfigdata_x.py").read_text(), f"prefix = '{new}/3.12.1'")
            self.assertEqual(list((new / "3.12/__pycache__").iterdir()), [])
