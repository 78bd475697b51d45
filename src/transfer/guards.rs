//! What `--delete` refuses or asks about. The same rules hold on the controller and on the nodes.

use std::io::IsTerminal;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::manifest::{Entry, Kind};
use super::{CopyRules, RECORDS};
use crate::base::diagnostic::Diagnostic;
use crate::input::text;
use crate::remote::Prompter;
use crate::report::Terminal;
use crate::report::counted;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Where a path really leads, as the machine that holds it says.
#[derive(Debug, Default, Deserialize)]
pub struct Way {
    /// The path and then each folder above it, with the links resolved.
    pub steps: Vec<PathBuf>,
    /// It is a home folder, or a folder above one.
    pub holds_home: bool,
}

/// The folder that a path on one machine starts from. It may itself be reached through links.
#[derive(Clone, Debug)]
pub enum Base {
    /// A link below it may lead to anywhere else below it.
    Workspace(PathBuf),
    /// Any other link must lead to something within the folder that holds the link.
    Home(PathBuf),
}

impl Way {
    /// `shown` names the absolute `path` to the user.
    pub fn check_for_deleting(&self, path: &Path, base: &Base, shown: &str) -> Result<()> {
        let real = self.steps.first().map_or(path, PathBuf::as_path).display();
        if self.holds_home {
            return Err(Diagnostic::new(format!(
                "{shown}: --delete is refused for / and the home folder, and for the folders between"
            ))
            .hint(format!("name a folder of its own, rather than {real}")));
        }
        if let Some(link) = self.link_leading_out(path, base) {
            let link = link.display();
            return Err(Diagnostic::new(format!(
                "{shown}: --delete is refused, because the link {link} leads out, to {real}"
            ))
            .hint("if you mean that folder, name it by its real path"));
        }
        Ok(())
    }

    fn link_leading_out<'a>(&self, path: &'a Path, base: &Base) -> Option<&'a Path> {
        let steps: Vec<_> = path.ancestors().zip(&self.steps).collect();
        let (start, workspace) = match base {
            Base::Workspace(start) => (start, steps.iter().find(|(step, _)| step == start)),
            Base::Home(start) => (start, None),
        };
        steps.array_windows().rev().find_map(|[(step, real), parent]| {
            let (_, fence) = workspace.unwrap_or(parent);
            let is_inside = real != fence && real.starts_with(fence);
            (!is_inside && !start.starts_with(step) && !step.ends_with("..")).then_some(*step)
        })
    }
}

/// Refuses to delete in a folder on the controller, as `Way::check_for_deleting` does.
pub fn check_local_destination(typed: &Path) -> Result<()> {
    let path = std::path::absolute(typed).map_err(|error| text::unreadable(typed, &error))?;
    let steps: Vec<_> = path.ancestors().map(resolve).collect();
    let identity = |path: &Path| path.metadata().ok().map(|status| (status.dev(), status.ino()));
    let homes: Vec<_> = local_homes().into_iter().flat_map(|home| [resolve(&home), home]).collect();
    let holds_home = identity(&steps[0]).is_some_and(|own| {
        homes.iter().flat_map(|home| home.ancestors()).any(|above| identity(above) == Some(own))
    });
    let base = Base::Home(text::home().unwrap_or_default());
    Way { steps, holds_home }.check_for_deleting(&path, &base, &typed.display().to_string())
}

/// `HOME` may be unset, or be root's under sudo. A static build cannot ask the user database.
fn local_homes() -> Vec<PathBuf> {
    let own = rustix::process::getuid().as_raw().to_string();
    let users = [own, std::env::var("SUDO_UID").unwrap_or_default()];
    let accounts = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    let listed = accounts.lines().filter_map(|line| match Vec::from_iter(line.split(':'))[..] {
        [_, _, uid, _, _, home, _] if users.iter().any(|user| user == uid) => Some(home.into()),
        _ => None,
    });
    listed.chain(text::home()).chain(["/".into()]).collect()
}

/// As `canonicalize`, for a path of which a part may be missing.
fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut real, part| {
        match part {
            Component::ParentDir => _ = real.pop(),
            _ => real.push(part),
        }
        real.canonicalize().unwrap_or(real)
    })
}

/// An unset shell variable gives an empty path, which would stand for a whole folder.
pub fn check_typed(path: &str, role: &str, settings: &CopyRules) -> Result<()> {
    if settings.delete && path.is_empty() {
        let message = format!("--delete is refused, because the {role} is an empty string");
        return Err(Diagnostic::new(message).hint("is a shell variable unset? Name the folder"));
    }
    Ok(())
}

/// Bare folders and run records are what a lost mount leaves behind, so they do not count.
pub fn check_source(entries: &[Entry], shown: &str, settings: &CopyRules) -> Result<()> {
    let counts = |entry: &Entry| entry.kind != Kind::Folder && !entry.path.starts_with(RECORDS);
    if !settings.delete || settings.allow_empty || entries.iter().any(counts) {
        return Ok(());
    }
    let refusal = format!("--delete is refused, because the source {shown} is empty");
    Err(match entries.iter().find_map(Entry::listing_problem) {
        Some(problem) => Diagnostic::new(format!("{refusal} but for {problem}")),
        None => Diagnostic::new(format!("{refusal}: it has no file to copy")).hint(
            "check its path, its mount and --exclude; --allow-empty empties the destination too",
        ),
    })
}

/// What comparing found in a destination, other than the files to copy.
#[derive(Debug, Default, Deserialize)]
pub struct Findings {
    /// What `--delete` removes, a folder after what it holds.
    pub extras: Vec<String>,
    pub extra_files: usize,
    /// With the extra ones, but without those in folders that were not entered.
    pub all_files: usize,
    /// Extras that stay, because the command was given them.
    pub in_use: Vec<String>,
    /// Folders that are left alone since they cannot be read, each with its reason.
    pub closed: Vec<String>,
    /// How many of the source's files belong in those.
    pub shut_out: usize,
}

/// Asks once for all destinations that would lose most of their files, if someone can answer.
pub async fn confirm(
    destinations: impl IntoIterator<Item = (String, &Findings)>,
    settings: &CopyRules,
) -> Result<()> {
    let losses: String = (destinations.into_iter())
        .filter(|(_, found)| found.extra_files * 2 > found.all_files)
        .map(|(shown, found)| {
            let all = counted(found.all_files, "file");
            format!("--delete would remove {} of {all} in {shown}\n", found.extra_files)
        })
        .collect();
    let is_due = !losses.is_empty() && !settings.dry_run && std::io::stderr().is_terminal();
    let Some(terminal) = Terminal::attached().filter(|_| is_due) else { return Ok(()) };
    // A thread of its own, so that Ctrl-C is heard and the exit does not wait for an answer.
    let (sender, answer) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(terminal.confirm(&(losses + "Go on?"))));
    match answer.await {
        Ok(true) => Ok(()),
        _ => Err(Diagnostic::new("nothing was changed").hint("-n lists what would be deleted")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The link that leads out of `path`, where the only link is `link`, to `target`.
    fn way_out(path: &str, link: &str, target: &str, base: &Base) -> Option<String> {
        let real = |step: &Path| match step.strip_prefix(link) {
            Ok(rest) => Path::new(target).join(rest),
            Err(_) => step.to_owned(),
        };
        let way = Way { steps: Path::new(path).ancestors().map(real).collect(), holds_home: false };
        way.link_leading_out(Path::new(path), base).map(|link| link.display().to_string())
    }

    #[test]
    fn links_may_stay_inside_the_workspace() {
        let base = Base::Workspace("/home/u/w".into());
        assert_eq!(way_out("/home/u/w/a", "/home/u/w", "/mnt/w", &base), None);
        assert_eq!(way_out("/home/u/w/a/last", "/home/u/w/a/last", "/home/u/w/b", &base), None);
        for target in ["/mnt/data", "/home/u/w2", "/home/u/w"] {
            assert_eq!(
                way_out("/home/u/w/a/b", "/home/u/w/a", target, &base).unwrap(),
                "/home/u/w/a"
            );
        }
    }

    #[test]
    fn other_links_may_stay_inside_their_own_folder() {
        let base = Base::Home("/home/u".into());
        assert_eq!(way_out("/home/u/a", "/home/u", "/disk/u", &base), None);
        assert_eq!(way_out("/scratch/a", "/scratch", "/mnt/scratch", &base), None);
        assert_eq!(way_out("/tmp/last", "/tmp/last", "/tmp/runs/3", &base), None);
        assert_eq!(way_out("/tmp/a/b", "/tmp/a", "/etc", &base).unwrap(), "/tmp/a");
    }
}
