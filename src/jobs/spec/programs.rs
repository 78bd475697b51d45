//! distgl's own Python, where a job's process runs it.

use super::{File, JobSpec, Text};
use crate::remote::Script;

impl JobSpec {
    /// Has the script and all that it imports written to the run's folder. Returns its path.
    pub fn add_program(&mut self, script: &Script) -> Text {
        let path = Text::run_folder() + format!("/{}.py", script.name);
        if self.files.iter().all(|file| file.path != path) {
            self.files.push(File { path: path.clone(), content: script.source.into() });
            for import in script.needs {
                self.add_program(import);
            }
        }
        path
    }
}
