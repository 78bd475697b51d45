//! What `ipaddr` can be asked about one address.

use super::subnet::Subnet;
use super::whole_number;
use crate::template::Val;
use crate::template::error::{Result, fail};

const LOOPBACK: &str = "127.0.0.0/8 ::1";
const LINK_LOCAL: &str = "169.254.0.0/16 fe80::/10";
const MULTICAST: &str = "224.0.0.0/4 ff00::/8";
/// What IANA's registries of special addresses call not globally reachable, and its exceptions.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
    192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
const NOT_PRIVATE: &str = "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28";
const MAPPED: u128 = 0xffff << 32;

fn is_in(subnet: Subnet, ranges: &str) -> bool {
    ranges.split(' ').filter_map(Subnet::parse).any(|range| range.contains(subnet))
}

/// `written` is the text that `subnet` came from. Where a query does not apply, some give `None`
/// and others `False`, as in Ansible.
pub fn answer(subnet: Subnet, written: &str, query: &str) -> Result<Val> {
    let has_prefix = written.contains('/');
    let is_numeric = !written.contains(['.', ':']);
    let itself = if is_numeric { subnet.to_string() } else { written.to_owned() };
    let only_if = |holds: bool, text: String| Val::from(holds.then_some(text));
    let or_false = |text: Option<String>| text.map_or(false.into(), Val::from);
    let (address, host, cidr) = (subnet.address, subnet.host(), subnet.to_string());
    let (text, single) = (|address| subnet.text(address), subnet.with_prefix(subnet.bits));
    let is_network = address == subnet.first() && !subnet.is_single();
    let is_host = !is_network || subnet.is_pair();
    let is_private = || is_in(single, PRIVATE) && !is_in(single, NOT_PRIVATE);
    Ok(match query {
        "" => if has_prefix { cidr } else { host }.into(),
        "bool" => true.into(),
        "cidr" => cidr.into(),
        "address" | "ip" => only_if(is_host || subnet.version() == 6, host),
        "address/prefix" | "gateway" | "gw" | "host/prefix" | "hostnet" | "router" => {
            let is_edge = subnet.hostmask() > 1 && (is_network || address == subnet.last());
            or_false((!is_edge).then_some(cidr))
        }
        "host" => only_if(is_host, cidr),
        "ip/prefix" => only_if(is_host && !subnet.is_single(), cidr),
        "ip_netmask" => {
            only_if(is_host && !subnet.is_single(), format!("{host} {}", text(subnet.netmask())))
        }
        "net" => only_if(is_network, cidr),
        "network" | "network_id" => text(subnet.first()).into(),
        "network/prefix" | "subnet" => subnet.network().to_string().into(),
        "network_netmask" => format!("{} {}", text(subnet.first()), text(subnet.netmask())).into(),
        "network_wildcard" => {
            format!("{} {}", text(subnet.first()), text(subnet.hostmask())).into()
        }
        "broadcast" => only_if(subnet.hostmask() > 1, text(subnet.last())),
        "netmask" => text(subnet.netmask()).into(),
        "hostmask" | "wildcard" => text(subnet.hostmask()).into(),
        "prefix" => subnet.prefix.into(),
        "version" => subnet.version().into(),
        "type" => if is_network { "network" } else { "address" }.into(),
        "int" if has_prefix => format!("{address}/{}", subnet.prefix).into(),
        "int" => whole_number(address),
        "size" => match subnet.hostmask().checked_add(1) {
            Some(size) => whole_number(size),
            None => "340282366920938463463374607431768211456".into(),
        },
        "size_usable" => whole_number(subnet.usable().map_or(0, |(first, last)| last - first + 1)),
        "first_usable" | "last_usable" | "next_usable" | "previous_usable" | "range_usable"
        | "peer"
            if !has_prefix =>
        {
            fail!("`{query}` needs an address with a prefix, and `{written}` has none")
        }
        "first_usable" => subnet.usable().map(|(first, _)| text(first)).into(),
        "last_usable" => subnet.usable().map(|(_, last)| text(last)).into(),
        "next_usable" => usable_neighbour(subnet, 1),
        "previous_usable" => usable_neighbour(subnet, -1),
        "range_usable" => {
            subnet.usable().map(|(first, last)| format!("{}-{}", text(first), text(last))).into()
        }
        "peer" => match (subnet.hostmask(), address & subnet.hostmask()) {
            (1, _) | (3, 1 | 2) => text(address ^ subnet.hostmask()).into(),
            _ => fail!("`{written}` is no end of a point-to-point link"),
        },
        "lo" | "loopback" => only_if(is_in(single, LOOPBACK), itself),
        "link-local" => only_if(is_in(single, LINK_LOCAL), itself),
        "multicast" => only_if(is_in(subnet, MULTICAST), itself),
        "unicast" => only_if(!is_in(subnet, MULTICAST), itself),
        "private" => only_if(is_private(), itself),
        "public" => {
            only_if(!(is_private() || is_in(single, MULTICAST) || subnet.is_mask()), itself)
        }
        "revdns" => reverse_name(subnet).into(),
        "wrap" if subnet.version() == 4 => itself.into(),
        "wrap" if has_prefix => format!("[{host}]/{}", subnet.prefix).into(),
        "wrap" => format!("[{host}]").into(),
        "ipv4" if subnet.version() == 4 => itself.into(),
        "ipv4" => {
            let fits = subnet.prefix >= 96 && [0, MAPPED].contains(&(address >> 32 << 32));
            let short =
                || Subnet { address: address & 0xffff_ffff, prefix: subnet.prefix - 96, bits: 32 };
            or_false(fits.then(|| short().to_string()))
        }
        "ipv6" if subnet.version() == 6 => itself.into(),
        "ipv6" => format!("::ffff:{host}/{}", subnet.prefix + 96).into(),
        "6to4" if subnet.version() == 6 => {
            or_false((!is_network && is_in(single, "2002::/16")).then_some(itself))
        }
        "6to4" => {
            let tunnel = format!("2002:{:04x}:{:04x}::1/48", address >> 16, address & 0xffff);
            or_false((!is_network && !is_in(single, MULTICAST)).then_some(tunnel))
        }
        _ => match (query.parse::<i128>(), Subnet::parse(query)) {
            (Ok(_), _) if subnet.is_single() => if has_prefix { cidr } else { host }.into(),
            (Ok(index), _) => or_false(subnet.nth(index).map(|it| subnet.at(it).to_string())),
            (_, Some(range)) => only_if(range.contains(subnet), itself),
            _ => fail!("`{query}` is neither a query, nor a number, nor a network"),
        },
    })
}

pub fn usable_neighbour(subnet: Subnet, offset: i128) -> Val {
    let is_usable =
        |it: &u128| subnet.usable().is_some_and(|(first, last)| (first..=last).contains(it));
    subnet.address.checked_add_signed(offset).filter(is_usable).map(|it| subnet.text(it)).into()
}

fn reverse_name(subnet: Subnet) -> String {
    let address = subnet.address;
    match subnet.version() {
        4 => subnet.text((address as u32).swap_bytes().into()) + ".in-addr.arpa.",
        _ => {
            format!("{address:032x}").chars().rev().flat_map(|it| [it, '.']).collect::<String>()
                + "ip6.arpa."
        }
    }
}
