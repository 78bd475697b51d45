//! Which of its addresses a node uses for a job.

use std::net::Ipv4Addr;

use super::members::Member;
use super::site::{Facts, Interface};
use crate::diagnostic::Diagnostic;
use crate::remote::Target;

/// Never asks what the host name resolves to: on stock Ubuntu, that is 127.0.1.1.
pub fn choose_interface(
    member: &Member,
    facts: &Facts,
    is_alone: bool,
) -> Result<Interface, Diagnostic> {
    let usable = || facts.interfaces.iter().filter(|each| is_alone || !each.address.is_loopback());
    let owning = |address: Option<Ipv4Addr>| usable().find(|each| Some(each.address) == address);
    let name = &member.name;
    if let Some(stated) = &member.cluster_address {
        return owning(facts.cluster_address).cloned().ok_or_else(|| {
            let owned: Vec<_> = usable().map(|each| each.address.to_string()).collect();
            Diagnostic::new(format!("{name} does not own its cluster_address {stated}"))
                .hint(format!("its interfaces have {}", owned.join(", ")))
        });
    }
    let listed = match &member.target {
        Target::Ssh(ssh) => ssh.address.parse().ok(),
        Target::Local => None,
    };
    owning(listed)
        .or_else(|| owning(facts.login_address.as_ref()?.parse().ok()))
        .or_else(|| usable().find(|each| each.is_default))
        .or_else(|| usable().next())
        .cloned()
        .ok_or_else(|| Diagnostic::new(format!("{name} has no IPv4 address for other nodes")))
}

pub fn is_public(address: Ipv4Addr) -> bool {
    let is_carrier_grade = matches!(address.octets(), [100, 64..=127, ..]);
    !(address.is_private() || address.is_loopback() || address.is_link_local() || is_carrier_grade)
}
