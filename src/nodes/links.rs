//! Tries the network between the nodes: their names, TCP, and its speed.

use std::net::Ipv4Addr;

use serde::Serialize;

use super::{Node, random_hex};
use crate::remote::{self, Pending, RemoteError, Reply, Script};
use crate::{request, script};

static TCP: Script = script!("distgl_tcp");
static LINKS: Script = script!("distgl_links", &TCP);

/// Bytes per second, or why there was no connection.
type Speed = Result<f64, String>;

request! {
    /// Each name's address as the node's own programs find it.
    pub Resolve<'a> = LINKS.resolve_all(names: &'a [&'a str]) -> Vec<Option<Ipv4Addr>>;
    /// Connects to each peer. With `flood`, it also receives for a second.
    pub Reach<'a> = LINKS.reach(peers: &'a [&'a Door], flood: bool) -> Vec<Speed>;
    Listen<'a> = LINKS.listen(address: Ipv4Addr, key: &'a str) -> ();
}

/// Where a node answers its peers.
#[derive(Serialize)]
pub struct Door {
    pub address: Ipv4Addr,
    port: u16,
    /// Tells this node from another machine at its address, and keeps strangers out.
    key: String,
}

/// Keeps a door open on a random port, as DGL's clients use, for as long as it lives.
pub struct Listener<'a> {
    pub door: Door,
    _call: Pending<'a, ()>,
}

pub async fn listen(node: &Node, address: Ipv4Addr) -> remote::Result<Listener<'_>> {
    let key = random_hex::<8>();
    let call = node.executor.begin(Listen { address, key: &key });
    match call.next().await? {
        Reply::Output(_, port) if port.len() == 2 => {
            let port = u16::from_be_bytes([port[0], port[1]]);
            Ok(Listener { door: Door { address, port, key }, _call: call })
        }
        _ => Err(RemoteError::failed("it named no port")),
    }
}
