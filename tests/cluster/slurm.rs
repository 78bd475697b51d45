//! `slurm=true`: real Slurm, from its first setup to its removal.

use crate::site;
use crate::support::{Lab, Outcome};

/// As the real one does, it makes the cards' device files when it is first asked after a boot.
const NVIDIA_SMI: &str = "#!/bin/sh
for card in 0 1; do test -e /dev/nvidia$card || mknod /dev/nvidia$card c 1 3; done
exec /usr/bin/cards \"$@\"";

fn on_master(lab: &Lab, script: &str) -> Outcome {
    lab.in_hub(&format!("ssh host1 {}", shlex::try_quote(script).unwrap())).success()
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn slurm_follows_the_cluster() {
    let lab = site::with_stand_ins(3);
    let distgl = |line: &str| lab.distgl(&format!("{line} -i hosts --skip-tags python,dgl"));
    let key = |host| lab.on(host, "od -An -tx1 -v /etc/munge/munge.key | tr -d ' \\n'").stdout;
    let hosts = std::fs::read_to_string(lab.work("hosts")).unwrap();

    let other_release = "mkdir -p /tmp/p/DEBIAN; cd /tmp
        printf 'Package: slurmd\\nVersion: 22.05.8\\nArchitecture: all\\n' >p/DEBIAN/control
        dpkg-deb -b p && dpkg -i p.deb";
    lab.on(3, other_release).success();
    lab.on(1, "apt-get update").success();
    distgl("setup -e slurm=true").exits(2).says("10.77.0.1 has 20.11, 10.77.0.3 has 22.05");
    lab.on(1, "test ! -e /var/lib/distgl").success();
    lab.on(3, "dpkg -P slurmd").success();

    lab.write("hosts", hosts.replace("10.77.0.3\n", ""));
    lab.plug_cards(2, 2, "535.1");
    lab.on(2, "mv /usr/bin/nvidia-smi /usr/bin/cards").success();
    lab.fake_nvidia_smi(2, NVIDIA_SMI);
    let first = distgl("setup -e slurm=true -e cuda=false -vvv --diff").success();
    assert_eq!((key(1).len(), key(1)), (256, key(2)));
    first.never_says(&key(1));
    let cpus = lab.on(2, "getconf _NPROCESSORS_ONLN").stdout;
    on_master(&lab, "sinfo -hNo '%N %T %G %c'").says(&format!("host2 idle gpu:2 {cpus}"));
    on_master(&lab, "srun --gres=gpu:2 printenv CUDA_VISIBLE_DEVICES").says("0,1");

    lab.write("hosts", &hosts);
    distgl("setup").success();
    on_master(&lab, "srun -N3 hostname").says("host1").says("host2").says("host3");
    distgl("setup").unchanged();

    on_master(&lab, "sbatch -w host3 -o /dev/null --wrap 'touch /tmp/began; sleep 600'");
    lab.on(3, "until test -e /tmp/began; do sleep 0.2; done").success();
    distgl("restart").exits(2).says("Slurm's job").says("is running on 10.77.0.3");
    on_master(&lab, "scancel -u ubuntu; while squeue -h | grep -q .; do sleep 0.2; done");
    on_master(&lab, "sudo scontrol update nodename=host1 state=drain reason=fan");
    on_master(&lab, "sbatch -H -N2 -o workspace/queued --wrap 'srun hostname'");
    distgl("restart").success().says("starts no job on host1, which is drained (fan)");
    on_master(&lab, "srun --gres=gpu:1 hostname").says("host2");
    on_master(&lab, "scontrol release $(squeue -ho %i)");
    on_master(&lab, "until grep -s host3 workspace/queued; do sleep 0.2; done");

    let old_key = key(1);
    lab.write("hosts", hosts.replace("10.77.0.3\n", ""));
    distgl("setup").success();
    on_master(&lab, "srun -w host2 true; sinfo -hNo %N").says("host2").never_says("host3");
    assert!(key(1) != old_key && key(1) == key(2));

    distgl("setup -e slurm=false").success();
    site::on_all(&lab, 2, "! pgrep slurm && ! test -e /etc/slurm/slurm.conf");
    assert_ne!(key(1), key(2));
    distgl("setup").unchanged();
}
