//! What portable roles hold for systems that distgl's hosts never are, and what those hosts are.

use std::sync::Arc;

use crate::base::diagnostic::quietly;
use crate::base::value::{Map, Value};
use crate::map;
use crate::playbook::{Context, Parser};
use crate::template::Templar;

const OTHER_MODULES: &[&str] = &[
    "apk",
    "dnf",
    "dnf5",
    "firewalld",
    "homebrew",
    "homebrew_cask",
    "launchd",
    "macports",
    "openbsd_pkg",
    "pacman",
    "pkgng",
    "portage",
    "redhat_subscription",
    "rhsm_repository",
    "rpm_key",
    "seboolean",
    "sefcontext",
    "selinux",
    "seport",
    "yum",
    "yum_repository",
    "zypper",
    "zypper_repository",
];

/// What `package` hands to the package managers of other systems.
const OTHER_PACKAGE_ARGUMENTS: &str = "allowerasing conf_file disable_excludes disable_gpg_check \
    disable_plugin disable_recommends disablerepo enable_plugin enablerepo exclude \
    install_weak_deps installroot nobest releasever skip_broken update_only validate_certs";

/// Each supported release: its distribution, version and code name.
const RELEASES: [(&str, &str, &str); 6] = [
    ("Debian", "11", "bullseye"),
    ("Debian", "12", "bookworm"),
    ("Debian", "13", "trixie"),
    ("Ubuntu", "20.04", "focal"),
    ("Ubuntu", "22.04", "jammy"),
    ("Ubuntu", "24.04", "noble"),
];

pub fn has_module(name: &str) -> bool {
    let short = name.rsplit('.').next().unwrap_or_default();
    !OTHER_MODULES.contains(&short) && !short.starts_with("win_")
}

pub fn has_argument(module: &str, name: &str) -> bool {
    module != "package" || !OTHER_PACKAGE_ARGUMENTS.split(' ').any(|other| other == name)
}

/// The facts that tell one kind of system from another.
fn family_facts(distribution: &str) -> Map {
    map! {
        "os_family" => "Debian", "distribution" => distribution, "system" => "Linux",
        "pkg_mgr" => "apt",
    }
}

fn as_variables(facts: Map) -> Map {
    let named = facts.iter().map(|(name, value)| (format!("ansible_{name}").into(), value.clone()));
    named.chain(map! { "ansible_facts" => facts.clone() }).collect()
}

/// The facts of each release, by which a file's name is commonly chosen.
pub fn releases() -> impl Iterator<Item = Map> {
    RELEASES.into_iter().map(|(distribution, version, name)| {
        let mut facts = family_facts(distribution);
        facts.extend(map! {
            "distribution_version" => version,
            "distribution_major_version" => version.split('.').next(),
            "distribution_release" => name,
            "service_mgr" => "systemd",
            "architecture" => "x86_64",
        });
        as_variables(facts)
    })
}

/// Whether `condition` is false on Debian and on Ubuntu, whatever else is true of the host.
pub fn rules_out(parser: &Parser, context: &Context, condition: &Value) -> bool {
    let text = condition.as_str().unwrap_or_default();
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    // Any other variable is undefined here, which is an error unless the condition allows for it.
    let allows_undefined = has(&["defined", "default", "d(", "get(", "vars", " in ansible_facts"]);
    if allows_undefined || !has(&["os_family", "distribution", "system", "pkg_mgr"]) {
        return false;
    }
    ["Debian", "Ubuntu"].into_iter().all(|distribution| {
        let facts = Arc::new(as_variables(family_facts(distribution)));
        let (plugins, loader) = (Arc::clone(&parser.catalogue.plugins), Arc::clone(&parser.loader));
        let templar = Templar::new(facts, plugins, loader, Arc::clone(&context.search_path));
        quietly(|| matches!(templar.without_effects().condition(condition), Ok(false)))
    })
}
