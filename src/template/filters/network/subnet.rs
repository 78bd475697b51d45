//! An IP address with a prefix, read and written as Python's netaddr does.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// `address` may be any address in the subnet.
#[derive(Clone, Copy, PartialEq)]
pub struct Subnet {
    pub address: u128,
    pub prefix: u32,
    /// 32 or 128.
    pub bits: u32,
}

impl Subnet {
    /// Takes an address or a whole number, alone or with a prefix, a netmask or a hostmask.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_as(text, 32).or_else(|| Self::parse_as(text, 128))
    }

    pub fn parse_as(text: &str, bits: u32) -> Option<Self> {
        let all = u128::MAX >> (128 - bits);
        let number = |text: &str| text.parse::<u128>().ok().filter(|_| !text.starts_with('+'));
        let address = |text: &str| match (text.parse().ok()?, bits) {
            (IpAddr::V4(address), 32) => Some(address.to_bits().into()),
            (IpAddr::V6(address), 128) => Some(address.to_bits()),
            _ => None,
        };
        let (host, prefix) = match text.split_once('/') {
            None => (text, bits),
            Some((host, length)) if number(length).is_some() => (host, length.parse().ok()?),
            Some((host, mask)) => (host, prefix_of_mask(address(mask)?, bits)?),
        };
        let address = address(host).or_else(|| number(host))?;
        (address <= all && prefix <= bits).then_some(Self { address, prefix, bits })
    }

    pub fn version(self) -> u32 {
        if self.bits == 32 { 4 } else { 6 }
    }

    pub fn highest(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    /// Also the number of addresses, less one.
    pub fn hostmask(self) -> u128 {
        self.highest().checked_shr(self.prefix).unwrap_or(0)
    }

    pub fn netmask(self) -> u128 {
        self.highest() ^ self.hostmask()
    }

    pub fn first(self) -> u128 {
        self.address & self.netmask()
    }

    pub fn last(self) -> u128 {
        self.address | self.hostmask()
    }

    pub fn at(self, address: u128) -> Self {
        Self { address, ..self }
    }

    pub fn with_prefix(self, prefix: u32) -> Self {
        Self { prefix, ..self }
    }

    pub fn network(self) -> Self {
        self.at(self.first())
    }

    pub fn is_single(self) -> bool {
        self.prefix == self.bits
    }

    /// A pair of addresses has no network or broadcast address.
    pub fn is_pair(self) -> bool {
        self.hostmask() == 1
    }

    pub fn is_mask(self) -> bool {
        prefix_of_mask(self.address, self.bits).is_some()
    }

    /// The first and last address that a host can have. `None` for a single address.
    pub fn usable(self) -> Option<(u128, u128)> {
        let margin = u128::from(!self.is_pair());
        (!self.is_single()).then(|| (self.first() + margin, self.last() - margin))
    }

    /// A negative index counts from the end.
    pub fn nth(self, index: i128) -> Option<u128> {
        let distance = if index < 0 { !index } else { index } as u128;
        let found = || if index < 0 { self.last() - distance } else { self.first() + distance };
        (distance <= self.hostmask()).then(found)
    }

    pub fn contains(self, other: Self) -> bool {
        self.bits == other.bits && self.first() <= other.first() && other.last() <= self.last()
    }

    /// An address of this one's family, without a prefix.
    pub fn text(self, address: u128) -> String {
        match u32::try_from(address) {
            Ok(short) if self.bits == 32 => Ipv4Addr::from(short).to_string(),
            Ok(short @ 0x1_0000..) => format!("::{}", Ipv4Addr::from(short)),
            _ => Ipv6Addr::from(address).to_string(),
        }
    }

    pub fn host(self) -> String {
        self.text(self.address)
    }
}

fn prefix_of_mask(mask: u128, bits: u32) -> Option<u32> {
    let is_low_ones = |mask: u128| mask & mask.wrapping_add(1) == 0;
    match is_low_ones(mask ^ (u128::MAX >> (128 - bits))) {
        true => Some(mask.count_ones()),
        false => is_low_ones(mask).then(|| bits - mask.count_ones()),
    }
}

impl fmt::Display for Subnet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host(), self.prefix)
    }
}
