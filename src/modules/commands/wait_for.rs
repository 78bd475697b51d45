//! The `wait_for` module.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use crate::base::value::{Map, Value};
use crate::modules::support::path_result;
use crate::modules::{Module, Plan, Probe};
use crate::remote::Script;
use crate::template::pattern::{self, Flags, Regex};
use crate::{map, request, script};

static NETWORK: Script = script!("distgl_network");

request! {
    /// Returns what the server sent within `listen` seconds. `None` if it takes no connection.
    Connect<'a> = NETWORK.connect(host: &'a str, port: u16, timeout: u64, listen: f64) -> Option<String>;
    Resolve = NETWORK.addresses(hosts: Vec<String>) -> Vec<IpAddr>;
}

/// Waits on the host for a port, a file or some text. With none of them, it waits for `timeout`.
///
/// Returns `elapsed`, `match_groups` and `match_groupdict`. Check mode skips it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WaitFor {
    /// The machine whose port is meant. Default: `127.0.0.1`.
    host: Option<String>,
    /// A TCP port.
    port: Option<u16>,
    /// A file, instead of `port`.
    path: Option<String>,
    /// A Python regular expression that the file, or what the port sends, must match.
    search_regex: Option<String>,
    /// `started` (the default) or `present` waits for it to come, `stopped` or `absent` for it to
    /// go, and `drained` until the port has no connections.
    state: State,
    /// Seconds to wait before the first look.
    delay: u64,
    /// Seconds between looks. Default: 1.
    sleep: Option<u64>,
    /// Seconds after which to give up. Default: 300.
    timeout: Option<u64>,
    /// Seconds that one connection attempt may take. Default: 5.
    connect_timeout: Option<u64>,
    /// The TCP states that `drained` counts. Default: `ESTABLISHED`, `SYN_SENT`, `SYN_RECV`,
    /// `FIN_WAIT1`, `FIN_WAIT2` and `TIME_WAIT`.
    active_connection_states: Option<Vec<TcpState>>,
    /// The peers whose connections `drained` does not count.
    exclude_hosts: Vec<String>,
    /// The message to fail with.
    msg: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    #[default]
    Started,
    Present,
    Stopped,
    Absent,
    Drained,
}

/// Numbered as in /proc/net/tcp.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum TcpState {
    Established = 1,
    SynSent,
    SynRecv,
    FinWait1,
    FinWait2,
    TimeWait,
}

impl Module for WaitFor {
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(self.port.is_none() || self.path.is_none(), "give port or path, not both");
        let needs_port = matches!(self.state, State::Stopped | State::Drained);
        ensure!(!needs_port || self.path.is_none(), "this state is for a port, not a path");
        ensure!(
            self.exclude_hosts.is_empty() || self.state == State::Drained,
            "exclude_hosts needs state=drained"
        );
        if host.task.check_mode {
            return Ok(Plan::new().unpredictable());
        }
        let regex = self
            .search_regex
            .as_ref()
            .map(|it| pattern::compile(it, Flags::MULTILINE))
            .transpose()?;
        let path = host.optional_path(&self.path).await?;
        let (start, timeout) = (Instant::now(), Duration::from_secs(self.timeout.unwrap_or(300)));
        host.wait(Duration::from_secs(self.delay)).await?;
        let mut plan = Plan::new().with(map! {
            "state" => format!("{:?}", self.state).to_lowercase(), "port" => self.port.map(u32::from),
            "path" => path.clone(), "search_regex" => self.search_regex.clone(),
            "match_groups" => Vec::<Value>::new(), "match_groupdict" => Map::default(),
        });
        if self.port.is_none() && path.is_none() {
            host.wait(timeout).await?;
        } else {
            let awaits_arrival = matches!(self.state, State::Started | State::Present);
            loop {
                let found =
                    self.look(host, path.as_deref(), regex.as_ref(), start.elapsed()).await?;
                if found.is_some() == awaits_arrival {
                    plan = plan.with(found.unwrap_or_default());
                    break;
                }
                let left = timeout.saturating_sub(start.elapsed());
                if left.is_zero() {
                    plan = Plan::failed(self.complaint(path.as_deref()));
                    break;
                }
                host.wait(left.min(Duration::from_secs(self.sleep.unwrap_or(1)))).await?;
            }
        }
        Ok(plan.with(map! { "elapsed" => start.elapsed().as_secs() }))
    }
}

impl WaitFor {
    fn address(&self) -> &str {
        self.host.as_deref().unwrap_or("127.0.0.1")
    }

    /// Return values, if the thing is there.
    async fn look(
        &self,
        host: &Probe,
        path: Option<&str>,
        regex: Option<&Regex>,
        waited: Duration,
    ) -> Result<Option<Map>> {
        let (text, mut found) = match (path, self.port) {
            (_, Some(port)) if self.state == State::Drained => {
                return Ok(self.has_connections(host, port).await?.then(Map::default));
            }
            (_, Some(port)) => {
                // A slow greeting gets more time with each attempt.
                let listen = regex.map_or(0.0, |_| waited.as_secs_f64().clamp(0.2, 30.0));
                let timeout = self.connect_timeout.unwrap_or(5).max(1);
                let connect = Connect { host: self.address(), port, timeout, listen };
                let greeting = host.query_in_turn(connect).await?;
                let Some(greeting) = greeting else { return Ok(None) };
                (greeting, Map::default())
            }
            (Some(path), _) => {
                let Some(status) = host.status(path, true).await? else { return Ok(None) };
                let content = if regex.is_some() { host.read(path).await? } else { None };
                (
                    String::from_utf8_lossy(&content.unwrap_or_default()).into_owned(),
                    path_result(&status),
                )
            }
            (None, None) => bail!("there is nothing to wait for"),
        };
        let Some(regex) = regex else { return Ok(Some(found)) };
        let Some(matched) = regex.search(&text)? else { return Ok(None) };
        let groups: Value = (1..=regex.group_count()).map(|index| matched.group(index)).collect();
        let names = self.search_regex.iter().flat_map(|source| source.split("(?P<").skip(1));
        let names = names.filter_map(|rest| rest.split('>').next());
        let named: Map = names.map(|name| (name.into(), matched.named(name).into())).collect();
        found.extend(map! { "match_groups" => groups, "match_groupdict" => named });
        Ok(Some(found))
    }

    async fn has_connections(&self, host: &Probe, port: u16) -> Result<bool> {
        let resolve = async |hosts| host.query_in_turn(Resolve { hosts }).await;
        let (own, excluded, four, six) = tokio::try_join!(
            resolve(vec![self.address().to_owned()]),
            resolve(self.exclude_hosts.clone()),
            host.read_text("/proc/net/tcp"),
            host.read_text("/proc/net/tcp6"),
        )?;
        let counts = |line: &str| {
            let mut fields = line.split_whitespace().skip(1);
            let (local, peer) = (endpoint(fields.next()?)?, endpoint(fields.next()?)?);
            let state = u8::from_str_radix(fields.next()?, 16).ok()?;
            let active = match &self.active_connection_states {
                Some(states) => states.iter().any(|wanted| *wanted as u8 == state),
                None => state <= TcpState::TimeWait as u8,
            };
            let ours = own.iter().any(|address| address.is_unspecified() || *address == local.0);
            Some(active && ours && local.1 == port && !excluded.contains(&peer.0))
        };
        Ok(four
            .iter()
            .chain(&six)
            .flat_map(|table| table.lines())
            .any(|line| counts(line) == Some(true)))
    }

    fn complaint(&self, path: Option<&str>) -> String {
        let place = format!("{}:{}", self.address(), self.port.unwrap_or_default());
        let awaited = match (self.state, &self.search_regex, path) {
            (State::Drained, ..) => format!("{place} to drain"),
            (State::Stopped | State::Absent, _, None) => format!("{place} to stop."),
            (State::Absent, _, Some(path)) => format!("{path} to be absent."),
            (_, Some(regex), _) => format!("search string {regex} in {}", path.unwrap_or(&place)),
            (_, None, Some(path)) => format!("file {path}"),
            (_, None, None) => place,
        };
        self.msg.clone().unwrap_or(format!("Timeout when waiting for {awaited}"))
    }
}

/// Reads `0100007F:0016`. The address comes in little-endian words.
fn endpoint(field: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = field.split_once(':')?;
    let mut bytes = hex::decode(address).ok()?;
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    let four = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    let address = four.or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok()?;
    Some((address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
