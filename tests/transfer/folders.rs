//! What arrives, what is sent again, and what is deleted. Most rules hold in both directions.

use crate::route::Route;
use crate::shared_lab;
use crate::support::Lab;

const TREE: &str = r#"
    mkdir -p code/deep empty locked
    echo one >code/a.py; echo two >code/deep/b.py; : >nothing; echo kept >locked/file
    head -c 1000000 /dev/urandom >data.bin
    echo odd >$'-a "b" $(c)\nd'; echo latin >$'caf\xe9'
    ln -s code/a.py link; ln -s /nowhere dangling; ln -s code folder-link
    chmod 750 code/a.py; chmod 600 data.bin; chmod 555 locked
    touch -d '2001-02-03 04:05:06.789' code/a.py code/deep; touch -d 1960-01-01 nothing
"#;

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_tree_arrives_whole_and_only_changes_are_sent_again() {
    Route::both(|route| {
        route.at_source(TREE);
        route.copy("").success().says("copied 10 files");
        route.assert_equal();
        route.copy("").success().says("copied 0 files (0 B), 10 unchanged");

        route.at_source("echo TWO >code/deep/b.py; echo new >locked/new; chmod 644 data.bin; ln -sfn empty link");
        route.copy("").success().says("copied 3 files (8 B)");
        route.assert_equal();

        route.at_source("mkfifo pipe");
        route.copy("").success().says("skipping pipe");
    });
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn only_delete_deletes_and_never_records_or_what_is_excluded() {
    Route::both(|route| {
        let files = || route.arrived();
        route.at_source("mkdir sub; touch a sub/skip.pyc");
        route.at_destination(
            "mkdir -p .distgl/runs old/deep; touch .distgl/runs/1 old/deep/b old/c.pyc",
        );
        route.copy("--exclude '*.pyc'").success().says("0 deleted");
        let all = ".distgl/runs/1 a old/c.pyc old/deep/b";
        assert_eq!(files(), all);
        route
            .copy("--delete --dry-run")
            .success()
            .says("delete old/deep/b")
            .says("copy sub/skip.pyc");
        assert_eq!(files(), all);
        route.copy("--delete --exclude '*.pyc'").success().says("2 deleted");
        assert_eq!(files(), ".distgl/runs/1 a old/c.pyc");
    });
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn nothing_is_written_through_a_link_that_is_in_a_folders_place() {
    Route::both(|route| {
        route.at_source("mkdir data; echo new >data/file; echo plain >was-folder");
        route.at_destination(
            "mkdir ../outside was-folder; touch ../outside/old was-folder/x; ln -s ../outside data",
        );
        route.copy("").exits(1).says("is a folder on one side only");
        route.at_destination("test -L data; test -e was-folder/x");
        route.copy("--delete").success();
        route.assert_equal();
        assert_eq!(route.at_destination("ls ../outside"), "old\n");
    });
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_pushed_project_is_what_launch_runs() {
    let lab = shared_lab(2);
    lab.write("project/train.py", "import os; open('out' + os.environ['RANK'], 'w').write('done')");
    lab.write("project/.distgl/runs/7/run.json", "stale");
    lab.distgl("push -i hosts ./project").success();
    lab.distgl("launch torch -i hosts -- python3 train.py").success().says("run 1 succeeded");
    lab.distgl("pull -i hosts out1").success();
    lab.distgl("pull -i hosts .distgl/runs/1").success();
    lab.in_hub("grep done out1; test -s 1/run.json").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn every_node_has_its_own_copy() {
    let lab = Lab::light(2);
    lab.write("data/file", "same");
    lab.distgl("push -i inventory.ini --every-node data '~/scratch/data'").success();
    lab.on(2, "cd ~ubuntu/scratch/data; grep same file; echo own >file; chmod u+s file").success();
    lab.distgl("pull -i inventory.ini --every-node scratch/data back").success();
    lab.in_hub("grep same back/host1/file; grep own back/host2/file; test ! -u back/host2/file")
        .success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn mistakes_are_named() {
    let lab = shared_lab(1);
    lab.write("data/file", "");
    lab.write_shared("file", "");
    for (command, cause) in [
        ("push missing", "cannot push missing"),
        ("push data ../up", "outside the workspace"),
        ("push data file", "is not a folder"),
        ("push data .distgl/runs", "run records"),
        ("push data/file --delete", "--delete needs a folder"),
        ("push data --workspace /none", "the workspace /none does not exist"),
        ("push data . --every-node --delete", "refused for / and the home folder"),
        ("push data --exclude [", "--exclude ["),
        ("pull missing", "does not exist"),
        ("pull .", "name the folder"),
    ] {
        lab.distgl(&format!("{command} -i hosts")).exits(1).says(cause);
    }
}
