//! A venv's life: made, changed, exported, used and removed.

use crate::site::{Site, VENVS};
use crate::support::{HUB, eventually};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_venv_changes_on_all_nodes_or_none_and_comes_back_from_its_export() {
    let site = Site::new(3);
    site.env("sync gnn").exits(1).says("has no `gnn` to sync again");
    site.sync("torch==1.12.1\nnumpy\nnetworkx\n").success().says("gnn is ready on 3 nodes");
    let frozen = site.in_venv("gnn", "pip freeze");
    assert_eq!(frozen, "networkx==3.2.1\nnumpy==2.0.2\ntorch==1.12.1");
    site.env("sync gnn").success().says("up to date");

    // A small change leaves the other versions, and their very files, as they are.
    site.publish("simple", "networkx 3.3");
    let inode = format!("stat -c %i {VENVS}/gnn/lib/*/site-packages/torch/nn.py");
    let before = site.on(2, &inode).stdout;
    let asked = "torch==1.12.1\nnumpy\nnetworkx\nogb\n";
    site.sync(asked).success().says("+ ogb 1.3.6").says("installing 2 of 7");
    assert_eq!(site.on(2, &inode).success().stdout, before);
    assert_eq!(site.version("gnn", "networkx"), "3.2.1");
    site.in_venv("gnn", "pip check");
    let requests = site.requests();
    assert_eq!(requests.matches("/torch-1.12.1-py3-none-any.whl ").count(), 1);
    assert!(requests.lines().all(|line| line.starts_with("10.77.0.1 ")), "{requests}");

    site.sync(&format!("{asked}dgl==0.9.1")).exits(2).says("host3: ").says("Illegal instruction");
    site.sync(&format!("{asked}absent")).exits(2).says("absent was not found");
    site.sync("crashing").exits(2).says("`import crashing` fails: Python was ended by signal 6");
    site.sync("# nothing").exits(1).says("lists no package");
    site.sync("broken").exits(2).says("`import broken` fails").says("--skip-import");
    site.env("sync lax -r requirements.txt --skip-import broken").success();
    site.on(2, &format!("chmod a-w {VENVS}")).success();
    site.sync("numpy").exits(2).says("have switched back").says("host2: [Errno 13]");
    site.on(2, &format!("chmod u+w {VENVS}")).success();
    let frozen = site.in_venv("gnn", "pip freeze");
    assert!(frozen.contains("ogb") && !frozen.contains("dgl"), "{frozen}");

    let lock = site.env("export gnn").success().stdout;
    site.env("sync gnn --upgrade").success().says("networkx 3.2.1 -> 3.3");
    // The index has moved since the export.
    site.write("pylock.toml", lock.replace("/simple/", "/gone/"));
    site.env("sync again --lock pylock.toml").success();
    assert_eq!(site.version("again", "networkx"), "3.2.1");
    site.in_hub("echo >>../www/simple/ogb/ogb-1.3.6-py3-none-any.whl").success();
    site.write("pylock.toml", lock);
    site.env("sync forged --lock pylock.toml").exits(2).says("but its source lists");

    site.on(3, &format!("rm -r {VENVS}/gnn {VENVS}/.gnn.distgl")).success();
    site.env("list").success().says("host1,host2").never_says("forged");
    site.env("sync gnn").success().says("ready");
    let listed: serde_json::Value = serde_json::from_str(&site.env("list --json").stdout).unwrap();
    assert_eq!(listed[1]["packages"]["networkx"], "3.3");
    assert_eq!(listed[1]["nodes"], serde_json::json!(["host1", "host2", "host3"]));
    for name in ["gnn", "lax", "again", "forged"] {
        site.env(&format!("remove {name}")).success();
    }
    assert!((1..=3).all(|host| site.on(host, &format!("ls -A {VENVS}")).stdout.is_empty()));
    site.env("remove gnn").exits(1).says("no node has");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_job_keeps_its_venv_through_a_sync_and_a_removal() {
    let site = Site::new(2);
    site.sync("torch==1.12.1").success();
    let late = "import os, time\n\
                while not os.path.exists('go'): time.sleep(0.1)\n\
                import torch; print('late import of', torch.__version__)";
    site.write_shared("late.py", late);
    site.distgl("launch torch -i inventory.ini --venv gnn --detach -- python late.py").success();

    site.sync("torch==2.1.1").success();
    assert_eq!(site.version("gnn", "torch"), "2.1.1");
    site.env("remove gnn").exits(1).says("host2: a job is using `gnn`");
    site.write_shared("go", "");
    site.distgl("logs -i inventory.ini -f").success().says("1] late import of 1.12.1");

    eventually("the job lets go", || site.env("list --json").stdout.contains("\"in_use\": false"));
    site.env("sync gnn").success();
    site.on(2, &format!("ls {VENVS}/.gnn.distgl | grep -c env-")).says("1");

    site.on(1, &format!("install -d -o ubuntu {VENVS}/mine; touch {VENVS}/mine/work")).success();
    site.env("sync mine -r requirements.txt").exits(1).says("was not made by distgl");
    site.env("remove mine").exits(1).says("distgl did not make");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_files_own_sources_and_hashes_hold_and_its_logins_stay_hidden() {
    let site = Site::new(2);
    site.publish("files/own", "private 1.0");
    site.publish("../work/made", "handmade 2.0");
    site.write("base/limits.txt", "\u{feff}private<2  # not yet\r\n");
    let index = format!("-i http://ada:ZEBRA22@{HUB}/private/files/own\n-c base/limits.txt\n");
    let asked = format!("{index}--find-links made/handmade\nhandmade\nprivate");
    site.sync(&asked).success().never_says("ZEBRA");
    assert_eq!(site.in_venv("gnn", "pip freeze"), "handmade==2.0\nprivate==1.0");
    site.env("export gnn").success().says("path = \"made/handmade/").never_says("ZEBRA");
    site.sync(&asked).success().says("up to date");
    site.env("sync gnn").success().says("up to date");
    site.env("sync gnn --upgrade").exits(2).says("keeps none that hold a login");
    site.sync(&format!("{index}private==3")).exits(2).says("private==3").never_says("ZEBRA");
    site.write("other.txt", "networkx");
    let flag = format!("-e pip_index_url=http://ada:ZEBRA22@{HUB}/private/simple");
    site.env(&format!("sync other -r other.txt {flag}")).success().never_says("ZEBRA");
    site.env("sync other --upgrade").exits(2).says("401");
    (1..=2).for_each(|host| _ = site.on(host, &format!("grep -r ZEBRA {VENVS}")).exits(1));

    let hash = site.in_hub("sha256sum <../www/simple/numpy/numpy-1.26.4*").stdout;
    site.sync(&format!("numpy==1.26.4 \\\n    --hash=sha256:{}", &hash[..64])).success();
    site.sync(&format!("numpy==2.0.2 --hash=sha256:{}", &hash[..64]))
        .exits(2)
        .says("no file of numpy 2.0.2 has a hash");
}
