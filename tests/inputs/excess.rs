//! Input over a limit is refused in bounded memory. `bench/growth` has more cases, and their times.

use std::process::Command;

use crate::Folder;
use crate::support::{DISTGL, Running};

const MOST_BYTES: usize = 200_000_000;

/// Runs its arguments, and prints their peak memory in KiB.
const MEASURE: &str = "import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)";

/// Plays `play`, which holds the keywords of one play on the controller.
#[track_caller]
fn assert_refused_in_bounds(folder: &Folder, play: &str, cause: &str) {
    folder.write("play.yml", format!("- {{hosts: localhost, gather_facts: false, {play}}}"));
    let mut command = Command::new("python3");
    command.args(["-c", MEASURE, DISTGL, "play", "-i", "localhost,", "play.yml"]);
    let outcome = Running::start(command.current_dir(folder.path(""))).wait().failure().says(cause);
    let peak = 1024 * outcome.stdout.lines().last().unwrap().parse::<usize>().unwrap();
    assert!(peak < MOST_BYTES, "{play} took {peak} bytes");
}

#[test]
fn a_file_of_one_long_line() {
    let folder = Folder::new();
    folder.write("long.yml", format!("a: [{}]", "1, ".repeat(5_000_000)));
    assert_refused_in_bounds(&folder, "vars_files: [long.yml]", "limit of 500000 values");
}

#[test]
fn templates() {
    let hoard = |item: &str| {
        format!(
            "{{% set a = [] %}}{{% for i in range(9999) %}}{{% do a.append({item}) %}}{{% endfor %}}"
        )
    };
    for (template, cause) in [
        (&*hoard("'a' * 10 ** 7"), "96 MiB of memory"),
        (&hoard("range(10 ** 5)"), "96 MiB of memory"),
        ("{{ range(10 ** 6) | zip(range(10 ** 6)) }}", "96 MiB of memory"),
        ("{{ ('[' ~ '[[0]],' * 3 * 10 ** 6 ~ '1]') | from_json }}", "96 MiB of memory"),
        ("{{ range(10 ** 5) | join('a' * 10 ** 5) }}", "32 MiB"),
        ("{{ (('AQ==' | b64decode) * 30 * 10 ** 6) | to_json }}", "96 MiB of memory"),
        ("{{ (('AQ==' | b64decode) * 30 * 10 ** 6) | pprint }}", "96 MiB of memory"),
        ("{{ lookup('file', '/dev/zero') }}", "32 MiB"),
        (&"{{ 1 }}".repeat(100_000), "200000 tokens"),
    ] {
        let folder = Folder::new();
        folder.write("a.j2", template);
        let play = r#"tasks: [set_fact: {a: "{{ lookup('template', 'a.j2') }}"}]"#;
        assert_refused_in_bounds(&folder, play, cause);
    }
}

#[test]
fn a_fact_that_multiplies_itself() {
    let play = "tasks: [{set_fact: {a: '{{ [a | default(1)] * 1000 }}'}, loop: [1, 2, 3, 4]}]";
    assert_refused_in_bounds(&Folder::new(), play, "5000000 steps");
}

#[test]
fn imports_and_roles_that_double() {
    let folder = Folder::new();
    for level in 0..40 {
        let next = level + 1;
        folder.write(&format!("{level}.yml"), format!("- import_tasks: {next}.yml\n").repeat(2));
        let meta = format!("dependencies: [r{next}, r{next}]");
        folder.write(&format!("roles/r{level}/meta/main.yml"), meta);
    }
    folder.write("40.yml", "- debug:");
    folder.write("roles/r40/meta/main.yml", "");
    assert_refused_in_bounds(&folder, "tasks: [import_tasks: 0.yml]", "limit of 50000 tasks");
    assert_refused_in_bounds(&folder, "roles: [r0]", "limit of 50000 tasks");
}

#[test]
fn a_loop_over_ten_thousand_hosts_is_within_the_limits() {
    let folder = Folder::new();
    folder.write("hosts", "[a]\nn[0000:4999] slots=2\n[b]\nn[5000:9999] slots=3\n");
    let lines = "{% for h in groups.all if h in groups.b %}{{ groups.b.index(h) * hostvars[h].slots }},{% endfor %}";
    let tasks = format!("tasks: [debug: {{msg: '{lines}'}}]");
    folder.write("play.yml", format!("- {{hosts: n0000, gather_facts: false, {tasks}}}"));
    let expected: String = (0..5000).map(|rank| format!("{},", rank * 3)).collect();
    crate::support::distgl_in(&folder.path(""), "play -i hosts play.yml").success().says(&expected);
}
