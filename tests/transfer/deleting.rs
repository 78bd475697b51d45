//! What `--delete` refuses, keeps, and asks about.

use crate::route::Route;
use crate::shared_lab;
use crate::support::{DISTGL, Lab, Running, WORKSPACE};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_home_folder_is_refused_however_it_is_named() {
    let lab = shared_lab(1);
    lab.write("project/a", "");
    lab.write_shared("a", "");
    lab.on(1, "ln -s /home/ubuntu /tmp/home; mkdir /mnt/home; mount --bind /home/ubuntu /mnt/home")
        .success();
    let refused = |command: &str| {
        lab.distgl(&format!("{command} -i hosts --delete -n")).exits(1).says("the home folder");
    };
    for target in ["..", "~", "/", "/home/", "workspace/..", "/tmp/home", "/mnt/home"] {
        refused(&format!("push project {target} --every-node"));
        refused(&format!("push project {target} --every-node -b"));
    }
    refused("push project /home/ubuntu --every-node -b");
    refused("push project --workspace /home/ubuntu");
    let home = lab.in_hub("echo -n $HOME").stdout;
    for target in [&home, &format!("{home}/.."), &format!("{home}/none/..")] {
        refused(&format!("pull . {target}"));
    }
    lab.distgl("push -i hosts project own --every-node --delete").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn an_empty_string_is_no_path() {
    let lab = shared_lab(1);
    lab.write("project/a", "");
    lab.write_shared("kept", "");
    for command in [
        "push project ''",
        "push project '' --every-node",
        "push project --workspace ''",
        "push project --exclude ''",
        "pull '' project",
    ] {
        lab.distgl(&format!("{command} -i hosts --delete")).exits(1).says("an empty string");
    }
    for command in ["push ''", "pull . ''"] {
        lab.distgl(&format!("{command} -i hosts --delete")).failure();
    }
    lab.in_hub("test -e project/a; test -e ../share/kept").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_destination_may_not_lead_out_through_a_link() {
    let lab = shared_lab(1);
    lab.write("project/a", "");
    lab.write_shared("runs/3/old", "");
    let links = "install -d -o ubuntu /srv/data/sub; touch /srv/data/sub/kept
        ln -s /srv/data out; ln -s runs/3 last; ln -s /srv/data ../away";
    lab.on(1, &format!("cd {WORKSPACE}; {links}")).success();
    lab.in_hub("mkdir -p mine other; touch other/kept; ln -s ../other mine/out").success();
    for command in [
        "push project out",
        "push project out/sub",
        "push project away/sub --every-node",
        "pull runs mine/out",
        "pull runs mine/out/",
    ] {
        lab.distgl(&format!("{command} -i hosts --delete")).exits(1).says("leads out");
    }
    lab.on(1, "test -e /srv/data/sub/kept").success();
    lab.in_hub("test -e other/kept").success();
    lab.distgl("push -i hosts project out/sub").success();
    lab.distgl("push -i hosts project last --delete").success().says("1 deleted");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn an_empty_source_needs_allow_empty() {
    Route::both(|route| {
        route.at_destination("touch model");
        route.copy("--delete").exits(1).says("--allow-empty");
        route.at_source("mkdir -p bare .distgl/runs; touch .distgl/runs/1");
        route.copy("--delete").exits(1).says("--allow-empty");
        route.at_source("touch a.tmp");
        route.copy("--delete --exclude '*.tmp'").exits(1).says("--allow-empty");
        assert_eq!(route.arrived(), "model");
        route.copy("--delete --allow-empty --exclude '*.tmp'").success().says("1 deleted");
    });
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn one_nodes_refusal_stops_all_nodes() {
    let lab = Lab::light(2);
    lab.write("back/host1/old", "");
    lab.write("back/host2/old", "");
    lab.on(1, "mkdir /tmp/out; touch /tmp/out/new").success();
    lab.on(2, "mkdir /tmp/out").success();
    lab.distgl("pull -i inventory.ini --every-node /tmp/out back --delete").exits(1).says("host2");
    assert_eq!(lab.in_hub("echo back/*/*").stdout, "back/host1/old back/host2/old\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_files_in_use_are_never_deleted() {
    let lab = shared_lab(1);
    lab.write_shared("result", "");
    let make = "mkdir -p p/conf p/group_vars; cp hosts p/conf/real; ln -s conf/real p/hosts; cd p
        echo 'a: 1' | tee conf/site.yml >group_vars/all.yml; echo pw >key; touch conf/stale stale";
    lab.in_hub(make).success();
    let flags = "-i p/hosts -e @p/conf/site.yml --vault-password-file p/key --delete";
    lab.distgl(&format!("pull . p {flags}")).success().says("not deleting").says("2 deleted");
    let files = lab.in_hub("cd p; find . ! -type d -printf '%P\\n' | sort | xargs").stdout;
    assert_eq!(files, "conf/real conf/site.yml group_vars/all.yml hosts key result\n");

    // The controller shares the workspace, and both the inventory and the source lie in it.
    lab.write_shared("code/train.py", "");
    lab.in_hub("cp hosts ../share/hosts").success();
    lab.distgl("push -i ../share/hosts ../share/code --delete").success().says("1 deleted");
    lab.in_hub("cd ../share; test -e hosts; test -e code/train.py; test ! -e result").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_terminal_is_asked_before_most_of_a_folder_goes() {
    Route::both(|route| {
        let answer = |typed: &str| {
            let line = format!("{DISTGL} {}", route.arguments("--delete"));
            let mut script = route.lab.command("script");
            script.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
            Running::start_with_input(&mut script, typed).wait()
        };
        route.at_source("touch a b new");
        route.at_destination("touch a b x y z");
        answer("n\n").exits(1).says("would remove 3 of 5 files");
        assert_eq!(route.arrived(), "a b x y z");
        answer("y\n").success();
        assert_eq!(route.arrived(), "a b new");
        route.at_destination("touch x");
        answer("n\n").success().never_says("would remove");
    });
}
