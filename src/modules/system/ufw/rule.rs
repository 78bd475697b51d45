//! One ufw rule: its command line, and whether that would change anything.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::word;
use crate::modules::Probe;
use crate::modules::support::options::{Options, answer_of};
use crate::remote::Command;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Rule {
    /// What the rule does: `allow`, `deny`, `limit` or `reject`.
    rule: Option<Action>,
    /// `in` or `incoming`, `out` or `outgoing`, or for `default` also `routed`.
    direction: Option<Direction>,
    /// Remove the rule.
    delete: bool,
    /// The rule is for forwarded packets.
    route: bool,
    /// Log new connections that match.
    log: bool,
    /// The rule's place, counting from 1. Default: the end.
    insert: Option<i64>,
    /// What `insert` is added to: `zero` (the default), `first-ipv4`, `last-ipv4`, `first-ipv6`
    /// or `last-ipv6`.
    insert_relative_to: Anchor,
    /// The interface, for `direction`.
    #[serde(alias = "if")]
    interface: Option<String>,
    /// The interface that packets come in on.
    #[serde(alias = "if_in")]
    interface_in: Option<String>,
    /// The interface that packets go out on.
    #[serde(alias = "if_out")]
    interface_out: Option<String>,
    /// The source address or network. Default: `any`.
    #[serde(alias = "from", alias = "src")]
    from_ip: Option<String>,
    /// The source port, or a range such as `6000:6007`.
    from_port: Option<String>,
    /// The destination address or network. Default: `any`.
    #[serde(alias = "dest", alias = "to")]
    to_ip: Option<String>,
    /// The destination port, or a range.
    #[serde(alias = "port")]
    to_port: Option<String>,
    /// The protocol, such as `tcp` or `udp`.
    #[serde(alias = "protocol")]
    proto: Option<String>,
    /// A profile of `/etc/ufw/applications.d`, instead of ports.
    #[serde(alias = "app")]
    name: Option<String>,
    /// A comment for the rule.
    comment: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Allow,
    Deny,
    Limit,
    Reject,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Direction {
    #[serde(alias = "incoming")]
    In,
    #[serde(alias = "outgoing")]
    Out,
    Routed,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Anchor {
    #[default]
    Zero,
    FirstIpv4,
    LastIpv4,
    FirstIpv6,
    LastIpv6,
}

/// ufw notes each rule in its files, and in a dry run, on a line of this kind.
fn notes(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.starts_with("### tuple")).collect()
}

impl Rule {
    pub fn is_given(&self) -> bool {
        self.rule.is_some()
    }

    /// As `ufw default` and as `/etc/default/ufw` name it.
    pub fn policy_direction(&self) -> (&'static str, &'static str) {
        match self.direction {
            None | Some(Direction::In) => ("incoming", "INPUT"),
            Some(Direction::Out) => ("outgoing", "OUTPUT"),
            Some(Direction::Routed) => ("routed", "FORWARD"),
        }
    }

    /// `None` if it would change nothing. `reset` says that all rules are about to go.
    pub async fn command(
        &self,
        host: &Probe,
        ufw: &Command,
        reset: bool,
    ) -> Result<Option<Command>> {
        let Some(action) = self.rule else { return Ok(None) };
        let (four, six) = tokio::try_join!(
            host.read_text("/etc/ufw/user.rules"),
            host.read_text("/etc/ufw/user6.rules")
        )?;
        let (four, six) = (four.unwrap_or_default(), six.unwrap_or_default());
        let (four, six) = (notes(&four), notes(&six));
        let words = self.words(action, self.place(four.len() as i64, six.len() as i64))?;
        let trial = answer_of(host, ufw.clone().arg("--dry-run").args(&words)).await?;
        let shown = [(":ufw-user-input", four), (":ufw6-user-input", six)];
        let present = shown.into_iter().filter(|(chain, _)| trial.contains(chain));
        let differs = !present.flat_map(|(_, notes)| notes).eq(notes(&trial));
        Ok((differs || reset).then(|| ufw.clone().args(words)))
    }

    /// Given the number of IPv4 and of IPv6 rules. `None` stands for the end.
    fn place(&self, four: i64, six: i64) -> Option<i64> {
        let anchor = match self.insert_relative_to {
            Anchor::Zero => 0,
            Anchor::FirstIpv4 => 1,
            Anchor::LastIpv4 => four.max(1),
            Anchor::FirstIpv6 => four + 1,
            Anchor::LastIpv6 => four + six.max(1),
        };
        Some(self.insert?.saturating_add(anchor))
            .filter(|place| *place <= four + six && !self.delete)
    }

    fn words(&self, action: Action, place: Option<i64>) -> Result<Vec<String>> {
        let sided = self.interface_in.is_some() || self.interface_out.is_some();
        ensure!(
            self.direction != Some(Direction::Routed),
            "a rule's `direction` is `in` or `out`; see `route`"
        );
        ensure!(
            self.interface.is_none() || self.direction.is_some(),
            "`interface` needs `direction`"
        );
        ensure!(
            !sided || self.direction.is_none(),
            "`interface_in` and `interface_out` exclude `direction`"
        );
        let command = Command::default()
            .switch("route", self.route)
            .switch("delete", self.delete)
            .option("insert", place)
            .arg(word(action))
            .args(self.direction.map(word))
            .option("on", self.interface.as_ref())
            .switch("in", self.interface_in.is_some())
            .option("on", self.interface_in.as_ref())
            .switch("out", self.interface_out.is_some())
            .option("on", self.interface_out.as_ref())
            .switch("log", self.log)
            .args(["from", self.from_ip.as_deref().unwrap_or("any")])
            .option("port", self.from_port.as_ref())
            .args(["to", self.to_ip.as_deref().unwrap_or("any")])
            .option("port", self.to_port.as_ref())
            .option("proto", self.proto.as_ref())
            .option("app", self.name.as_ref())
            .option("comment", self.comment.as_ref().filter(|comment| !comment.is_empty()));
        Ok(command.argv)
    }
}
