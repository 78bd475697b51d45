//! `distgl inventory`, `vault`, `init`, `completions` and `man`, run as a user runs them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::support::{DISTGL, Outcome, Running, distgl_in, eventually};
use crate::{Folder, fixture};

impl Folder {
    fn distgl(&self, arguments: &str) -> Outcome {
        distgl_in(&self.path(""), arguments)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(DISTGL);
        command.current_dir(self.path("")).args(arguments.split(' '));
        command
    }

    /// Runs `distgl vault` with a shell script as the editor.
    fn edit(&self, arguments: &str, script: &str) -> Running {
        self.write("editor", format!("echo \"$1\" > draft-path\n{script}"));
        let mut command = self.command(&format!("vault {arguments} --vault-id lab@password"));
        Running::start(command.env("EDITOR", "sh editor").env_remove("ANSIBLE_EDITOR"))
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn mode(&self, name: &str) -> u32 {
        self.path(name).metadata().unwrap().permissions().mode() & 0o777
    }

    fn has_draft(&self) -> bool {
        Path::new(self.read("draft-path").trim()).parent().unwrap().exists()
    }
}

fn json(outcome: Outcome) -> Json {
    serde_json::from_str(&outcome.success().stdout).unwrap()
}

#[test]
fn inventory_prints_what_ansible_prints() {
    let folder = fixture("inventories/layers");
    let expected = std::fs::read_to_string(folder.join("expected.json")).unwrap();
    let expected: Json = serde_json::from_str(&expected).unwrap();
    let run = |action: &str| {
        let sources = "-i inventory -i extra.json -i listed:2200,one, --playbook-dir play";
        distgl_in(&folder, &format!("inventory {sources} {action}"))
    };
    assert_eq!(json(run("--list")), expected["list"]);
    assert_eq!(json(run("--host two")), expected["list"]["_meta"]["hostvars"]["two"]);
    assert_eq!(json(run("--list -l two"))["b"], json!({"hosts": ["two"]}));
    assert_eq!(Json::from_iter(run("--graph").success().stdout.lines()), expected["graph"]);
    run("--graph c --vars").success().says("@c:\n  |--two\n  |  |--{h1 = beside}\n");
    run("--host tow").failure().says("did you mean `two`");
    run("--graph nothing").failure().says("no group `nothing`");
    run("").exits(2);
}

#[test]
fn inventory_prints_the_yaml_that_ansible_prints() {
    for name in ["ini", "layers", "scripts", "yaml"] {
        let folder = fixture("inventories").join(name);
        let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
        let sources: String = read("sources").lines().map(|it| format!(" -i {it}")).collect();
        let flags = "--playbook-dir play --show-secrets --list --yaml";
        let ours = distgl_in(&folder, &format!("inventory {sources} {flags}")).success().stdout;
        let expected: Json = serde_json::from_str(&read("expected.json")).unwrap();
        let lines = expected["yaml"].as_array().unwrap().iter();
        let theirs: String = lines.map(|line| format!("{}\n", line.as_str().unwrap())).collect();
        assert_eq!(ours, theirs, "{name}");
    }
    Folder::new().distgl("inventory -i a, --graph --yaml").exits(2);
}

#[test]
fn inventory_masks_secrets_unless_asked() {
    let folder = Folder::new();
    folder.write("hosts", "node ansible_password=ssh-marker db=\"{'password': 'abc'}\"");
    folder.write("group_vars/all", "raw: !unsafe '{{ x }}'\nurl: http://me:ssh-marker@node");
    folder.write("host_vars/node", std::fs::read(fixture("vaults/format-1.1.yml")).unwrap());
    folder.write("password", "correct horse\n");
    let run = |flags| folder.distgl(&format!("inventory -i hosts --vault-id password {flags}"));
    for action in ["--list", "--host node", "--graph --vars", "--list -y", "--host node --yaml"] {
        run(action).success().never_says("marker").never_says("abc").never_says("97531");
    }
    let shown = json(run("--host node --show-secrets"));
    assert_eq!((&shown["pin"], &shown["ansible_password"]), (&json!(97531), &json!("ssh-marker")));
    assert_eq!(shown["raw"], "{{ x }}");
    let listed = &json(run("--list"))["_meta"]["hostvars"]["node"];
    assert_eq!(listed["raw"], json!({"__ansible_unsafe": "{{ x }}"}));
}

#[test]
fn vault_files_go_through_their_whole_life() {
    let folder = Folder::new();
    folder.write("old", "first key\n");
    std::os::unix::fs::symlink(fixture("vaults/password-client.sh"), folder.path("new-client"))
        .unwrap();
    folder.write("real.yml", "a: life-marker\n");
    std::os::unix::fs::symlink("real.yml", folder.path("v.yml")).unwrap();

    folder.distgl("vault encrypt v.yml --vault-password-file old").success();
    assert!(folder.read("real.yml").starts_with("$ANSIBLE_VAULT;1.1;AES256\n"));
    folder.distgl("vault encrypt v.yml --vault-id old").failure().says("already encrypted");
    folder.distgl("vault rekey v.yml --vault-id old --new-vault-id lab@new-client").success();
    assert!(folder.read("real.yml").starts_with("$ANSIBLE_VAULT;1.2;AES256;lab\n"));
    folder.distgl("vault view v.yml --vault-id old").failure().says("password is wrong");
    folder.write("new", "key for lab");
    assert_eq!(folder.distgl("vault view v.yml --vault-id new").stdout, "a: life-marker\n");

    let sealed = folder.read("v.yml");
    folder.distgl("vault decrypt v.yml old --vault-id new").failure().says("not encrypted");
    folder.distgl("vault decrypt v.yml --output - --vault-id new").success().says("life-marker");
    assert_eq!(folder.read("v.yml"), sealed);
    folder.distgl("vault decrypt v.yml --vault-id new").success();
    assert_eq!((folder.read("real.yml"), folder.mode("v.yml")), ("a: life-marker\n".into(), 0o600));
    assert_eq!(folder.path("").read_dir().unwrap().count(), 5);
}

#[test]
fn an_encrypted_string_is_a_vault_value() {
    let folder = Folder::new();
    let mut keyring = distgl::internals::Keyring::default();
    keyring.add_file(&folder.write("password", "first key")).unwrap();
    let mut command = folder.command("vault encrypt_string --stdin-name pin --vault-id password");
    let piped = Running::start_with_input(&mut command, "piped text").wait();
    let given = folder.distgl("vault encrypt_string given-text -n pin --vault-id password");
    for (outcome, plaintext) in [(piped, "piped text"), (given, "given-text")] {
        let document = crate::yaml(&outcome.success().stdout).unwrap();
        let distgl::internals::Kind::Sealed(sealed) = document.get("pin").unwrap().kind() else {
            panic!("{document} holds no vault value");
        };
        assert_eq!(keyring.open(sealed).unwrap(), plaintext.as_bytes());
    }
}

#[test]
fn editing_leaves_no_plaintext() {
    let folder = Folder::new();
    folder.write("password", "first key");
    folder.edit("create v.yml", "echo 'a: 1' > \"$1\"; touch \"$1.swp\"").wait().success();
    assert!(!folder.has_draft());
    let created = folder.read("v.yml");
    folder.edit("create v.yml", "").wait().failure().says("already exists");
    folder.edit("edit v.yml", "").wait().success();
    folder.edit("edit v.yml", "echo lost > \"$1\"; exit 1").wait().failure();
    assert!(folder.read("v.yml") == created && !folder.has_draft());

    folder.edit("edit v.yml", "kill -KILL $PPID").wait();
    eventually("the draft of a killed edit is removed", || !folder.has_draft());

    folder.edit("edit v.yml", "echo 'b: 2' >> \"$1\"").wait().success();
    assert!(folder.read("v.yml").starts_with("$ANSIBLE_VAULT;1.2;AES256;lab\n"));
    assert_eq!(folder.distgl("vault view v.yml --vault-id password").stdout, "a: 1\nb: 2\n");
}

#[test]
fn init_writes_readable_files_and_overwrites_none() {
    let folder = Folder::new();
    folder.distgl("init").success().says("distgl setup -i hosts");
    assert_eq!(folder.mode(".secrets.yml"), 0o600);
    folder.distgl("inventory -i hosts -e .secrets.yml --graph").success().says("@master");
    folder.write("hosts", "mine");
    std::fs::remove_file(folder.path(".secrets.yml")).unwrap();
    folder.distgl("init").success().says("hosts exists");
    assert_eq!((folder.read("hosts"), folder.mode(".secrets.yml")), ("mine".into(), 0o600));
}

#[test]
fn completions_and_the_manual_cover_the_subcommands() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish"] {
        folder.distgl(&format!("completions {shell}")).success().says("show-secrets");
    }
    folder.distgl("man").success().says(".TH distgl 1").says("vault");
    folder.distgl("man man1").success();
    assert!(folder.read("man1/distgl-vault-rekey.1").contains(r"new\-vault\-id"));
}
