//! What errors and warnings say about secrets, before any host is reached.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::Folder;
use crate::support::{Outcome, distgl_in};

/// Has `setup` read `content` as a `-e` file with an ordinary name.
fn read_variables(content: &str, mode: u32) -> Outcome {
    let folder = Folder::new();
    folder.write("hosts", "[master]\nnode\n");
    fs::set_permissions(folder.write("site.yml", content), Permissions::from_mode(mode)).unwrap();
    distgl_in(&folder.path(""), "setup -i hosts -e site.yml --list-hosts")
}

#[test]
fn an_error_names_the_line_of_a_secret_and_does_not_show_it() {
    for content in [
        "mount_password: 'ZEBRA",
        "mount_password: ZEBRA: x",
        "mount_password: *ZEBRA",
        "mount_password: !ZEBRA x",
        "mount_password: @ZEBRA",
        "mount_password:ZEBRA\nother: 1",
        "mount_password=ZEBRA",
        "ZEBRA\n",
        "{\"api_token\": \"ZEBRA\" \"other\": 1}",
        "db:\n  password: >\n    first\n   ZEBRA: [",
        "index: https://ada:ZEBRA@example.org: x",
        "api_key: a\nplain: ZEBRA: x",
    ] {
        read_variables(content, 0o644).failure().says("site.yml").never_says("ZEBRA");
    }
    read_variables("plain: ZEBRA: x", 0o600).failure().never_says("ZEBRA");
    read_variables("plain: ZEBRA: x", 0o644).failure().says("plain: ZEBRA: x");
}

#[test]
fn an_inventorys_error_does_not_show_a_password() {
    for content in [
        "node ansible_password='ZEBRA",
        "node ansible_password=first ZEBRA",
        "node ansible_pasword=ZEBRA",
        "node ansible_port=x ansible_password=ZEBRA oops",
        "[all:vars]\nansible_password ZEBRA",
        "[all:vars]\nansible_password: ZEBRA",
    ] {
        let folder = Folder::new();
        folder.write("hosts", content);
        distgl_in(&folder.path(""), "setup -i hosts --list-hosts")
            .says("hosts:")
            .never_says("ZEBRA");
    }
}

#[test]
fn slips_are_warned_of_without_their_values() {
    for (typed, meant) in [
        ("ansible_become_pasword", "ansible_become_password"),
        ("ansible_ssh_pas", "ansible_ssh_pass"),
        ("Mount_Password", "mount_password"),
    ] {
        let run = read_variables(&format!("{typed}: ZEBRA"), 0o600);
        let run = run.success().says(&format!("`{meant}`")).never_says("ZEBRA");
        assert_eq!(run.stderr.matches("warning").count(), 1, "{}", run.stderr);
    }
}

#[test]
fn a_password_that_unsafe_turns_into_a_number_is_warned_of() {
    let run = read_variables("ansible_password: !unsafe '0123456'", 0o600);
    run.says("with no `!unsafe`").never_says("123456");
}

#[test]
fn mount_settings_need_use_cifs() {
    let share = "mount_src: //nas/a\nmount_username: ada\nmount_password: ZEBRA\n";
    for switch in ["", "use_cifs: no"] {
        read_variables(&format!("{share}{switch}"), 0o600).success().says("without `use_cifs");
    }
    read_variables(&format!("{share}use_cifs: true"), 0o600).success().never_says("warning");
}

#[test]
fn a_secret_that_others_can_read_is_warned_of() {
    for (content, mode) in [("ansible_become_password: ZEBRA", 0o640), ("hf_token: ZEBRA", 0o604)] {
        read_variables(content, mode).success().says("chmod 600 site.yml").never_says("ZEBRA");
        read_variables(content, 0o600).success().never_says("warning");
    }
    for content in ["ansible_become_password: '{{ vault_sudo }}'", "max_tokens: 4096"] {
        read_variables(content, 0o644).success().never_says("warning");
    }
}

#[test]
fn init_keeps_the_secrets_file_out_of_git_once() {
    for (before, after) in [(None, ".secrets.yml\n"), (Some("target"), "target\n.secrets.yml\n")] {
        let folder = Folder::new();
        before.inspect(|content| drop(folder.write(".gitignore", content)));
        for _ in 0..2 {
            distgl_in(&folder.path(""), "init").success();
            assert_eq!(fs::read_to_string(folder.path(".gitignore")).unwrap(), after);
        }
        assert!(fs::read_to_string(folder.path(".secrets.yml")).unwrap().contains("!unsafe ''"));
    }
}
