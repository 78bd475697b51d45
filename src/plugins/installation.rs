//! Finds the user's ansible-core.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::base::diagnostic::Diagnostic;
use crate::input::text;

/// Names `ansible-playbook`, or the folder that holds it.
const SETTING: &str = "DISTGL_ANSIBLE";
const PROGRAM: &str = "ansible-playbook";
const OLDEST_RELEASE: Release = (2, 13);
pub const OLDEST_PYTHON: Release = (3, 6);

/// The last release of ansible-core whose modules run under each Python that has been dropped.
const LAST_RELEASES: [(Release, Release); 3] =
    [(OLDEST_PYTHON, (2, 16)), ((3, 7), (2, 17)), ((3, 8), (2, 19))];

/// A major and a minor version.
pub type Release = (u32, u32);

pub struct Installation {
    pub program: PathBuf,
    /// The Python package `ansible`.
    pub package: PathBuf,
    pub release: Release,
}

/// Where `ansible-playbook` may be, best first.
pub fn candidates() -> Vec<PathBuf> {
    if let Some(named) = std::env::var(SETTING).ok().filter(|named| !named.is_empty()) {
        let named = text::absolute(&text::expand_home(&named));
        return vec![if named.is_dir() { named.join(PROGRAM) } else { named }];
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).map(|folder| text::absolute(&folder.join(PROGRAM))).collect()
}

fn install_command(requirement: &str) -> String {
    format!("pipx install --force --include-deps {}", crate::remote::quote(requirement))
}

pub fn check_python(ansible: Release, host: &str, python: Release) -> Result<(), Diagnostic> {
    let too_new =
        LAST_RELEASES.iter().find(|(dropped, last)| *dropped == python && ansible > *last);
    let Some((_, (_, last))) = too_new else { return Ok(()) };
    let ((_, minor), (_, python)) = (ansible, python);
    // The package `ansible` has the collections too. Its release 13 brings ansible-core 2.20.
    // Below that bound, pip takes the newest that runs under the controller's Python.
    let install = install_command(&format!("ansible<{}", last - 6));
    Err(Diagnostic::new(format!(
        "{host} has Python 3.{python}, under which the modules of ansible-core 2.{minor} do not run"
    ))
    .hint(format!("run `{install}`, or set ansible_python_interpreter to a newer Python")))
}

impl Installation {
    pub fn find(candidates: &[PathBuf]) -> Result<Self, Diagnostic> {
        let problem = |message: String| {
            let install = install_command("ansible");
            Diagnostic::new(message)
                .hint(format!("run `{install}`, or set {SETTING} to the folder of {PROGRAM}"))
        };
        // distgl itself answers to this name, through a link.
        let own = std::env::current_exe().and_then(|path| path.canonicalize()).ok();
        let is_ansible = |path: &&PathBuf| {
            let real = path.canonicalize().ok();
            text::is_executable(path)
                && real != own
                && real.is_some_and(|real| !real.ends_with("distgl"))
        };
        let program = candidates.iter().find(is_ansible).ok_or_else(|| {
            problem(match candidates {
                [only] => format!("there is no Ansible at {}", only.display()),
                _ => format!("there is no {PROGRAM} on the PATH"),
            })
        })?;
        let found = package_beside(program).or_else(|| reported_package(program));
        let Some((release, package)) = found.and_then(|it| Some((release_of(&it)?, it))) else {
            return Err(problem(format!("`{} --version` does not work", program.display())));
        };
        if release < OLDEST_RELEASE {
            let ((major, minor), (_, oldest)) = (release, OLDEST_RELEASE);
            let program = program.display();
            return Err(problem(format!("{program} is {major}.{minor}, older than 2.{oldest}")));
        }
        Ok(Self { program: program.clone(), package, release })
    }
}

/// Takes no time, and serves venvs, pipx, conda and the system's packages.
fn package_beside(program: &Path) -> Option<PathBuf> {
    let real = program.canonicalize().ok()?;
    let prefix = glob::Pattern::escape(real.parent()?.parent()?.to_str()?);
    let pattern = format!("{prefix}/lib/python3*/*-packages/ansible/release.py");
    let files = glob::glob(&pattern).ok()?.flatten().filter_map(|file| file.canonicalize().ok());
    let mut files: Vec<_> = files.collect();
    files.dedup();
    let [only] = &files[..] else { return None };
    only.parent().map(Path::to_owned)
}

/// For a wrapper, such as pyenv's.
fn reported_package(program: &Path) -> Option<PathBuf> {
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?;
    let report = String::from_utf8(output.stdout).ok()?;
    let location = report.split_once("python module location = ")?.1.lines().next()?;
    Some(location.into())
}

fn release_of(package: &Path) -> Option<Release> {
    let source = std::fs::read_to_string(package.join("release.py")).ok()?;
    let version = source.lines().find_map(|line| line.strip_prefix("__version__ = "))?;
    let mut numbers = version.trim_matches(['\'', '"']).split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hint_names_the_last_ansible_that_fits() {
        let hint = |ansible, python| check_python(ansible, "a", python).err()?.hint;
        assert!(hint((2, 20), (3, 8)).unwrap().contains("'ansible<13'"));
        assert!(hint((2, 17), (3, 6)).unwrap().contains("'ansible<10'"));
        assert_eq!((hint((2, 19), (3, 8)), hint((2, 21), (3, 9))), (None, None));
    }
}
