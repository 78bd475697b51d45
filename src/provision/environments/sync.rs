//! Brings a venv to what a project asks for: resolved once, proved on every node, then switched.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::python::{self, Pythons, Wishes};
use super::{Environments, failure, path_on, plain, typed};
use crate::base::diagnostic::Diagnostic;
use crate::input::text;
use crate::nodes::{Node, Refusal, Result, addresses, gather, on_all, random_hex};
use crate::provision::calls;
use crate::remote::files::{Attributes, MakeDirectory, Write, WriteOptions};
use crate::remote::{Pending, Reply, Stream};
use crate::report;

const PROOF: &str = include_str!("../../../playbooks/files/proof.py");

/// `Source` of bundle.py.
#[derive(Serialize)]
pub struct Source {
    pub kind: &'static str,
    pub path: String,
    pub extras: Vec<String>,
    pub groups: Vec<String>,
    pub left_out: Vec<String>,
}

/// What is `None` stays as the last sync had it.
pub struct SyncOptions {
    pub name: String,
    pub source: Option<Source>,
    pub python: Option<String>,
    pub python_executable: Option<String>,
    pub pip_index_url: Option<String>,
    pub wheelhouse: Option<PathBuf>,
    pub upgrade: bool,
    pub skip_import: Vec<String>,
}

/// A project that is packed for the master.
#[derive(Default, Deserialize)]
pub struct Bundle {
    project: String,
    python: String,
    oldest_python: String,
    newest_python: String,
    #[serde(skip)]
    archive: PathBuf,
}

#[derive(Deserialize)]
struct Found {
    store: String,
    is_foreign: bool,
    is_of_setup: bool,
    /// The folder that the venv's link points to, or empty.
    current: String,
    lock: Json,
    machine: Machine,
    own_python: String,
    pythons: Pythons,
    pip_index_url: String,
}

#[derive(Deserialize, Serialize)]
struct Machine {
    architecture: String,
    glibc: String,
}

/// Every node has a proven venv, and none uses it yet unless it did before.
pub struct Prepared<'a> {
    nodes: &'a [Node],
    found: Vec<Found>,
    ready: Vec<String>,
    lock: Json,
    /// While this lasts, no other command changes the venv.
    _turn: Pending<'a, i32>,
}

impl Environments {
    /// Reads the project, before any login.
    pub fn pack(&self, options: &SyncOptions) -> Result<Bundle> {
        options.python.as_deref().map(python::check).transpose()?;
        let Some(source) = &options.source else { return Ok(Bundle::default()) };
        let archive = self.playbooks.path().join("project.tar");
        let request = json!({
            "source": source,
            "folder": text::absolute(Path::new(".")).to_string_lossy(),
            "archive": archive.to_string_lossy(),
        });
        let answer = calls::answer("python3", &self.program("bundle.pack", request)?);
        let answer: Json = answer.map_err(|error| match error.to_string().split_once(": ") {
            Some((_, said)) => Diagnostic::new(said),
            None => {
                plain(error).hint("reading a project needs Python 3.8 or later on this machine")
            }
        })?;
        self.warn_of(&answer);
        Ok(Bundle { archive, ..typed(answer)? })
    }

    pub async fn prepare<'a>(
        &self,
        nodes: &'a [Node],
        options: &SyncOptions,
        bundle: &Bundle,
    ) -> Result<Prepared<'a>> {
        let (found, executable) = self.survey(nodes, options).await?;
        let (master, store, before) = (&nodes[0], &found[0].store, &found[0].lock);
        let (mut project, mut own) = (json!(bundle.project), json!({}));
        if let Some(source) = &options.source {
            own["source"] = json!(text::absolute(Path::new(&source.path)).to_string_lossy());
        } else if let Some(source) = before["source"].as_str() {
            report::eprint(&format!(
                "taking {source} as it was at the last sync; to take in an edit, name it again"
            ));
            (project, own["source"]) =
                (before["wanted"]["project"].clone(), before["source"].clone());
        } else {
            let problem = format!("{} has no `{}` to sync again", master.name(), options.name);
            let hint = "say what it holds, with -r requirements.txt, --project DIR or --lock FILE";
            return Err(Diagnostic::new(problem).hint(hint).into());
        }
        let keeps_skips = options.source.is_none() && options.skip_import.is_empty();
        own["unproved"] =
            if keeps_skips { before["unproved"].clone() } else { json!(options.skip_import) };
        own["python_executable"] = json!(executable);

        let version = choose_python(nodes, &found, options, bundle, &executable)?;
        let had_python =
            before["python"].is_string() && before["wanted"]["python_version"] == version;
        // If one node needs uv's Python, all take it.
        let brings_python = executable.is_empty()
            && (had_python || found.iter().any(|each| !each.pythons.contains_key(&version)));
        let python_of = |each: &Found| {
            if brings_python { String::new() } else { each.pythons[&version].clone() }
        };

        let (turn, door) = self.open_door(nodes, store).await?;
        if options.source.is_some() {
            let place = format!("{store}/wheels/project-{}.tar", bundle.project);
            upload(master, &bundle.archive, &place).await?;
        }
        let wheelhouse = match &options.wheelhouse {
            Some(folder) => upload_wheelhouse(master, folder, store).await?,
            None => String::new(),
        };
        let index = options.pip_index_url.as_ref().unwrap_or(&found[0].pip_index_url);
        let sources =
            json!({"pip_index_url": index, "pytorch_index_url": "", "dgl_find_links_url": ""});
        let glibc = |machine: &&Machine| machine.glibc.rsplit('.').next()?.parse::<u32>().ok();
        let request = json!({
            "store": store,
            "python": python_of(&found[0]),
            "brings_python": brings_python,
            "machine": found.iter().map(|each| &each.machine).min_by_key(glibc),
            "wanted": {"framework": "none", "python_version": version, "requirements": [], "project": project},
            "sources": sources,
            "wheelhouse": wheelhouse,
            "constraints": [],
            "workspace": master.workspace(),
            "upgrade": options.upgrade,
        });
        let resolving =
            self.call(master, "syncing.resolve", json!({"request": request, "own": own}));
        let lock = resolving.await?["lock"].take();

        let ready = on_all(nodes.iter().zip(&found).enumerate(), async |(index, (node, each))| {
            let target = json!({
                "path": path_on(node),
                "store": each.store,
                "python": python_of(each),
                "lock": lock,
                "proof": PROOF,
                "inbox": format!("inbox-{index}"),
            });
            let request = json!({"target": target, "sources": sources, "door": door});
            typed(self.call(node, "syncing.install", request).await?["ready"].take())
        });
        let ready = ready.await.map_err(hint_at_skipping)?;
        Ok(Prepared { nodes, found, ready, lock, _turn: turn })
    }

    /// Also returns the `python_executable` that holds, or nothing.
    async fn survey(&self, nodes: &[Node], options: &SyncOptions) -> Result<(Vec<Found>, String)> {
        let survey = async |executable: &str| {
            on_all(nodes, async |node| {
                let request = json!({"path": path_on(node), "python_executable": executable});
                check(node, typed(self.call(node, "named.survey", request).await?)?)
            })
            .await
        };
        let mut executable = options.python_executable.clone().unwrap_or_default();
        let mut found: Vec<Found> = survey(&executable).await?;
        let before = &found[0].lock;
        let is_same =
            options.python.as_ref().is_none_or(|it| before["wanted"]["python_version"] == *it);
        if let Some(remembered) = before["python_executable"].as_str().filter(|it| !it.is_empty())
            && is_same
            && options.python_executable.is_none()
        {
            executable = remembered.to_owned();
            found = survey(&executable).await?;
        }
        let kind = &found[0].machine.architecture;
        if let Some(other) = found.iter().map(|it| &it.machine.architecture).find(|it| *it != kind)
        {
            let problem = Diagnostic::new(format!("the nodes mix {kind} and {other}"));
            return Err(problem.hint("one set of packages needs one kind; choose with -l").into());
        }
        Ok((found, executable))
    }

    /// Takes the master's store, and has it offer its files to the other nodes.
    async fn open_door<'a>(
        &self,
        nodes: &'a [Node],
        store: &str,
    ) -> Result<(Pending<'a, i32>, Json)> {
        let (master, key) = (&nodes[0], random_hex::<16>());
        let address = match nodes {
            [_] => std::net::Ipv4Addr::LOCALHOST,
            _ => addresses::choose(&Vec::from_iter(nodes)).await?.swap_remove(0).chosen?.address,
        };
        let request = json!({"store": store, "address": address, "key": key});
        let command = self.command(master, "handover.serve", request)?;
        let call = master.executor.begin_with_input(command.request());
        call.send(command.stdin.as_deref().unwrap_or_default()).await;
        call.end_input();
        let (mut port, mut stderr) = (String::new(), String::new());
        while !port.ends_with('\n') {
            match call.next().await.map_err(|error| master.login.blame(&error))? {
                Reply::Output(Stream::Stdout, data) => port += &String::from_utf8_lossy(&data),
                Reply::Output(Stream::Stderr, data) => stderr += &String::from_utf8_lossy(&data),
                Reply::Done(code) => return Err(failure(master, &stderr, typed(code)?)),
            }
        }
        Ok((call, json!({"address": address, "port": port.trim().parse::<u16>().ok(), "key": key})))
    }

    /// Switches all nodes, or puts back those that did. Returns whether any had to.
    pub async fn switch(&self, prepared: &Prepared<'_>) -> Result<bool> {
        let Prepared { nodes, found, ready, lock, .. } = prepared;
        let each = || nodes.iter().zip(found).zip(ready);
        let behind = Vec::from_iter(each().filter(|((_, found), ready)| found.current != **ready));
        let point = async |node: &Node, call: &str, venv: &str| {
            self.call(node, call, json!({"path": path_on(node), "venv": venv})).await
        };
        let switches =
            behind.iter().map(|((node, _), ready)| point(node, "environment.switch", ready));
        let switched = join_all(switches).await;
        if switched.iter().any(Result::is_err) {
            let done = behind.iter().zip(&switched).filter(|(_, outcome)| outcome.is_ok());
            let undoing = done
                .map(|(((node, found), _), _)| point(node, "named.switch_back", &found.current));
            let undone = join_all(undoing).await;
            if undone.iter().all(Result::is_ok) {
                report::eprint("a node could not switch, so the others have switched back");
            }
            gather(switched.into_iter().chain(undone))?;
        }
        let tidied = on_all(each(), async |((node, found), _)| {
            let request = json!({"path": path_on(node), "store": found.store, "lock": lock});
            self.call(node, "environment.tidy", request).await
        });
        if let Err(refusal) = tidied.await {
            let hint = "the new environment is in use; the next sync removes the old one";
            refusal.causes.into_iter().for_each(|cause| cause.hint(hint).warn());
        }
        Ok(!behind.is_empty())
    }
}

impl Prepared<'_> {
    /// Such as `Python 3.12, 45 packages`.
    pub fn summary(&self) -> String {
        let python = self.lock["wanted"]["python_version"].as_str().unwrap_or_default();
        format!("Python {python}, {}", report::counted(releases(&self.lock).len(), "package"))
    }

    /// A line for each package that the master's earlier venv had otherwise.
    pub fn changes(&self) -> Vec<String> {
        let (before, after) = (releases(&self.found[0].lock), releases(&self.lock));
        let gone = before.iter().filter(|(name, _)| !after.contains_key(*name));
        let gone = gone.map(|(name, (version, _))| format!("- {name} {version}"));
        let new = after.iter().filter_map(|(name, (version, hash))| match before.get(name) {
            None => (!before.is_empty()).then(|| format!("+ {name} {version}")),
            Some((old, _)) if old != version => Some(format!("~ {name} {old} -> {version}")),
            Some((_, old)) => (old != hash).then(|| format!("~ {name} {version}, another build")),
        });
        gone.chain(new).collect()
    }
}

/// Each project's version and hash.
fn releases(lock: &Json) -> BTreeMap<String, (&str, &Json)> {
    let wheels = lock["wheels"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let releases = wheels.filter_map(|wheel| {
        let mut parts = wheel.split('-');
        let name = parts.next()?.to_lowercase().replace(['_', '.'], "-");
        Some((name, (parts.next()?, &lock["sha256"][wheel])))
    });
    releases.collect()
}

fn check(node: &Node, found: Found) -> Result<Found> {
    let (path, host) = (path_on(node), node.name());
    let (problem, hint) = match found {
        Found { is_foreign: true, .. } => (
            "was not made by distgl, which will not replace it",
            "move it away, or choose another name",
        ),
        Found { is_of_setup: true, .. } => (
            "is the venv of `distgl setup`",
            "add to it with `distgl setup -e requirements=FILE`, or choose another name",
        ),
        _ => return Ok(found),
    };
    Err(Diagnostic::new(format!("{host}: {path} {problem}")).hint(hint).into())
}

fn choose_python(
    nodes: &[Node],
    found: &[Found],
    options: &SyncOptions,
    bundle: &Bundle,
    executable: &str,
) -> Result<String> {
    let given = options.python.as_deref();
    let wishes = Wishes {
        given: given.unwrap_or_default(),
        of_project: &bundle.python,
        oldest_of_project: &bundle.oldest_python,
        newest_of_project: &bundle.newest_python,
        remembered: found[0].lock["wanted"]["python_version"].as_str().unwrap_or_default(),
        of_master: &found[0].own_python,
    };
    if executable.is_empty() {
        let version = wishes.version();
        python::check(&version)?;
        wishes.allow(&version)?;
        return Ok(version);
    }
    let version = given.or(found[0].pythons.keys().next().map(String::as_str)).unwrap_or("3");
    let lacking = nodes.iter().zip(found).filter(|(_, each)| !each.pythons.contains_key(version));
    let problems = lacking.map(|(node, _)| {
        Diagnostic::new(format!("{}: {executable} is no Python {version}", node.name()))
            .hint("install it there, or do without it: -e python_executable=")
    });
    Refusal::of_any(problems.collect())?;
    wishes.allow(version)?;
    Ok(version.to_owned())
}

fn hint_at_skipping(mut refusal: Refusal) -> Refusal {
    for cause in refusal.causes.iter_mut().filter(|it| it.message.contains("but `import ")) {
        cause.hint = Some("if no job imports it, pass over it with --skip-import NAME".into());
    }
    refusal
}

/// Only the user may read it, as a project's settings can hold a login.
async fn upload(node: &Node, from: &Path, path: &str) -> Result<()> {
    let attributes = Attributes { mode: Some(0o600), ..Attributes::default() };
    let options = WriteOptions { attributes, ..WriteOptions::default() };
    let call = node.executor.begin_with_input(Write { path, source: None, options });
    let written = call.finish_feeding(call.send_file(from), |_, _| {}).await;
    written.map(drop).map_err(|error| node.login.blame(&error))
}

/// Returns its place on the node.
async fn upload_wheelhouse(node: &Node, folder: &Path, store: &str) -> Result<String> {
    let place = format!("{store}/wheelhouse");
    let files = folder.read_dir().map_err(|error| text::unreadable(folder, &error))?;
    report::eprint(&format!("uploading {}", folder.display()));
    node.ask(MakeDirectory { path: &place, attributes: &Attributes::default() }).await?;
    for file in files.flatten().filter(|file| file.path().is_file()) {
        upload(node, &file.path(), &format!("{place}/{}", file.file_name().display())).await?;
    }
    Ok(place)
}
