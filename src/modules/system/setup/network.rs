//! Facts about interfaces, addresses, default routes and the resolver.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use indexmap::IndexMap;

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
        "/sys/class/net/*/bonding/all_slaves_active",
        "/sys/class/net/*/bonding/lacp_rate",
        "/sys/class/net/*/bonding/miimon",
        "/sys/class/net/*/bonding/mode",
        "/sys/class/net/*/bonding/primary",
        "/sys/class/net/*/bonding/slaves",
        "/sys/class/net/*/bonding_slave/perm_hwaddr",
        "/sys/class/net/*/bridge/bridge_id",
        "/sys/class/net/*/bridge/stp_state",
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
    let index_of = |name: &str| survey.number(&INDEX.replace('*', name));
    let mut interfaces = IndexMap::<String, Map>::new();
    let mut addresses = Vec::new();
    for name in survey.network.order.iter().filter(|name| index_of(name).is_some()) {
        interfaces.insert(name.clone(), interface(survey, name));
        for own in survey.network.addresses.iter().filter(|own| Some(own.index) == index_of(name)) {
            add_address(&mut interfaces, name, own);
            addresses.push((name, own));
        }
    }
    let mut facts = map! { "default_ipv4" => Map::default(), "default_ipv6" => Map::default() };
    for route in &survey.network.routes {
        let sources = addresses.iter().filter(|(_, own)| Some(own.address) == route.source);
        let Some((holder, own)) = sources.max_by_key(|(_, own)| own.index == route.index) else {
            continue;
        };
        let exit = survey.network.order.iter().find(|name| index_of(name) == Some(route.index));
        let mut default = describe(own);
        default.extend(route.gateway.iter().map(|gateway| ("gateway".into(), gateway.into())));
        default.extend(map! {
            "interface" => exit.unwrap_or(holder),
            "macaddress" => survey.file(&format!("/sys/class/net/{holder}/address")).unwrap_or_default(),
            "mtu" => interfaces[*holder].get("mtu").cloned(),
            "type" => interfaces[*holder].get("type").cloned(),
        });
        default.extend(own.address.is_ipv4().then(|| ("alias".into(), own.label.as_str().into())));
        let key = if own.address.is_ipv4() { "default_ipv4" } else { "default_ipv6" };
        facts.insert(key.into(), default.into());
    }
    let listed = |is_ipv4: bool| -> Value {
        let all = addresses.iter().map(|(_, own)| own.address);
        all.filter(|it| it.is_ipv4() == is_ipv4 && !it.is_loopback())
            .map(|it| it.to_string())
            .collect()
    };
    let interfaces = interfaces.into_iter().map(|(name, own)| (name.replace(':', "_"), own));
    let interfaces = BTreeMap::from_iter(interfaces);
    facts.extend(map! {
        "interfaces" => interfaces.keys().collect::<Value>(),
        "all_ipv4_addresses" => listed(true),
        "all_ipv6_addresses" => listed(false),
        "locally_reachable_ips" => map! { "ipv4" => reachable(survey, 32), "ipv6" => reachable(survey, 128) },
    });
    facts.extend(interfaces.into_iter().map(|(name, own)| (name.into(), own.into())));
    facts
}

/// An alias counts as an interface of its own, which has only addresses.
fn add_address(interfaces: &mut IndexMap<String, Map>, device: &str, own: &Address) {
    let mut add = |name: &str| {
        let facts = interfaces.entry(name.to_owned()).or_default();
        let list = match own.address {
            IpAddr::V6(_) => "ipv6",
            _ if own.is_secondary || facts.contains_key("ipv4") => "ipv4_secondaries",
            _ => return facts.extend(map! { "ipv4" => describe(own) }),
        };
        let list = facts.entry(list.into()).or_default();
        *list = list.one_or_many().iter().cloned().chain([describe(own).into()]).collect();
    };
    let is_alias = !own.label.is_empty() && own.label != device;
    if is_alias {
        add(&own.label);
    }
    if !is_alias || own.is_secondary {
        add(device);
    }
}

fn reachable(survey: &Survey, bits: u32) -> Value {
    let local =
        survey.network.local.iter().filter(|(address, _)| address.is_ipv4() == (bits == 32));
    let written = |&(address, prefix): &(IpAddr, u32)| match prefix == bits {
        true => address.to_string(),
        false => format!("{address}/{prefix}"),
    };
    BTreeSet::from_iter(local).into_iter().map(written).collect()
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
        "perm_macaddress" => survey.file(&path("bonding_slave/perm_hwaddr")),
        "mtu" => survey.number(&path("mtu")),
        "speed" => survey.number(&path("speed")),
        "module" => survey.link_name(&path("device/driver/module")),
        "pciid" => survey.link_name(&path("device")),
    };
    facts.retain(|_, value| !value.is_null());
    if survey.exists(&path("bridge")) {
        facts.extend(map! {
            "type" => "bridge",
            "interfaces" => survey.matches(&path("brif/*")),
            "id" => survey.file(&path("bridge/bridge_id")),
            "stp" => survey.number(&path("bridge/stp_state")) == Some(1),
        });
    }
    if let Some(members) = survey.files.get(&path("bonding/slaves")) {
        let members: Value = members.split_whitespace().collect();
        let all_are_active = survey.number(&path("bonding/all_slaves_active")) == Some(1);
        facts.extend(map! { "type" => "bonding", "slaves" => members, "all_slaves_active" => all_are_active });
        for name in ["mode", "miimon", "lacp_rate", "primary"] {
            let setting =
                survey.file(&path(&format!("bonding/{name}"))).and_then(|it| it.split(' ').next());
            facts.extend(setting.map(|setting| (name.into(), setting.into())));
        }
    }
    facts
}

fn describe(own: &Address) -> Map {
    // With a peer, the prefix is the other end's.
    let prefix = if own.has_peer && own.address.is_ipv4() { 32 } else { own.prefix };
    let mut facts = map! { "address" => own.address.to_string(), "prefix" => prefix.to_string() };
    facts.extend(match own.address {
        IpAddr::V4(address) => {
            let mask = Ipv4Addr::from(!u32::MAX.checked_shr(prefix).unwrap_or(0));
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
    let (mut dns, mut servers, mut options) = (Map::default(), Vec::new(), Map::default());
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
