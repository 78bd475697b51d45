//! Templates that cost too much are refused, large ones that users do write are not, and none panics.

use distgl::internals::{Map, Value};

use crate::{fixture, render, templar, templar_in};

#[test]
fn excess_is_refused() {
    let grow = |first: &str, next: &str, times: usize| {
        format!(
            "{{% set ns = namespace(a={first}) %}}{{% for i in range({times}) %}}{{% set ns.a = {next} %}}{{% endfor %}}{{{{ ns.a }}}}"
        )
    };
    for template in [
        "{{ range(10 ** 12) }}".to_owned(),
        "{{ 'a' * 10 ** 12 }}".into(),
        "{{ [1] * 10 ** 12 }}".into(),
        "{{ 9 ** 9 ** 9 ** 9 }}".into(),
        "{{ '%99999999999s' % 'a' }}".into(),
        "{{ '{:x<99999999999}'.format(1) }}".into(),
        "{{ s | center(10 ** 12) }}".into(),
        "{{ s | indent(10 ** 12) }}".into(),
        "{{ ('a' * 100000) | replace('a', 'b' * 100000) }}".into(),
        "{{ range(30) | permutations }}".into(),
        "{{ [0, 1] | product(repeat=99) }}".into(),
        "{{ query('sequence', 'end=99999999999') }}".into(),
        "{% for i in range(10 ** 5) %}{% for j in range(10 ** 5) %}{% break %}{% endfor %}{% endfor %}".into(),
        "{% set a = 'a' * 10 ** 7 %}{% for i in range(999) %}{{ a }}{% endfor %}".into(),
        "{% set a = [] %}{% set _ = a.append(a) %}{{ a }}".into(),
        "{% set a = [] %}{% set _ = a.append(a) %}{{ a == a }}".into(),
        "{% set a = [] %}{% set _ = a.append(a) %}{{ a | flatten }}".into(),
        "{% for i in [1] recursive %}{{ loop([1]) }}{% endfor %}".into(),
        grow("'a'", "ns.a ~ ns.a", 99),
        grow("[1]", "ns.a + ns.a", 99),
        grow("[]", "[ns.a]", 50_000),
        format!("{{{{ {}1{} }}}}", "(".repeat(3000), ")".repeat(3000)),
        format!("{{{{ {}1 }}}}", "not ".repeat(100_000)),
        format!("{{{{ 1{} }}}}", " + 1".repeat(100_000)),
        format!("{{% if t %}}{}{{% endif %}}", "{% elif t %}".repeat(50_000)),
        format!("{{{{ '{}' | from_json }}}}", "[".repeat(100_000)),
        format!("{{{{ d | json_query('{}a') }}}}", "!".repeat(100_000)),
    ] {
        assert!(render(&template).is_err(), "{template:.200}");
    }
}

fn chain(length: usize) -> Map {
    let link = |index: usize| {
        (format!("v{index}").into(), Value::authored(format!("{{{{ v{} + 1 }}}}", index + 1)))
    };
    (0..length).map(link).chain([(format!("v{length}").into(), 0.into())]).collect()
}

#[test]
fn a_long_chain_of_variables_works_and_an_endless_one_is_refused() {
    let first = |length| templar_in(chain(length), &fixture("playbook")).variable("v0");
    assert_eq!(first(150).unwrap(), Some(150.into()));
    assert!(first(10_000).unwrap_err().to_string().contains("limit"));
}

/// Copying the list on each access would use up the allowance of steps.
#[test]
fn large_variables_are_indexed_in_place() {
    let items: Value = (0..20_000).map(|index| map! { "id" => index }).collect();
    let templar = templar_in(map! { "data" => map! { "rows" => items } }, &fixture("playbook"));
    let template =
        "{% for i in range(data.rows | length) if data.rows[i].id == 19999 %}{{ i }}{% endfor %}";
    assert_eq!(templar.render(&Value::authored(template)).unwrap(), 19_999.into());
    assert_eq!(render(&format!("{{{{ 0{} }}}}", " + 1".repeat(2000))).unwrap(), 2000.into());
}

#[test]
fn a_long_list_is_searched_as_it_is_now() {
    let names: Value = (0..100).map(|index| format!("n{}", index % 50)).collect();
    let templar = templar_in(map! { "names" => names }, &fixture("playbook"));
    let template = "{{ names.index('n7') }} {{ 'x' in names }}{% do names.insert(0, 'x') %} \
                    {{ names.index('n7') }} {{ 'x' in names }}";
    assert_eq!(templar.render(&Value::authored(template)).unwrap(), "7 False 8 True".into());
}

#[test]
fn backtracking_is_paid_for() {
    let search = |times: usize| {
        render(&format!(
            "{{% for i in range({times}) %}}{{{{ ('a' * 10) is search('(a|a)+(?=b)(a)?(?!c)') }}}}{{% endfor %}}"
        ))
    };
    assert_eq!(search(1).unwrap(), false.into());
    assert!(search(100_000).unwrap_err().to_string().contains("steps"));
}

/// Swaps the literals of the recorded cases for awkward ones, and cuts pieces out of them.
#[test]
fn damaged_templates_never_panic() {
    let awkward = [
        "''",
        "'é'",
        "'%'",
        "'{'",
        "'\\\\'",
        "-1",
        "0",
        "9223372036854775807",
        "(-9223372036854775807 - 1)",
        "1e999",
        "nn",
        "u",
        "omit",
        "[]",
        "d",
        "[[]]",
        "t",
    ];
    let literal = regex::Regex::new(r"'[^']*'|\b\d+\b|\b(s|n|l|d|numbers|users|lines)\b").unwrap();
    let cases = ["language", "filters", "tests"]
        .map(|name| std::fs::read_to_string(fixture(&format!("cases/{name}.txt"))).unwrap());
    let cases: Vec<_> = cases
        .iter()
        .flat_map(|text| text.lines())
        .filter(|case| !case.contains("password_hash"))
        .collect();
    let rounds = std::env::var("DISTGL_FUZZ_ROUNDS").map_or(2000, |rounds| rounds.parse().unwrap());
    let (templar, mut random) = (templar(), fastrand::Rng::with_seed(1));
    for _ in 0..rounds {
        let mut case = random.choice(&cases).unwrap().to_string();
        let spots: Vec<_> = literal.find_iter(&case).map(|spot| spot.range()).collect();
        match random.choice(spots).filter(|_| random.u8(..5) > 0) {
            Some(spot) => case.replace_range(spot, random.choice(awkward).unwrap()),
            None => drop(case.remove(case.floor_char_boundary(random.usize(..case.len())))),
        }
        let render =
            std::panic::AssertUnwindSafe(|| templar.render(&Value::authored(case.as_str())));
        let result = std::panic::catch_unwind(render).unwrap_or_else(|_| panic!("{case}"));
        assert!(!result.is_err_and(|error| error.to_string().contains("crashed")), "{case}");
    }
}
