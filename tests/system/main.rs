//! Package and system modules under faults, and where they do better than Ansible. What they share
//! with Ansible is in `tests/cases`.

#[path = "../support/mod.rs"]
mod support;

use support::{Lab, eventually};

fn playbook(tasks: &[&str]) -> String {
    let tasks: String = tasks.iter().map(|task| format!("    - {task}\n")).collect();
    format!("- hosts: all\n  become: true\n  gather_facts: false\n  tasks:\n{tasks}")
}

fn with_lists() -> Lab {
    let lab = Lab::light(1);
    lab.on(1, "apt-get update -qq").success();
    lab
}

/// Builds `/run/lab-script.deb`, whose maintainer script `name` is `body`.
fn build_package(lab: &Lab, name: &str, body: &str) {
    let script = format!(
        "mkdir -p /run/tree/DEBIAN && cd /run/tree/DEBIAN
         printf 'Package: lab-script\\nVersion: 1\\nArchitecture: all\\nMaintainer: distgl\\n' >control
         echo 'Description: for a test' >>control
         printf '#!/bin/sh\\n%s\\n' '{body}' >{name} && chmod +x {name}
         dpkg-deb -Zgzip --build /run/tree /run/lab-script.deb"
    );
    lab.on(1, &script).success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn apt_finishes_an_interrupted_dpkg() {
    let lab = with_lists();
    build_package(&lab, "postinst", "test -e /run/once || { touch /run/once; kill -9 $PPID; }");
    lab.on(1, "dpkg -i /run/lab-script.deb").failure();
    lab.on(1, "apt-get install -y lab-hello").failure().says("dpkg was interrupted");

    lab.play(&playbook(&["apt: {name: lab-hello}"]), "").success();
    lab.on(1, "test -z \"$(dpkg --audit)\" && test -e /usr/share/lab-hello/version").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn apt_waits_when_its_own_dpkg_meets_the_lock() {
    let lab = with_lists();
    // apt gives up dpkg's lock just before it starts dpkg. The first time, another process takes it.
    let script = r#"cat >/run/dpkg <<'END'
#!/usr/bin/python3
import fcntl, os, subprocess, sys
if "--unpack" in sys.argv and not os.path.exists("/run/met"):
    open("/run/met", "w")
    lock = open("/var/lib/dpkg/lock", "w")
    fcntl.lockf(lock, fcntl.LOCK_EX)
    sys.exit(subprocess.call(["/usr/bin/dpkg", *sys.argv[1:]], close_fds=False))
os.execv("/usr/bin/dpkg", sys.argv)
END
        chmod +x /run/dpkg; echo 'Dir::Bin::dpkg "/run/dpkg";' >/etc/apt/apt.conf.d/99race"#;
    lab.on(1, script).success();

    lab.play(&playbook(&["apt: {name: lab-hello}"]), "").success();
    lab.on(1, "test -e /run/met && test -e /usr/share/lab-hello/version").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn apt_names_a_lock_that_is_never_freed() {
    let lab = with_lists();
    let hold = "python3 -c 'import fcntl, time; lock = open(\"/var/lib/dpkg/lock-frontend\", \"w\")
fcntl.lockf(lock, fcntl.LOCK_EX); open(\"/run/held\", \"w\"); time.sleep(600)'";
    let _holder = lab.spawn_on(1, hold);
    eventually("the lock is held", || lab.on(1, "ls /run").output().contains("held"));

    let task = "apt: {name: lab-hello, lock_timeout: 1}";
    lab.play(&playbook(&[task]), "").exits(2).says("Failed to lock apt").says("python3");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn policy_rc_d_holds_only_while_apt_runs() {
    let lab = with_lists();
    build_package(&lab, "postinst", "/usr/sbin/policy-rc.d; echo $? >/run/policy");
    lab.on(1, "echo mine >/usr/sbin/policy-rc.d").success();

    lab.play(&playbook(&["apt: {deb: /run/lab-script.deb, policy_rc_d: 101}"]), "").success();
    lab.on(1, "cat /run/policy /usr/sbin/policy-rc.d*").says("101\nmine\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_mount_follows_its_source_unless_it_is_busy() {
    let lab = Lab::light(1);
    lab.on(1, "mkdir -p /srv/old /srv/new && touch /srv/old/a /srv/new/b").success();
    let bind = |source: &str| {
        let task = format!(
            "mount: {{path: /mnt/x, src: {source}, fstype: none, opts: bind, state: mounted}}"
        );
        lab.play(&playbook(&[&task]), "")
    };
    bind("/srv/old").success();
    bind("/srv/new").success();
    bind("/srv/new").success().unchanged();
    lab.on(1, "test -e /mnt/x/b").success();

    bind("/srv/missing").exits(2).says("Error mounting /mnt/x");
    lab.on(1, "test -e /mnt/x/b && grep /srv/new /etc/fstab").success();

    let _user = lab.spawn_on(1, "cd /mnt/x && touch /run/busy && sleep 600");
    eventually("the mount is in use", || lab.on(1, "ls /run").output().contains("busy"));
    bind("/srv/old").exits(2).says("busy");
    lab.on(1, "grep /srv/new /etc/fstab").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn text_cannot_add_a_line_to_fstab() {
    let lab = Lab::light(1);
    let play = playbook(&[
        r##"mount: {path: "/mnt/a\nb\tc", src: "#$(d)", fstype: tmpfs, state: mounted}"##,
    ]);
    lab.play(&play, "").success();
    lab.play(&play, "").success().unchanged();
    lab.on(1, "tail -n1 /etc/fstab").says(r"\043$(d) /mnt/a\012b\011c tmpfs defaults 0 0");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn hashes_and_passphrases_reach_no_argv_and_no_output() {
    let lab = Lab::light(1);
    let script = r#"for tool in /usr/sbin/useradd /usr/sbin/usermod /usr/sbin/chpasswd /usr/bin/ssh-keygen; do
        printf '#!/bin/sh\necho "$0 $*" >>/run/argv\nexec %s "$@"\n' $tool >/usr/local/sbin/${tool##*/}
        chmod +x /usr/local/sbin/${tool##*/}; done"#;
    lab.on(1, script).success();
    let tasks = [
        "user: {name: ann, password: $6$MARKER$a}",
        "user: {name: ann, password: $6$MARKER$b, comment: Ann}",
        "user: {name: ann, generate_ssh_key: true, ssh_key_type: ed25519, ssh_key_passphrase: MARKER1}",
        "openssh_keypair: {path: /srv/key, type: ed25519, passphrase: MARKER2}",
    ];
    lab.play(&playbook(&tasks), "-vvv --diff").success().never_says("MARKER");
    lab.play(&playbook(&tasks[1..]), "").success().unchanged();
    lab.on(1, "cat /run/argv").says("usermod").says("chpasswd").says("keygen").never_says("MARKER");
    lab.on(1, "grep ann /etc/shadow && ssh-keygen -y -P MARKER2 -f /srv/key")
        .success()
        .says("$6$MARKER$b");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn pip_names_an_environment_whose_python_is_another_or_gone() {
    let lab = Lab::light(1);
    lab.on(1, "python3 -m venv --without-pip /srv/venv && cp /usr/bin/python3 /srv/other")
        .success();
    let play = playbook(&["pip: {name: [], virtualenv: /srv/venv, virtualenv_python: /srv/other}"]);
    lab.play(&play, "").success().says("not by /srv/other");

    lab.on(1, "ln -sf /usr/bin/python3.1 /srv/venv/bin/python").success();
    lab.play(&play, "").exits(2).says("the Python that made /srv/venv is gone");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn facts_come_although_the_name_server_is_silent() {
    let lab = Lab::light(1);
    let server = "python3 -c 'import socket, time; silent = socket.socket(type=socket.SOCK_DGRAM)
silent.bind((\"127.0.0.1\", 53)); open(\"/run/silent\", \"w\"); time.sleep(600)'";
    let _server = lab.spawn_on(1, server);
    eventually("the server listens", || lab.on(1, "ls /run").output().contains("silent"));
    let script =
        "printf 'nameserver 127.0.0.1\\noptions timeout:30 attempts:5\\n' >/etc/resolv.conf
        sed -i /host1/d /etc/hosts; ip route add default via 10.77.0.254";
    lab.on(1, script).success();

    // Without `become`, since sudo itself would wait for the name server.
    let message =
        "{{ ansible_fqdn }} {{ ansible_default_ipv4.address }} {{ ansible_default_ipv4.gateway }}";
    let play = format!("- hosts: all\n  tasks:\n    - debug: {{msg: '{message}'}}\n");
    lab.play(&play, "")
        .success()
        .says("no name server answered")
        .says("host1 10.77.0.1 10.77.0.254");
}

/// Hosts share this machine's kernel, so the module is one that counts as built in.
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn modprobe_keeps_a_module_across_boots() {
    let lab = Lab::light(1);
    let script = "mkdir -p /lib/modules/$(uname -r) /etc/modprobe.d
        echo kernel/lab-x.ko >/lib/modules/$(uname -r)/modules.builtin
        echo 'options lab_x a=0' >/etc/modprobe.d/old.conf";
    lab.on(1, script).success();
    let play = playbook(&["modprobe: {name: lab_x, params: a=1 b=2, persistent: present}"]);
    lab.play(&play, "").success();
    lab.play(&play, "").success().unchanged();
    lab.on(1, "cd /etc; cat modules-load.d/lab_x.conf modprobe.d/lab_x.conf modprobe.d/old.conf")
        .says("lab_x\noptions lab_x a=1\noptions lab_x b=2\n#options lab_x a=0\n");

    lab.play(&playbook(&["modprobe: {name: lab_x, persistent: absent}"]), "").success();
    lab.on(1, "grep -r '^[^#]*lab_x' /etc/modules-load.d /etc/modprobe.d").exits(1);
}
