//! Forms that only older Ansible releases accept give those releases' result, and one warning.

use crate::support::{Outcome, distgl_in};

/// Runs tasks that need no host, for two hosts, so that a repeated warning would show.
fn play(tasks: &str, files: &[(&str, &str)]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let tasks: String = tasks.lines().map(|line| format!("  {line}\n")).collect();
    let playbook = format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}");
    for (name, text) in files.iter().chain(&[("play.yml", playbook.as_str())]) {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    distgl_in(folder.path(), "play -i a,b, play.yml")
}

#[track_caller]
fn warns_once(outcome: Outcome) -> Outcome {
    assert_eq!(outcome.stderr.matches("warning: ").count(), 1, "{}", outcome.stderr);
    outcome.success()
}

#[test]
fn a_bare_include_takes_variables() {
    let files = [("more.yml", "- debug: msg='{{ colour }} tea'")];
    warns_once(play("- include: more.yml colour=green", &files)).says("green tea");
}

#[test]
fn false_set_as_text_is_a_false_condition() {
    let outcome = warns_once(play("- set_fact: wanted=false\n- {fail: {}, when: wanted}", &[]));
    assert_eq!(outcome.recap()["a"].skipped, 1);
}

#[test]
fn a_value_in_hostvars_that_cannot_be_rendered_stays_as_written() {
    let files = [("group_vars/all.yml", "broken: 'x{{ missing }}'")];
    warns_once(play("- debug: msg='{{ hostvars.a.broken }}'", &files)).says("x{{ missing }}\"");
    play("- debug: msg=\"{{ hostvars.a.broken | default('spare') }}\"", &files)
        .success()
        .says("spare");
    play("- debug: msg='{{ broken }}'", &files).exits(2).says("'missing' is undefined");
}

#[test]
fn set_fact_renders_such_a_value_with_the_tasks_variables() {
    let files = [("group_vars/all.yml", "broken: 'x{{ late }}'")];
    let tasks =
        "- {set_fact: {kept: '{{ hostvars.a.broken }}'}, vars: {late: 7}}\n- debug: var=kept";
    warns_once(play(tasks, &files)).says("x7");
}

#[test]
fn the_files_of_a_folder_replace_each_other_before_they_are_merged() {
    let files = [("vars/1.yml", "table: {first: 1}"), ("vars/2.yml", "table: {second: 2}")];
    let tasks = "- include_vars: {dir: vars, hash_behaviour: merge}\n- assert: {that: \"table == {'second': 2}\"}";
    play(tasks, &files).success();
}
