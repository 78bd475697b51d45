"""Which packages each framework gets, and which versions are refused."""

import unittest

from node_scripts import REPOSITORY, load

packages, versions = load("packages"), load("versions")

DEFAULTS = {
    "cuda": "auto",
    "framework": "dgl",
    "dgl_version": "0.9.0",
    "pytorch_version": "1.12.1",
    "python_version": "3.9",
    "python_executable": "",
    "extra_pip_packages": [],
}


def requirements(**changes):
    return packages.wanted({**DEFAULTS, **changes})["requirements"]


def problems(**changes):
    return "\n".join(packages.problems({**DEFAULTS, **changes}))


class WantedTest(unittest.TestCase):
    def test_the_defaults_are_what_existing_clusters_recorded(self):
        # Any difference here makes each of them resolve and build again.
        self.assertEqual(
            packages.wanted({**DEFAULTS, "extra_pip_packages": ["ogb", "networkx"]}),
            {
                "framework": "dgl",
                "python_version": "3.9",
                "requirements": ["torch==1.12.1", "numpy<2", "dgl==0.9.0", "ogb", "networkx"],
            },
        )

    def test_numpy_2_needs_both_a_recent_torch_and_a_recent_dgl(self):
        self.assertIn("numpy", requirements(framework="torch", pytorch_version="2.3.0"))
        self.assertIn("numpy", requirements(dgl_version="2.2.0", pytorch_version="2.3.0"))
        self.assertIn("numpy<2", requirements(framework="torch", pytorch_version="2.2.2"))
        self.assertIn("numpy<2", requirements(dgl_version="1.1.3", pytorch_version="2.3.0"))
        self.assertIn("numpy<2", requirements(framework="pbg", pytorch_version="2.3.0"))

    def test_dgl_gets_what_it_does_not_declare(self):
        self.assertIn("packaging", requirements(dgl_version="1.1.3"))
        self.assertNotIn("pydantic", requirements(dgl_version="1.1.3"))
        self.assertIn("torchdata==0.7.1", requirements(dgl_version="2.1.0"))

    def test_other_frameworks_get_no_dgl(self):
        self.assertEqual(requirements(framework="torch"), ["torch==1.12.1", "numpy<2"])
        self.assertEqual(requirements(framework="pbg")[2:], ["torchbiggraph==1.0.0", "setuptools<80"])

    def test_text_is_split_between_packages_and_not_within_one(self):
        for text, expected in [
            ("ogb,networkx", ["ogb", "networkx"]),
            ("ogb networkx", ["ogb", "networkx"]),
            ("networkx>=3,<4,ogb", ["networkx>=3,<4", "ogb"]),
            ("scipy >= 1.10, ogb", ["scipy >= 1.10", "ogb"]),
            ("ray[data,tune],ogb", ["ray[data,tune]", "ogb"]),
            ("", []),
        ]:
            with self.subTest(text):
                self.assertEqual(requirements(extra_pip_packages=text)[3:], expected)


class VersionsTest(unittest.TestCase):
    def test_a_version_has_three_numbers_and_no_build(self):
        self.assertEqual(versions.parse("2.1"), (2, 1, 0))
        self.assertEqual(versions.parse("1.12+cu116"), (1, 12, 0))

    def test_the_sets_that_are_known_to_train_pass(self):
        for dgl, torch in [("0.9.0", "1.12.1"), ("1.1.3", "2.1.1"), ("2.1.0", "2.2.1+cpu")]:
            self.assertEqual(problems(dgl_version=dgl, pytorch_version=torch), "")

    def test_each_refusal_of_a_pair_names_a_torch_that_passes(self):
        for dgl, torch in [
            ("2.1.0", "1.12.1"),
            ("2.1.0", "2.2.2"),
            ("1.1.3", "1.12.1"),
            ("0.9.0", "1.8.0"),
            ("2.4.0", "2.4.1"),
        ]:
            with self.subTest(dgl=dgl, torch=torch):
                refusal = problems(dgl_version=dgl, pytorch_version=torch)
                self.assertIn(f"DGL {dgl} does not work with PyTorch {torch}", refusal)
                self.assertEqual(problems(dgl_version=dgl, pytorch_version=refusal.rpartition("=")[2]), "")

    def test_the_dgl_version_counts_only_for_dgl(self):
        self.assertEqual(problems(framework="torch", dgl_version="2.1.0"), "")

    def test_pbg_cannot_have_a_torch_that_loads_only_weights(self):
        self.assertEqual(problems(framework="pbg", pytorch_version="2.5.1"), "")
        self.assertIn("cannot load its checkpoints", problems(framework="pbg", pytorch_version="2.6.0"))

    def test_python_must_be_one_that_torch_is_built_for(self):
        self.assertEqual(problems(python_version="3.10"), "")
        self.assertIn("from 3.7 to 3.10", problems(python_version="3.12"))
        self.assertIn("no build for Python 3.1;", problems(python_version="3.1"))

    def test_a_torch_newer_than_the_table_is_allowed(self):
        self.assertEqual(problems(framework="torch", pytorch_version="2.30.0", python_version="3.16"), "")
        self.assertEqual(problems(dgl_version="1.1.3", pytorch_version="2.30.0"), "")
        self.assertIn("set pytorch_version=2.4.0", problems(dgl_version="2.4.0", pytorch_version="2.30.0"))

    def test_a_python_that_is_too_new_gets_the_nearest_set_that_has_it(self):
        self.assertIn("set dgl_version=1.1.3 and pytorch_version=2.1.1", problems(python_version="3.11"))
        self.assertIn("set dgl_version=2.1.0 and pytorch_version=2.2.1", problems(python_version="3.12"))
        said = problems(dgl_version="1.1.3", pytorch_version="2.2.1", python_version="3.12")
        self.assertIn("DGL 1.1.3 has no build for Python 3.12; set python_version to one from 3.8 to 3.11", said)

    def test_a_cuda_build_must_be_of_a_family_that_exists(self):
        self.assertEqual(problems(pytorch_version="1.12.1+cu116"), "")
        self.assertIn("+cu113, +cu116", problems(pytorch_version="1.12.1+cu121"))

    def test_machines_that_cannot_run_the_defaults_get_the_nearest_set(self):
        self.assertEqual(versions.fitting({"architecture": "x86_64", "glibc": "2.39"}), {})
        for machine in ({"architecture": "aarch64", "glibc": "2.31"}, {"architecture": "x86_64", "glibc": "2.43"}):
            fitting = versions.fitting(machine)
            self.assertEqual((fitting["dgl_version"], fitting["pytorch_version"]), ("1.1.3", "2.1.1"))
            self.assertEqual(versions.misfits({**DEFAULTS, **fitting}, machine, "a"), [])

    def test_the_playbooks_have_the_tables_defaults(self):
        defaults = (REPOSITORY / "playbooks/roles/cluster/defaults/main.yml").read_text()
        for value in (*versions.KNOWN_TO_TRAIN[0], *versions.DEFAULT_SOURCES.values()):
            self.assertIn(f"default('{value}')", defaults)

    def test_later_dgls_have_a_page_for_each_torch(self):
        self.assertTrue(versions.dgl_page("2.1.0", "2.2.1").endswith("/wheels/repo.html"))
        self.assertTrue(versions.dgl_page("2.4.0", "2.3.1+cpu").endswith("/wheels/torch-2.3/repo.html"))

    def test_malformed_settings_are_all_named(self):
        said = problems(framework="jax", dgl_version="latest", python_version="3.9.1", extra_pip_packages=["-e ."])
        for words in ("dgl, pbg, torch", "dgl_version is 'latest'", "python_version is '3.9.1'", "holds '-e .'"):
            self.assertIn(words, said)

    def test_a_wheel_and_its_installed_folder_name_one_release(self):
        self.assertEqual(packages.release("Typing_Extensions-4.1+cpu-py3-none-any.whl"), ("typing-extensions", "4.1"))
        self.assertEqual(packages.release("typing.extensions-4.1"), ("typing-extensions", "4.1"))
