//! A cluster's life after its first day: people come and go, workers retire, and it is taken apart.

use crate::site::{self, on_all};
use crate::support::Lab;

const OWN_PLAYBOOK: &str = "
- hosts: all
  gather_facts: false
  tasks:
    - copy:
        dest: '{{ workspace }}/seen-{{ cluster_address }}'
        content: '{{ dgl_version }} {{ virtualenv_path }} {{ cluster_users[0].name }}'
        owner: root";

fn as_user(lab: &Lab, login: &str, script: &str) -> crate::support::Outcome {
    lab.in_hub(&format!("ssh -oBatchMode=yes {login} {}", shlex::try_quote(script).unwrap()))
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn people_work_together_workers_retire_and_teardown_leaves_no_trace() {
    let lab = site::with_stand_ins(3);
    lab.install_on_each(&["python3.9-venv libgomp1 openssh-client"; 3]);
    // As on Ubuntu, homes are closed. The uid that distgl would take first is another's.
    on_all(&lab, 3, "chmod 750 ~ubuntu; echo '10.9.9.9 nas host2 # mine' >>/etc/hosts");
    lab.on(2, "useradd -u 2001 other").success();
    let before = lab.traces(3);

    lab.list_people(&["name: ada", "name: bob, sudo: true"]);
    lab.write("site.yml", OWN_PLAYBOOK);
    let own = "-e people.yml -e extra_apt_packages=tree -e ansible_become=true";
    lab.distgl(&format!("setup {own} --check")).success();
    lab.distgl(&format!("setup {own} --with site.yml")).success();
    lab.on(3, "command -v tree; cat ~ubuntu/workspace/seen-10.77.0.3")
        .says("/usr/bin/tree")
        .says("0.9.0 /home/ubuntu/venvs/dgl ada");
    assert_eq!(on_all(&lab, 3, "id -u ada"), ["2002\n"; 3]);
    lab.distgl("setup").unchanged();
    as_user(&lab, "ada@host2", "ssh host3 \"python -c 'import dgl'\"").success();
    as_user(&lab, "ada@host2", "sudo -n true").failure();
    as_user(&lab, "bob@host2", "sudo -n true").success();
    as_user(&lab, "bob@host1", "umask 077; mkdir workspace/b; echo bob >workspace/b/f").success();

    let job = "import dgl, time; open('b/f', 'a').write('ada'); time.sleep(600)";
    lab.distgl(&format!("launch torch -u ada --detach -- python -c \"{job}\"")).success();
    lab.on(1, "until grep -q ada ~ubuntu/workspace/b/f; do sleep 0.2; done").success();
    lab.distgl("jobs").success().says("USER").says(" ada ");
    lab.distgl("stop 1 -u bob").failure().says("run 1 belongs to ada");
    let status = lab.distgl("status -u bob").success().says("run 1 of ada").says("ada, bob (sudo)");
    status.says("dgl 0.9.0").says("The cluster matches the inventory");
    lab.distgl("teardown --yes").exits(2).says("job 1 is running");
    lab.distgl("remove 10.77.0.3").exits(2).says("job 1 is running");
    lab.distgl("stop 1 -u ada").success();

    as_user(&lab, "bob@host2", "grep ssh- .ssh/authorized_keys >k; cat k >>.ssh/authorized_keys")
        .success();
    lab.list_people(&["name: ada"]);
    lab.distgl("status -e people.yml").success().says("cluster_users differs for bob");
    lab.distgl("setup --tags people -e people.yml -u bob").exits(2).says("would lose sudo");
    lab.distgl("setup --tags people -e people.yml").success();
    as_user(&lab, "bob@host2", "true").failure();
    lab.on(2, "test -s ~bob/k && grep bob ~ubuntu/workspace/b/f && ! grep -r bob /etc/sudoers.d")
        .success();

    let key_of_3 = lab.on(3, "ssh-keygen -yf ~ada/.ssh/distgl_node_ed25519").success().stdout;
    lab.kill(3);
    lab.distgl("status -T 3").exits(4).says("unreachable");
    lab.distgl("remove 10.77.0.1").failure().says("is the master");
    lab.distgl("remove 10.77.0.3 -T 3").success().says("distgl teardown -l 10.77.0.3");
    let files =
        "/etc/hosts /etc/ssh/ssh_known_hosts /home/*/.ssh/* ~ubuntu/workspace/ip_config.txt";
    for text in on_all(&lab, 2, &format!("cat {files}")) {
        assert!(["10.77.0.3", "host3", key_of_3.trim()].iter().all(|it| !text.contains(it)));
    }
    lab.start(3);

    let working = lab.traces(3);
    lab.distgl("teardown --check").success().says("remove the venv /home/ubuntu/venvs/dgl");
    lab.distgl("teardown").exits(2).says("add --yes");
    lab.assert_traces_are(3, &working);
    lab.distgl("teardown --yes").success();
    lab.assert_traces_are(3, &before);
    as_user(&lab, "ada@host1", "true").failure();
    lab.on(1, "grep ada ~ubuntu/workspace/b/f && test -d ~ada").success();
    lab.distgl("teardown --yes").unchanged();
}
