//! Silent links, Ctrl-C, killed controllers and runs that overlap.

use rustix::process::Signal;

use crate::support::{HUB, Lab, eventually};
use crate::{PLAY, as_root, runs_on};

const WAIT_FOR_GO: &str = "until test -e /tmp/go; do sleep 0.1; done";

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_silence_of_25_s_is_outlasted_and_one_that_goes_on_costs_only_its_host() {
    let lab = Lab::light(2);
    lab.write(
        "play.yml",
        as_root(&format!("- shell: touch /tmp/began; {WAIT_FOR_GO}\n- command: touch /root/done")),
    );
    let run = lab.spawn(PLAY);
    eventually("both work", || (1..=2).all(|host| lab.on(host, "test -e /tmp/began").code == 0));
    lab.cut(2);
    // Nothing tells the controller of this outage, so TCP backs off as far as it can.
    let mut outage = lab.spawn_on(
        1,
        &format!(
            "echo ready; until find /tmp/pushed -size +1M 2>&- | grep -q .; do sleep 0.01; done
            ip route add blackhole {HUB}/32; test ! -e /tmp/pushed/large; touch /tmp/go
            sleep 25; ip route del blackhole {HUB}/32"
        ),
    );
    outage.wait_for("ready");
    lab.in_hub("mkdir data; truncate -s 100M data/large").success();
    lab.distgl("push -i inventory.ini -l host1 --workspace /tmp data pushed").success();
    outage.wait().success();
    lab.on(1, "head -c 100M /dev/zero | cmp - /tmp/pushed/large").success();
    let recap = run.wait().exits(4).recap();
    assert_eq!((recap["host1"].changed, recap["host2"].unreachable), (2, 1));

    // Once the link is back, the abandoned command ends and its lock goes with it.
    lab.mend(2);
    eventually("the abandoned command ends", || !runs_on(&lab, 2, "/bin/sh -c touch"));
    lab.play(&as_root("- ping:"), "").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_host_that_is_down_does_not_stop_the_others() {
    let lab = Lab::light(2);
    lab.kill(2);
    let recap = lab.play(&as_root("- command: touch /root/done"), "").exits(4).recap();
    assert_eq!((recap["host1"].changed, recap["host2"].unreachable), (1, 1));
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn ctrl_c_gives_a_recap_and_ends_remote_commands() {
    let lab = Lab::light(1);
    let stubborn = "- shell: trap '' TERM; setsid sleep 7001 & sleep 7002; touch /root/late";
    lab.write(
        "play.yml",
        as_root(&format!("- shell: setsid sleep 7003 >/dev/null 2>&1 &\n{stubborn}")),
    );
    let run = lab.spawn(PLAY);
    eventually("the command runs", || runs_on(&lab, 1, "sleep 7002"));
    run.ctrl_c();
    assert_eq!(run.wait().exits(99).recap()["host1"].changed, 1);
    eventually("the command ends", || !runs_on(&lab, 1, "sleep 700[12]"));
    lab.on(1, "test -e /root/late").failure();
    assert!(runs_on(&lab, 1, "sleep 7003"), "a finished task's daemon lives on");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn ctrl_c_lets_dpkg_finish() {
    let lab = Lab::light(1);
    let package = format!(
        "mkdir -p /tmp/slow/DEBIAN; cd /tmp/slow/DEBIAN
         printf 'Package: slow\\nVersion: 1\\nArchitecture: all\\nMaintainer: lab\\nDescription: slow\\n' >control
         printf '#!/bin/sh\\ntouch /tmp/began; {WAIT_FOR_GO}; echo configured\\n' >postinst; chmod 755 postinst
         dpkg-deb --build /tmp/slow /tmp/slow.deb"
    );
    lab.on(1, &package).success();
    lab.write("play.yml", as_root("- shell: apt-get install -y /tmp/slow.deb; touch /root/late"));
    let run = lab.spawn(PLAY);
    eventually("dpkg works", || lab.on(1, "test -e /tmp/began").code == 0);
    run.ctrl_c();
    run.wait().exits(99);
    eventually("the shell ends", || !runs_on(&lab, 1, "/bin/sh -c apt-get"));
    lab.on(1, "touch /tmp/go").success();
    eventually("dpkg finishes", || {
        lab.on(1, "dpkg -s slow").stdout.contains("install ok installed")
    });
    lab.on(1, "test -e /root/late").failure();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn ctrl_c_lets_apt_configure_what_it_has_unpacked() {
    let lab = Lab::light(1);
    let pausing_dpkg = format!(
        "printf '%s\\n' '#!/bin/sh' 'case $* in *--configure*) touch /tmp/began; {WAIT_FOR_GO};; esac' \
             'exec dpkg \"$@\"' >/tmp/pausing; chmod 755 /tmp/pausing; apt-get update"
    );
    lab.on(1, &pausing_dpkg).success();
    let task = "- shell: apt-get install -y -o Dir::Bin::dpkg=/tmp/pausing lab-hello; true";
    lab.write("play.yml", as_root(task));
    let run = lab.spawn(PLAY);
    eventually("apt has unpacked", || lab.on(1, "test -e /tmp/began").code == 0);
    run.ctrl_c();
    run.wait().exits(99);
    eventually("the shell ends", || !runs_on(&lab, 1, "/bin/sh -c apt-get"));
    lab.on(1, "touch /tmp/go").success();
    eventually("apt ends", || !runs_on(&lab, 1, "apt-get"));
    lab.on(1, "dpkg -s lab-hello").says("install ok installed");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_second_run_waits_for_the_first() {
    let lab = Lab::light(1);
    // The first task has the executor that took the lock replaced.
    let task = format!(
        "- lineinfile: {{path: /etc/environment, line: A=1}}\n- shell: echo ran >>/root/count; {WAIT_FOR_GO}; touch /root/done\n  args: {{creates: /root/done}}"
    );
    lab.write("play.yml", as_root(&task));
    let first = lab.spawn(PLAY);
    eventually("the first run works", || lab.on(1, "test -e /root/count").code == 0);
    let mut second = lab.spawn(PLAY);
    second.wait_for("which another run holds: process ");
    lab.on(1, "touch /tmp/go").success();
    first.wait().success();
    second.wait().success().unchanged();
    assert_eq!(lab.on(1, "cat /root/count").stdout, "ran\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_killed_controller_leaves_no_command_lock_or_half_written_file() {
    let lab = Lab::light(1);
    lab.on(1, "mkdir /data; echo old >/data/file").success();
    lab.write(
        "play.yml",
        as_root("- copy: {dest: /data/file, content: new, validate: 'sh -c \"sleep 7004\" %s'}"),
    );
    let run = lab.spawn(PLAY);
    eventually("the write is under way", || runs_on(&lab, 1, "sleep 7004"));
    run.signal(Signal::KILL);
    run.wait();
    eventually("the executor ends", || !runs_on(&lab, 1, "(/usr/bin/python3|sleep 7004)"));
    assert_eq!(lab.on(1, "ls -A /data; cat /data/file").stdout, "file\nold\n");
    lab.play(&as_root("- ping:"), "").success().never_says("waiting");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn two_names_for_one_machine_do_not_deadlock() {
    let lab = Lab::light(1);
    lab.write("inventory.ini", "host1\n10.77.0.1\n");
    lab.play(&as_root("- shell: echo x >>/root/count"), "").success().never_says("waiting");
    assert_eq!(lab.on(1, "cat /root/count").stdout, "x\nx\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn nine_hosts_edit_one_file_by_delegation() {
    let lab = Lab::light(1);
    lab.write("inventory.ini", "node[1:9]\n");
    let task = "- lineinfile: {path: /root/list, line: '{{ inventory_hostname }}', create: true}\n  delegate_to: host1";
    lab.play(&as_root(task), "").success();
    assert_eq!(lab.on(1, "sort -u /root/list | wc -l").stdout, "9\n");
}
