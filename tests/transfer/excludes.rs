//! `--exclude`, held against the real rsync.

use std::collections::BTreeSet;

use crate::route::Route;
use crate::support::Lab;

const TREE: &str = r#"
    for folder in . a a/b a/b/data ba data/a 'x y' .git; do
        mkdir -p "$folder"; (cd "$folder"; touch x x.pt ax .env é.pt '{a,b}' 'a*' 'a\b' a-b 1)
    done
    touch a/data; ln -s a ba/data
"#;

/// One line for each set of patterns.
const PATTERNS: &str = r"*.pt
    **/*.pt
    /*.pt
    /**/*.pt
    **.pt
    data
    data/
    /data
    /data/
    **/data/
    data/*
    data/**
    data/***
    /a/***
    */data
    /*/x
    */*/x
    a/*.pt
    a/b
    b/data/
    a/**/x
    a/**x
    a**x
    a**/x
    **/a/**
    **a
    .*
    ?
    ?.pt
    ??.pt
    é*
    x y/
    {a,b}
    a\*
    a\b
    a[!x]b
    a[^x]
    [a-b]a
    a[*\\]*
    [[:digit:]]
    */
    + x.pt|*.pt
    + */|+ *.pt|*
    - x|+ x
    *.pt|!|x";

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn what_is_copied_and_deleted_is_what_rsync_copies_and_deletes() {
    Route::both(|route| {
        let lab = &route.lab;
        lab.in_hub(&format!("mkdir -p full bare; touch bare/only; cd full; {TREE}")).success();
        for (source, destination, verb, rsyncs_verb, flags) in [
            ("full", "bare", "copy ", "send ", ""),
            ("bare", "full", "delete ", "del. ", "--delete --allow-empty"),
        ] {
            let make = |name| if name == "full" { TREE } else { "touch only" };
            route.at_source(&format!("find . -mindepth 1 -delete; {}", make(source)));
            route.at_destination(&format!("find . -mindepth 1 -delete; {}", make(destination)));
            for patterns in PATTERNS.lines().map(str::trim) {
                let excludes: String =
                    patterns.split('|').map(|pattern| format!(" '--exclude={pattern}'")).collect();
                let ours = route.copy(&format!("-n {flags}{excludes}")).success().stdout;
                let rsync = "rsync -an8 --delete --out-format='%o %n'";
                let theirs = lab.in_hub(&format!("{rsync}{excludes} {source}/ {destination}"));
                let ours = files(lab, &ours, verb);
                let theirs = files(lab, &theirs.success().stdout, rsyncs_verb);
                assert_eq!(ours, theirs, "{verb}with {patterns}");
            }
        }
    });
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_leading_dot_and_slash_mean_nothing() {
    Route::both(|route| {
        route.at_source("touch a");
        route.at_destination("mkdir data; touch data/kept stale");
        route.copy("--delete --exclude ./data").success();
        assert_eq!(route.arrived(), "a data/kept");
    });
}

/// The files of the full tree in a listing. rsync's also names folders that it will have to keep.
fn files(lab: &Lab, listing: &str, verb: &str) -> BTreeSet<String> {
    let status = |name: &str| lab.work("full").join(name).symlink_metadata();
    let names = listing.lines().filter_map(|line| line.strip_prefix(verb));
    names.filter(|name| !status(name).unwrap().is_dir()).map(String::from).collect()
}
