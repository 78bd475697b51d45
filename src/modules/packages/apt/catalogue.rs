//! What apt's sources offer.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::version::{Request, Wanted, compare};
use crate::modules::Probe;
use crate::modules::support::options::answer_of;
use crate::remote::Command;

/// Has no versions for a virtual package.
#[derive(Default)]
pub struct Offer {
    pub candidate: Option<String>,
    pub versions: Vec<String>,
}

impl Offer {
    pub fn best(&self, wanted: &Wanted) -> Option<&str> {
        let candidate = self.candidate.as_deref().filter(|version| wanted.accepts(version));
        if matches!(wanted, Wanted::Any) {
            return candidate;
        }
        let fitting = self.versions.iter().filter(|version| wanted.accepts(version));
        candidate.or(fitting.max_by(|a, b| compare(a, b)).map(String::as_str))
    }
}

/// Replaces each request that has a wildcard by one for every package that it matches.
pub async fn expand(host: &Probe, requests: Vec<Request>) -> Result<Vec<Request>> {
    if !requests.iter().any(Request::has_wildcard) {
        return Ok(requests);
    }
    let known = answer_of(host, Command::tool(["apt-cache", "pkgnames"])).await?;
    let mut expanded = Vec::new();
    for request in requests {
        if !request.has_wildcard() {
            expanded.push(request);
            continue;
        }
        let pattern = glob::Pattern::new(&request.name)?;
        let mut names: Vec<_> = known.lines().filter(|name| pattern.matches(name)).collect();
        ensure!(!names.is_empty(), "No package(s) matching '{pattern}' available");
        names.sort_unstable();
        let named = |name: &str| Request { name: name.to_owned(), ..request.clone() };
        expanded.extend(names.into_iter().map(named));
    }
    Ok(expanded)
}

/// By name, which ends in `:architecture` only for a foreign one. Unknown names are left out.
pub async fn offers(
    host: &Probe,
    names: &[&str],
    release: Option<&str>,
) -> Result<HashMap<String, Offer>> {
    if names.is_empty() {
        return Ok(HashMap::new());
    }
    let command = Command::tool(["apt-cache", "policy", "-o", "APT::Cmd::Pattern-Only=true"])
        .args(release.map(|release| format!("--target-release={release}")))
        .args(names.iter().copied());
    let mut offers: Vec<(String, Offer)> = Vec::new();
    for line in answer_of(host, command).await?.lines() {
        if let Some(name) = line.strip_suffix(':').filter(|_| !line.starts_with(' ')) {
            offers.push((name.to_owned(), Offer::default()));
        } else if let Some((_, offer)) = offers.last_mut() {
            match Vec::from_iter(line.split_whitespace())[..] {
                ["Candidate:", "(none)"] => {}
                ["Candidate:", version] => offer.candidate = Some(version.to_owned()),
                ["***", version, priority, ..] | [version, priority, ..]
                    if priority.parse::<i32>().is_ok() && !version.ends_with(':') =>
                {
                    offer.versions.push(version.to_owned());
                }
                _ => {}
            }
        }
    }
    Ok(offers.into_iter().collect())
}
