//! `--stage-in` and `--stage-out`: steps before and after a job of any kind, on its first node.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::members::{LONG_PATIENCE, on_all};
use super::model::{File, Job, Phase, Process, Ready};
use super::site::Site;
use super::{Result, scripts};
use crate::diagnostic::Diagnostic;
use crate::remote::Script;

/// Each has a back end in distgl_stage.py.
const SCHEMES: [&str; 2] = ["hdfs", "webhdfs"];

#[derive(Args, Clone, Debug, Default)]
pub struct Staging {
    /// Before the job, bring a file or folder from hdfs:// or webhdfs:// into the workspace
    #[arg(long, value_name = "URL=PATH", value_parser = parse_input)]
    stage_in: Vec<Transfer>,

    /// Once the job has succeeded, store a file or folder under a new name
    #[arg(long, value_name = "PATH=URL", value_parser = parse_output)]
    stage_out: Vec<Transfer>,

    /// Let staging replace stored results, and files in the workspace that it did not put there
    #[arg(long)]
    stage_overwrite: bool,
}

/// Both ends are in their shortest spelling, so that they can be compared.
#[derive(Clone, Debug)]
struct Transfer {
    is_input: bool,
    url: String,
    path: PathBuf,
}

type Parsed<T> = std::result::Result<T, String>;

/// Stored names often hold a `=`, as in `day=3`, so the URL gets all but one of them.
fn parse_input(text: &str) -> Parsed<Transfer> {
    let (url, path) = text.rsplit_once('=').ok_or("expected URL=PATH")?;
    let (url, path) = (parse_url(url)?, parse_path(path)?);
    if path.is_absolute() {
        return Err("PATH must be relative to the workspace".to_owned());
    }
    Ok(Transfer { is_input: true, url, path })
}

fn parse_output(text: &str) -> Parsed<Transfer> {
    let before_server = text.split_once("://").map_or(text, |(before, _)| before);
    let split = before_server.rfind('=').ok_or("expected PATH=URL")?;
    let (url, path) = (parse_url(&text[split + 1..])?, parse_path(&text[..split])?);
    Ok(Transfer { is_input: false, url, path })
}

fn parse_url(url: &str) -> Parsed<String> {
    let known = url.split_once("://").filter(|(scheme, _)| SCHEMES.contains(scheme));
    let (scheme, rest) =
        known.ok_or_else(|| format!("the URL must start with {}://", SCHEMES.join(":// or ")))?;
    let (server, path) = rest.split_once('/').unwrap_or((rest, ""));
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    let problem = if server.contains('@') || rest.contains('?') {
        "the URL takes no user and no query; name the user with --env HADOOP_USER_NAME=NAME"
    } else if server.is_empty() && scheme != "hdfs" {
        "the URL needs the NameNode's host"
    } else if names.is_empty() || names.contains(&"..") {
        "the URL needs the path of a file or folder, without `..`"
    } else {
        return Ok(format!("{scheme}://{server}/{}", names.join("/")));
    };
    Err(problem.to_owned())
}

fn parse_path(text: &str) -> Parsed<PathBuf> {
    let path = shortest(Path::new(text));
    let leaves = path.components().any(|part| part == Component::ParentDir);
    if leaves || path.file_name().is_none() || text.starts_with('~') || path.starts_with(".distgl")
    {
        return Err("PATH must name a file or folder in the workspace, without `..` or `~`".into());
    }
    Ok(path)
}

fn shortest(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

impl Transfer {
    fn direction(&self) -> &'static str {
        if self.is_input { "in" } else { "out" }
    }

    fn destination(&self) -> &Path {
        if self.is_input { &self.path } else { Path::new(&self.url) }
    }

    /// Where `path` is in what this transfer brings, if it is.
    fn brings(&self, site: &Site, path: &str) -> Option<String> {
        let path = Path::new(path);
        let path = shortest(path.strip_prefix(site.nodes[0].workspace()).unwrap_or(path));
        let name = path.strip_prefix(&self.path).ok().filter(|_| self.is_input)?;
        Some(name.to_string_lossy().into_owned())
    }
}

impl Staging {
    fn transfers(&self) -> impl Iterator<Item = &Transfer> {
        self.stage_in.iter().chain(&self.stage_out)
    }

    fn arguments(&self, transfer: &Transfer) -> Vec<String> {
        let path = transfer.path.to_string_lossy();
        let words = [transfer.direction(), transfer.url.as_str(), &*path].into_iter();
        words.chain(self.stage_overwrite.then_some("--overwrite")).map(str::to_owned).collect()
    }

    /// Refuses a transfer that would fail. Those of `files` that will be staged in are read from
    /// their storage into `site.files`, so that the launcher plans as if they had arrived.
    pub(super) async fn check(
        &self,
        site: &mut Site,
        files: &[String],
        variables: &BTreeMap<String, String>,
        is_dry_run: bool,
    ) -> Result<()> {
        self.refuse_overlap()?;
        let (surveyed, node) = (&*site, &site.nodes[0]);
        let found = on_all(self.transfers(), async |transfer: &Transfer| {
            let wanted: BTreeMap<_, _> = (files.iter())
                .filter_map(|file| Some((file.clone(), transfer.brings(surveyed, file)?)))
                .collect();
            let arguments = json!({
                "arguments": self.arguments(transfer),
                "workspace": node.workspace(),
                "environment": variables,
                "wanted": wanted.values().collect::<Vec<_>>(),
                "is_dry_run": is_dry_run,
                "seconds": LONG_PATIENCE.as_secs() - 10,
            });
            let call = node.contact.executor.call(&scripts::STAGE, "check", arguments);
            let texts: Parsed<BTreeMap<String, String>> =
                node.contact.within(LONG_PATIENCE, call).await?;
            let (name, direction, url) = (node.name(), transfer.direction(), &transfer.url);
            let texts = texts.map_err(|why| {
                Diagnostic::new(format!("{name} cannot stage {direction} {url}: {why}"))
            })?;
            let text_of = |(file, name): (String, String)| Some((file, texts.get(&name)?.clone()));
            Ok(wanted.into_iter().filter_map(text_of).collect::<Vec<_>>())
        })
        .await?;
        site.files.extend(found.into_iter().flatten());
        Ok(())
    }

    fn refuse_overlap(&self) -> Result<()> {
        let places: Vec<_> = self.transfers().map(Transfer::destination).collect();
        for (index, one) in places.iter().enumerate() {
            let overlaps = |other: &&&Path| one.starts_with(other) || other.starts_with(one);
            if let Some(other) = places[..index].iter().find(overlaps) {
                let (one, other) = (one.display(), other.display());
                let problem = format!("two transfers write to the same place: {other} and {one}");
                return Err(Diagnostic::new(problem).into());
            }
        }
        Ok(())
    }

    /// Whether `path` may be missing until the job has started.
    pub(super) fn brings(&self, site: &Site, path: &str) -> bool {
        self.transfers().any(|transfer| transfer.brings(site, path).is_some())
    }

    /// Puts the inputs ahead of the job's own first step, and the outputs behind its last.
    pub(super) fn surround(
        &self,
        site: &Site,
        job: &mut Job,
        variables: &BTreeMap<String, String>,
    ) {
        if self.transfers().next().is_none() {
            return;
        }
        let folder = site.run_folder();
        add_with_imports(&scripts::STAGE, &folder, &mut job.files);
        let after = job.processes.iter().filter(|process| process.phase == Phase::After);
        let last_wave = after.map(|process| process.wave).max().unwrap_or(0);
        for process in &mut job.processes {
            match process.phase {
                Phase::Before => process.wave += 1,
                Phase::After if process.wave == last_wave => process.ready = Ready::Finished,
                _ => {}
            }
        }
        let program = format!("{folder}/{}.py", scripts::STAGE.name);
        for (transfers, role, phase, wave) in [
            (&self.stage_in, "stage-in", Phase::Before, 0),
            (&self.stage_out, "stage-out", Phase::After, last_wave + 1),
        ] {
            for (number, transfer) in transfers.iter().enumerate() {
                let mut argv = vec!["python3".to_owned(), "-BES".to_owned(), program.clone()];
                argv.extend(self.arguments(transfer));
                let (environment, ready) = (variables.clone(), Ready::Finished);
                let step = Process::new(0, role, number, argv);
                job.processes.push(Process { environment, phase, wave, ready, ..step });
            }
        }
    }
}

fn add_with_imports(script: &Script, folder: &str, files: &mut Vec<File>) {
    let path = format!("{folder}/{}.py", script.name);
    if files.iter().all(|file| file.path != path) {
        files.push(File { path, content: script.source.to_owned() });
        script.needs.iter().for_each(|import| add_with_imports(import, folder, files));
    }
}
