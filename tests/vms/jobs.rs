//! Jobs where the kernel is the nodes' own, and the workspace is on NFS.

use crate::support::Lab;

const LAUNCH: &str = "launch torch -i inventory.ini -T 120";

/// Rank 1 takes all of its node's memory in the first attempt.
pub fn assert_a_kill_for_memory_is_named(lab: &Lab) {
    let hog = "dd if=/dev/zero of=/dev/null bs=950M count=1 iflag=fullblock";
    let command = format!("'if [ $RANK$DISTGL_ATTEMPT = 11 ]; then exec {hog}; fi'");
    let outcome = (lab.distgl(&format!("{LAUNCH} --restarts 1 -- {command}")).success())
        .says("attempt 1 of 2 failed: rank 1 on host2 was killed by the kernel for lack of memory");
    let peak = outcome.stderr.split("at a peak of ").nth(1).and_then(|it| it.split(' ').next());
    assert!((300..1024).contains(&peak.unwrap().parse::<u32>().unwrap()), "{outcome}");
    lab.distgl("jobs -i inventory.ini -T 120 --json").says(r#""cause": "out_of_memory""#);
    assert_nothing_is_left(lab);
}

fn assert_nothing_is_left(lab: &Lab) {
    let leftovers = "grep -lsx distgl-job /proc/[0-9]*/comm; find /tmp/distgl-jobs-* -mindepth 1";
    for host in [1, 2] {
        assert_eq!(lab.on(host, leftovers).stdout, "");
    }
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs the lab's VMs: run scripts/test --all"]
    fn a_job_outlives_a_power_cut_of_the_node_that_serves_its_workspace() {
        let lab = Lab::up("vm 2");
        crate::distgl(&lab, "setup -e apt_upgrade=false").success();
        assert_a_kill_for_memory_is_named(&lab);
        lab.on(1, "sync").success();
        let command =
            "'until test $DISTGL_ATTEMPT = 2; do echo working; sleep 1; done; echo saved'";
        let mut job = lab.spawn(&format!("{LAUNCH} --restarts 1 --patience 10m -- {command}"));
        job.wait_for("[host2 rank 1] working");
        lab.kill(1);
        lab.start(1);
        (job.wait_up_to(std::time::Duration::from_secs(900)).success())
            .says("its supervisor on host1 vanished")
            .says("[host1 rank 0] saved")
            .says("[host2 rank 1] saved");
        assert_nothing_is_left(&lab);
    }
}
