//! Programs that `scripts/lib/install.sh` fetches on first use.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use super::{Running, repository};

/// The folder that a function of that script prints.
fn installed(call: &str) -> PathBuf {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _installing = ONE_AT_A_TIME.lock();
    let mut find = Command::new("bash");
    find.args(["-ec", &format!("source scripts/lib/install.sh; {call}")]);
    Running::start(find.current_dir(repository(""))).wait().success().stdout.trim().into()
}

/// The folder of a real Python of this version, which also runs on the lab's hosts.
pub fn python(version: &str) -> PathBuf {
    installed(&format!("portable_python {version}"))
}

/// The `bin` folder of the newest Ansible that runs here.
pub fn newest_ansible() -> PathBuf {
    installed("any_ansible_folder")
}

/// The same for the oldest ansible-core that distgl takes.
pub fn oldest_ansible() -> PathBuf {
    installed("oldest_ansible_folder")
}
