//! A node's NVIDIA cards, their driver, and what CUDA's complaints mean.
//!
//! The reader is node/distgl_nvidia.py, which has its own time limit for a card that hangs.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Node, SYSTEM};
use crate::remote::Script;
use crate::{request, script};

pub static NVIDIA: Script = script!("distgl_nvidia");
static GPUS: Script = script!("distgl_gpus", &NVIDIA, &SYSTEM);

request! {
    pub ReadGpus = GPUS.read(with_users: bool) -> Gpus;
    /// `None` if the venv has no torch.
    pub ReadTorchBuild<'a> = GPUS.torch_build(virtualenv: &'a str) -> Option<TorchBuild>;
}

/// Longer than the reader waits for nvidia-smi, so that its own verdict comes first.
pub const PATIENCE: Duration = Duration::from_secs(70);
pub const VISIBLE_DEVICES: &str = "CUDA_VISIBLE_DEVICES";

/// There are no cards where there is a problem.
#[derive(Debug, Deserialize, Serialize)]
pub struct Gpus {
    pub cards: Vec<Card>,
    pub driver: Option<String>,
    pub users: Vec<CardUser>,
    #[serde(skip_serializing)]
    pub problem: Option<Problem>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Card {
    pub index: usize,
    pub uuid: String,
    pub name: String,
    pub memory_mib: Option<u64>,
    /// Such as `8.6`. Old drivers do not tell it.
    pub compute_capability: Option<String>,
}

/// A process that computes on a card.
#[derive(Debug, Deserialize, Serialize)]
pub struct CardUser {
    /// The card's UUID.
    pub card: String,
    pub pid: u32,
    pub user: Option<String>,
    pub program: Option<String>,
    pub memory_mib: Option<u64>,
}

#[derive(Debug, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    pub detail: String,
    pub fix: String,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// The PCI bus has a card, and there is no nvidia-smi.
    NoDriver,
    /// nvidia-smi fails.
    Broken,
}

#[derive(Deserialize)]
pub struct TorchBuild {
    pub version: String,
    /// Such as `12.1`. A CPU build has none.
    pub cuda: Option<String>,
}

impl Gpus {
    /// The cards that a program sees under this `CUDA_VISIBLE_DEVICES`. As CUDA does, it stops at
    /// an entry that names no card, and sees none if one is named twice.
    pub fn visible(&self, selection: Option<&str>) -> Vec<&Card> {
        let Some(selection) = selection else { return self.cards.iter().collect() };
        let named = |entry: &str| {
            let mut cards = self.cards.iter().filter(|card| {
                entry.parse() == Ok(card.index)
                    || (entry.starts_with("GPU-") && card.uuid.starts_with(entry))
            });
            cards.next().filter(|_| cards.next().is_none())
        };
        let mut seen: Vec<&Card> = Vec::new();
        for card in selection.split(',').map(str::trim).map_while(named) {
            if seen.iter().any(|earlier| earlier.index == card.index) {
                return Vec::new();
            }
            seen.push(card);
        }
        seen
    }
}

/// The `CUDA_VISIBLE_DEVICES` that a job inherits from its login.
pub fn login_selection(node: &Node) -> Option<&str> {
    node.executor.identity().environment.get(VISIBLE_DEVICES).map(String::as_str)
}

/// The first two numbers of a version such as `2.4.0+cu121`, or zeros.
pub fn major_minor(version: &str) -> (u32, u32) {
    let mut numbers = version.split('.').map(|part| part.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

/// What torch, DGL and NCCL print, and what to do about it.
const FIXES: [(&str, &str); 10] = [
    ("Found no NVIDIA driver", "install NVIDIA's driver with its libcuda, or train on the CPU"),
    ("Torch not compiled with CUDA", "the venv's torch is a CPU build: see `setup -e cuda=auto`"),
    ("install the cuda version of dgl", "the venv's DGL is a CPU build: see `setup -e cuda=auto`"),
    ("no kernel image is available", "install a build whose CUDA is made for this card"),
    (
        "driver on your system is too old",
        "upgrade the driver, or install a build for an older CUDA",
    ),
    ("Error 802", "start nvidia-fabricmanager, whose version must be the driver's"),
    ("Duplicate GPU detected", MORE_RANKS_THAN_CARDS),
    ("Ranks are using the same GPU", MORE_RANKS_THAN_CARDS),
    ("no socket interface found", "NCCL_SOCKET_IFNAME names no interface of this node"),
    ("failed to extend /dev/shm", "/dev/shm is too small for NCCL: enlarge it"),
];
const MORE_RANKS_THAN_CARDS: &str =
    "give each rank a card of its own: start no more than `gpu` ranks, and choose by LOCAL_RANK";

pub fn fix_for(output: &str) -> Option<&'static str> {
    FIXES.iter().find(|(sign, _)| output.contains(sign)).map(|(_, fix)| *fix)
}

#[cfg(test)]
impl Gpus {
    /// Cards of these compute capabilities, with the UUIDs `GPU-a0`, `GPU-a1` and so on.
    pub fn of(driver: &str, capabilities: &[&str]) -> Self {
        let card = |(index, capability): (usize, &&str)| Card {
            index,
            uuid: format!("GPU-a{index}"),
            name: "Card".into(),
            memory_mib: None,
            compute_capability: Some(capability.to_string()),
        };
        let cards = capabilities.iter().enumerate().map(card).collect();
        Self { cards, driver: Some(driver.into()), users: Vec::new(), problem: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuda_visible_devices_is_read_as_cuda_reads_it() {
        let gpus = Gpus::of("580.178.04", &["8.0"; 3]);
        assert_eq!(gpus.visible(None).len(), 3);
        for (selection, expected) in [
            ("2, 0", &[2, 0][..]),
            ("GPU-a1,GPU-a2", &[1, 2]),
            ("0,7,1", &[0]),
            ("", &[]),
            ("-1", &[]),
            ("GPU-a", &[]),
            ("1,1", &[]),
        ] {
            let seen = Vec::from_iter(gpus.visible(Some(selection)).iter().map(|card| card.index));
            assert_eq!(seen, expected, "{selection}");
        }
    }
}
