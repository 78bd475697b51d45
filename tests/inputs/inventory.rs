//! Mistakes in inventories, and changes to one during a run.

use distgl::inventory::Inventory;
use distgl::map;
use distgl::yaml::Loader;

use crate::{Folder, assert_refused, assert_warns, inventory, variables, warnings};

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, cause, line) in [
        ("[master]\n<YOUR_MASTER_IP>", "is a placeholder", 2),
        ("[master]\n<master ip>", "is a placeholder", 2),
        ("a ansible_host=<IP>", "is a placeholder", 1),
        ("all:\n  hosts:\n    <IP>:", "is a placeholder", 3),
        ("“node1”", "curly quotes", 1),
        ("a motd=“two words”", "curly quotes", 1),
        ("-oProxyCommand", "starts with `-`", 1),
        ("a ansible_host=-v", "starts with `-`", 1),
        ("[a]\n- node", "starts with `-`", 2),
        ("[a]\nnode\u{200b}", "invisible character", 2),
        ("[a]\nansible_user=me", "[GROUP:vars]", 2),
        ("[a]\nx, y", "one host per line", 2),
        ("[a]\nx y", "one host per line", 2),
        ("[a]\nx:", "ends with `:`", 2),
        ("[a]\nx:99999", "not a TCP port", 2),
        ("x v='open", "never closed", 1),
        ("[a\nx", "never closed", 1),
        ("[ a ]", "one word", 1),
        ("[a]\n[a:var]", "did you mean `vars`", 2),
        ("[worker]\n[workers:vars]", "did you mean `worker`", 2),
        ("[a:children]\nb", "`b` is not defined", 2),
        ("[a]\n[a:vars]\nword", "name=value", 3),
        ("[low]\n[a:children]\na\nlow", "`a` contains itself", 2),
        ("n[3:1]", "backwards", 1),
        ("n[01:100]", "same number of digits", 1),
        ("n[1-3]", "malformed", 1),
        ("n[1:3:0]", "malformed", 1),
        ("all:\n  hosts:\n    - a", "with no dash", 3),
        ("all:\n\thosts:", "tab", 2),
        ("```ini\n[a]", "Markdown fence", 1),
        ("// mine\n{}", "starts with `#`", 1),
        ("plugin: aws_ec2", "plugins are not supported", 1),
    ] {
        assert_refused(inventory(text), cause);
        assert_refused(inventory(text), &format!("hosts:{line}:"));
    }
}

#[test]
fn what_ansible_accepts_but_nobody_means_gets_a_warning() {
    for (text, warning) in [
        ("a key=ab#cd", "cuts the value"),
        ("[all:vars]\nuser=me # mine", "becomes part of `user`"),
        ("[all:vars]\nuser=“me”", "curly quotes"),
        ("[all:vars]\nuser=<YOUR_USER>", "placeholder"),
        ("a ansible_password=918273", "read as a number"),
        ("all:\n  host:\n    a:", "did you mean `hosts`"),
    ] {
        assert_warns(|| inventory(text), warning);
    }
    assert_warns(|| inventory("[worker]\na")?.select("workers"), "did you mean `worker`");
    assert_eq!(warnings(|| inventory("[e]\n[all:vars]\na='x # y' # z").unwrap().select("e")), "");
}

#[test]
fn a_missing_source_is_an_error() {
    assert_refused(Inventory::load(&["node7".into()], &Loader::default()), "`-i node7,`");
}

#[test]
fn values_keep_their_place_and_spelling() {
    let folder = Folder::new();
    let inventory = folder.inventory("\nnode python_version=3.10 home='{{ base }}'").unwrap();
    let own = variables(&inventory, "node");
    assert_eq!(own["python_version"].as_typed(), "3.10");
    assert!(own["python_version"].origin().unwrap().to_string().ends_with("hosts:2:21"));
    assert!(own["home"].has_template());
    let file = inventory.layers("node")[0]["inventory_file"].to_string();
    assert_eq!(file, folder.path("hosts").display().to_string());
}

#[test]
fn hosts_and_groups_added_later_get_their_variable_files() {
    let folder = Folder::new();
    folder.write("group_vars/all.yml", "a: all");
    folder.write("group_vars/gpu.yml", "a: gpu");
    folder.write("group_vars/broken.yml", "a: [");
    folder.write("host_vars/localhost.yml", "b: own");
    let mut inventory = folder.inventory("old").unwrap();
    assert_eq!(variables(&inventory, "localhost"), map! { "a" => "all", "b" => "own" });
    assert_eq!(inventory.groups().to_string(), "{'all': ['old'], 'ungrouped': ['old']}");

    inventory.add_host("new", &["gpu".into()], map! { "b" => 1 }).unwrap();
    inventory.add_to_group("old", "a100", &["gpu".into()]).unwrap();
    assert_eq!(variables(&inventory, "new"), map! { "a" => "gpu", "b" => 1 });
    assert_eq!(inventory.group_names("old").join(" "), "a100 gpu");
    assert_eq!(inventory.members("gpu").join(" "), "new old");
    assert_eq!(inventory.groups().get("ungrouped").unwrap().to_string(), "[]");

    assert_refused(inventory.add_to_group("old", "gpu", &["a100".into()]), "contain itself");
    assert_refused(inventory.add_to_group("old", "broken", &[]), "broken.yml");
    assert_refused(inventory.add_host("-v", &[], map! {}), "starts with `-`");
}

#[test]
fn a_hidden_variables_file_is_pointed_out() {
    let folder = Folder::new();
    folder.write("group_vars/all/main.yml", "a: 1");
    folder.write("group_vars/all.yml", "a: 2");
    assert_warns(|| folder.inventory("node"), "all.yml is skipped");
}

#[test]
fn a_limit_can_come_from_a_file() {
    let folder = Folder::new();
    let limit = format!("@{}", folder.write("again.retry", "n3\r\n\r\nn1\r\n").display());
    assert_eq!(inventory("n[1:4]").unwrap().select(&limit).unwrap().join(" "), "n3 n1");
}
