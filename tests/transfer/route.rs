//! Runs one test for `push` and again for `pull`.

use crate::shared_lab;
use crate::support::{Lab, Outcome, WORKSPACE};

const LISTING: &str = "find . -mindepth 1 -printf '%p %M %T@ %l\\n' | sort
    find . -type f -exec md5sum {} + | sort";

/// A folder on the controller and one in the workspace, of which one is copied to the other.
pub struct Route {
    pub lab: Lab,
    pub is_push: bool,
}

impl Route {
    pub fn both(test: impl Fn(&Self)) {
        for is_push in [true, false] {
            let route = Self { lab: shared_lab(1), is_push };
            route.lab.in_hub("mkdir here").success();
            route.lab.on(1, &format!("install -d -o ubuntu {WORKSPACE}/there")).success();
            test(&route);
        }
    }

    pub fn copy(&self, flags: &str) -> Outcome {
        self.lab.distgl(&self.arguments(flags))
    }

    pub fn arguments(&self, flags: &str) -> String {
        let command = if self.is_push { "push here there" } else { "pull there here" };
        format!("{command} -i hosts {flags}")
    }

    /// The destination's files and links, sorted, on one line.
    pub fn arrived(&self) -> String {
        let names = self.at_destination("find . ! -type d -printf '%P\\n' | LC_ALL=C sort");
        Vec::from_iter(names.lines()).join(" ")
    }

    #[track_caller]
    fn at(&self, is_local: bool, script: &str) -> String {
        let outcome = match is_local {
            true => self.lab.in_hub(&format!("cd here; {script}")),
            false => self.lab.on(1, &format!("cd {WORKSPACE}/there; {script}\nchown -hR ubuntu .")),
        };
        outcome.success().stdout
    }

    #[track_caller]
    pub fn at_source(&self, script: &str) -> String {
        self.at(self.is_push, script)
    }

    #[track_caller]
    pub fn at_destination(&self, script: &str) -> String {
        self.at(!self.is_push, script)
    }

    #[track_caller]
    pub fn assert_equal(&self) {
        let listing = format!("export LC_ALL=C; {LISTING}");
        assert_eq!(self.at_source(&listing), self.at_destination(&listing));
    }
}
