//! Releases and settings of OpenSSH that differ from this machine's.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Lab, eventually};
use crate::{DISTGL, PLAY, as_root, in_terminal, play_in_terminal};

const PING: &str = "- ping:";
const OWN_SSH: &str = "-e ansible_ssh_executable=./ssh";

fn write_own_ssh(lab: &Lab, script: &str) {
    lab.write("ssh", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(lab.work("ssh"), PermissionsExt::from_mode(0o755)).unwrap();
}

fn configure_sshd(lab: &Lab, setting: &str) {
    let reload = "kill -HUP $(cat /run/sshd.pid)";
    lab.on(1, &format!("echo {setting} >/etc/ssh/sshd_config.d/own.conf; {reload}")).success();
    let starts = || lab.on(1, "grep -c 'listening on 0.0.0.0' /var/log/sshd.log").stdout;
    eventually("sshd listens again", || starts() == "2\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_client_from_before_8_7_tries_no_password_unless_it_has_one() {
    let lab = Lab::up("light 1 --share /shared");
    lab.on(1, "cp /usr/bin/ssh /usr/lib/*/libcrypto.so.1.1 /shared; rm /home/ubuntu/.ssh/*")
        .success();
    lab.on(1, "echo ubuntu:open-sesame | chpasswd").success();
    configure_sshd(&lab, "ChallengeResponseAuthentication yes");
    // With no SSH_ASKPASS_REQUIRE, which 8.2 lacks.
    let start = "LD_LIBRARY_PATH=../share exec ../share/ssh -F ../ssh_config \"$@\"";
    write_own_ssh(&lab, &format!("unset SSH_ASKPASS_REQUIRE\n{start}"));
    lab.in_hub("./ssh -V").says("OpenSSH_8.4");

    lab.play(&as_root(PING), OWN_SSH).exits(4).says("Permission denied");
    lab.on(1, "cat /var/log/sshd.log").never_says("PAM").never_says("keyboard-interactive");
    std::fs::write(lab.path("known_hosts"), "").unwrap();
    let flags = format!("{OWN_SSH} -e ansible_password=open-sesame");
    play_in_terminal(&lab, &flags, "yes\n").success().says("Trust them?");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_failed_login_is_explained_although_ssh_is_set_to_be_quiet() {
    let lab = Lab::light(1);
    let settings = std::fs::read_to_string(lab.path("ssh_config")).unwrap();
    std::fs::write(lab.path("ssh_config"), format!("LogLevel QUIET\n{settings}")).unwrap();
    lab.play(&as_root(PING), "-e ansible_user=nobody").exits(4).says("Permission denied");

    let keys =
        "for n in 1 2 3 4 5 6 7; do ssh-keygen -q -t ed25519 -N \"\" -f key$n; ssh-add key$n; done";
    lab.in_hub(&format!("ssh-agent sh -c '{keys}; {DISTGL} {PLAY}'"))
        .exits(4)
        .says("IdentitiesOnly=yes");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_server_that_allows_one_session_gets_further_logins() {
    let lab = Lab::light(1);
    configure_sshd(&lab, "MaxSessions 1");
    lab.play(&as_root("- ping:\n- {ping: {}, become: false}\n- raw: id\n- ping:"), "").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn executors_are_kept_while_only_files_and_other_accounts_change() {
    let lab = Lab::light(1);
    lab.on(1, "useradd ada").success();
    let note = "- {shell: echo $PPID >>/tmp/executor-$USER, changed_when: false, become_user: '{{ item }}', loop: [root, ada]}";
    let changes = "- copy: {dest: /etc/ordinary, content: a}\n- user: {name: bob, groups: video}";
    lab.play(&as_root(&format!("{note}\n{changes}\n{note}")), "").success();
    assert_eq!(lab.on(1, "cat /tmp/executor-* | uniq -d | wc -l").stdout, "2\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_passphrase_is_asked_for_and_a_confirmation_is_no_secret() {
    let lab = Lab::light(1);
    lab.in_hub("ssh-keygen -q -t ed25519 -N phrase -f password_key").success();
    let public = std::fs::read_to_string(lab.work("password_key.pub")).unwrap();
    lab.on(1, &format!("echo '{public}' >/home/ubuntu/.ssh/authorized_keys")).success();
    lab.write("play.yml", as_root(PING));
    let flags = "--private-key password_key -e ansible_password=unused --ssh-common-args=-oAddKeysToAgent=ask";
    let line = format!("ssh-agent sh -c '{DISTGL} {PLAY} {flags} && ssh-add -l'");
    in_terminal(&lab, &line, "phrase\ny\n").success().says("to agent? [y/N]").says("(ED25519)");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_security_keys_notice_is_shown_and_asks_nothing() {
    let lab = Lab::light(1);
    // The lab has no such key, so this calls the helper as ssh does for one.
    let notice = "SSH_ASKPASS_PROMPT=none \"$SSH_ASKPASS\" 'Confirm user presence' >/dev/null";
    write_own_ssh(&lab, &format!("{notice}\nexec ssh \"$@\""));
    lab.play(&as_root(PING), OWN_SSH).success().says("10.77.0.1: Confirm user presence");
}
