//! `/var/lib/distgl`, a venv and a wheelhouse of 0.1.0, under today's `setup`.

use std::fs;

use crate::support::{Lab, Outcome};
use crate::{bare_lab, fixture, lab_after_setup, read};

const STEPS: &str = "--tags ssh,nfs,python,dgl";

#[track_caller]
fn assert_stored_versions_are_in_use(lab: &Lab) {
    let python = "import dgl, sys, torch; print(dgl.__version__, torch.__version__, sys.prefix)";
    for host in [1, 2] {
        let seen = lab.in_hub(&format!("ssh host{host} \"python -c '{python}'\"")).success();
        assert_eq!(seen.stdout, "1.1.3 2.1.1 /home/ubuntu/venvs/research\n");
    }
}

#[track_caller]
fn assert_no_index_was_asked(lab: &Lab, outcome: &Outcome) {
    let requests = lab.requests();
    assert!(!requests.contains("/simple") && !requests.contains(".whl"), "{requests}\n{outcome}");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn setup_keeps_the_remembered_settings_and_the_venv() {
    let lab = lab_after_setup("");
    lab.serve("v1.1.3/launch.py", "# from the remembered URL\n");
    let outcome = lab.distgl(&format!("setup {STEPS}")).success().never_says("rebuilding");
    assert_no_index_was_asked(&lab, &outcome);
    assert_stored_versions_are_in_use(&lab);
    for host in [1, 2] {
        lab.on(host, "readlink /home/ubuntu/venvs/research").says("/env-released\n");
        lab.on(host, "test ! -e /home/ubuntu/workspace -a ! -e /home/ubuntu/venvs/dgl").success();
    }
    let launcher = fs::read_to_string(lab.path("share/launch.py")).unwrap();
    assert_eq!(launcher, "# from the remembered URL\n");
    // Whatever that run stored in place of the old state says the same.
    lab.distgl(&format!("setup {STEPS}")).unchanged();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn status_reads_the_stored_settings_and_teardown_says_what_it_cannot_know() {
    let lab = lab_after_setup("");
    lab.on(2, "echo '10.77.0.2 host2 # distgl' >>/etc/hosts").success();
    lab.distgl("status").success().says("dgl 1.1.3").says("/home/ubuntu/graphs");
    lab.distgl("teardown --yes").success().says("did not note what was there before");
    lab.on(2, "test ! -e /var/lib/distgl && ls -A ~ubuntu/venvs").success().never_says("research");
    lab.on(2, "cat /etc/hosts").says("10.77.0.2 host2\n").never_says("distgl");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_colleague_who_comes_first_gets_the_stored_settings_and_leaves_them_to_their_user() {
    let lab = lab_after_setup("--wheels tools");
    let with_login = "sed -i 's|http://|http://me:ZEBRA22@|' /var/lib/distgl/python.json";
    for host in [1, 2] {
        lab.on(host, with_login).success();
        lab.add_user(host, "ada");
    }
    lab.distgl("setup --tags python --check -e ansible_user=ada")
        .success()
        .says("torch==2.1.1 numpy<2 dgl==1.1.3 packaging networkx into /home/ada/venvs/research");
    lab.on(1, "test ! -e /var/lib/distgl/users").success();

    lab.distgl("setup --tags network -e ansible_user=ada").success();
    lab.on(2, "cat /var/lib/distgl/python.json").says(r#""version": 2"#).says(r#""ubuntu""#);
    lab.on(2, "su ada -c 'grep -rs ZEBRA /var/lib/distgl'").never_says("ZEBRA");
    lab.on(2, "su ubuntu -c 'cat /var/lib/distgl/users/ubuntu/python.json'").says("ZEBRA");
    lab.distgl(&format!("setup {STEPS}")).success().never_says("rebuilding");
    assert_stored_versions_are_in_use(&lab);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_wheelhouse_installs_with_no_index() {
    let lab = bare_lab("--wheels tools");
    let pip = fs::read_dir(lab.path("www/simple/pip")).unwrap();
    for file in fs::read_dir(fixture("wheelhouse")).unwrap().chain(pip).map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        lab.write(&format!("wheelhouse/{name}"), fs::read(file.path()).unwrap());
    }
    lab.write("settings.yml", read("settings.yml"));
    let outcome =
        lab.distgl(&format!("setup {STEPS} -e settings.yml -e wheelhouse=wheelhouse")).success();
    assert_no_index_was_asked(&lab, &outcome);
    assert_stored_versions_are_in_use(&lab);
    let launcher = fs::read_to_string(lab.path("share/launch.py")).unwrap();
    assert_eq!(launcher, read("wheelhouse/launch-1.1.3.py"));
}
