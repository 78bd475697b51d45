//! Compares hosts before `setup` and after `teardown`, and names the people of a cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Lab;

const PATIENCE: Duration = Duration::from_secs(1200);

impl Lab {
    /// Runs each script on the host of its position, all at once.
    #[track_caller]
    pub fn on_each(&self, scripts: &[&str]) -> Vec<String> {
        let start = |(index, script): (usize, &&str)| self.spawn_on(index + 1, script);
        let running = Vec::from_iter(scripts.iter().enumerate().map(start));
        running.into_iter().map(|it| it.wait_up_to(PATIENCE).success().stdout).collect()
    }

    /// Installs ahead what `setup` would, so that no file of a package has to be excused later.
    pub fn install_on_each(&self, packages: &[&str]) {
        let script =
            |it| format!("apt-get update; apt-get install -y --no-install-recommends {it}");
        let scripts = Vec::from_iter(packages.iter().map(script));
        self.on_each(&Vec::from_iter(scripts.iter().map(String::as_str)));
    }

    pub fn traces(&self, hosts: usize) -> BTreeSet<String> {
        let script = format!("set +e\n{}", include_str!("traces.sh"));
        let listings = self.on_each(&vec![script.as_str(); hosts]);
        let numbered = listings.iter().zip(1..).flat_map(|(listing, host)| {
            listing.lines().map(move |line| format!("host{host}: {line}"))
        });
        numbered.collect()
    }

    #[track_caller]
    pub fn assert_traces_are(&self, hosts: usize, before: &BTreeSet<String>) {
        assert!(before.iter().any(|line| line.ends_with("  /etc/hosts")), "{before:#?}");
        let now = self.traces(hosts);
        let (lost, gained) = (before - &now, &now - before);
        assert!(lost.is_empty() && gained.is_empty(), "lost {lost:#?}\ngained {gained:#?}");
    }

    /// Writes `people.yml`, with the lab's key for all. Each entry is YAML, such as `name: ada`.
    pub fn list_people(&self, entries: &[&str]) {
        let key = std::fs::read_to_string(self.path("id_ed25519.pub")).unwrap();
        let people = entries.iter().map(|it| format!("{{{it}, keys: ['{}']}}", key.trim()));
        let people = Vec::from_iter(people).join(", ");
        self.write("people.yml", format!("cluster_users: [{people}]\n"));
    }
}
