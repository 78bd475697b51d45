//! Plans a module against canned answers, for unit tests.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::{Change, Content, Module, Occasion, Probe, Readings, Sightings, Surroundings};
use crate::base::value::{Map, from_value};
use crate::input::yaml::{self, Loader};
use crate::remote::edits::Expected;
use crate::remote::{Executor, Pool, PoolOptions, Runner, Target};
use crate::template::{Plugins, Templar};

/// Plans `M` as root, on a host that has `state`: files and their text, the folders above them,
/// and command lines and what they print. Every program exists, unless `which NAME` is among those.
///
/// Returns a line for each change of the first round, and for a failure. `edit` and `create` are
/// writes that carry the content or the absence that was seen; `overwrite` carries nothing.
pub fn plan<M: Module>(arguments: &str, state: &[(&'static str, &'static str)]) -> Vec<String> {
    let module: M = from_value(&yaml::parse_data(arguments).unwrap(), "module").unwrap();
    let state = BTreeMap::from_iter(state.iter().copied());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let pool = Pool::new(PoolOptions::default()).unwrap();
        let (connection, loader) = (pool.connection(&Target::Local), Arc::<Loader>::default());
        connection.adopt(Executor::canned(move |name, given| answer(&state, name, given)).await);
        let (scope, plugins) = (Arc::new(Map::default()), Arc::new(Plugins::built_in()));
        let task = Surroundings {
            host_name: "host".into(),
            delegate: None,
            connection,
            runner: Runner::default(),
            environment: BTreeMap::new(),
            templar: Templar::new(scope, plugins, Arc::clone(&loader), [].into()),
            loader,
            check_mode: false,
            shows_result: true,
        };
        let occasion = Occasion { task: 0, host: "host".into(), item: 0 };
        let probe = Probe::new(task, Rc::<Readings>::default().in_turn(&occasion));
        let (changes, failure) = match module.plan(&probe).await {
            Ok(plan) => (plan.changes, plan.failure),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        let seen = probe.take_sightings();
        let lines = changes.iter().map(|change| describe(change, &seen));
        lines.chain(failure.map(|message| format!("fail: {message}"))).collect()
    })
}

fn answer(state: &BTreeMap<&str, &str>, function: &str, arguments: &Json) -> (Json, String) {
    let text = |name: &str| arguments[name].as_str().unwrap_or_default();
    let list = |name: &str| arguments[name].as_array().unwrap().iter().filter_map(Json::as_str);
    let result = match function {
        "hello" => {
            json!({"python": "", "uid": 0, "umask": 0o22, "environment": {"USER": "root"}})
        }
        "read" => {
            let content = state.get(text("path"));
            return (content.is_some().into(), content.unwrap_or(&"").to_string());
        }
        "run" => {
            let printed = state.get(&*Vec::from_iter(list("argv")).join(" "));
            return (u8::from(printed.is_none()).into(), printed.unwrap_or(&"").to_string());
        }
        "stat" => status(state, text("path")),
        "stat_all" => list("paths").map(|path| status(state, path)).collect(),
        "glob" => {
            let pattern = glob::Pattern::new(text("pattern")).unwrap();
            state.keys().copied().filter(|path| pattern.matches(path)).collect()
        }
        "which" if state.contains_key(&*format!("which {}", text("program"))) => Json::Null,
        "which" => text("program").into(),
        "user" => {
            json!({"name": text("name"), "uid": 0, "gid": 0, "comment": "", "home": "/root", "shell": ""})
        }
        _ => panic!("no canned answer for {function}"),
    };
    (result, String::new())
}

fn status(state: &BTreeMap<&str, &str>, path: &str) -> Json {
    let mode = match state.get(path) {
        Some(_) => 0o100_644,
        None if state.keys().any(|file| std::path::Path::new(file).starts_with(path)) => 0o040_755,
        None => return Json::Null,
    };
    let mut status = json!({
        "mode": mode, "owner": "root", "group": "root", "real_path": path,
        "readable": true, "writable": true, "executable": false,
    });
    for zero in "uid gid size ino dev rdev nlink blocks blksize atime mtime ctime".split(' ') {
        status[zero] = 0.into();
    }
    status
}

fn describe(change: &Change, seen: &Sightings) -> String {
    let verb = |path| match seen.expected(path) {
        Some(Expected { content: Some(_), .. }) => "edit",
        Some(Expected { content: None, .. }) => "create",
        None => "overwrite",
    };
    match change {
        Change::Write(write) => {
            let Content::Bytes(bytes) = &write.content else { panic!("the content is in a file") };
            format!("{} {}: {}", verb(&write.path), write.path, String::from_utf8_lossy(bytes))
        }
        Change::Link { path, target, .. } => format!("{} {path} -> {target}", verb(path)),
        Change::Remove { path } => format!("{} {path} away", verb(path)),
        Change::Rewrite { subject, writer, .. } => {
            let text = writer.stdin.as_deref().unwrap_or_default();
            format!("edit {subject}: {}", String::from_utf8_lossy(text))
        }
        Change::MakeDirectory { path, .. } => format!("mkdir {path}"),
        Change::SetAttributes { path, attributes } => {
            format!("chmod {:o} {path}", attributes.mode.unwrap_or_default())
        }
        Change::Run(command) | Change::Try(command) => format!("run {command}"),
        Change::Raw(script) => format!("raw {script}"),
        Change::Fetch { source, .. } => format!("fetch {source}"),
        Change::Primitive { request, .. } => format!("call {}", request.function),
    }
}
