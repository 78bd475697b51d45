//! What a user sees: each command's exit code and both streams, whole. See docs/testing.md.

#[path = "../support/mod.rs"]
mod support;

mod case;
mod terminal;

use support::repository;
use terminal::Terminal;

fn assert_recorded(name: &str, transcript: &str, filters: &[(String, String)]) {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(repository("tests/snapshots/recorded"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for (pattern, replacement) in filters {
        settings.add_filter(pattern, replacement);
    }
    settings.bind(|| insta::assert_snapshot!(name, transcript));
}

/// Finds the commands in the help itself, so that a new one cannot be left out.
#[test]
fn help() {
    let terminal = Terminal::without_hosts();
    let (mut transcript, mut commands) = (String::new(), vec!["distgl".to_owned()]);
    while let Some(command) = commands.pop() {
        let line = format!("{command} --help");
        let outcome = terminal.run(&line).success();
        transcript += &case::entry(&line, &outcome);
        let listed = outcome.stdout.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = listed
            .take_while(|line| !line.is_empty())
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
            .filter(|name| !["", "help"].contains(name));
        let below: Vec<_> = names.map(|name| format!("{command} {name}")).collect();
        commands.extend(below.into_iter().rev());
    }
    assert_recorded("help", &transcript, &[]);
}

macro_rules! cases {
    ($($(#[$attribute:meta])* $name:ident,)*) => {$(
        #[test]
        $(#[$attribute])*
        fn $name() {
            let (transcript, filters) = case::play(stringify!($name));
            assert_recorded(stringify!($name), &transcript, &filters);
        }
    )*};
}

cases! {
    usage_errors,
    inventory_errors,
    playbook_errors,
    variable_errors,
    vault,
    cluster_settings,
    listings,
    plays,
    settings,
    #[ignore = "needs the lab: run scripts/test"]
    launchers,
    #[ignore = "needs the lab: run scripts/test"]
    runs,
    #[ignore = "needs the lab: run scripts/test"]
    nodes,
}
