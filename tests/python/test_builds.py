"""Which builds setup chooses, from what nvidia-smi says on each node."""

import unittest
from unittest import mock

from node_scripts import load
from test_nvidia import HEADER, NO_MODULE
from test_packages import DEFAULTS
from test_plan import plan

node, nvidia, packages, versions = map(load, ("node", "distgl_nvidia", "packages", "versions"))

# The first is as a user has posted it. The others are written in the same form.
P100 = "Tesla P100-PCIE-16GB, 580.178.04, 16384 MiB, 6.0"
L4 = "NVIDIA L4, 595.91.07, 23034 MiB, 8.9"
OLD_T4 = "Tesla T4, 470.256.02, 15360 MiB, 7.5"
H100 = "NVIDIA H100 80GB HBM3, 535.261.03, 81559 MiB, 9.0"
B200 = "NVIDIA B200, 580.173.02, 183359 MiB, 10.0"
NEWER = {"dgl_version": "1.1.3", "pytorch_version": "2.1.1"}


def having(card, code=0, **changes):
    """A survey's part for a node on which nvidia-smi lists this card, or fails with this text."""
    output = card if code else f"{HEADER}\n0, GPU-0, {card}\n"
    with mock.patch.object(nvidia, "_run", return_value=(code, output)), mock.patch("os.access", return_value=True):
        return {"gpus": nvidia.read(), **changes}


def planned(**changes):
    """The environment, the problems and the warnings, with the default sources."""
    with mock.patch.object(node, "_warnings", []) as warnings:
        made = plan(**{**versions.DEFAULT_SOURCES, **changes})
    return made["environment"], "\n".join(made["problems"]), "\n".join(warnings)


def built(environment):
    sources = {"pip_index_url": "", **versions.DEFAULT_SOURCES, **environment["source_changes"]}
    return {"lock": {"wanted": environment["wanted"], "sources": load("locks").sources_digest(sources)}}


class AutoTest(unittest.TestCase):
    def test_the_build_fits_every_node(self):
        for first, second, settings, expected in [
            (P100, L4, {}, ["torch==1.12.1+cu116", "dgl-cu116==0.9.0", "nvidia-cusparse-cu11"]),
            (L4, H100, NEWER, ["torch==2.1.1", "dgl==1.1.3+cu121", "nvidia-cuda-nvrtc-cu12"]),
            (H100, OLD_T4, NEWER, ["torch==2.1.1+cu118", "dgl==1.1.3+cu118"]),
            (L4, L4, {"dgl_version": "2.4.0", "pytorch_version": "2.4.0"}, ["torch==2.4.0", "dgl==2.4.0+cu121"]),
            (B200, L4, {"framework": "torch", "pytorch_version": "2.7.1"}, ["torch==2.7.1+cu128"]),
            (P100, L4, {"framework": "torch", "pytorch_version": "2.8.0"}, ["torch==2.8.0+cu126"]),
            (L4, L4, {"pytorch_index_url": "http://mirror.test/cu113/"}, ["torch==1.12.1+cu113"]),
        ]:
            with self.subTest(expected):
                environment, *said = planned(a=having(first), b=having(second), **settings)
                self.assertLessEqual(set(expected), set(environment["wanted"]["requirements"]))
                self.assertEqual(said, ["", ""])
                self.assertNotIn("cuda", environment["fallback"]["wanted"])

    def test_each_build_has_its_makers_page(self):
        self.assertEqual(planned(b=having(L4), **NEWER)[0]["source_changes"], {"pytorch_index_url": ""})
        self.assertEqual(versions.torch_index("2.1.1+cu118"), "https://download.pytorch.org/whl/cu118")
        self.assertEqual(versions.dgl_page("1.1.3+cu118", "2.1.1"), "https://data.dgl.ai/wheels/cu118/repo.html")
        self.assertIn("/torch-2.4/cu124/repo.html", versions.dgl_page("2.4.0+cu124", "2.4.0+cu124"))

    def test_without_a_fitting_build_the_cpus_is_taken_and_other_versions_are_named(self):
        for survey, settings, reason, advice in [
            (having(H100), {}, "11.6 has no code for the NVIDIA H100", "-e dgl_version=1.1.3 -e pytorch_version=2.1.1"),
            (having(B200), NEWER, "no code for the NVIDIA B200", "-e framework=torch -e pytorch_version=2.7.0"),
            (having(L4.replace("595", "418")), {}, "needs driver 450.80.02", "upgrade the driver"),
            (having(L4), {"pytorch_version": "1.12.1+cpu"}, "named for torch is for cpu", "would use the cards"),
            (having(L4, virtualenv={"room": 4 << 30}), {}, "b has 4.0 GiB free", "free some"),
        ]:
            with self.subTest(reason):
                environment, problems, warnings = planned(b=survey, **settings)
                self.assertEqual((environment["wanted"], problems), (packages.wanted({**DEFAULTS, **settings}), ""))
                self.assertIn(reason, warnings)
                self.assertIn(advice, warnings)

    def test_nodes_without_cards_hear_nothing_of_them(self):
        environment, *said = planned()
        self.assertEqual(
            (environment["wanted"], environment["fallback"], said), (packages.wanted(DEFAULTS), {}, ["", ""])
        )

    def test_a_driver_that_does_not_answer_gets_its_fix(self):
        environment, problems, warnings = planned(b=having(NO_MODULE, code=9))
        self.assertEqual((environment["wanted"].get("cuda"), problems), (None, ""))
        self.assertIn("b: nvidia-smi fails", warnings)
        self.assertIn("sudo apt-get install", warnings)

    def test_proved_builds_stay_and_never_fall_back(self):
        present = built(planned(a=having(OLD_T4), **NEWER)[0])
        for survey in (having(L4), having(NO_MODULE, code=9), {}):
            self.assertTrue(planned(a={**survey, "virtualenv": present}, **NEWER)[0]["lock"])
        environment = planned(a=having(L4, virtualenv=present), extra_pip_packages="tqdm", **NEWER)[0]
        self.assertEqual((environment["wanted"]["cuda"], environment["fallback"]), ("cu118", {}))

    def test_a_failed_attempt_is_made_again_only_once_something_has_changed(self):
        failure = {"attempt": planned(b=having(L4))[0]["fallback"]["attempt"], "reason": "Error 802"}
        environment, _, warnings = planned(b=having(L4), remembered={"cuda_failure": failure})
        self.assertEqual((environment["wanted"].get("cuda"), environment["cuda_failure"]), (None, failure))
        self.assertIn("Error 802", warnings)
        self.assertTrue(
            planned(b=having(L4.replace("595", "600")), remembered={"cuda_failure": failure})[0]["fallback"]
        )

    def test_a_worker_that_joins_takes_the_masters_builds(self):
        joining = {"selected": ["b"], "tags": ["python"], "a": {"virtualenv": built(planned()[0])}}
        environment, problems, _ = planned(b=having(L4), **joining)
        self.assertEqual((bool(environment["lock"]), problems), (True, ""))


class OverrideTest(unittest.TestCase):
    def test_false_takes_the_cpus_builds_in_silence(self):
        environment, *said = planned(b=having(L4), cuda="false")
        self.assertEqual((environment["wanted"], said), (packages.wanted(DEFAULTS), ["", ""]))

    def test_a_version_is_installed_or_refused(self):
        environment = planned(b=having(L4), cuda="11.8", **NEWER)[0]
        self.assertEqual((environment["wanted"]["cuda"], environment["fallback"]), ("cu118", {}))
        self.assertIn("and b has 470.256.02; set cuda=11.8", planned(b=having(OLD_T4), cuda="12.1", **NEWER)[1])
        self.assertIn("need 10 GiB", planned(b={"virtualenv": {"room": 0}}, cuda="12.1", **NEWER)[1])

    def test_what_no_node_could_have_is_refused_without_one(self):
        said = packages.problems({**DEFAULTS, "cuda": "12.1"})
        self.assertEqual(said, ["PyTorch 1.12.1 has no build for CUDA 12.1; set cuda to 11.3, 11.6, auto or false"])
        self.assertEqual(packages.problems({"cuda": "12.1"}), [])
        self.assertIn("write auto, false, or a version", packages.problems({"cuda": "12"})[0])


class WheelhouseTest(unittest.TestCase):
    def test_it_takes_the_versions_that_setup_would(self):
        unset = {**DEFAULTS, "dgl_version": "", "pytorch_version": ""}
        for architecture, glibc, expected in [
            ("x86_64", "2.31", {}),
            ("x86_64", "2.41", NEWER),
            ("aarch64", "2.31", NEWER),
        ]:
            taken = load("wheelhouse").as_setup_takes(unset, {"architecture": architecture, "glibc": glibc})
            self.assertEqual(taken, {**DEFAULTS, **expected})
