//! Host keys, keys, passwords, jump hosts and sudo.

use crate::support::{Lab, Running};
use crate::{DISTGL, PLAY, as_root, play_in_terminal, play_with_input};

const TOUCH: &str = "- copy: {dest: /root/done, content: 'yes'}";

fn forget_host_keys(lab: &Lab) {
    std::fs::write(lab.path("known_hosts"), "").unwrap();
}

fn logins(lab: &Lab, host: usize) -> usize {
    lab.on(host, "cat /var/log/sshd.log").stdout.matches("Accepted ").count()
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn one_login_serves_every_user_and_delegated_task() {
    let lab = Lab::light(2);
    let tasks = "
- command: touch /tmp/as-root
- {command: touch /tmp/as-login, become: false}
- {command: touch /tmp/as-nobody, become_user: nobody}
- raw: touch /tmp/raw
- {command: 'touch /tmp/for-{{ inventory_hostname }}', delegate_to: host1}";
    lab.play(&as_root(tasks), "").success();
    let owners = lab.on(1, "cd /tmp; stat -c %U as-root as-login as-nobody raw for-host2");
    assert_eq!(owners.stdout, "root\nubuntu\nnobody\nroot\nroot\n");
    assert_eq!((logins(&lab, 1), logins(&lab, 2)), (1, 1));
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn an_unknown_host_key_needs_the_flag_and_is_then_remembered() {
    let lab = Lab::light(2);
    forget_host_keys(&lab);
    lab.play(&as_root(TOUCH), "").exits(4).says("--accept-new-host-keys");
    lab.on(1, "test -e /root/done").failure();
    lab.distgl(&format!("{PLAY} --accept-new-host-keys")).success();
    lab.distgl(PLAY).success().unchanged();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_terminal_gets_one_question_for_all_unknown_keys() {
    let lab = Lab::light(3);
    forget_host_keys(&lab);
    lab.write("play.yml", as_root(TOUCH));
    play_in_terminal(&lab, "", "no\n").exits(4);
    assert_eq!(std::fs::read_to_string(lab.path("known_hosts")).unwrap(), "");

    let screen = play_in_terminal(&lab, "", "yes\n").success().output();
    assert_eq!(screen.matches("Trust them?").count(), 1, "{screen}");
    assert_eq!(screen.matches("SHA256:").count(), 3, "{screen}");
    lab.distgl(PLAY).success().unchanged();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_changed_host_key_is_refused_even_with_the_flag() {
    let lab = Lab::light(2);
    let known = std::fs::read_to_string(lab.path("known_hosts")).unwrap();
    let other_key = known.lines().find(|line| line.starts_with("host2")).unwrap();
    let impostor = other_key.replace("host2,10.77.0.2", "host1,10.77.0.1");
    std::fs::write(lab.path("known_hosts"), format!("{impostor}\n{other_key}\n")).unwrap();
    lab.play(&as_root(TOUCH), "--accept-new-host-keys").exits(4).says("has changed");
    lab.on(1, "test -e /root/done").failure();
    lab.on(2, "test -e /root/done").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn keys_come_from_the_flag_or_the_agent() {
    let lab = Lab::light(1);
    lab.in_hub("ssh-keygen -q -t ed25519 -N '' -f other").success();
    let public = std::fs::read_to_string(lab.work("other.pub")).unwrap();
    lab.on(1, &format!("echo '{public}' >/home/ubuntu/.ssh/authorized_keys")).success();
    lab.play(&as_root(TOUCH), "").exits(4).says("Permission denied").says("--private-key");
    lab.distgl(&format!("{PLAY} --private-key other")).success();
    lab.in_hub(&format!("ssh-agent sh -c 'ssh-add other && rm other && {DISTGL} {PLAY}'"))
        .success()
        .unchanged();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn many_hosts_pass_one_jump_host_with_default_max_startups() {
    let lab = Lab::light(2);
    // Each address of the loopback range is a login of its own, and only host1 can reach them.
    lab.write("inventory.ini", "127.0.0.[2:51] ansible_ssh_args=-oLogLevel=QUIET\n");
    lab.write("play.yml", as_root("- command: 'touch /tmp/seen-{{ inventory_hostname }}'"));
    lab.distgl(&format!("{PLAY} -T 60 --accept-new-host-keys --ssh-common-args '-J host1'"))
        .success();
    assert_eq!(lab.on(1, "ls /tmp/seen-* | wc -l").stdout, "50\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn ssh_and_sudo_passwords_are_asked_for_and_checked() {
    let lab = Lab::light(1);
    let password = r#"p a$s"w'o\rd"#;
    lab.on(1, &format!("chpasswd <<'END'\nubuntu:{password}\nEND")).success();
    lab.on(1, "rm /etc/sudoers.d/*; echo 'ubuntu ALL=(ALL) ALL' >>/etc/sudoers").success();
    lab.play(&as_root(TOUCH), "").exits(2).says("missing sudo password");
    play_with_input(&lab, "-K", "not the one\n").exits(2).says("incorrect sudo password");
    play_with_input(&lab, "-K", &format!("{password}\n")).success();

    lab.on(1, "rm /root/done /home/ubuntu/.ssh/authorized_keys").success();
    play_with_input(&lab, "-k", "not the one\n").exits(4).says("Permission denied");
    play_with_input(&lab, "-k -K -vvv", &format!("{password}\n\n")).success().never_says(password);
    lab.on(1, "test -e /root/done").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_sudo_password_that_is_not_asked_for_is_never_sent() {
    let lab = Lab::light(1);
    lab.write("play.yml", as_root("- raw: cat >/root/raw-input\n- shell: cat >/root/input"));
    let mut command = lab.command(DISTGL);
    Running::start_with_input(command.args(PLAY.split(' ')).arg("-K"), "unwanted\n")
        .wait()
        .success();
    assert_eq!(lab.on(1, "cat /root/raw-input /root/input").success().stdout, "");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn sudo_works_where_it_requires_a_terminal() {
    let lab = Lab::light(1);
    lab.on(1, "echo 'Defaults requiretty' >>/etc/sudoers").success();
    lab.in_hub("ssh host1 sudo true").failure().says("must have a tty");
    lab.play(&as_root(&format!("{TOUCH}\n- raw: touch /root/raw")), "").success();
    lab.on(1, "test -e /root/done -a -e /root/raw").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn sudo_works_in_another_language_and_through_a_login_shell() {
    let lab = Lab::light(1);
    lab.on(1, "echo 'Defaults requiretty,use_pty' >>/etc/sudoers").success();
    lab.on(1, "echo 'export LC_ALL=C.UTF-8 LANGUAGE=de' >/home/ubuntu/.bashrc").success();
    lab.in_hub("ssh host1 sudo true").failure().says("ein TTY");
    let tasks = format!("{TOUCH}\n- raw: touch /root/raw");
    lab.play(&as_root(&tasks), "-e ansible_become_flags=-i").success();
    lab.on(1, "test -e /root/done -a -e /root/raw").success();
}
