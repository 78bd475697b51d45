"""The reader of NVIDIA's cards, against stand-ins for nvidia-smi and for the PCI bus."""

import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from node_scripts import load

nvidia = load("distgl_nvidia")

HEADER = "index, uuid, name, driver_version, memory.total [MiB], compute_cap"
P100 = "0, GPU-00000000-1111-2222-3333-444444444444, Tesla P100-PCIE-16GB, 580.178.04, 16384 MiB, 6.0"
NO_MODULE = (
    "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver. "
    "Make sure that the latest NVIDIA driver is installed and running."
)


def says(*lines, code=0):
    return "cat <<'END'\n" + "\n".join(lines) + f"\nEND\nexit {code}\n"


class Reader(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        for patch in (
            mock.patch.object(nvidia, "PCI_DEVICES", str(self.folder / "pci")),
            mock.patch.object(nvidia, "_system", lambda: "ubuntu"),
            mock.patch.object(nvidia, "_branches", lambda: [570]),
            mock.patch.object(os, "get_exec_path", lambda env=None: [folder.name]),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def read(self, script):
        program = self.folder / "nvidia-smi"
        program.write_text("#!/bin/sh\n" + script)
        program.chmod(0o755)
        return nvidia.read()

    def plug(self, name, kind, driver=None):
        device = self.folder / "pci" / name
        device.mkdir(parents=True)
        (device / "vendor").write_text("0x10de\n")
        (device / "class").write_text(kind + "\n")
        if driver:
            (device / "driver").symlink_to("../../drivers/" + driver)

    def test_a_node_with_no_card_of_its_own_starts_no_process(self):
        self.plug("audio", "0x040300")
        self.plug("lent", "0x030200", "vfio-pci")
        with mock.patch.object(nvidia, "_run", side_effect=AssertionError):
            self.assertEqual(nvidia.read(), {"cards": [], "driver": None, "users": [], "problem": None})

    def test_a_card_under_nouveau_gets_the_apt_line_and_the_blacklist(self):
        self.plug("card", "0x030000", "nouveau")
        problem = nvidia.read()["problem"]
        self.assertEqual(problem["kind"], "no_driver")
        self.assertRegex(problem["fix"], "apt-get install .* nvidia-utils-570-server`, put `blacklist nouveau`")

    def test_a_value_that_a_card_lacks_is_none(self):
        found = self.read(says(HEADER, P100, "1, GPU-1, NVIDIA GB10, 580.178.04, [N/A], [Not Supported]"))
        self.assertEqual(found["driver"], "580.178.04")
        values = [(card["memory_mib"], card["compute_capability"]) for card in found["cards"]]
        self.assertEqual(values, [(16384, "6.0"), (None, None)])

    def test_an_old_driver_is_asked_again_without_the_field_that_it_lacks(self):
        refusal = says('Field "compute_cap" is not a valid field to query.', code=2)
        answer = says(HEADER.rpartition(",")[0], P100.rpartition(",")[0])
        found = self.read(f"case $1 in *compute_cap*)\n{refusal};; esac\n{answer}")
        self.assertEqual([card["name"] for card in found["cards"]], ["Tesla P100-PCIE-16GB"])

    def test_each_failure_has_its_words_and_its_fix(self):
        lost = "Unable to determine the device handle for GPU6: 0000:C1:00.0: Unknown Error"
        for script, detail, fix in [
            (says(NO_MODULE, code=9), "couldn't communicate", "apt-get install linux-modules-nvidia-570"),
            (says("Failed to initialize NVML: Driver/library version mismatch", code=18), "mismatch", "reboot:"),
            (says("No devices were found", code=6), "No devices", "apt-get install"),
            (says(HEADER), "No devices", "apt-get install"),
            (says(lost, HEADER, P100, code=255), "GPU6", "xid"),
            (says(HEADER, P100, lost), "fails: Unable to determine", "xid"),
            (says(HEADER, P100.replace("16384 MiB", "[GPU requires reset]")), "requires reset", "xid"),
            ("exit 4", "exit code 4", "/dev/nvidia"),
        ]:
            with self.subTest(detail):
                found = self.read(script)
                self.assertEqual((found["cards"], found["problem"]["kind"]), ([], "broken"))
                self.assertIn(detail, found["problem"]["detail"])
                self.assertIn(fix, found["problem"]["fix"])

    def test_ubuntus_modules_follow_the_kernels_metapackage(self):
        for kernel, files, modules in [
            ("6.8.0-1021-aws", [], "580-server-aws "),
            ("6.8.0-52-generic", ["linux-image-generic-hwe-22.04.list"], "580-server-generic-hwe-22.04 "),
        ]:
            self.assertIn("linux-modules-nvidia-" + modules, nvidia.ubuntu_packages(kernel, [570, 580, 595], files))
