use crate::playbook::testing::{intended_play, parser, play};
use crate::playbook::{Intent, TagFilter};
use crate::testing::warnings;

const MISSPELT: &str = "- file: {pth: /srv}\n";

fn refusal(fields: &str, files: &[(&str, &str)]) -> Option<String> {
    play(&parser(), fields, files).err().map(|error| error.message)
}

fn refusal_of_included(tasks: &str, other: &str) -> Option<String> {
    let files = [("inner.yml", tasks), ("other.yml", other), ("roles/r/tasks/main.yml", other)];
    refusal("tasks: [include_tasks: inner.yml]", &files)
}

#[test]
fn an_included_file_is_checked_whatever_else_it_holds() {
    for first in [
        "- {name: import_tasks, ping: }",
        "- command: python import_data.py",
        "- set_fact: {import_role: x}",
        "- import_tasks: '{{ later }}.yml'",
        "- block: [import_role: {name: r}]",
    ] {
        let refusal = refusal_of_included(&format!("{first}\n{MISSPELT}"), "[]");
        assert_eq!(refusal.as_deref(), Some("file has no argument `pth`"), "{first}");
    }
}

#[test]
fn an_import_in_an_included_file_is_followed_only_if_it_is_settled() {
    assert!(refusal_of_included("- import_tasks: other.yml", MISSPELT).is_some());
    assert!(refusal_of_included("- action: import_role name=r", MISSPELT).is_some());
    for waiting in [
        "- import_tasks: made_by_the_play.yml",
        "- block: [ansible.builtin.import_tasks: '{{ later }}.yml']",
        "- action: import_role name=absent",
    ] {
        assert_eq!(refusal_of_included(waiting, MISSPELT), None, "{waiting}");
    }
}

#[test]
fn only_the_variable_omit_excuses_an_unknown_argument() {
    let variables = "vars: {maybe: '{{ d.k }}', d: {k: '{{ omit }}'}, own: '{{ own }}'}";
    for (value, is_excused) in [
        ("'{{ x | default(omit) }}'", true),
        ("'{% if x %}{{ omit }}{% endif %}'", true),
        ("'{{ maybe }}'", true),
        ("omit", false),
        ("one line is omitted", false),
        ("'{{ omitted }} omit'", false),
        ("'{{ x.omit }}'", false),
        ("\"{{ 'omit' }}\"", false),
        ("'{{ own }}'", false),
        ("['{{ omit }}']", false),
        ("!unsafe '{{ omit }}'", false),
    ] {
        let fields = format!("{variables}, tasks: [copy: {{dest: /a, contnet: {value}}}]");
        let expected = (!is_excused).then_some("copy has no argument `contnet`");
        assert_eq!(refusal(&fields, &[]).as_deref(), expected, "{value}");
    }
}

const FILES: [(&str, &str); 10] = [
    ("snap.yml", "- snap: {name: a}"),
    ("Debian.yml", "- snap: {name: a}"),
    ("for_RedHat.yml", "- snap: {name: a}"),
    ("for_Debian.yml", "- ping:"),
    ("roles/r/tasks/main.yml", "- snap: {name: a}"),
    ("roles/h/handlers/main.yml", "- snap: {name: a}"),
    ("templates/filter.j2", "{{ 1 | absent }}"),
    ("templates/branch.j2", "{% if x %}{{ 1 | absent }}{% endif %}"),
    ("templates/broken.j2", "${#array[@]}"),
    ("vars/Ubuntu.yml", "v: '{{ 1 | absent }}'"),
];

fn verdict_under(intent: &Intent, tasks: &str) -> &'static str {
    let mut is_refused = false;
    let warned = warnings(|| {
        is_refused = intended_play(&parser(), intent, &format!("tasks: [{tasks}]"), &FILES).is_err()
    });
    match warned.matches("warning:").count() {
        0 if is_refused => "error",
        0 => "nothing",
        1 if !is_refused => "warning",
        _ => panic!("{tasks}: {warned}"),
    }
}

fn assert_verdicts(expected: &str, under_strict: &str, cases: &[&str]) {
    let strict = Intent { is_strict: true, ..Intent::default() };
    for tasks in cases {
        assert_eq!(verdict_under(&Intent::default(), tasks), expected, "{tasks}");
        assert_eq!(verdict_under(&strict, tasks), under_strict, "{tasks}");
    }
}

#[test]
fn what_a_host_is_sure_to_reach_is_an_error() {
    assert_verdicts(
        "error",
        "error",
        &[
            "snap: {}",
            "yum: {}",
            "{snap: {}, when: true, loop: [1]}",
            "{snap: {}, ignore_errors: true}",
            "file: /srv",
            "{block: [ping: ], always: [snap: {}]}",
            "package: {name: a, enablerepo: b}",
            "include_tasks: snap.yml",
            "include_role: {name: r}",
            "debug: {msg: '{{ 1 | absent }}'}",
            "{ping: , when: 1 is absent}",
            "{ping: , with_absent: [1]}",
            "{ping: , become: true, become_method: su}",
            "assert: {that: 1 | absent}",
            "template: {src: filter.j2, dest: /a}",
            "template: {src: broken.j2, dest: /a}",
            "{include_tasks: snap.yml, when: x}, include_tasks: snap.yml",
        ],
    );
}

#[test]
fn the_rest_is_one_warning_that_strict_makes_an_error() {
    assert_verdicts(
        "warning",
        "error",
        &[
            "{snap: {}, when: x}, {cpoy: {}, when: false}, {a.b.c: {}, when: x}",
            "{snap: {}, loop: []}",
            "{snap: {}, loop: '{{ snaps }}'}",
            "{snap: {}, with_items: ['{{ snaps }}']}",
            "{snap: {}, tags: never}",
            "{block: [ping: ], rescue: [snap: {}]}",
            "{meta: end_host, when: x}, snap: {}",
            "{file: {pth: /a}, when: x}",
            "{file: {pth: /a}, ignore_errors: true}",
            "{block: [file: {pth: /a}], rescue: [ping: ]}",
            "{debug: {msg: '{{ 1 | absent }}'}, ignore_errors: true}",
            "{debug: {msg: '{{ v }}'}, vars: {v: '{{ 1 | absent }}'}}",
            "{ping: , when: [x, 1 is absent]}",
            "{ping: , with_absent: [1], when: x}",
            "{ping: , become: true, become_method: su, when: x}",
            "{ping: , become_method: su}",
            "{file: /srv, when: x}",
            "{file: /srv, ignore_errors: true}",
            "{block: [include_tasks: snap.yml], rescue: [ping: ]}",
            "{ping: , connection: docker}",
            "{include_tasks: snap.yml, when: x}",
            "include_tasks: '{{ ansible_os_family }}.yml'",
            "{include_tasks: '{{ item }}', with_first_found: [none.yml, snap.yml]}",
            "{include_role: {name: '{{ r }}'}, loop: [r], loop_control: {loop_var: r}}",
            "include_role: {name: h}",
            "include_role: {name: installed_by_the_play}",
            "include_vars: '{{ ansible_facts.distribution }}.yml', debug: {var: v}",
            "template: {src: branch.j2, dest: /a}",
            "{template: {src: '{{ item }}.j2', dest: /a}, loop: [filter]}",
            "{snap: {}, when: ansible_distribution == 'Ubuntu'}",
            "{snap: {}, when: ansible_os_family == 'RedHat' or x is defined}",
        ],
    );
}

#[test]
fn what_is_for_other_systems_is_not_listed() {
    assert_verdicts(
        "nothing",
        "nothing",
        &[
            "{yum: {name: a}, when: x}",
            "{package: {name: a, enablerepo: b}, when: x}",
            "{snap: {}, when: ansible_facts.os_family == 'RedHat' and x}",
            "{include_tasks: snap.yml, when: [x, ansible_pkg_mgr != 'apt']}",
            "include_tasks: 'for_{{ ansible_os_family }}.yml'",
            "template: {src: broken.j2, dest: /a, comment_start_string: '[#'}",
            "{ping: , become: true, become_method: ansible.legacy.sudo}",
            "{ping: , vars: {unread: '{{ 1 | absent }}'}}",
        ],
    );
}

#[test]
fn defaults_for_a_misspelt_module_are_named() {
    let fields = "module_defaults: {cpoy: {mode: '0600'}, yum: {}, group/aws: {}}, tasks: [ping: ]";
    let warned = warnings(|| play(&parser(), fields, &[]).unwrap());
    assert!(warned.contains("did you mean `copy`?"), "{warned}");
    assert_eq!(warned.matches("warning:").count(), 1, "{warned}");
}

#[test]
fn flags_and_the_inventory_decide_what_is_sure() {
    let tags = TagFilter { only: vec!["other".into()], skip: Vec::new() };
    for intent in [
        Intent { tags, ..Intent::default() },
        Intent { may_pass_over: true, ..Intent::default() },
        Intent { will_run: true, ..Intent::default() },
    ] {
        assert_eq!(verdict_under(&intent, "snap: {}"), "warning");
    }
}

#[test]
fn looking_into_a_role_shows_its_variables_to_nobody() {
    let files = [("roles/r/vars/main.yml", "v: 1"), ("inner.yml", "- import_role: {name: r}")];
    let parser = parser();
    let play = play(&parser, "tasks: [include_tasks: inner.yml]", &files).unwrap();
    assert_eq!(parser.templar(&play.context, None, &[]).unwrap().variable("v").unwrap(), None);
}
