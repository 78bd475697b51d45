//! The source keeps to the layers of docs/architecture.md.

mod imports;

use std::path::Path;

use imports::{Import, Sources};

/// The folders of `src/`. Each may import only from those before it.
const LAYERS: &str = "base input inventory template vars remote plugins modules playbook engine \
                      report nodes provision transfer jobs doctor cli";

fn rank(folder: &str) -> Option<usize> {
    LAYERS.split(' ').position(|layer| layer == folder)
}

fn objection(Import { file, from, to }: &Import) -> Option<&'static str> {
    let is_trial = file.with_extension("").starts_with("doctor/trial")
        || file.starts_with("doctor/node/trial.py");
    match (from.as_str(), to.as_str()) {
        ("cli", "clap") => None,
        (_, "clap") => Some("only cli knows the command line"),
        ("template", "inventory") => Some("templates get their variables through `Scope`"),
        ("doctor", "jobs") if !is_trial => Some("only the doctor's trial runs a job"),
        _ if rank(to) > rank(from) => Some("that is a later layer"),
        _ => None,
    }
}

fn sources() -> Sources {
    Sources::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"))
}

#[test]
fn every_folder_is_a_layer() {
    let mut layers: Vec<_> = LAYERS.split(' ').collect();
    layers.sort();
    assert_eq!(Vec::from_iter(sources().folders()), layers);
}

#[test]
fn no_import_runs_against_the_layers() {
    let describe = |import: &Import| {
        Some(format!("src/{} imports {}: {}", import.file.display(), import.to, objection(import)?))
    };
    let wrong: Vec<_> = sources().imports().iter().filter_map(describe).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_import_is_found_however_it_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        ("grouped.rs", "use crate::{base::value, jobs::{a, b}};", true),
        ("in_macro.rs", "fn f() { println!(\"{}\", crate::jobs::NAME) }", true),
        ("climbing.rs", "use super::super::jobs::Job;", true),
        ("mod.rs", "use super::jobs;", true),
        ("exported.rs", "use crate::launch;", true),
        ("node/user.py", "from distgl_keeper import keep", true),
        ("sibling.rs", "use super::jobs;", false),
        ("words.rs", "/// crate::jobs\nconst A: &str = \"crate::jobs\";", false),
        ("tested.rs", "#[cfg(test)]\nmod tests { use crate::jobs; }", false),
    ];
    let write = |path: &str, text| {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    };
    write("jobs/mod.rs", "#[macro_export] macro_rules! launch { () => {} }");
    write("jobs/node/distgl_keeper.py", "");
    cases.iter().for_each(|(name, text, _)| write(&format!("transfer/{name}"), text));
    let imports = Sources::read(folder.path()).imports();
    for (name, _, is_wrong) in cases {
        let mut own = imports.iter().filter(|it| it.file == Path::new("transfer").join(name));
        assert_eq!(own.any(|it| objection(it).is_some()), is_wrong, "{name}");
    }
}
