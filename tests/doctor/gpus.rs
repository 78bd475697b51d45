//! The `gpu` check, with a stand-in for nvidia-smi. The venv's torch is PyPI's 1.12.1, for CUDA 10.2.

use crate::{doctor, healthy_lab};

const VERSION_FILE: &str = "/home/ubuntu/venvs/dgl/lib/python3.9/site-packages/torch/version.py";
const DRIVER: &str = "580.178.04";

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn cards_are_held_against_torch_and_their_users_are_named() {
    let lab = healthy_lab();
    assert!(doctor(&lab, "--no-graph").finds(&[]).check(1, "gpu").is_null());

    lab.plug_cards(1, 2, DRIVER);
    lab.plug_cards(2, 1, DRIVER);
    let cpu_build =
        r#"printf "__version__ = '1.12.1+cpu'\ncuda: Optional[str] = None\n" >/tmp/cpu"#;
    lab.on(2, &format!("{cpu_build}; mount --bind /tmp/cpu {VERSION_FILE}")).success();
    lab.on(2, "echo 'GPU-0, 1, 900 MiB' >/etc/card-users").success();
    let report = doctor(&lab, "--no-graph").finds(&[]);
    let statuses = [1, 2, 3].map(|host| report.check(host, "gpu")["status"].as_str().unwrap());
    assert_eq!(statuses, ["ok", "warning", "skipped"]);
    assert_eq!(report.check(1, "gpu")["cards"][1]["memory_mib"], 16384);
    assert_eq!(report.check(2, "gpu")["users"][0]["user"], "root");
    lab.distgl("doctor -i inventory.ini --no-graph")
        .success()
        .says("ok gpu on host1: 2 x Tesla P100-PCIE-16GB (16384 MiB), driver 580.178.04, torch 1.12.1+cu102 for CUDA 10.2\n")
        .says("that torch is a CPU build")
        .says("of root uses 900 MiB of card 0");

    lab.plug_cards(3, 1, "418.87.01");
    doctor(&lab, "--no-graph").finds(&[(3, "gpu", "too old for CUDA 10")]);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn cards_that_torch_cannot_compute_on_fail() {
    let lab = healthy_lab();
    lab.plug_cards(1, 1, DRIVER);
    doctor(&lab, "-l host1").finds(&[(1, "gpu", "GPU-0: Found no NVIDIA driver")]);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn an_nvidia_smi_that_fails_or_hangs_fails_the_check() {
    let lab = healthy_lab();
    let mismatch = "echo Failed to initialize NVML: Driver/library version mismatch; exit 18";
    lab.fake_nvidia_smi(1, &format!("#!/bin/sh\n{mismatch}"));
    lab.fake_nvidia_smi(2, "#!/bin/sh\nsleep 9999");
    let report = doctor(&lab, "--no-graph")
        .finds(&[(1, "gpu", "version mismatch"), (2, "gpu", "gave no answer")]);
    assert!(report.check(1, "gpu")["fix"].as_str().unwrap().starts_with("reboot"));
    lab.on(2, "pgrep -f '^sleep 9999'").failure();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_card_with_no_driver_gets_the_apt_line() {
    let lab = healthy_lab();
    let card = "mount -t tmpfs tmpfs /sys/bus; mkdir -p /sys/bus/pci/devices/0000:3b:00.0
        cd /sys/bus/pci/devices/*; echo 0x10de >vendor; echo 0x030200 >class";
    lab.on(2, card).success();
    lab.distgl("doctor -i inventory.ini --no-graph")
        .success()
        .says("warn gpu on host2: it has 1 NVIDIA card(s) and no driver")
        .says("sudo apt-get install linux-headers-");
}
