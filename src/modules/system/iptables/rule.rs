//! A rule's arguments, and the words that iptables takes for them.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Rule {
    /// Such as `tcp`, `udp` or `icmp`.
    protocol: Option<String>,
    /// An address, a network or a name.
    source: Option<String>,
    /// An address, a network or a name.
    destination: Option<String>,
    /// A port, or a range as `first:last`.
    source_port: Option<String>,
    /// A port, or a range as `first:last`.
    destination_port: Option<String>,
    /// Several ports or ranges.
    destination_ports: Vec<String>,
    /// Source addresses, as `first-last`.
    src_range: Option<String>,
    /// Destination addresses, as `first-last`.
    dst_range: Option<String>,
    /// The interface that a packet came in by.
    in_interface: Option<String>,
    /// The interface that a packet leaves by.
    out_interface: Option<String>,
    /// Extensions to load with `-m`.
    r#match: Vec<String>,
    /// Connection states, such as `ESTABLISHED`.
    ctstate: Vec<String>,
    /// `flags` to look at, and `flags_set` among them.
    tcp_flags: Option<TcpFlags>,
    /// `match` or `negate` the packets that open a connection. Default: `ignore`.
    syn: Syn,
    /// An ICMP type, by name or number.
    icmp_type: Option<String>,
    /// The value of `-f`.
    fragment: Option<String>,
    /// The name of an ipset. Needs `match_set_flags`.
    match_set: Option<String>,
    /// What to look up in it, such as `src` or `src,dst`.
    match_set_flags: Option<String>,
    /// The highest rate of matches, such as `5/second`.
    limit: Option<String>,
    /// How many may match before `limit` applies.
    limit_burst: Option<String>,
    /// The user whose process sent the packet.
    uid_owner: Option<String>,
    /// The group whose process sent the packet.
    gid_owner: Option<String>,
    /// The target, such as `ACCEPT` or a chain.
    jump: Option<String>,
    /// A chain to go on in, without coming back.
    goto: Option<String>,
    /// The error to answer with. Implies `REJECT`.
    reject_with: Option<String>,
    /// Text in front of the log's line. Implies `LOG`.
    log_prefix: Option<String>,
    /// A syslog level. Implies `LOG`.
    log_level: Option<String>,
    /// The address for `SNAT`.
    to_source: Option<String>,
    /// The address for `DNAT`.
    to_destination: Option<String>,
    /// The ports for `REDIRECT` or `MASQUERADE`.
    to_ports: Option<String>,
    /// Where `TEE` sends its copy.
    gateway: Option<String>,
    /// The number for `DSCP`.
    set_dscp_mark: Option<String>,
    /// The class for `DSCP`.
    set_dscp_mark_class: Option<String>,
    /// The first values of the packet and byte counters.
    set_counters: Option<String>,
    /// A comment, which is part of the rule.
    comment: Option<String>,
}

#[derive(Deserialize)]
struct TcpFlags {
    flags: Vec<String>,
    flags_set: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Syn {
    #[default]
    Ignore,
    Match,
    Negate,
}

struct Words<'a> {
    words: Vec<String>,
    /// The extensions that the user has loaded.
    loaded: &'a [String],
}

impl Words<'_> {
    fn plain(&mut self, words: &[&str]) {
        self.words.extend(words.iter().map(|word| word.to_string()));
    }

    fn options(&mut self, options: &[(&str, &Option<String>)]) {
        for (flag, value) in options {
            match value.as_deref().map(|value| (value, value.strip_prefix('!'))) {
                Some((_, Some(opposite))) => self.plain(&["!", flag, opposite]),
                Some((value, None)) => self.plain(&[flag, value]),
                None => {}
            }
        }
    }

    fn extension(&mut self, name: &str, options: &[(&str, &Option<String>)]) {
        if options.iter().any(|(_, value)| value.is_some()) && !self.has_loaded(name) {
            self.plain(&["-m", name]);
        }
        self.options(options);
    }

    fn has_loaded(&self, name: &str) -> bool {
        self.loaded.iter().any(|loaded| loaded == name)
    }
}

impl Rule {
    /// Their order decides the order of a rule's matches, so it is Ansible's: a rule that Ansible
    /// added must be found again.
    pub fn words(&self, is_ipv6: bool) -> Result<Vec<String>> {
        let jumps_to =
            |target| self.jump.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(target));
        let logs = self.log_prefix.is_some() || self.log_level.is_some();
        let marks = self.set_dscp_mark.is_some() || self.set_dscp_mark_class.is_some();
        ensure!(!logs || self.jump.is_none() || jumps_to("LOG"), "logging needs `jump: LOG`");
        ensure!(!jumps_to("TEE") || self.gateway.is_some(), "`jump: TEE` needs `gateway`");
        let gateway = self.gateway.clone().filter(|_| jumps_to("TEE"));
        if gateway != self.gateway {
            Diagnostic::new("iptables: `gateway` has no effect without `jump: TEE`").warn();
        }
        ensure!(
            self.match_set.is_some() == self.match_set_flags.is_some(),
            "`match_set` and `match_set_flags` go together"
        );
        let joined = |list: &[String]| (!list.is_empty()).then(|| list.join(","));
        let mut rule = Words { words: Vec::new(), loaded: &self.r#match };
        rule.options(&[("-p", &self.protocol), ("-s", &self.source), ("-d", &self.destination)]);
        self.r#match.iter().for_each(|name| rule.plain(&["-m", name]));
        if let Some(TcpFlags { flags, flags_set }) = &self.tcp_flags {
            rule.plain(&["--tcp-flags", &flags.join(","), &flags_set.join(",")]);
        }
        rule.options(&[
            ("-j", &self.jump.clone().or(logs.then(|| "LOG".to_owned()))),
            ("--gateway", &gateway),
            ("--log-prefix", &self.log_prefix),
            ("--log-level", &self.log_level),
            ("--to-destination", &self.to_destination),
        ]);
        rule.extension("multiport", &[("--dports", &joined(&self.destination_ports))]);
        rule.options(&[
            ("--to-source", &self.to_source),
            ("-g", &self.goto),
            ("-i", &self.in_interface),
            ("-o", &self.out_interface),
            ("-f", &self.fragment),
            ("-c", &self.set_counters),
            ("--source-port", &self.source_port),
            ("--destination-port", &self.destination_port),
            ("--to-ports", &self.to_ports),
            ("--set-dscp", &self.set_dscp_mark),
            ("--set-dscp-class", &self.set_dscp_mark_class),
        ]);
        if marks && !jumps_to("DSCP") {
            rule.plain(&["-j", "DSCP"]);
        }
        rule.plain(match self.syn {
            Syn::Ignore => &[],
            Syn::Match => &["--syn"],
            Syn::Negate => &["!", "--syn"],
        });
        match rule.has_loaded("state") && !rule.has_loaded("conntrack") {
            true => rule.options(&[("--state", &joined(&self.ctstate))]),
            false => rule.extension("conntrack", &[("--ctstate", &joined(&self.ctstate))]),
        }
        rule.extension(
            "iprange",
            &[("--src-range", &self.src_range), ("--dst-range", &self.dst_range)],
        );
        rule.extension("set", &[("--match-set", &self.match_set)]);
        rule.words.extend(self.match_set_flags.clone());
        rule.extension("limit", &[("--limit", &self.limit), ("--limit-burst", &self.limit_burst)]);
        rule.extension(
            "owner",
            &[("--uid-owner", &self.uid_owner), ("--gid-owner", &self.gid_owner)],
        );
        if self.reject_with.is_some() && self.jump.is_none() {
            rule.plain(&["-j", "REJECT"]);
        }
        let icmp = if is_ipv6 { "--icmpv6-type" } else { "--icmp-type" };
        rule.options(&[("--reject-with", &self.reject_with), (icmp, &self.icmp_type)]);
        if let Some(comment) = self.comment.as_ref().filter(|comment| !comment.is_empty()) {
            rule.plain(&["-m", "comment", "--comment", comment]);
        }
        Ok(rule.words)
    }
}
