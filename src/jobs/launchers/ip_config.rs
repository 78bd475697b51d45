//! DGL's ip_config file: one `ADDRESS [PORT]` for each machine, in the order of the partitions.

use std::net::Ipv4Addr;

use super::Slot;
use crate::base::diagnostic::Diagnostic;
use crate::jobs::spec::{Fact, Text};

pub const USUAL_PORT: u16 = 30050;

pub fn write(machines: usize, port: &Text) -> Text {
    (0..machines).map(|slot| Text::of(slot, Fact::Address) + " " + port.clone() + "\n").collect()
}

/// Makes the slots follow a user's own file, which their script will read. Returns each one's port.
pub fn adopt(slots: &mut [Slot], path: &str, text: &str) -> Result<Vec<u16>, Diagnostic> {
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
        let (owner, interface) = (slots.iter().enumerate().skip(place))
            .find_map(|(index, slot)| {
                let owned = slot.interfaces.iter().find(|each| each.address == address)?;
                Some((index, owned.clone()))
            })
            .ok_or_else(|| {
                match slots[..place].iter().any(|it| it.interface.address == address) {
                    true => refuse(format!("{at}: {address} is listed twice")),
                    false => refuse(format!("{at}: no node owns the address {address}")),
                }
            })?;
        slots[owner].interface = interface;
        slots.swap(place, owner);
        ports.push(port);
    }
    match slots.get(ports.len()) {
        Some(slot) => Err(refuse(format!("{path} has no line for {}", slot.name))),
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

#[cfg(test)]
mod tests {
    use super::super::Placement;
    use super::*;

    #[test]
    fn the_users_file_orders_the_nodes() {
        let mut slots = Placement::of(&["master", "worker"], &[]).slots;
        assert_eq!(
            adopt(&mut slots, "f", "10.0.0.2 31000 \r\n10.0.0.1").unwrap(),
            [31000, USUAL_PORT]
        );
        assert_eq!(slots[0].name, "host2");
    }

    #[test]
    fn a_file_that_dgl_would_misread_is_refused() {
        for (text, problem) in [
            ("10.0.0.1\n10.0.0.99\n", "line 2: no node owns the address 10.0.0.99"),
            ("10.0.0.1\n10.0.0.1\n", "line 2: 10.0.0.1 is listed twice"),
            ("10.0.0.1\n\n10.0.0.2\n", "line 2: DGL reads only"),
            ("10.0.0.1\n", "has no line for host2"),
        ] {
            let mut slots = Placement::of(&["master", "worker"], &[]).slots;
            assert!(adopt(&mut slots, "f", text).unwrap_err().message.contains(problem), "{text}");
        }
    }
}
