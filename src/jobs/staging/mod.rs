//! `--stage-in` and `--stage-out`: steps before and after a job of any kind, on its first node.

pub mod copies;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::spec::{Files, JobSpec, Phase, Process, Ready, Text};
use crate::base::diagnostic::Diagnostic;
use crate::nodes::{LONG_PATIENCE, Node, Result, SYSTEM, on_all};
use crate::remote::Script;
use crate::{request, script};

static STORAGE: Script = script!("distgl_storage", &SYSTEM);
static HDFS: Script = script!("distgl_hdfs", &STORAGE);
static WEBHDFS: Script = script!("distgl_webhdfs", &STORAGE);
pub(super) static BACK_ENDS: Script = script!("distgl_back_ends", &HDFS, &WEBHDFS);
static TRANSFER: Script = script!("distgl_transfer", &STORAGE);
static STAGE_IN: Script = script!("distgl_stage_in", &TRANSFER);
static STAGE_OUT: Script = script!("distgl_stage_out", &TRANSFER);
/// Also runs as a step of a job.
static STAGE: Script = script!("distgl_stage", &BACK_ENDS, &STAGE_IN, &STAGE_OUT);

request! {
    Check<'a> = STAGE.check(
        arguments: Vec<String>,
        workspace: &'a str,
        environment: &'a BTreeMap<String, String>,
        wanted: Vec<&'a String>,
        is_dry_run: bool,
        seconds: u64,
    ) -> Parsed<Files>;
}

/// Each has a back end in distgl_back_ends.py.
const SCHEMES: [&str; 2] = ["hdfs", "webhdfs"];

#[derive(Clone, Debug, Default)]
pub struct Staging {
    pub stage_in: Vec<Transfer>,
    pub stage_out: Vec<Transfer>,
    pub stage_overwrite: bool,
}

/// Both ends are in their shortest spelling, so that they can be compared.
#[derive(Clone, Debug)]
pub struct Transfer {
    is_input: bool,
    url: String,
    path: PathBuf,
}

type Parsed<T> = std::result::Result<T, String>;

/// Stored names often hold a `=`, as in `day=3`, so the URL gets all but one of them.
pub fn parse_input(text: &str) -> Parsed<Transfer> {
    let (url, path) = text.rsplit_once('=').ok_or("expected URL=PATH")?;
    let (url, path) = (parse_url(url)?, parse_path(path)?);
    if path.is_absolute() {
        return Err("PATH must be relative to the workspace".to_owned());
    }
    Ok(Transfer { is_input: true, url, path })
}

pub fn parse_output(text: &str) -> Parsed<Transfer> {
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
    fn brings(&self, workspace: &str, path: &str) -> Option<String> {
        let path = Path::new(path);
        let path = shortest(path.strip_prefix(workspace).unwrap_or(path));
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

    /// Refuses a transfer that would fail. Returns the text of those of `files` that will be
    /// staged in, read from their storage, so that the launcher plans as if they had arrived.
    pub(super) async fn check(
        &self,
        node: &Node,
        files: &[String],
        variables: &BTreeMap<String, String>,
        is_dry_run: bool,
    ) -> Result<Files> {
        self.refuse_overlap()?;
        let found = on_all(self.transfers(), async |transfer: &Transfer| {
            let wanted: BTreeMap<_, _> = (files.iter())
                .filter_map(|file| Some((file.clone(), transfer.brings(node.workspace(), file)?)))
                .collect();
            let check = Check {
                arguments: self.arguments(transfer),
                workspace: node.workspace(),
                environment: variables,
                wanted: wanted.values().collect(),
                is_dry_run,
                seconds: LONG_PATIENCE.as_secs() - 10,
            };
            let texts = node.within(LONG_PATIENCE, node.executor.ask(check)).await?;
            let (name, direction, url) = (node.name(), transfer.direction(), &transfer.url);
            let texts = texts.map_err(|why| {
                Diagnostic::new(format!("{name} cannot stage {direction} {url}: {why}"))
            })?;
            let text_of = |(file, name): (String, String)| Some((file, texts.get(&name)?.clone()));
            Ok(wanted.into_iter().filter_map(text_of).collect::<Vec<_>>())
        })
        .await?;
        Ok(found.into_iter().flatten().collect())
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
    pub(super) fn brings(&self, workspace: &str, path: &str) -> bool {
        self.transfers().any(|transfer| transfer.brings(workspace, path).is_some())
    }

    /// Puts the inputs ahead of the job's own first step, and the outputs behind its last.
    pub(super) fn surround(&self, job: &mut JobSpec) {
        if self.transfers().next().is_none() {
            return;
        }
        let program = job.add_program(&STAGE);
        let after = job.processes.iter().filter(|process| process.phase == Phase::After);
        let last_wave = after.map(|process| process.wave).max().unwrap_or(0);
        for process in &mut job.processes {
            match process.phase {
                Phase::Before => process.wave += 1,
                Phase::After if process.wave == last_wave => process.ready = Ready::Finished,
                _ => {}
            }
        }
        for (transfers, role, phase, wave) in [
            (&self.stage_in, "stage-in", Phase::Before, 0),
            (&self.stage_out, "stage-out", Phase::After, last_wave + 1),
        ] {
            for (number, transfer) in transfers.iter().enumerate() {
                let mut argv = vec!["python3".into(), "-BES".into(), program.clone()];
                argv.extend(self.arguments(transfer).into_iter().map(Text::from));
                let step = Process::new(0, role, number, argv);
                job.processes.push(Process { phase, wave, ready: Ready::Finished, ..step });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_equals_sign_in_a_stored_name_belongs_to_the_url() {
        assert_eq!(parse_input("hdfs:///in/day=3/=./data").unwrap().url, "hdfs:///in/day=3");
        assert_eq!(parse_output("out=hdfs:///out/day=3").unwrap().url, "hdfs:///out/day=3");
    }

    #[test]
    fn nothing_is_staged_in_outside_the_workspace() {
        for path in ["..", "/etc", "~/x", ".", ".distgl/runs"] {
            assert!(parse_input(&format!("hdfs:///in={path}")).is_err(), "{path}");
        }
    }

    #[test]
    fn inputs_come_before_the_jobs_own_first_step_and_outputs_after_its_last() {
        let step = |phase| Process { phase, ..Process::new(0, "own", 0, Vec::new()) };
        let mut job = JobSpec {
            processes: vec![step(Phase::Before), step(Phase::After)],
            ..JobSpec::default()
        };
        let (stage_in, stage_out) = (parse_input("hdfs:///a=a"), parse_output("b=hdfs:///b"));
        let (stage_in, stage_out) = (vec![stage_in.unwrap()], vec![stage_out.unwrap()]);
        Staging { stage_in, stage_out, stage_overwrite: false }.surround(&mut job);
        job.processes.sort_by_key(|process| (process.phase, process.wave));
        let roles = Vec::from_iter(job.processes.iter().map(|process| process.role));
        assert_eq!(roles, ["stage-in", "own", "own", "stage-out"]);
    }
}
