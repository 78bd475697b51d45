"""What is refused before any login, from the user's own values alone."""

import unittest

from node_scripts import load

rules = load("rules")

CIFS = {"use_cifs": True, "mount_username": True, "mount_password": True}


def problems(command="setup", tags=(), skip_tags=(), **given):
    return "\n".join(rules.check_given(command, list(tags), list(skip_tags), [given])["problems"])


class PartsTest(unittest.TestCase):
    def test_all_parts_run_unless_tags_pick_some(self):
        for tags in ([], ["all"], ["tagged", "ssh"]):
            self.assertEqual(rules.selected_parts(tags, []), list(rules.PARTS))
        self.assertEqual(rules.selected_parts(["nfs", "ssh"], ["ssh"]), ["nfs"])

    def test_dgl_stands_for_python_too(self):
        self.assertEqual(rules.selected_parts(["dgl"], []), ["python", "dgl"])
        self.assertEqual(rules.selected_parts([], ["dgl"])[:5], ["system", "network", "ssh", "nfs", "people"])


class GivenTest(unittest.TestCase):
    def test_a_version_is_not_held_against_a_default_that_the_nodes_may_have_replaced(self):
        self.assertEqual(problems(dgl_version="2.1.0"), "")
        self.assertEqual(problems(python_version="3.12"), "")
        self.assertEqual(problems(pytorch_version="2.6.0"), "")

    def test_a_pair_of_versions_means_dgl_unless_another_framework_is_named(self):
        pair = {"dgl_version": "2.1.0", "pytorch_version": "1.12.1"}
        self.assertIn("set pytorch_version=2.2.1, or name the framework", problems(**pair))
        self.assertEqual(problems(framework="torch", **pair), "")
        self.assertEqual(problems(framework=None, **pair), "")

    def test_a_python_on_the_nodes_outranks_python_version(self):
        versions = {"python_version": "3.12", "pytorch_version": "1.12.1"}
        self.assertIn("no build for Python 3.12", problems(**versions))
        self.assertEqual(problems(python_executable="/opt/python", **versions), "")

    def test_a_part_that_does_not_run_is_not_judged(self):
        self.assertEqual(problems(skip_tags=["python"], framework="jax"), "")
        self.assertEqual(problems(tags=["ssh"], workspace="work", use_cifs=True), "")
        self.assertEqual(problems("restart", framework="jax", workspace="work"), "")

    def test_paths(self):
        for path, words in [
            ("work", "starts with / or ~"),
            ("/data/$USER", "without $NAME"),
            ("~/a:b", "colons"),
            ("/a\nb", "control characters"),
            ("~/", "holds the home folder"),
            ("/", "holds the home folder"),
        ]:
            for variable in ("workspace", "workspace_path", "virtualenv_path"):
                with self.subTest(path=path, variable=variable):
                    self.assertIn(words, problems(**{variable: path}))
        self.assertEqual(problems(workspace="/it's $(a) é", virtualenv_path="~ada/v"), "")

    def test_workspace_outranks_its_other_spelling(self):
        self.assertEqual(problems(workspace="/w", workspace_path="work"), "")
        self.assertEqual(problems(workspace=None, workspace_path="work"), "")

    def test_the_venv_stays_outside_the_workspace(self):
        self.assertIn("inside the workspace", problems(workspace="~/w/", virtualenv_path="~/w/v"))
        self.assertEqual(problems(workspace="~/w", virtualenv_path="~/w2"), "")

    def test_cifs_needs_its_secrets_each_time_but_its_source_may_be_remembered(self):
        self.assertIn("without mount_username, mount_password, mount_src", problems("restart", use_cifs=True))
        self.assertEqual(problems(**CIFS), "")
        self.assertIn("without mount_src;", problems(mount_src="", **CIFS))

    def test_cifs_settings(self):
        self.assertEqual(problems(mount_src="\\\\nas\\a b", mount_ops="vers=3.0,multiuser", **CIFS), "")
        self.assertIn("//server/share", problems(mount_src="nas", **CIFS))
        self.assertIn("holds a comma", problems(mount_domain="a,b", **CIFS))
        said = problems(mount_ops="vers=3.0,password=hunter22", **CIFS)
        self.assertIn("holds a user or password", said)
        self.assertNotIn("hunter22", said)

    def test_a_problem_of_all_nodes_is_told_once(self):
        self.assertEqual(len(rules.check_given("setup", [], [], [{"framework": "jax"}] * 3)["problems"]), 1)
