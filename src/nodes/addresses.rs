//! At which address the other nodes reach each node.
//!
//! The rule is in node/distgl_addresses.py, because the playbooks follow it too.

use std::net::Ipv4Addr;

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::{Login, Node, Result, on_all};
use crate::base::diagnostic::Diagnostic;
use crate::remote::{Script, Target};
use crate::{request, script};

pub static RULE: Script = script!("distgl_addresses");
static ADDRESSING: Script = script!("distgl_addressing", &RULE);

request! {
    Describe<'a> = ADDRESSING.describe(
        inventory_address: Option<&'a str>,
        cluster_address: Option<&'a str>,
    ) -> Json;
    Choose<'a> = ADDRESSING.choose(networks: &'a Map<String, Json>) -> Vec<Choice>;
}

/// An interface with its first address, which is the only one that DGL and gloo see.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Interface {
    #[serde(rename = "interface")]
    pub name: String,
    pub address: Ipv4Addr,
}

pub struct Network {
    pub interfaces: Vec<Interface>,
    /// Where the other nodes reach this one.
    pub chosen: std::result::Result<Interface, Diagnostic>,
    /// An earlier node that has the chosen address too.
    pub twin: Option<String>,
}

#[derive(Deserialize)]
struct Choice {
    interface: String,
    is_first: bool,
    problem: Option<Problem>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Problem {
    NotOwned { owned: Vec<String> },
    NoRoute,
    Shared { other: String },
}

/// Each node's network, in their order.
pub async fn choose(nodes: &[&Node]) -> Result<Vec<Network>> {
    let Some(first) = nodes.first() else { return Ok(Vec::new()) };
    let described = on_all(nodes, async |node| {
        let inventory_address = match &node.login.target {
            Target::Ssh(ssh) => Some(ssh.address.as_str()),
            Target::Local => None,
        };
        let cluster_address = node.login.cluster_address.as_deref();
        Ok((
            node.name().to_owned(),
            node.ask(Describe { inventory_address, cluster_address }).await?,
        ))
    });
    let networks = Map::from_iter(described.await?);
    let choices = first.ask(Choose { networks: &networks }).await?;
    let network = |(node, choice): (&&Node, Choice)| {
        let addresses = networks[node.name()]["addresses"].as_array().into_iter().flatten();
        let first = addresses.filter(|address| address["is_first"] == true);
        let interfaces = first.filter_map(|address| Interface::deserialize(address).ok()).collect();
        Network::new(&node.login, interfaces, choice)
    };
    Ok(nodes.iter().zip(choices).map(network).collect())
}

impl Network {
    fn new(login: &Login, interfaces: Vec<Interface>, choice: Choice) -> Self {
        let (name, stated) = (&login.name, login.cluster_address.as_deref());
        let interface = interfaces.iter().find(|each| each.name == choice.interface).cloned();
        let chosen = match (&choice.problem, interface, stated) {
            (Some(Problem::NotOwned { owned }), _, Some(stated)) => {
                Err(Diagnostic::new(format!("{name} does not own its cluster_address {stated}"))
                    .hint(format!("its interfaces have {}", owned.join(", "))))
            }
            (Some(Problem::NoRoute), ..) | (_, None, _) => {
                Err(Diagnostic::new(format!("{name} has no IPv4 address for other nodes")))
            }
            (_, Some(first), Some(stated)) if !choice.is_first => Err(Diagnostic::new(format!(
                "{name}: its cluster_address {stated} is not the first address of {}",
                first.name
            ))
            .hint(format!("DGL and gloo see only the first, {}", first.address))),
            (_, Some(interface), _) => Ok(interface),
        };
        let twin = match choice.problem {
            Some(Problem::Shared { other }) => Some(other),
            _ => None,
        };
        Self { interfaces, chosen, twin }
    }

    pub fn owns(&self, address: Ipv4Addr) -> bool {
        self.interfaces.iter().any(|each| each.address == address)
    }
}

pub fn is_public(address: Ipv4Addr) -> bool {
    let is_carrier_grade = matches!(address.octets(), [100, 64..=127, ..]);
    !(address.is_private() || address.is_loopback() || address.is_link_local() || is_carrier_grade)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::remote::Runner;

    /// The rule has picked a second address of eth0.
    fn with_second_address(cluster_address: Option<&str>) -> Network {
        let login = Login {
            name: "a".into(),
            groups: Vec::new(),
            target: Target::Local,
            runner: Runner::default(),
            workspace: None,
            virtualenv_path: None,
            cluster_address: cluster_address.map(Into::into),
            procs_per_node: None,
        };
        let eth0 = Interface { name: "eth0".into(), address: Ipv4Addr::new(10, 0, 0, 1) };
        Network::new(
            &login,
            vec![eth0],
            Choice { interface: "eth0".into(), is_first: false, problem: None },
        )
    }

    #[test]
    fn a_job_gets_the_first_address_of_the_chosen_interface() {
        assert_eq!(with_second_address(None).chosen.unwrap().address.to_string(), "10.0.0.1");
    }

    #[test]
    fn a_stated_address_is_never_replaced() {
        let problem = with_second_address(Some("10.0.0.9")).chosen.unwrap_err();
        assert!(problem.message.contains("10.0.0.9 is not the first address of eth0"));
    }

    #[test]
    fn only_addresses_that_the_internet_routes_are_public() {
        for (address, expected) in [
            ("203.0.113.5", true),
            ("100.64.0.1", false),
            ("172.31.0.1", false),
            ("100.128.0.1", true),
        ] {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}
