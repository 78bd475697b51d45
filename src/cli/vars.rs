//! `distgl vars`: a host's variables, where each was set and what it overrode.

use anyhow::Result;
use clap::Args;

use super::options::ShowOptions;
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::secrets;
use crate::base::value::{Kind, Map, Value};
use crate::engine::Host;
use crate::report;
use crate::template::Scope;
use crate::vars::Level;

#[derive(Args)]
pub struct Vars {
    host: String,
    /// The variable. By default, all that the inventory and -e set
    name: Option<String>,
    #[command(flatten)]
    options: ShowOptions,
}

impl Vars {
    pub fn run(self) -> Result<Exit> {
        let site = self.options.load()?;
        let (host, inventory) = (Host::from(self.host.as_str()), site.inventory());
        if !inventory.contains(&host) && !site.store.is_implicit_localhost(&host) {
            let known = inventory.hosts().iter().map(|host| &**host);
            return Err(Diagnostic::new(format!("the inventory has no host `{host}`"))
                .suggest(&host, known)
                .into());
        }
        let (scope, templar) = (site.store.scope(Some(&host), &[]), site.templar(&host));
        let mut names = scope.names();
        match &self.name {
            Some(name) if templar.variable(name).is_ok_and(|value| value.is_none()) => {
                let error = Diagnostic::new(format!("{host} has no variable `{name}`"));
                return Err(error.suggest(name, names.iter().map(String::as_str)).into());
            }
            Some(name) => names = vec![name.clone()],
            None => names.retain(|name| {
                scope
                    .definitions(name)
                    .any(|(level, _)| matches!(level, Level::Inventory | Level::Extra))
            }),
        }
        names.sort();
        for name in &names {
            let shown = match templar.variable(name) {
                Ok(value) => self.show(name, &value.unwrap_or_default()),
                Err(error) => {
                    format!("(cannot be rendered here: {})", error.diagnostic.wording().0)
                }
            };
            self.print(&format!("{name} = {shown}"));
            for (index, (level, value)) in scope.definitions(name).enumerate() {
                let place =
                    value.origin().map(|origin| format!(" at {origin}")).unwrap_or_default();
                match index {
                    0 => self.print(&format!("  set by {}{place}", level.describe())),
                    _ => self.print(&format!(
                        "  overrides {} from {}{place}",
                        self.show(name, value),
                        level.describe()
                    )),
                }
            }
        }
        Ok(Exit::SUCCESS)
    }

    fn show(&self, name: &str, value: &Value) -> String {
        let value = if self.options.show_secrets { value.clone() } else { hidden(name, value) };
        serde_json::to_string(&value).unwrap_or_default()
    }

    fn print(&self, line: &str) {
        if self.options.show_secrets { report::print_unmasked(line) } else { report::print(line) }
    }
}

/// Masks whatever stands under a name that suggests a secret.
fn hidden(name: &str, value: &Value) -> Value {
    match value.kind() {
        _ if secrets::is_suggested_by(name) => secrets::MASK.into(),
        Kind::Sealed(_) => secrets::MASK.into(),
        Kind::List(items) => items.iter().map(|item| hidden(name, item)).collect(),
        Kind::Map(map) => map
            .iter()
            .map(|(key, value)| (key.clone(), hidden(&key.to_string(), value)))
            .collect::<Map>()
            .into(),
        _ => value.clone(),
    }
}
