//! The groups of facts: what each reads on the node, and which ones `gather_subset` selects.

use anyhow::Result;

use super::survey::Survey;
use super::{distribution, hardware, network, platform, security, storage, virtualization};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Map;

pub struct Subset {
    pub name: &'static str,
    /// Other names that select it, separated by spaces.
    aliases: &'static str,
    /// Patterns of the files whose text it needs.
    pub files: &'static [&'static str],
    /// Patterns of the paths of which it needs the target, or only to know that they exist.
    pub links: &'static [&'static str],
    pub facts: fn(&Survey) -> Map,
}

impl Subset {
    pub const fn new(name: &'static str, facts: fn(&Survey) -> Map) -> Self {
        Self { name, aliases: "", files: &[], links: &[], facts }
    }

    pub const fn aliases(self, aliases: &'static str) -> Self {
        Self { aliases, ..self }
    }

    pub const fn files(self, files: &'static [&'static str]) -> Self {
        Self { files, ..self }
    }

    pub const fn links(self, links: &'static [&'static str]) -> Self {
        Self { links, ..self }
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.aliases.split_whitespace().chain([self.name])
    }
}

static MINIMAL: &[Subset] = &[
    distribution::DISTRIBUTION,
    distribution::LSB,
    distribution::PACKAGE_MANAGER,
    distribution::SERVICE_MANAGER,
    network::DNS,
    platform::COMMAND_LINE,
    platform::DATE_TIME,
    platform::PLATFORM,
    platform::PYTHON,
    platform::USER,
    security::APPARMOR,
    security::CAPABILITIES,
    security::FIPS,
    security::HOST_KEYS,
    security::SELINUX,
    // These two need more than a survey, so the module adds them itself.
    Subset::new("env", |_| Map::default()),
    Subset::new("local", |_| Map::default()),
];

static FURTHER: &[Subset] = &[
    distribution::SYSTEMD,
    hardware::HARDWARE,
    hardware::LOAD,
    network::NETWORK,
    storage::FIBRE_CHANNEL,
    storage::ISCSI,
    storage::NVME,
    storage::STORAGE,
    virtualization::CHROOT,
    virtualization::VIRTUAL,
    // Playbooks name these to turn them off. Their programs are never run.
    Subset::new("facter", |_| Map::default()).aliases("ohai"),
];

pub fn select(asked: &[String]) -> Result<Vec<&'static Subset>> {
    let all = || MINIMAL.iter().chain(FURTHER);
    let asked: Vec<_> = asked.iter().map(|name| name.trim()).collect();
    let wanted: Vec<_> = asked.iter().copied().filter(|name| !name.starts_with('!')).collect();
    let known = || all().flat_map(Subset::names).chain(["all", "min"]);
    if let Some(name) = wanted.iter().find(|name| !known().any(|known| known == **name)) {
        let message = format!("`gather_subset` has no group `{name}`");
        return Err(Diagnostic::new(message).suggest(name, known()).into());
    }
    let refused = |name: &str| asked.iter().any(|word| word.strip_prefix('!') == Some(name));
    let everything = (asked.is_empty() || wanted.contains(&"all")) && !refused("all");
    let named = |subset: &Subset| subset.names().any(|name| wanted.contains(&name));
    // Ansible gathers these for the sake of the larger groups.
    let needed = |subset: &Subset| {
        let by = |group| FURTHER.iter().any(|other| other.name == group && named(other));
        match subset.name {
            "platform" => by("hardware") || by("network"),
            "distribution" => by("network"),
            _ => false,
        }
    };
    let chosen = |subset: &Subset, by_default: bool| {
        named(subset) || needed(subset) || (by_default && !subset.names().any(refused))
    };
    let minimal = MINIMAL.iter().filter(|subset| chosen(subset, !refused("min")));
    Ok(minimal.chain(FURTHER.iter().filter(|subset| chosen(subset, everything))).collect())
}
