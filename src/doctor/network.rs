//! The checks between nodes: names, TCP between all pairs, and bandwidth.

use std::net::Ipv4Addr;

use super::Examination;
use super::findings::{Check, Finding};
use super::visit::{Visit, finding_of};
use crate::base::sync::join_all;
use crate::nodes::addresses::{self, Network};
use crate::nodes::links::{self, Listener, Reach, Resolve};

/// Each node that answers its peers, for as long as this lives.
type Listeners<'a> = Vec<(&'a Visit<'a>, Listener<'a>)>;

pub async fn check<'a>(
    visits: &'a [Visit<'a>],
    is_alone: bool,
    examination: &Examination,
) -> Listeners<'a> {
    let networks = match addresses::choose(&Vec::from_iter(visits.iter().map(|it| &it.node))).await
    {
        Ok(networks) => networks,
        Err(refusal) => {
            let finding = finding_of(refusal);
            visits.iter().for_each(|visit| visit.note(Check::Tcp, finding.clone()));
            return Vec::new();
        }
    };
    let all = Vec::from_iter(visits.iter().zip(&networks));
    for (visit, network) in &all {
        match &network.chosen {
            Ok(interface) => visit.chart.address.set(Some(interface.address)),
            Err(problem) => {
                let fix = "set its cluster_address to an address that it owns";
                visit.note(Check::Tcp, Finding::failed(problem.to_string(), fix));
            }
        }
    }
    let names = visits.iter().map(|visit| check_names(visit, &all, is_alone, examination));
    tokio::join!(check_pairs(visits, examination), join_all(names)).0
}

async fn check_names(
    visit: &Visit<'_>,
    all: &[(&Visit<'_>, &Network)],
    is_alone: bool,
    examination: &Examination,
) {
    // Its own name comes first, since that failure explains most.
    let mut owners = all.to_vec();
    owners.sort_by_key(|(owner, _)| owner.name() != visit.name());
    let names: Vec<_> =
        owners.iter().map(|(owner, _)| owner.node.survey.host_name.as_str()).collect();
    let addresses = visit.ask(Check::Names, Resolve { names: &names }).await.unwrap_or_default();
    let fix = || examination.command("setup", "--tags network");
    let mut unknown = Vec::new();
    for (index, ((owner, network), address)) in owners.iter().zip(addresses).enumerate() {
        let name = &owner.node.survey.host_name;
        let is_right = |address: Ipv4Addr| {
            if address.is_loopback() { is_alone } else { network.owns(address) }
        };
        let finding = match (address, index) {
            (Some(address), _) if is_right(address) => Finding::ok("all host names resolve"),
            (Some(address), 0) => Finding::failed(
                format!("its host name resolves to {address}, where other ranks cannot reach it"),
                fix(),
            ),
            (None, 0) => Finding::failed("its host name does not resolve", fix()),
            (Some(_), _) if *name == visit.node.survey.host_name => Finding::warning(
                format!("it shares the host name {name} with another node"),
                "give each its own with `sudo hostnamectl set-hostname NAME`",
            ),
            (Some(address), _) => Finding::failed(
                format!("it resolves {name} to {address}, which that node does not own"),
                fix(),
            ),
            (None, _) => {
                unknown.push(name.as_str());
                continue;
            }
        };
        visit.note(Check::Names, finding);
    }
    if !unknown.is_empty() {
        let detail = format!("it cannot resolve {}", unknown.join(", "));
        visit.note(Check::Names, Finding::warning(detail, fix()));
    }
}

async fn listen<'a>(visit: &'a Visit<'a>) -> Option<(&'a Visit<'a>, Listener<'a>)> {
    let listener = links::listen(&visit.node, visit.chart.address.get()?).await;
    Some((visit, visit.or_fail(Check::Tcp, listener)?))
}

async fn check_pairs<'a>(visits: &'a [Visit<'a>], examination: &Examination) -> Listeners<'a> {
    let listeners: Vec<_> =
        join_all(visits.iter().map(listen)).await.into_iter().flatten().collect();
    let peers = &Vec::from_iter(listeners.iter().map(|(_, listener)| &listener.door));
    let rows = join_all(listeners.iter().map(async |(from, _)| {
        from.ask(Check::Tcp, Reach { peers, flood: false }).await.unwrap_or_default()
    }))
    .await;
    let error = |from: usize, to: usize| rows[from].get(to)?.as_ref().err();
    let others = |node: usize| (0..listeners.len()).filter(move |&other| other != node);
    // A node that reaches none of several peers is at fault itself, rather than all of them.
    let is_cut_off =
        |from: usize| listeners.len() > 2 && others(from).all(|to| error(from, to).is_some());
    let fix = format!(
        "let all TCP ports pass between the nodes: {} does for ufw, and a cloud's security group \
         needs a rule. If the address is the wrong one, set cluster_address",
        examination.command("setup", "--tags network")
    );
    for (node, (visit, listener)) in listeners.iter().enumerate() {
        let address = listener.door.address;
        let blocked: Vec<_> = (0..listeners.len())
            .filter(|&from| !is_cut_off(from))
            .filter_map(|from| {
                Some(format!("{} ({})", listeners[from].0.name(), error(from, node)?))
            })
            .collect();
        let finding = if let Some(twin) =
            others(node).find(|&other| peers[other].address == address)
        {
            let problem = format!("{} has {address} too", listeners[twin].0.name());
            Finding::failed(problem, "list each machine once, or give each its own cluster_address")
        } else if let Some(why) =
            others(node).find_map(|to| error(node, to)).filter(|_| is_cut_off(node))
        {
            Finding::failed(format!("it reaches no other node ({why})"), &fix)
        } else if blocked.is_empty() {
            Finding::ok(format!("reached at {address}"))
        } else {
            Finding::failed(
                format!("{address} cannot be reached from {}", blocked.join(", ")),
                &fix,
            )
        };
        visit.note(Check::Tcp, finding);
    }
    listeners
}

/// Each node receives from the next, all at once, as in a ring all-reduce.
pub async fn measure(listeners: &Listeners<'_>) {
    let ring: Vec<_> =
        listeners.iter().filter(|(visit, _)| !visit.chart.has_failed(Check::Tcp)).collect();
    if ring.len() < 2 {
        return;
    }
    join_all(ring.iter().zip(ring.iter().cycle().skip(1)).map(
        async |((visit, _), (next, listener))| {
            let reach = Reach { peers: &[&listener.door], flood: true };
            let speed = visit.ask(Check::Bandwidth, reach).await.and_then(|mut all| all.pop());
            let from = next.name();
            let finding = match speed {
                Some(Ok(bytes)) => {
                    Finding::ok(format!("from {from}")).with_bandwidth((bytes * 8.0) as u64)
                }
                Some(Err(why)) => Finding::failed(
                    format!("it connects to {from}, but a stream from there stops ({why})"),
                    "give all nodes and switches the same MTU; `ip link` shows it",
                ),
                None => return,
            };
            visit.note(Check::Bandwidth, finding);
        },
    ))
    .await;
}
