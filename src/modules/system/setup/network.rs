//! Facts about interfaces, addresses, default routes and the resolver.

use std::net::{IpAddr, Ipv4Addr};

use super::subsets::Subset;
use super::survey::{Address, Survey};
use crate::base::value::{Map, Value};
use crate::map;

const RESOLVER: &str = "/etc/resolv.conf";
const INDEX: &str = "/sys/class/net/*/ifindex";
const PROMISCUOUS: u32 = 0x100;

pub const DNS: Subset = Subset::new("dns", dns).files(&[RESOLVER]);
pub const NETWORK: Subset = Subset::new("network", network)
    .aliases("all_ipv4_addresses all_ipv6_addresses default_ipv4 default_ipv6 interfaces")
    .files(&[
        INDEX,
        "/sys/class/net/*/address",
        "/sys/class/net/*/bonding/slaves",
        "/sys/class/net/*/flags",
        "/sys/class/net/*/mtu",
        "/sys/class/net/*/operstate",
        "/sys/class/net/*/speed",
        "/sys/class/net/*/type",
    ])
    .links(&[
        "/sys/class/net/*/bridge",
        "/sys/class/net/*/brif/*",
        "/sys/class/net/*/device",
        "/sys/class/net/*/device/driver/module",
    ]);

fn network(survey: &Survey) -> Map {
    let names = survey.matches(INDEX);
    let mut facts = map! { "default_ipv4" => Map::new(), "default_ipv6" => Map::new() };
    for name in &names {
        let index = survey.number(&INDEX.replace('*', name));
        let own = || survey.network.addresses.iter().filter(|own| Some(own.index) == index);
        let mut interface = interface(survey, name);
        for route in &survey.network.routes {
            let Some(address) = own().find(|own| Some(own.address) == route.source) else {
                continue;
            };
            let mut default = describe(address);
            default.extend(map! { "interface" => *name });
            default.extend(route.gateway.iter().map(|gateway| ("gateway".into(), gateway.into())));
            for key in ["macaddress", "mtu", "type"] {
                default.extend(interface.get(key).map(|value| (key.into(), value.clone())));
            }
            if address.address.is_ipv4() {
                default.extend(map! { "alias" => *name });
                facts.insert("default_ipv4".into(), default.into());
            } else {
                facts.insert("default_ipv6".into(), default.into());
            }
        }
        let mut ipv4 = own().filter(|own| own.address.is_ipv4()).map(describe);
        interface.extend(ipv4.next().map(|first| ("ipv4".into(), first.into())));
        let ipv6 = own().filter(|own| own.address.is_ipv6()).map(describe);
        for (key, list) in [("ipv4_secondaries", Vec::from_iter(ipv4)), ("ipv6", ipv6.collect())] {
            if !list.is_empty() {
                interface.insert(key.into(), list.into());
            }
        }
        facts.insert(name.replace(':', "_").into(), interface.into());
    }
    let listed = |keep: fn(&IpAddr) -> bool| -> Vec<String> {
        let addresses = survey.network.addresses.iter().map(|own| own.address);
        addresses.filter(keep).map(|address| address.to_string()).collect()
    };
    let mut reachable = listed(IpAddr::is_ipv4);
    reachable.push("127.0.0.0/8".to_owned());
    facts.extend(map! {
        "interfaces" => names,
        "all_ipv4_addresses" => listed(|address| address.is_ipv4() && !address.is_loopback()),
        "all_ipv6_addresses" => listed(|address| address.is_ipv6() && !address.is_loopback()),
        "locally_reachable_ips" => map! { "ipv4" => reachable, "ipv6" => listed(IpAddr::is_ipv6) },
    });
    facts
}

fn interface(survey: &Survey, name: &str) -> Map {
    let path = |entry: &str| format!("/sys/class/net/{name}/{entry}");
    let flags = survey.file(&path("flags")).unwrap_or_default().trim_start_matches("0x");
    let kind = match survey.number(&path("type")) {
        Some(1) => "ether",
        Some(32) => "infiniband",
        Some(512) => "ppp",
        Some(772) => "loopback",
        Some(65534) => "tunnel",
        _ => "unknown",
    };
    let hardware_address = survey.file(&path("address")).filter(|mac| *mac != "00:00:00:00:00:00");
    let mut facts = map! {
        "device" => name,
        "type" => kind,
        "active" => survey.file(&path("operstate")) != Some("down"),
        "promisc" => u32::from_str_radix(flags, 16).is_ok_and(|flags| flags & PROMISCUOUS != 0),
        "macaddress" => hardware_address,
        "mtu" => survey.number(&path("mtu")),
        "speed" => survey.number(&path("speed")),
        "module" => survey.link_name(&path("device/driver/module")),
        "pciid" => survey.link_name(&path("device")),
    };
    facts.retain(|_, value| !value.is_null());
    if survey.exists(&path("bridge")) {
        facts.extend(map! { "type" => "bridge", "interfaces" => survey.matches(&path("brif/*")) });
    }
    if let Some(members) = survey.files.get(&path("bonding/slaves")) {
        let members: Value = members.split_whitespace().collect();
        facts.extend(map! { "type" => "bonding", "slaves" => members });
    }
    facts
}

fn describe(own: &Address) -> Map {
    let mut facts =
        map! { "address" => own.address.to_string(), "prefix" => own.prefix.to_string() };
    facts.extend(match own.address {
        IpAddr::V4(address) => {
            let mask = Ipv4Addr::from(!u32::MAX.checked_shr(own.prefix).unwrap_or(0));
            map! {
                "broadcast" => own.broadcast.as_deref().unwrap_or_default(),
                "netmask" => mask.to_string(),
                "network" => (address & mask).to_string(),
            }
        }
        IpAddr::V6(_) => map! { "scope" => match own.scope {
            200 => "site",
            253 => "link",
            254 => "host",
            _ => "global",
        } },
    });
    facts
}

fn dns(survey: &Survey) -> Map {
    let (mut dns, mut servers, mut options) = (Map::new(), Vec::new(), Map::new());
    for line in survey.lines(RESOLVER) {
        let mut words = line.split_whitespace();
        match words.next() {
            Some("nameserver") => servers.extend(words),
            Some("domain") => dns.extend(map! { "domain" => words.next() }),
            Some(key @ ("search" | "sortlist")) => {
                dns.extend(map! { key => Vec::from_iter(words) })
            }
            Some("options") => options.extend(words.map(|option| match option.split_once(':') {
                Some((name, value)) => (name.into(), value.into()),
                None => (option.into(), true.into()),
            })),
            _ => {}
        }
    }
    dns.extend(map! { "nameservers" => servers, "options" => options });
    dns.retain(|_, value| value.is_truthy());
    map! { "dns" => dns }
}
