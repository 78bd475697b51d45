//! NVIDIA nodes, with a stand-in for nvidia-smi. The choice of builds has its cases in tests/python.

use crate::site::{self, on_all, version_on};
use crate::support::{HUB, Lab, WORKSPACE};

const DRIVER: &str = "580.178.04";
const NEWER: &str = "-e dgl_version=1.1.3 -e pytorch_version=2.1.1";

/// A master without cards, and a worker with two. The hub's `/files/cuda` has the CUDA builds.
fn site_with_cards() -> Lab {
    let lab = site::with_stand_ins(2);
    site::publish_in(&lab, "files/cuda", "cuda");
    let pages = "cd ../www; cp -r files/cuda/nvidia-* simple/; cp files/cuda/dgl*/* files/cuda/";
    lab.in_hub(pages).success();
    lab.plug_cards(2, 2, DRIVER);
    lab
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn cards_get_cuda_builds_with_their_libraries_and_keep_them() {
    let lab = site_with_cards();
    let sources = format!(
        "-e pytorch_index_url=http://{HUB}/files/cuda -e dgl_find_links_url=http://{HUB}/files/cuda/"
    );
    let setup = |flags: &str| lab.distgl(&format!("setup -i hosts {sources} {flags}"));
    lab.on(2, "echo 'GPU-0, 1, 900 MiB' >/etc/card-users").success();
    setup("").success().says("torch==1.12.1+cu116, dgl-cu116==0.9.0 for CUDA 11.6");
    assert_eq!(lab.on(2, "cat /tmp/computed-on").stdout, "GPU-1");
    // The stand-in imports only if the login has its libraries.
    assert_eq!(version_on(&lab, 1, "dgl"), "0.9.0");
    let listed = "import json, os; folders = json.load(open('distgl.json'))['library_path']
print(len(folders), all(os.path.isabs(it) and os.path.isdir(it) for it in folders))";
    lab.on(2, &format!("cd ~ubuntu/venvs/dgl; python3 -c \"{listed}\"")).says("5 True");
    setup("").unchanged().never_says("WARNING");

    lab.fake_nvidia_smi(2, "#!/bin/sh\necho 'Driver/library version mismatch'; exit 18");
    setup("").unchanged().says("reboot: the driver was upgraded");

    lab.plug_cards(2, 1, "470.256.02");
    setup(&format!("{NEWER} -e cuda=12.1")).exits(2).says("needs driver 525.60.13 or later");
    lab.distgl("setup -i hosts -e cuda=false").success().never_says("WARNING");
    assert_eq!(version_on(&lab, 2, "torch"), "1.12.1");
    lab.on(2, "cat ~ubuntu/.bashrc").never_says("LD_LIBRARY_PATH");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_failed_cuda_build_gives_all_nodes_the_cpu_build_once() {
    let lab = site_with_cards();
    let steps = "-i hosts --tags ssh,python";
    let setup = |flags: &str| lab.distgl(&format!("setup {steps} {flags}"));
    setup("").success().says("no version of").says(&format!("`{NEWER}`, which would use"));
    assert_eq!(version_on(&lab, 2, "torch"), "1.12.1");

    // One page with both builds, where `dgl==1.1.3` would give that for CUDA.
    site::publish_in(&lab, "files/cuda", "dgl 1.1.3");
    lab.in_hub("cd ../www/files/cuda; cp dgl/* .").success();
    lab.on(2, "touch /etc/sick-card").success();
    let newer = format!("{NEWER} -e dgl_find_links_url=http://{HUB}/files/cuda/");
    lab.distgl("eject ejected").success();
    site::ansible_playbook(&lab, &format!("{steps} {newer} ejected/setup.yml"))
        .success()
        .says("CUDA builds failed on 10.77.0.2: computing on the cards fails: GPU-0: CUDA error");
    assert_eq!([1, 2].map(|host| version_on(&lab, host, "dgl")), ["1.1.3"; 2]);
    assert_eq!(on_all(&lab, 2, "ls -d ~ubuntu/venvs/.dgl.distgl/env-* | wc -l"), ["1\n"; 2]);
    setup(&newer).unchanged().says("Error 802").says("`-e cuda=12.1` tries it again");

    let insisting = format!("{newer} -e cuda=12.1");
    setup(&insisting).exits(2).says("Error 802");
    assert_eq!(version_on(&lab, 1, "dgl"), "1.1.3");
    lab.on(2, "rm /etc/sick-card").success();
    setup(&insisting).success().never_says("WARNING");
    assert_eq!(version_on(&lab, 1, "dgl"), "1.1.3+cu121");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_apt_upgrade_leaves_a_loaded_driver_and_its_kernel_alone_unless_asked() {
    let lab = Lab::light(1);
    lab.plug_cards(1, 1, DRIVER);
    let repository = r"mkdir /srv/apt; cd /srv/apt
        for version in 1 2; do for name in libnvidia-compute-580 linux-image-aws other; do
            mkdir -p /tmp/deb/DEBIAN
            printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: m\nDescription: d\n' \
                $name $version >/tmp/deb/DEBIAN/control
            file=${name}_$version.deb; dpkg-deb --build /tmp/deb $file
            cat /tmp/deb/DEBIAN/control >>Packages
            printf 'Filename: %s\nSize: %s\nSHA256: %.64s\n\n' $file $(stat -c%s $file) $(sha256sum <$file | head -c64) >>Packages
        done; done
        dpkg --install *_1.deb
        echo 'deb [trusted=yes] file:/srv/apt ./' >/etc/apt/sources.list.d/drivers.list";
    lab.on(1, repository).success();
    let versions = "dpkg-query -Wf '${Version}' libnvidia-compute-580 linux-image-aws other";
    let update = |flags: &str| lab.distgl(&format!("update -i hosts --tags system {flags}"));

    update("").success().says("apt leaves libnvidia-compute-580, linux-image-aws alone");
    assert_eq!(lab.on(1, &format!("{versions}; apt-mark showhold")).stdout, "112");
    update("").unchanged();
    update("--check").unchanged();
    update("-e apt_upgrade_driver=true").success();
    assert_eq!(lab.on(1, versions).stdout, "222");
}

mod slow {
    use super::*;

    /// PyPI's torch 2.1.1 is the build for CUDA 12.1, and brings NVIDIA's libraries. No card is real here.
    #[test]
    #[ignore = "needs the lab: run scripts/test --all"]
    fn torchs_real_cuda_wheels_install_and_import() {
        let wheels = "--wheels dgl113 --wheels tools --wheels uv";
        let lab = site::with_options(1, wheels);
        // Stands for DGL's CUDA build, which only its own site has. It loads what that one links.
        let dgl = "import ctypes, torch
for name in ('cudart.so.12', 'cublas.so.12', 'cusparse.so.12', 'curand.so.10', 'nvrtc.so.12'):
    ctypes.CDLL('lib' + name)
class nn:
    class SAGEConv(torch.nn.Linear):
        def __init__(self, inputs, outputs, _): super().__init__(inputs, outputs)
        def forward(self, graph, features): return super().forward(features)
import sys; sys.modules['dgl.nn'] = nn";
        site::publish_code(&lab, "dgl", "1.1.3+cu121", dgl);
        lab.distgl(&format!("setup -i hosts {NEWER} -e cuda=12.1 -e extra_pip_packages="))
            .success()
            .says("proved on the CPU alone")
            .says("torch==2.1.1, dgl==1.1.3+cu121 for CUDA 12.1");
        let build = "import dgl, torch; print(torch.version.cuda, torch._C._cuda_getArchFlags())";
        lab.write_shared("build.py", build);
        lab.in_hub(&format!("ssh host1 python {WORKSPACE}/build.py")).says("12.1 ").says("sm_90");

        lab.plug_cards(1, 1, DRIVER);
        lab.distgl("setup -i hosts -e cuda=12.1 -e extra_pip_packages=tqdm")
            .exits(2)
            .says("computing on the cards fails: GPU-0: Found no NVIDIA driver");
    }
}
