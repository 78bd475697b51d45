//! What to do about failures whose own message does not say.

use super::record::{ProcessEnd, RunNode};

/// Linux's numbers, since the code comes from a node.
const SIGBUS: i32 = 7;
const SIGKILL: i32 = 9;

const MISMATCH_SIGNS: [&str; 4] = [
    "Cannot find DGL C++",
    "Cannot load Graphbolt C++",
    "DGL requires PyTorch",
    "undefined symbol: _ZN3c10",
];

pub fn for_failure(end: &ProcessEnd, node: &RunNode) -> Option<String> {
    let said = |text: &str| end.last_output.as_ref().is_some_and(|output| output.contains(text));
    let version = |package| node.packages.get(package).map_or("", String::as_str);
    let name = &node.name;
    Some(if end.code == Some(-SIGBUS) || said("Bus error") {
        format!("a bus error most often means that /dev/shm is full: enlarge it on {name}")
    } else if end.code == Some(-SIGKILL) {
        format!("unless someone killed it, {name} ran out of memory: see `dmesg` there")
    } else if MISMATCH_SIGNS.into_iter().any(said) {
        format!(
            "torch and DGL do not match (the venv on {name} has torch {} and dgl {}): install a pair \
             that does, such as with `distgl setup -e dgl_version=2.1.0 -e pytorch_version=2.2.1`",
            version("torch"),
            version("dgl")
        )
    } else if said("== layerConfig[") {
        "--layers must start with the dataset's number of features, and end with that of classes"
            .to_owned()
    } else if said("error while loading shared libraries") {
        format!("install that library on {name}")
    } else if said("ModuleNotFoundError") {
        "check that virtualenv_path names the right venv; extra_pip_packages adds to it".to_owned()
    } else {
        return None;
    })
}
