//! Vars and callback plugins, which Ansible runs though no playbook names them, and distgl does not.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::diagnostic::Diagnostic;

/// Each kind's folder beside a playbook or in a role, which is also the key of its setting.
pub const FOLDERS: [&str; 2] = ["vars_plugins", "callback_plugins"];

/// For the folder of a playbook or a role.
pub fn warn_of_unrun_plugins(holder: &Path) {
    FOLDERS.iter().for_each(|name| warn_of_those_in(&holder.join(name)));
}

pub fn warn_of_those_in(folder: &Path) {
    let mut paths =
        Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()));
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "py"));
    paths.sort();
    for path in paths {
        let source = std::fs::read_to_string(&path).unwrap_or_default();
        let loss =
            match (source.contains("class VarsModule"), source.contains("class CallbackModule")) {
                (true, _) => "vars plugins, so its variables are not set",
                (_, true) => "callback plugins",
                _ => continue,
            };
        if !waits_for_a_setting(&source) {
            Diagnostic::new(format!("{} is skipped: distgl runs no {loss}", path.display())).warn();
        }
    }
}

/// Such a plugin is off until a setting lists it, and that setting is named.
fn waits_for_a_setting(source: &str) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(NEEDS|REQUIRES)_(ENABLED|WHITELIST) *= *True|CALLBACK_TYPE *= *.stdout")
            .expect("a valid pattern")
    });
    MARK.is_match(source)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, warnings};

    #[test]
    fn only_a_plugin_that_ansible_would_run_unasked_is_named() {
        let folder = Folder::new();
        folder.write("vars_plugins/racks.py", "class VarsModule(Base):\n    pass");
        folder.write("vars_plugins/helper.py", "def load(): pass");
        folder.write("vars_plugins/off.py", "class VarsModule(Base):\n    REQUIRES_ENABLED = True");
        folder.write("callback_plugins/mail.py", "class CallbackModule(Base):\n    pass");
        folder
            .write("callback_plugins/look.py", "class CallbackModule(B): CALLBACK_TYPE = 'stdout'");
        let warned = warnings(|| warn_of_unrun_plugins(&folder.path("")));
        assert_eq!(warned.matches("warning:").count(), 2, "{warned}");
        assert!(warned.contains("racks.py is skipped: distgl runs no vars plugins"), "{warned}");
        assert!(warned.contains("mail.py is skipped: distgl runs no callback plugins"), "{warned}");
    }
}
