//! Works out which of the named packages must be installed or removed.

use anyhow::{Result, bail};

use super::catalogue::{self, Offer};
use super::transaction::outcome;
use super::version::{Request, Wanted};
use super::{Apt, State};
use crate::modules::packages::dpkg::{Database, Record};
use crate::modules::packages::locking::{Patient, unattended};
use crate::modules::{Plan, Probe};

impl Apt {
    pub(super) async fn install<'a>(
        &'a self,
        host: &'a Probe,
        requests: &[Request],
        database: &Database,
        blind: bool,
    ) -> Result<Plan<'a>> {
        let installed =
            |request: &Request| database.find(&request.name).filter(|it| it.is_installed());
        let requests = requests.iter().filter(|it| !self.only_upgrade || installed(it).is_some());
        let satisfied = |request: &Request| {
            self.state != State::Latest
                && installed(request).is_some_and(|record| request.version.accepts(&record.version))
        };
        let open: Vec<_> = requests.clone().filter(|request| !satisfied(request)).collect();
        let names: Vec<_> = open.iter().map(|request| request.name.as_str()).collect();
        let offers = catalogue::offers(host, &names, self.default_release.as_deref()).await?;

        let (mut words, mut before) = (Vec::new(), String::new());
        for request in open {
            let listed_as = match request.name.split_once(':') {
                Some((name, architecture)) if database.is_native(architecture) => name,
                _ => &request.name,
            };
            let word = match choose(host, request, offers.get(listed_as), installed(request)).await
            {
                Err(_) if blind => Some(request.name.clone()),
                word => word?,
            };
            before.extend(installed(request).filter(|_| word.is_some()).map(line));
            words.extend(word);
        }

        // A package that is asked for by name must not leave with what first pulled it in.
        let automatic: Vec<_> = requests
            .filter(|request| installed(request).is_some() && database.is_automatic(&request.name))
            .map(|request| request.name.clone())
            .collect();
        let marking = (!automatic.is_empty()).then(|| {
            let command = unattended(["apt-mark", "manual"]).args(automatic);
            Patient { counts: !words.is_empty(), ..Patient::new(host, command, self.patience()) }
        });
        let mark = move || marking.map_or_else(Plan::new, Patient::succeed);
        if words.is_empty() {
            return Ok(mark());
        }
        let after = words.join("\n") + "\n";
        let command = self.apt_get("install").args(words);
        let plan = self.patient(host, command.clone()).run(async move |output| {
            let done = outcome(&command, &output);
            Ok(if output.succeeded() { mark().with(done.result) } else { done })
        });
        Ok(plan.with_diff("packages", before, after))
    }

    pub(super) fn remove<'a>(
        &self,
        host: &'a Probe,
        requests: &[Request],
        database: &Database,
    ) -> Plan<'a> {
        let present = |request: &Request| {
            let record = database.find(&request.name)?;
            let is_there = record.is_unpacked() || (self.purge && record.has_files());
            (is_there && request.version.accepts(&record.version))
                .then(|| (request.name.clone(), line(record)))
        };
        let (names, before): (Vec<_>, String) = requests.iter().filter_map(present).unzip();
        if names.is_empty() {
            return Plan::new();
        }
        self.transact(host, self.apt_get("remove").args(names)).with_diff("packages", before, "")
    }
}

fn line(record: &Record) -> String {
    format!("{}={}\n", record.package, record.version)
}

/// The word that makes apt-get fulfil a request. `None` if it is fulfilled.
async fn choose(
    host: &Probe,
    request: &Request,
    offer: Option<&Offer>,
    installed: Option<&Record>,
) -> Result<Option<String>> {
    let name = &request.name;
    let Some(offer) = offer else {
        bail!(
            "No package matching '{name}' is available; check the name and the host's apt sources, \
             or set `update_cache: true`"
        );
    };
    if offer.versions.is_empty() && matches!(request.version, Wanted::Any) {
        let all = Database::read(host, None).await?;
        let provided = all.packages.iter().any(|it| it.is_installed() && it.provides(name));
        return Ok((!provided).then(|| name.clone()));
    }
    let Some(version) = offer.best(&request.version) else {
        bail!(
            "no available installation candidate for {name} fits; apt offers: {}",
            offer.versions.join(", ")
        );
    };
    let is_current = installed.is_some_and(|record| record.version == version);
    Ok((!is_current).then(|| format!("{name}={version}")))
}
