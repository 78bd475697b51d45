//! Nodes that are not as the defaults assume.

use crate::site::{self, on_all};
use crate::support::Lab;

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn another_user_with_zsh_awkward_paths_and_ssh_aliases() {
    let lab = site::with_stand_ins(2);
    on_all(
        &lab,
        2,
        "apt-get update; apt-get install -y --no-install-recommends zsh python3.9-venv
         useradd -m -d /srv/people/ada -s /usr/bin/zsh -o -u 1000 -p '*' ada
         sed -i /^ubuntu:/d /etc/passwd
         cp -a /home/ubuntu/.ssh /srv/people/ada/
         echo 'ada ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/ada",
    );
    let aliases =
        "Host head\nHostName 10.77.0.1\nHost tail\nHostName 10.77.0.2\nHost *\nUser ada\n";
    let settings = std::fs::read_to_string(lab.path("ssh_config")).unwrap();
    std::fs::write(lab.path("ssh_config"), format!("{aliases}{settings}")).unwrap();
    lab.write("aliases", "[compute]\nhead\n[storage]\ntail\n[all:vars]\nansible_become=true\n");
    lab.write(
        "paths.yml",
        r#"virtualenv_path: "/opt/it's $(touch pwned) é/-venv"
workspace: /home/ubuntu/workspace/a "b" $(id)
python_executable: /usr/bin/python3.9"#,
    );

    lab.distgl("setup -i aliases -e paths.yml").success();
    lab.in_hub("ssh head \"ssh tail 'python -c \\\"import dgl, sys; print(sys.prefix)\\\"'\"")
        .success()
        .says("/opt/it's $(touch pwned) é/-venv");
    let ip_config = std::fs::read_to_string(lab.path("share/a \"b\" $(id)/ip_config.txt")).unwrap();
    assert_eq!(ip_config, "10.77.0.1\n10.77.0.2\n");
    on_all(&lab, 2, "test ! -e /pwned; test ! -e ~ada/pwned");
    lab.distgl("update -i aliases").unchanged();
    lab.distgl("teardown -i aliases --yes").success();
    assert_eq!(on_all(&lab, 2, "ls -A /opt ~ada | grep -e pwned -e zshenv || true"), ["", ""]);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_login_user_is_ubuntu_unless_something_names_one() {
    let lab = Lab::light(1);
    let settings = std::fs::read_to_string(lab.path("ssh_config")).unwrap();
    std::fs::write(lab.path("ssh_config"), settings.replace("User ubuntu", "")).unwrap();
    let has_key = |user: &str| lab.on(1, &format!("test -e ~{user}/.ssh/distgl_ed25519")).code == 0;
    lab.distgl("setup -i inventory.ini --tags ssh -u root").success();
    lab.distgl("setup -i hosts --tags ssh").unchanged();
    assert_eq!((has_key("ubuntu"), has_key("root")), (true, false));
    lab.distgl("setup -i hosts --tags ssh -u root").success();
    assert!(has_key("root"));
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn clones_of_a_cloud_image_each_resolve_their_own_name() {
    let lab = Lab::light(2);
    on_all(
        &lab,
        2,
        "hostname clone; mkdir -p /etc/cloud/cloud.cfg.d
         printf '127.0.0.1 localhost clone\\n127.0.1.1 clone.lab clone\\n10.1.1.1\\tnas # ours' >/etc/hosts",
    );
    lab.distgl("setup -i inventory.ini --tags network").success();
    assert_eq!(
        lab.on(2, "cat /etc/hosts").stdout,
        "127.0.0.1 localhost\n10.1.1.1\tnas # ours\n\
         10.77.0.1 host1 # distgl\n10.77.0.2 clone.lab clone host2 # distgl\n"
    );
    lab.on(2, "cat /etc/cloud/cloud.cfg.d/*").says("manage_etc_hosts: false");
    lab.distgl("setup -i inventory.ini --tags network").unchanged();
    lab.distgl("teardown -i inventory.ini --yes").success();
    assert_eq!(
        lab.on(2, "cat /etc/hosts; ls /etc/cloud/cloud.cfg.d").stdout,
        "127.0.0.1 localhost clone\n127.0.1.1 clone.lab clone\n10.1.1.1\tnas # ours\n"
    );
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn setup_waits_for_a_first_boot_and_keeps_its_names_in_cloud_inits_template() {
    let lab = Lab::containers(1);
    let first_boot = "mkdir -p /etc/cloud/{cloud.cfg.d,templates}
        echo \"# Your system has configured 'manage_etc_hosts' as True.\" >>/etc/hosts
        echo original >/etc/cloud/templates/hosts.debian.tmpl
        mv /etc/apt/sources.list /root/
        systemd-run --no-block --unit cloud-final --service-type oneshot \\
            sh -c 'until test -e /root/go; do sleep 0.2; done; mv /root/sources.list /etc/apt/'";
    lab.on(1, first_boot).success();
    let mut run = lab.spawn("setup -i hosts --tags system,network");
    run.wait_for("RETRYING");
    lab.on(1, "touch /root/go").success();
    run.wait().success();
    assert!(lab.requests().contains("/Packages"));
    lab.on(1, "cat /etc/cloud/templates/hosts.debian.tmpl").says("10.77.0.1 host1 # distgl");
    lab.distgl("setup -i hosts --tags system,network").unchanged();
    lab.distgl("teardown -i hosts --yes").success();
    assert_eq!(lab.on(1, "cat /etc/cloud/templates/hosts.debian.tmpl").stdout, "original\n");
}

/// On light hosts, since a container may not change its packet filter.
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn ufw_stays_on_and_admits_only_the_other_nodes() {
    let lab = Lab::light(3);
    let enable = "apt-get update; apt-get install -y --no-install-recommends ufw
                  ufw allow from 10.77.0.254; ufw deny 22; ufw --force enable";
    lab.on(1, enable).success();
    let reaches_master =
        |host| lab.on(host, "timeout 5 bash -c ': </dev/tcp/10.77.0.1/22'").code == 0;

    lab.distgl("setup -i hosts --tags network").success();
    lab.distgl("setup -i hosts --tags network").unchanged();
    assert_eq!([2, 3].map(reaches_master), [true, true]);

    lab.write("hosts", "[master]\n10.77.0.1\n[worker]\n10.77.0.2\n");
    lab.distgl("setup -i hosts --tags network").success();
    assert_eq!([2, 3].map(reaches_master), [true, false]);
    lab.distgl("teardown -i hosts --yes").success();
    lab.on(1, "ufw status").says("10.77.0.254").never_says("distgl");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_firewall_that_would_stop_every_job_fails_setup() {
    let lab = Lab::light(3);
    let only_ssh = "apt-get update; apt-get install -y --no-install-recommends iptables
                    iptables -A INPUT -p tcp --syn -s 10.77.0.3 ! --dport 22 -j REJECT";
    lab.on(2, only_ssh).success();
    lab.distgl("eject ejected").success();
    let (flags, ejected) = ("-i inventory.ini --tags network", "ejected/setup.yml");
    let cause = "host3 cannot connect to a random port on host2 (10.77.0.2: Connection refused)";
    lab.distgl(&format!("setup {flags}"))
        .exits(2)
        .says(cause)
        .says("security group")
        .never_says("Set up, ");
    site::ansible_playbook(&lab, &format!("{flags} {ejected}")).exits(2).says(cause);

    lab.on(2, "iptables -F INPUT").success();
    lab.distgl(&format!("setup {flags} -l host3")).unchanged().says("Set up, ");
}
