//! What a node tells about itself, before it is turned into facts.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Survey {
    pub files: BTreeMap<String, String>,
    /// The target of each link, and an empty text for any other path that exists.
    pub links: BTreeMap<String, String>,
    /// System, node name, release, version and machine.
    pub uname: [String; 5],
    /// The fields of the user's line in `passwd`.
    pub user: Vec<String>,
    /// The real and effective user id, then those of the group.
    pub ids: [u32; 4],
    pub python: Python,
    pub bits: u32,
    pub clock: Clock,
    pub usable_processors: u32,
    pub is_chroot: bool,
    pub network: Network,
    /// The fields of a line of `/proc/mounts`, and of `statvfs` if that answered.
    pub mounts: Vec<(Vec<String>, Option<Vec<i128>>)>,
    /// The node's names by its resolver. `None` if that did not answer in time.
    pub names: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Python {
    pub version: (u32, u32, u32, String, u32),
    pub executable: String,
    pub r#type: String,
}

#[derive(Deserialize)]
pub struct Clock {
    pub now: f64,
    pub offset: i32,
    pub zone: String,
    pub summer_zone: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Network {
    pub addresses: Vec<Address>,
    pub routes: Vec<Route>,
    /// The addresses and prefixes that the host answers for.
    pub local: Vec<(IpAddr, u32)>,
    /// The interfaces as the kernel lists them, which is the order of Ansible's lists of addresses.
    pub order: Vec<String>,
}

#[derive(Deserialize)]
pub struct Address {
    /// Of the interface.
    pub index: i64,
    pub prefix: u32,
    pub scope: u8,
    pub address: IpAddr,
    pub broadcast: Option<String>,
    /// The interface's name or an alias, such as `eth0:1`. Empty for IPv6.
    pub label: String,
    /// Whether the interface has an earlier address in the same network.
    pub is_secondary: bool,
    pub has_peer: bool,
}

#[derive(Deserialize)]
pub struct Route {
    /// Of the interface that it leaves by.
    pub index: i64,
    pub source: Option<IpAddr>,
    pub gateway: Option<String>,
}

impl Survey {
    /// A file's trimmed text, unless that is empty.
    pub fn file(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    pub fn lines(&self, path: &str) -> std::str::Lines<'_> {
        self.file(path).unwrap_or_default().lines()
    }

    pub fn number(&self, path: &str) -> Option<i64> {
        self.file(path)?.parse().ok()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.links.contains_key(path)
    }

    /// The last part of a link's target.
    pub fn link_name(&self, path: &str) -> Option<&str> {
        self.links.get(path)?.rsplit('/').next()
    }

    /// What stands for the `*` of `pattern` in the files and links that were found.
    pub fn matches(&self, pattern: &str) -> Vec<&str> {
        let (start, end) = pattern.split_once('*').unwrap_or((pattern, ""));
        let from = |paths| BTreeMap::<String, String>::range(paths, start.to_owned()..);
        [&self.files, &self.links]
            .into_iter()
            .flat_map(|paths| from(paths).map_while(|(path, _)| path.strip_prefix(start)))
            .filter_map(|rest| rest.strip_suffix(end))
            .filter(|name| !name.contains('/'))
            .collect()
    }

    /// The value in the first `key SEPARATOR value` line of a file, without quotes.
    pub fn setting(&self, path: &str, key: &str, separator: char) -> Option<&str> {
        self.lines(path)
            .filter_map(|line| line.split_once(separator))
            .find(|(name, _)| name.trim() == key)
            .map(|(_, value)| value.trim().trim_matches(['"', '\'']))
    }
}
