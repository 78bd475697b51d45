"""What setup, update and restart plan, and refuse, from the nodes' surveys."""

import unittest
from unittest import mock

from node_scripts import load
from surveys import survey
from test_packages import DEFAULTS

planner = load("plan")

RUN = {
    "command": "setup",
    "tags": ["all"],
    "skip_tags": [],
    "selected": ["a", "b"],
    "retired": [],
    "force": False,
    "has_mount_username": True,
    "has_mount_password": True,
}
WORKSPACE = {"workspace": "~/workspace", "sharing": "nfs", "mount_src": "", "mount_domain": "", "mount_ops": ""}
SOURCES = {"pip_index_url": "", "pytorch_index_url": "https://ada:old@mirror.test/cpu", "dgl_find_links_url": ""}
CIFS = {"sharing": "cifs", "mount_src": "//nas/share"}
LOCK = {"wanted": load("packages").wanted(DEFAULTS), "wheels": ["torch-1.12.1-py3-none-any.whl"]}
OPTIONS = {"slurm": False, "spark": False, "cluster_users": [], "extra_apt_packages": []}
PARTS = (RUN, DEFAULTS, WORKSPACE, SOURCES, OPTIONS)


def plan(a=(), b=(), remembered=(), known=(), people=(), **changes):
    """The plan for the master `a` and the worker `b`. Each further argument replaces a setting or a part of the run."""
    parts = [{key: changes.pop(key, value) for key, value in part.items()} for part in PARTS]
    assert not changes, changes
    return planner.plan(
        run=parts[0],
        inventory=[["a", "10.0.0.1", ""], ["b", "10.0.0.2", ""]],
        surveyed=[survey("a", "10.0.0.1", **dict(a)), survey("b", "10.0.0.2", **dict(b))],
        recalled={
            "settings": dict(remembered),
            "nodes": dict(known),
            "options": {"people": dict(people)},
            "warnings": [],
        },
        package_settings=parts[1],
        package_sources=parts[3],
        workspace_settings=parts[2],
        option_settings=parts[4],
    )


def problems(**changes):
    return "\n".join(plan(**changes)["problems"])


class WorkspaceTest(unittest.TestCase):
    def test_workers_mount_the_masters_workspace(self):
        made = plan()
        self.assertEqual((made["problems"], made["serves_nfs"], made["mounts"]["a"]), ([], True, {}))
        self.assertEqual(made["mounts"]["b"]["source"], "10.0.0.1:/home/ubuntu/workspace")

    def test_a_path_is_one_word_in_fstab_and_exports(self):
        spaced = {"workspace": {"path": "/my work", "real": "/my work"}}
        made = plan(a=spaced, b=spaced)
        line = made["mounts"]["b"]["fstab_line"]
        self.assertEqual(line.split()[:3], ["10.0.0.1:/my\\040work", "/my\\040work", "nfs"])
        self.assertRegex(line, made["mounts"]["b"]["fstab_pattern"])
        self.assertEqual(made["export"], "/my\\040work")

    def test_another_users_export_and_mount_stay(self):
        ada = "/home/ada/w 10.0.0.9(rw)"
        exporting = {"workspace": {"others_exports": [ada, "/home/ubuntu/workspace 10.0.0.9(rw)"]}}
        made = plan(a=exporting, b={"workspace": {"others_mounts": {"/home/ada/w": {"user": "ada", **WORKSPACE}}}})
        self.assertEqual([line.partition("(")[0][-1] for line in made["exports"]], ["9", "2"])
        self.assertEqual(plan(a={"workspace": {"others_exports": [ada]}}, **CIFS)["exports"], [ada])
        stale = made["stale_fstab_lines"]["b"]
        self.assertRegex("m:/old /home/ada/w2 nfs hard,x-distgl 0 0", stale)
        for line in (
            "m:/w /home/ada/w nfs hard,x-distgl 0 0",
            "m:/x /x nfs hard 0 0",
            made["mounts"]["b"]["fstab_line"],
        ):
            self.assertNotRegex(line, stale)

    def test_two_users_share_an_nfs_mount_but_no_cifs_mount(self):
        taken = {"workspace": {"others_mounts": {"/home/ubuntu/workspace": {"user": "ada", **WORKSPACE}}}}
        self.assertEqual(problems(b=taken), "")
        self.assertIn("where ada's workspace is mounted", problems(b=taken, **CIFS))

    def test_each_node_mounts_a_cifs_share_as_its_own_user(self):
        made = plan(b={"uid": 1001}, sharing="cifs", mount_src="\\\\nas\\share\\", mount_domain="lab")
        self.assertEqual(made["problems"], [])
        self.assertEqual(made["mounts"]["a"]["source"], "//nas/share")
        self.assertEqual(made["mounts"]["b"]["options"], "uid=1001,gid=1000,domain=lab")

    def test_a_remembered_cifs_share_still_needs_its_password(self):
        self.assertIn("without mount_password;", problems(has_mount_password=False, **CIFS))

    def test_a_mount_never_hides_files(self):
        full = {"workspace": {"exists": True, "usable": True, "files": ["thesis.tex"]}}
        self.assertIn("(thesis.tex) that the NFS mount would hide", problems(b=full))
        self.assertIn("the CIFS mount would hide", problems(a=full, **CIFS))
        self.assertEqual(problems(a=full), "")
        self.assertEqual(problems(b=full, sharing="existing"), "")

    def test_only_distgls_own_mount_is_replaced(self):
        mounted = {"exists": True, "mount": {"type": "nfs4", "source": "old:/w"}}
        self.assertIn("already a mount of old:/w", problems(b={"workspace": mounted}))
        self.assertEqual(problems(b={"workspace": {**mounted, "previous": "/home/ubuntu/workspace"}}), "")

    def test_the_masters_workspace_must_be_writable(self):
        self.assertIn("not a folder that ubuntu can write to", problems(a={"workspace": {"exists": True}}))

    def test_paths_are_judged_as_each_node_expanded_them(self):
        self.assertIn("holds the home folder on b", problems(b={"workspace": {"path": "/home"}}))
        self.assertIn("workspace is '~nobody/w'", problems(b={"workspace": {"path": "~nobody/w"}}))

    def test_nfs_needs_one_uid_that_is_not_roots(self):
        self.assertIn("`usermod -u 1000 ubuntu` on b", problems(b={"uid": 1001}))
        self.assertIn("NFS does not let root write", problems(a={"uid": 0}, b={"uid": 0}))
        self.assertEqual(problems(b={"uid": 1001}, sharing="existing"), "")


class EnvironmentTest(unittest.TestCase):
    def test_apt_gets_only_what_each_node_lacks(self):
        self.assertEqual(
            plan(b={"installed": ["libgomp1"]})["missing_packages"],
            {
                "a": ["openssh-client", "nfs-kernel-server", "python3.9-venv", "libgomp1"],
                "b": ["nfs-common", "python3.9-venv"],
            },
        )
        self.assertEqual(plan(tags=["nfs"], **CIFS)["missing_packages"]["b"], ["cifs-utils", "keyutils"])

    def test_the_masters_lock_holds_until_other_packages_are_wanted(self):
        built = {"virtualenv": {"lock": LOCK}}
        self.assertEqual(plan(a=built)["environment"]["lock"], LOCK)
        self.assertEqual(plan(a=built, extra_pip_packages="ogb")["environment"]["lock"], {})
        self.assertEqual(plan(b=built)["environment"]["lock"], {})

    def test_another_source_resolves_again_but_another_password_does_not(self):
        locked = {"a": {"virtualenv": {"lock": {**LOCK, "sources": load("locks").sources_digest(SOURCES)}}}}
        released = {"a": {"virtualenv": {"lock": LOCK}}, "remembered": SOURCES}
        for cluster in (locked, released):
            self.assertTrue(
                plan(pytorch_index_url="https://ada:new@mirror.test/cpu/", **cluster)["environment"]["lock"]
            )
            self.assertFalse(plan(pytorch_index_url="https://mirror.test/cu116", **cluster)["environment"]["lock"])

    def test_apt_is_not_asked_for_a_python_that_the_lock_brings(self):
        built = {"virtualenv": {"lock": {**LOCK, "python": "cpython.tar.gz"}}}
        self.assertEqual(plan(a=built)["missing_packages"]["b"], ["nfs-common", "libgomp1"])

    def test_wheels_must_suit_the_oldest_node(self):
        self.assertEqual(plan(a={"glibc": "2.39"})["environment"]["machine"]["glibc"], "2.31")

    def test_versions_that_one_node_cannot_run_are_refused_with_the_nearest(self):
        said = problems(b={"glibc": "2.41"})
        self.assertIn("glibc 2.41, as on b; set dgl_version=1.1.3 and pytorch_version=2.1.1", said)

    def test_versions_are_judged_with_the_remembered_ones(self):
        self.assertIn("does not work with PyTorch 1.12.1", problems(dgl_version="2.1.0"))

    def test_a_venv_is_distgls_own_and_outside_the_workspace(self):
        self.assertIn("on b was not made by distgl", problems(b={"virtualenv": {"foreign": True}}))
        self.assertIn("on b is a project's venv", problems(b={"virtualenv": {"lock": {"source": "needs.txt"}}}))
        self.assertIn("on b is ada's venv", problems(b={"virtualenv": {"other_owner": "ada"}}))
        self.assertIn("inside the workspace", problems(b={"virtualenv": {"path": "/home/ubuntu/workspace/v"}}))

    def test_the_nodes_have_one_kind_of_processor(self):
        self.assertIn("mix aarch64 and x86_64", problems(b={"architecture": "aarch64"}))

    def test_python_executable_sets_the_version(self):
        old, new = ({"python": {"version": version}} for version in ("3.8", "3.10"))
        made = plan(a=new, b=new, python_executable="/opt/python")
        self.assertEqual((made["python_version"], made["missing_packages"]["b"]), ("3.10", ["nfs-common", "libgomp1"]))
        self.assertIn("make the nodes equal", problems(a=old, b=new, python_executable="/opt/python"))
        self.assertIn("change one", problems(a=new, b=new, python_executable="/opt/python", python_version="3.8"))


class RunTest(unittest.TestCase):
    def test_a_running_job_stops_what_could_disturb_it(self):
        busy = {"jobs": ["7"]}
        self.assertIn("job 7 is running on b, and update could", problems(b=busy, command="update"))
        self.assertEqual(problems(b=busy, tags=["network", "ssh"]), "")
        self.assertEqual(problems(b=busy, force=True), "")

    def test_restart_restores_only_what_setup_made(self):
        self.assertEqual(plan(command="restart")["parts"], ["system"])
        made = plan(command="restart", remembered=WORKSPACE, known={"a": {"address": "10.0.0.1"}})
        self.assertEqual(made["parts"], ["system", "network", "nfs"])

    def test_a_run_without_the_master_cannot_change_the_cluster(self):
        joining = {"selected": ["b"], "a": {"virtualenv": {"lock": LOCK}}}
        self.assertEqual(problems(remembered=WORKSPACE, **joining), "")
        self.assertIn("does not share this workspace yet", problems(**joining))
        self.assertIn("all nodes must agree", problems(remembered=WORKSPACE, extra_pip_packages="ogb", **joining))

    def test_new_packages_under_a_limit_get_a_warning(self):
        with mock.patch.object(planner, "warn") as warn:
            plan(selected=["a"], remembered=WORKSPACE)
        self.assertIn("keep their old packages", warn.call_args[0][0])
