//! The built-in modules, and what the parser and the engine know of any module.

use futures_util::future::LocalBoxFuture;

use super::{Module, Plan, Probe, commands, files};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{self, Value};

pub const BUILTIN: &str = "ansible.builtin";

/// One line a module: its collection, its name and aliases, and its struct.
pub static MODULES: &[Entry] = &[
    // Files
    entry::<files::assemble::Assemble>(BUILTIN, &["assemble"]),
    entry::<files::blockinfile::BlockInFile>(BUILTIN, &["blockinfile"]),
    entry::<files::copy::Copy>(BUILTIN, &["copy"]),
    entry::<files::fetch::Fetch>(BUILTIN, &["fetch"]),
    entry::<files::file::File>(BUILTIN, &["file"]),
    entry::<files::find::Find>(BUILTIN, &["find"]),
    entry::<files::get_url::GetUrl>(BUILTIN, &["get_url"]),
    entry::<files::git::Git>(BUILTIN, &["git"]),
    entry::<files::ini_file::IniFile>("community.general", &["ini_file"]),
    entry::<files::lineinfile::LineInFile>(BUILTIN, &["lineinfile"]),
    entry::<files::replace::Replace>(BUILTIN, &["replace"]),
    entry::<files::slurp::Slurp>(BUILTIN, &["slurp"]),
    entry::<files::stat::Stat>(BUILTIN, &["stat"]),
    entry::<files::synchronize::Synchronize>("ansible.posix", &["synchronize"]),
    entry::<files::tempfile::TempFile>(BUILTIN, &["tempfile"]),
    entry::<files::template::Template>(BUILTIN, &["template"]),
    entry::<files::unarchive::Unarchive>(BUILTIN, &["unarchive"]),
    entry::<files::uri::Uri>(BUILTIN, &["uri"]),
    // Commands
    entry::<commands::command::Command>(BUILTIN, &["command"]),
    entry::<commands::make::Make>("community.general", &["make"]),
    entry::<commands::ping::Ping>(BUILTIN, &["ping"]),
    entry::<commands::raw::Raw>(BUILTIN, &["raw"]),
    entry::<commands::reboot::Reboot>(BUILTIN, &["reboot"]),
    entry::<commands::script::Script>(BUILTIN, &["script"]),
    entry::<commands::shell::Shell>(BUILTIN, &["shell"]),
    entry::<commands::wait_for::WaitFor>(BUILTIN, &["wait_for"]),
    entry::<commands::wait_for_connection::WaitForConnection>(BUILTIN, &["wait_for_connection"]),
    // Packages
    entry::<super::packages::Alternatives>("community.general", &["alternatives"]),
    entry::<super::packages::Apt>(BUILTIN, &["apt"]),
    entry::<super::packages::AptKey>(BUILTIN, &["apt_key"]),
    entry::<super::packages::AptRepository>(BUILTIN, &["apt_repository"]),
    entry::<super::packages::Deb822Repository>(BUILTIN, &["deb822_repository"]),
    entry::<super::packages::Debconf>(BUILTIN, &["debconf"]),
    entry::<super::packages::DpkgSelections>(BUILTIN, &["dpkg_selections"]),
    entry::<super::packages::Package>(BUILTIN, &["package"]),
    entry::<super::packages::PackageFacts>(BUILTIN, &["package_facts"]),
    entry::<super::packages::Pip>(BUILTIN, &["pip"]),
    // System
    entry::<super::system::AuthorizedKey>("ansible.posix", &["authorized_key"]),
    entry::<super::system::Cron>(BUILTIN, &["cron"]),
    entry::<super::system::Filesystem>("community.general", &["filesystem"]),
    entry::<super::system::Getent>(BUILTIN, &["getent"]),
    entry::<super::system::Group>(BUILTIN, &["group"]),
    entry::<super::system::Hostname>(BUILTIN, &["hostname"]),
    entry::<super::system::Iptables>(BUILTIN, &["iptables"]),
    entry::<super::system::KernelBlacklist>("community.general", &["kernel_blacklist"]),
    entry::<super::system::KnownHosts>(BUILTIN, &["known_hosts"]),
    entry::<super::system::LocaleGen>("community.general", &["locale_gen"]),
    entry::<super::system::Modprobe>("community.general", &["modprobe"]),
    entry::<super::system::Mount>("ansible.posix", &["mount"]),
    entry::<super::system::OpensshKeypair>("community.crypto", &["openssh_keypair"]),
    entry::<super::system::PamLimits>("community.general", &["pam_limits"]),
    entry::<super::system::Service>(BUILTIN, &["service"]),
    entry::<super::system::ServiceFacts>(BUILTIN, &["service_facts"]),
    entry::<super::system::Setup>(BUILTIN, &["setup", "gather_facts"]),
    entry::<super::system::Sysctl>("ansible.posix", &["sysctl"]),
    entry::<super::system::Systemd>(BUILTIN, &["systemd", "systemd_service"]),
    entry::<super::system::Timezone>("community.general", &["timezone"]),
    entry::<super::system::Ufw>("community.general", &["ufw"]),
    entry::<super::system::User>(BUILTIN, &["user"]),
];

pub struct Entry {
    pub collection: &'static str,
    /// The first is the module's name, the others are aliases.
    pub names: &'static [&'static str],
    pub free_form: Option<&'static str>,
    pub acts: bool,
    pub argument_names: fn() -> Vec<&'static str>,
    /// The struct's path, from which the reference page finds its source.
    pub type_name: fn() -> &'static str,
    read: fn(&Value, &str) -> Ready,
}

type Ready = Result<Box<dyn Planner>, Diagnostic>;

/// A module with its arguments, whatever its type.
pub trait Planner {
    fn plan<'a>(&'a self, host: &'a Probe) -> LocalBoxFuture<'a, anyhow::Result<Plan<'a>>>;
}

impl<M: Module> Planner for M {
    fn plan<'a>(&'a self, host: &'a Probe) -> LocalBoxFuture<'a, anyhow::Result<Plan<'a>>> {
        Box::pin(Module::plan(self, host))
    }
}

pub const fn entry<M: Module>(collection: &'static str, names: &'static [&'static str]) -> Entry {
    Entry {
        collection,
        names,
        free_form: M::FREE_FORM,
        acts: M::ACTS,
        argument_names: value::field_names::<M>,
        type_name: std::any::type_name::<M>,
        read: |arguments, name| Ok(Box::new(value::from_value::<M>(arguments, name)?)),
    }
}

impl Entry {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn with_arguments(&self, arguments: &Value) -> Ready {
        (self.read)(arguments, self.name())
    }

    /// Whether `name` is one of its short or fully qualified names.
    pub fn answers_to(&self, name: &str) -> bool {
        let (collection, short) = name.rsplit_once('.').unwrap_or((BUILTIN, name));
        // Ansible redirects the built-in names of modules that have moved to a collection.
        self.names.contains(&short)
            && [BUILTIN, "ansible.legacy", self.collection].contains(&collection)
    }
}
