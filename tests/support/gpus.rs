//! Gives lab hosts a stand-in for nvidia-smi.

use super::Lab;

impl Lab {
    /// `count` cards of the kind P100, with the UUIDs `GPU-0`, `GPU-1` and so on.
    pub fn plug_cards(&self, host: usize, count: usize, driver: &str) {
        self.fake_nvidia_smi(host, include_str!("nvidia_smi.sh"));
        let row = |n| format!("{n}, GPU-{n}, Tesla P100-PCIE-16GB, {driver}, 16384 MiB, 6.0\n");
        let rows: String = (0..count).map(row).collect();
        self.on(host, &format!("printf '{rows}' >/etc/cards; : >/etc/card-users")).success();
    }

    pub fn fake_nvidia_smi(&self, host: usize, script: &str) {
        let path = "/usr/bin/nvidia-smi";
        self.on(host, &format!("cat >{path} <<'END'\n{script}\nEND\nchmod 755 {path}")).success();
    }
}
