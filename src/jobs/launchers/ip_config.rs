//! DGL's ip_config file: one `ADDRESS [PORT]` for each machine, in the order of the partitions.

use std::net::Ipv4Addr;

use crate::diagnostic::Diagnostic;
use crate::jobs::site::Site;

pub const USUAL_PORT: u16 = 30050;

pub fn write(site: &Site, port: u16) -> String {
    site.nodes.iter().map(|node| format!("{} {port}\n", node.address())).collect()
}

/// Makes the site follow a user's own file, which their script will read. Returns each node's port.
pub fn adopt(site: &mut Site, path: &str, text: &str) -> Result<Vec<u16>, Diagnostic> {
    let refuse = |problem: String| {
        Diagnostic::new(problem)
            .hint(format!("correct {path}, or delete it and distgl writes it for each run"))
    };
    let mut ports = Vec::new();
    for (place, line) in text.lines().enumerate() {
        let at = format!("{path}, line {}", place + 1);
        let (address, port) = parse(line).ok_or_else(|| {
            refuse(format!("{at}: DGL reads only `IPV4_ADDRESS [PORT]`, not {line:?}"))
        })?;
        let (owner, interface) = (site.nodes.iter().enumerate().skip(place))
            .find_map(|(index, node)| {
                let owned = node.facts.interfaces.iter().find(|each| each.address == address)?;
                Some((index, owned.clone()))
            })
            .ok_or_else(|| match site.nodes[..place].iter().any(|n| n.address() == address) {
                true => refuse(format!("{at}: {address} is listed twice")),
                false => refuse(format!("{at}: no node owns the address {address}")),
            })?;
        site.nodes[owner].interface = interface;
        site.nodes.swap(place, owner);
        ports.push(port);
    }
    match site.nodes.get(ports.len()) {
        Some(node) => Err(refuse(format!("{path} has no line for {}", node.name()))),
        None => Ok(ports),
    }
}

fn parse(line: &str) -> Option<(Ipv4Addr, u16)> {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [address] => Some((address.parse().ok()?, USUAL_PORT)),
        [address, port] => Some((address.parse().ok()?, port.parse().ok().filter(|&p| p > 0)?)),
        _ => None,
    }
}
