//! Seeded random input: properties that must hold, and no panic on anything.
//!
//! `DISTGL_FUZZ_SECONDS` runs each test for that long; `DISTGL_FUZZ_SEED` is its first seed.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use distgl::internals::{Config, Diagnostic, Map, Value, parse_key_values};
use fastrand::Rng;

use crate::{Folder, inventory, variables, yaml};

const QUICK_CASES: u64 = 1000;

/// Pieces of every syntax, between `¦`.
const PIECES: &str = "a¦b¦all¦é¦😀¦“¦0¦1¦07¦0x¦99999999999999999999¦e¦.¦_¦-¦+¦ ¦  ¦\t¦\n¦\n  ¦=¦:¦: ¦- ¦? ¦,¦;¦#¦\
    '¦\"¦\\¦\\x¦\\u¦[¦]¦{¦}¦(¦)¦{{¦}}¦{%¦%}¦[1:3]¦[-1]¦*¦&¦!¦~¦$¦|¦>¦<<: ¦&a ¦*a¦!unsafe ¦!!int ¦---\n¦\
    [a]\n¦[a:vars]\n¦[b:children]\n¦hosts:¦children:¦x=¦True";

fn for_seeds(case: impl Fn(&mut Rng)) {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let (first, seconds) =
        (setting("DISTGL_FUZZ_SEED").unwrap_or(0), setting("DISTGL_FUZZ_SECONDS"));
    let start = Instant::now();
    let goes_on =
        |done: &u64| seconds.map_or(*done < QUICK_CASES, |s| start.elapsed().as_secs() < s);
    let run = |done: &u64| {
        let outcome = catch_unwind(AssertUnwindSafe(|| case(&mut Rng::with_seed(first + done))));
        assert!(outcome.is_ok(), "failed with DISTGL_FUZZ_SEED={}", first + done);
    };
    println!("{} cases", (0..).take_while(goes_on).inspect(run).count());
}

fn noise(rng: &mut Rng, most: usize) -> String {
    static ALL: std::sync::LazyLock<Vec<&str>> =
        std::sync::LazyLock::new(|| PIECES.split('¦').collect());
    (0..rng.usize(..=most)).map(|_| ALL[rng.usize(..ALL.len())]).collect()
}

/// `valid` with a few stretches replaced by noise.
fn damaged(rng: &mut Rng, valid: &str) -> String {
    let mut text = valid.to_owned();
    for _ in 0..rng.usize(1..4) {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        text.replace_range(start..text.floor_char_boundary(start + rng.usize(..8)), &noise(rng, 3));
    }
    if rng.bool() { text } else { noise(rng, 20) }
}

fn random_value(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 5 } else { 7 }) {
        0 => Value::default(),
        1 => rng.bool().into(),
        2 => rng.i64(-99_999..99_999).into(),
        3 => (rng.f64() * 10_f64.powi(rng.i32(-30..30))).into(),
        4 => noise(rng, 5).into(),
        5 => (0..rng.usize(..4)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4))
            .map(|_| (noise(rng, 2).into(), random_value(rng, depth - 1)))
            .collect::<Map>()
            .into(),
    }
}

/// An error must be printable too: its place may lie anywhere.
fn survive<T>(result: Result<T, Diagnostic>) -> Option<T> {
    result.inspect_err(|error| assert!(error.render().starts_with("error"))).ok()
}

#[test]
fn yaml_parser() {
    for_seeds(|rng| {
        let value = Value::from(vec![random_value(rng, 3)]);
        let json = serde_json::to_string_pretty(&value).unwrap();
        assert_eq!(yaml(&json).unwrap(), value, "{json}");
        survive(yaml(&damaged(rng, &serde_yaml::to_string(&value).unwrap())));
    });
}

#[test]
fn ini_parser() {
    let folder = Folder::new();
    for_seeds(|rng| {
        let value = Value::from(vec![random_value(rng, 2)]);
        let quoted = format!("{value:?}").replace('\'', r"'\''");
        let text = format!("[a]\nn[1:2]:22 x='{quoted}'\n[b:children]\na\n[b:vars]\ny={value:?}\n");
        let read = variables(&folder.inventory(&text).unwrap(), "n2");
        assert_eq!((&read["x"], &read["y"]), (&value, &value), "{text}");
        if let Some(inventory) = survive(folder.inventory(damaged(rng, &text))) {
            for host in inventory.hosts() {
                let groups = inventory.group_names(host);
                assert!(!groups.is_empty());
                assert!(groups.iter().all(|group| inventory.members(group).contains(host)));
            }
        }
    });
}

#[test]
fn pattern_parser() {
    let inventory = inventory("é\n[a]\nn[1:4]\n[b]\nn[3:6]\n[c:children]\nb\n[e]").unwrap();
    let select = |pattern: &str| BTreeSet::from_iter(inventory.select(pattern).unwrap());
    for_seeds(|rng| {
        let terms = ["all", "a", "b", "c", "e", "n1", "n*", "n?", "a[0]", "b[1:2]", "~n[25]", "é"];
        let [x, y] = [(); 2].map(|()| terms[rng.usize(..terms.len())]);
        let separator = [":", ",", " , "][rng.usize(..3)];
        assert_eq!(select(&format!("{x}{separator}{y}")), &select(x) | &select(y));
        assert_eq!(select(&format!("{x}{separator}&{y}")), &select(x) & &select(y));
        assert_eq!(select(&format!("!{y}{separator}{x}")), &select(x) - &select(y));
        let hosts = survive(inventory.select(&damaged(rng, &format!("{x}:!{y}"))));
        assert!(hosts.unwrap_or_default().iter().all(|host| inventory.contains(host)));
    });
}

#[test]
fn key_value_parser() {
    for_seeds(|rng| {
        let value = noise(rng, 6);
        // A final backslash cannot be written inside quotes, in Ansible either.
        let value = value.trim_end_matches('\\');
        let escape =
            |c: char| if "\"\\{\n".contains(c) { format!("\\x{:02x}", c as u32) } else { c.into() };
        let text = format!("run  it k=\"{}\" now", value.chars().map(escape).collect::<String>());
        let (pairs, rest) = parse_key_values(&text.as_str().into(), |key| key == "k").unwrap();
        assert_eq!((&pairs["k"], rest), (&value.into(), Some("run  it now".into())), "{text}");
        survive(parse_key_values(&damaged(rng, &text).into(), |_| true));
    });
}

#[test]
fn settings_parser() {
    let folder = Folder::new();
    for_seeds(|rng| {
        let text =
            damaged(rng, "[defaults]\nroles_path = ~/a:${B}/$c ; d\nforks: 3\n[tags]\nrun=a,\n b");
        survive(Config::read(Some(&folder.write("ansible.cfg", text)), &Default::default()));
    });
}
