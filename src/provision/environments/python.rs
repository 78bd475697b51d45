//! Which Python a venv gets.

use std::collections::BTreeMap;

use crate::base::diagnostic::Diagnostic;

/// A node's interpreters, by version.
pub type Pythons = BTreeMap<String, String>;

/// Versions such as `3.12`. Each is empty where nothing says.
#[derive(Default)]
pub struct Wishes<'a> {
    pub given: &'a str,
    pub of_project: &'a str,
    pub oldest_of_project: &'a str,
    pub newest_of_project: &'a str,
    pub remembered: &'a str,
    pub of_master: &'a str,
}

impl Wishes<'_> {
    pub fn version(&self) -> String {
        let first =
            |versions: [&str; 2]| versions.into_iter().find(|it| !it.is_empty()).map(Into::into);
        first([self.given, self.of_project]).unwrap_or_else(|| {
            let usual: String = first([self.remembered, self.of_master]).unwrap_or_default();
            self.limit_passed_by(&usual).map_or(usual, Into::into)
        })
    }

    /// Refuses a version that the project rules out.
    pub fn allow(&self, version: &str) -> Result<(), Diagnostic> {
        let Some(limit) = self.limit_passed_by(version) else { return Ok(()) };
        Err(Diagnostic::new(format!("the project's requires-python rules out Python {version}"))
            .hint(format!("the nearest that it allows is --python {limit}")))
    }

    fn limit_passed_by(&self, version: &str) -> Option<&str> {
        let (oldest, newest) = (self.oldest_of_project, self.newest_of_project);
        let is_too_new = minor(newest).is_some() && minor(version) > minor(newest);
        (minor(version) < minor(oldest)).then_some(oldest).or(is_too_new.then_some(newest))
    }
}

pub fn check(version: &str) -> Result<(), Diagnostic> {
    match minor(version) {
        Some(8..) => Ok(()),
        _ => Err(Diagnostic::new(format!("Python `{version}` cannot be asked for"))
            .hint("give 3.8 or later, with two numbers, as in --python 3.12")),
    }
}

fn minor(version: &str) -> Option<u8> {
    version.strip_prefix("3.")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_beats_the_project_and_a_limit_only_moves_the_usual_version() {
        let usual = || Wishes { remembered: "3.11", of_master: "3.9", ..Wishes::default() };
        assert_eq!(usual().version(), "3.11");
        assert_eq!(Wishes { remembered: "", ..usual() }.version(), "3.9");
        assert_eq!(Wishes { oldest_of_project: "3.9", ..usual() }.version(), "3.11");
        assert_eq!(Wishes { oldest_of_project: "3.12", ..usual() }.version(), "3.12");
        assert_eq!(Wishes { newest_of_project: "3.10", ..usual() }.version(), "3.10");
        assert_eq!(Wishes { newest_of_project: "3.12", ..usual() }.version(), "3.11");
        assert_eq!(Wishes { of_project: "3.10", ..usual() }.version(), "3.10");
        assert_eq!(Wishes { given: "3.8", of_project: "3.10", ..usual() }.version(), "3.8");
    }

    #[test]
    fn a_version_has_two_numbers() {
        assert!(check("3.12").is_ok());
        assert!(["3", "3.7", "3.12.4", "python3.12", "2.7"].iter().all(|it| check(it).is_err()));
    }
}
