//! The checks between nodes: names, TCP between all pairs, and bandwidth.

use std::net::Ipv4Addr;

use futures_util::future::join_all;
use serde::Serialize;
use serde_json::json;

use super::findings::{Check, Finding};
use super::patient::Patient;
use super::{LINKS, Settings};
use crate::remote::{Call, RemoteError, Reply};

/// Bytes per second, or why there was no connection.
type Visit = Result<f64, String>;

/// A node that answers its peers for as long as this lives.
#[derive(Serialize)]
pub struct Listener<'a> {
    address: Ipv4Addr,
    port: u16,
    /// Tells this node from another machine at its address, and keeps strangers out.
    key: String,
    #[serde(skip)]
    patient: &'a Patient<'a>,
    #[serde(skip)]
    _call: Call<'a>,
}

pub async fn check<'a>(
    patients: &'a [Patient<'a>],
    is_alone: bool,
    settings: &Settings,
) -> Vec<Listener<'a>> {
    let names = patients.iter().map(|patient| check_names(patient, patients, is_alone, settings));
    tokio::join!(check_pairs(patients, settings), join_all(names)).0
}

async fn check_names(
    patient: &Patient<'_>,
    all: &[Patient<'_>],
    is_alone: bool,
    settings: &Settings,
) {
    // Its own name comes first, since that failure explains most.
    let others = all.iter().filter(|other| other.name() != patient.name());
    let owners: Vec<_> = [patient].into_iter().chain(others).collect();
    let names: Vec<_> = owners.iter().map(|owner| &owner.facts.host_name).collect();
    let asking = patient.ask(Check::Names, &LINKS, "resolve_all", json!({"names": names}));
    let addresses: Vec<Option<Ipv4Addr>> = asking.await.unwrap_or_default();
    let fix = || settings.command("setup", "--tags network");
    let mut unknown = Vec::new();
    for (index, (owner, address)) in owners.iter().zip(addresses).enumerate() {
        let name = &owner.facts.host_name;
        let is_right = |address: Ipv4Addr| {
            let is_owned = owner.facts.interfaces.iter().any(|each| each.address == address);
            if address.is_loopback() { is_alone } else { is_owned }
        };
        let finding = match (address, index) {
            (Some(address), _) if is_right(address) => Finding::ok("all host names resolve"),
            (Some(address), 0) => Finding::failed(
                format!("its host name resolves to {address}, where other ranks cannot reach it"),
                fix(),
            ),
            (None, 0) => Finding::failed("its host name does not resolve", fix()),
            (Some(_), _) if *name == patient.facts.host_name => Finding::warning(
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
        patient.note(Check::Names, finding);
    }
    if !unknown.is_empty() {
        let detail = format!("it cannot resolve {}", unknown.join(", "));
        patient.note(Check::Names, Finding::warning(detail, fix()));
    }
}

async fn listen<'a>(patient: &'a Patient<'a>) -> Option<Listener<'a>> {
    let address = patient.chart.address.get()?;
    let key = format!("{:016x}", getrandom::u64().unwrap_or(address.to_bits().into()));
    let call =
        patient.contact.executor.start(&LINKS, "listen", json!({"address": address, "key": key}));
    let port = call.next().await.and_then(|reply| match reply {
        Reply::Output(_, port) if port.len() == 2 => Ok(u16::from_be_bytes([port[0], port[1]])),
        _ => Err(RemoteError::failed("it named no port")),
    });
    Some(Listener { address, port: patient.or_fail(Check::Tcp, port)?, key, patient, _call: call })
}

async fn check_pairs<'a>(patients: &'a [Patient<'a>], settings: &Settings) -> Vec<Listener<'a>> {
    let listeners: Vec<_> =
        join_all(patients.iter().map(listen)).await.into_iter().flatten().collect();
    let arguments = json!({"peers": listeners, "flood": false});
    let rows: Vec<Vec<Visit>> = join_all(listeners.iter().map(async |from| {
        from.patient.ask(Check::Tcp, &LINKS, "reach", arguments.clone()).await.unwrap_or_default()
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
        settings.command("setup", "--tags network")
    );
    for (node, Listener { patient, address, .. }) in listeners.iter().enumerate() {
        let blocked: Vec<_> = (0..listeners.len())
            .filter(|&from| !is_cut_off(from))
            .filter_map(|from| {
                Some(format!("{} ({})", listeners[from].patient.name(), error(from, node)?))
            })
            .collect();
        let finding = if let Some(twin) =
            others(node).find(|&other| listeners[other].address == *address)
        {
            let problem = format!("{} has {address} too", listeners[twin].patient.name());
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
        patient.note(Check::Tcp, finding);
    }
    listeners
}

/// Each node receives from the next, all at once, as in a ring all-reduce.
pub async fn measure(listeners: &[Listener<'_>]) {
    let ring: Vec<_> =
        listeners.iter().filter(|node| !node.patient.chart.has_failed(Check::Tcp)).collect();
    if ring.len() < 2 {
        return;
    }
    join_all(ring.iter().zip(ring.iter().cycle().skip(1)).map(async |(node, next)| {
        let arguments = json!({"peers": [next], "flood": true});
        let visits: Option<[Visit; 1]> =
            node.patient.ask(Check::Bandwidth, &LINKS, "reach", arguments).await;
        let from = next.patient.name();
        let finding = match visits {
            Some([Ok(bytes)]) => {
                Finding::ok(format!("from {from}")).with_bandwidth((bytes * 8.0) as u64)
            }
            Some([Err(why)]) => Finding::failed(
                format!("it connects to {from}, but a stream from there stops ({why})"),
                "give all nodes and switches the same MTU; `ip link` shows it",
            ),
            None => return,
        };
        node.patient.note(Check::Bandwidth, finding);
    }))
    .await;
}
