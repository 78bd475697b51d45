//! What recorded answers cannot show: trust, places, warnings, laziness and effects.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use distgl::internals::{
    FileOptions, Keyring, Kind, Loader, Map, Review, Scope, SourceFile, Templar, Value,
};

use crate::{fixture, render, templar, templar_in};

fn yaml(text: &str) -> Value {
    distgl::internals::parse_yaml(&SourceFile::new("site.yml", text)).unwrap()
}

fn with_warnings<T>(work: impl FnOnce() -> T) -> (T, String) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).finish();
    (tracing::subscriber::with_default(subscriber, work), std::fs::read_to_string(log).unwrap())
}

#[test]
fn conditions_of_older_releases_give_the_old_result_and_one_warning() {
    for (condition, expected, warning) in [
        ("n", true, "not a boolean"),
        ("e", false, "not a boolean"),
        ("s | regex_search('z')", false, "not a boolean"),
        ("false_text", true, "counts as true"),
        ("not false_text", false, "counts as true"),
        ("", true, "empty condition"),
        ("{{ n }} > 8", false, "`{{ }}`"),
        ("{{ words[0] }} is undefined", true, "`{{ }}`"),
        ("{{ t }} and {{ numbers }} | length == 3", true, "`{{ }}`"),
        ("'{{ s }}' == s", true, "`{{ }}`"),
        ("ok | changed", true, "write `is changed`"),
        ("'1.10' | version_compare('1.9', '>')", true, "write `is version_compare`"),
        ("d.iteritems() | length == 2", true, "write `items()`"),
        ("s | indent(1, indentfirst=true) == ' a-b c'", true, "write `first`"),
    ] {
        let (verdict, log) = with_warnings(|| templar().condition(&Value::authored(condition)));
        assert_eq!(verdict.unwrap(), expected, "{condition}");
        assert!(
            log.contains(warning) && log.matches("warning:").count() == 1,
            "{condition}: {log}"
        );
    }
    assert_eq!(with_warnings(|| templar().condition(&Value::authored("n == 7"))).1, "");
}

#[test]
fn templates_that_only_older_releases_accept() {
    for (template, expected) in [
        ("{{ 'a' if false }}", ""),
        ("{{ ('a' if false) | default('b') }}", "b"),
        ("{{ d[u] | default('b') }}", "b"),
        ("{{ lookup('first_found', ['none', u, 'a.txt']) | basename }}", "a.txt"),
    ] {
        assert_eq!(render(template).unwrap(), expected.into(), "{template}");
    }
}

#[test]
fn text_from_a_host_never_becomes_code() {
    let folder = tempfile::tempdir().unwrap();
    let code = "lookup('pipe', 'touch ran') == ''";
    let scope =
        map! { "code" => code, "braces" => format!("{{{{ {code} }}}}"), "list" => vec![code] };
    let templar = templar_in(scope, folder.path());
    for text in [
        "{{ code }}",
        "{{ code }} or true",
        "{{ 1 }} == '{{ list }}'",
        "{{ list | first }}",
        "{{ code | safe }}",
        "{% set a %}{{ code }} {% endset %}{{ a }}",
        "{% macro m() %} {{ code }}{% endmacro %}{{ m() }}",
        "{{ lookup('vars', 'code') }}",
        "{{ {code: 1} | first }}",
        "{{ braces }}",
        "{{ braces | from_yaml | default(1) | string }}",
    ] {
        assert!(templar.condition(&Value::authored(text)).is_err(), "{text}");
        let Ok(rendered) = templar.render(&Value::authored(text)) else { continue };
        assert_eq!(templar.render(&rendered).unwrap(), rendered, "{text}");
        assert!(
            templar.condition(&rendered).is_err() && templar.evaluate(&rendered).is_err(),
            "{text}"
        );
    }
    assert!(!folder.path().join("ran").exists());
}

#[test]
fn fetched_authored_text_still_works_as_a_condition() {
    let checks = render("{{ [check] + [check] }}").unwrap();
    assert!(templar().condition(&checks.as_list().unwrap()[1]).unwrap());
}

#[test]
fn bare_expressions() {
    for expression in ["deep.a.x", "{{ 'deep' }}.a.x", "deep['{{ d | last }}'].x", "numbers | min"]
    {
        assert_eq!(
            templar().evaluate(&Value::authored(expression)).unwrap(),
            1.into(),
            "{expression}"
        );
    }
    assert!(templar().evaluate(&Value::authored("u.a")).unwrap_err().undefined);
    assert_eq!(templar().variable("indirect").unwrap(), Some(vec![3, 1, 2].into()));
    assert_eq!(templar().variable("u").unwrap(), None);
}

#[test]
fn rendering_keeps_places_and_drops_omit() {
    let rendered =
        templar().render(&yaml("a: '{{ omit }}'\nb: ['{{ n }}', '{{ omit }}']")).unwrap();
    assert_eq!(rendered, map! { "b" => vec![7] }.into());
    assert_eq!(
        rendered.get("b").unwrap().one_or_many()[0].origin().unwrap().to_string(),
        "site.yml:2:5"
    );
    assert!(render("{{ u | default(omit) }}").unwrap().is_omit());
}

#[test]
fn errors_name_the_cause_and_the_innermost_place() {
    for (template, expected) in [
        ("{{ u.a }}", "'u' is undefined (at site.yml:1:1)"),
        ("{{ d.z }}", "object of type 'dict' has no attribute 'z'"),
        ("{{ broken }}", "variables.yml:"),
        ("{{ cycle }}", "recursive loop"),
        ("{{ s | uper }}", "did you mean `upper`?"),
        ("{{ lookup('template', 'undefined.j2') }}", "undefined.j2:3:1"),
        ("{% include 'undefined.j2' %}", "undefined.j2:3:1"),
        ("{{ lookup('file', 'none') }}", "playbook/files/none"),
        ("{{ lookup('pipe', 'echo why >&2; false') }}", "why"),
    ] {
        let error = templar().render(&yaml(&format!("{template:?}"))).unwrap_err().to_string();
        assert!(error.contains(expected), "{template}: {error}");
    }
}

#[test]
fn syntax_is_checked_without_variables() {
    let mut review = Review::default();
    review.value(&templar(), &yaml("a: ['{{ u | length }}']"), true);
    for condition in yaml("[u > 1, '{{ u }} > 1', true]").one_or_many() {
        review.condition(&templar(), condition, true);
    }
    assert!(review.flaws.is_empty());
    review.value(&templar(), &yaml("a:\n- '{{ u'"), true);
    review.condition(&templar(), &yaml("u = 1"), true);
    let lines = review.flaws.iter().map(|flaw| flaw.diagnostic.origin.as_ref().unwrap().line);
    assert_eq!(Vec::from_iter(lines), [2, 1]);
}

#[test]
fn template_files_take_options() {
    let file = |name: &str, options| {
        templar().render_file(&fixture("playbook/templates").join(name), &options)
    };
    let crlf = FileOptions { newline_sequence: "\\r\\n".into(), ..FileOptions::default() };
    assert_eq!(file("crlf.j2", crlf).unwrap(), "a\r\nb 7\r\n");
    let extra = FileOptions { variables: map! { "extra" => "x" }, ..FileOptions::default() };
    assert_eq!(file("extra.j2", extra).unwrap(), "x-7");
    assert_eq!(file("empty.j2", FileOptions::default()).unwrap(), "");
}

#[test]
fn a_template_file_saved_on_windows_gives_the_clean_files_result() {
    let clean = std::fs::read_to_string(fixture("playbook/templates/header.j2")).unwrap();
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for bytes in [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()]
    {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let text = templar().render_file(file.path(), &FileOptions::default()).unwrap();
        assert_eq!(text, "# Ansible managed\n3\n2\n");
    }
}

#[test]
fn loops() {
    for (lookup, terms, expected) in [
        ("items", "['{{ numbers }}', [[4]]]", "[3, 1, 2, [4]]"),
        ("items", "'{{ s }}'", "['a-b c']"),
        ("items", "'{{ e }}'", "[]"),
        ("dict", "'{{ {1: n} }}'", "[{'key': 1, 'value': 7}]"),
        ("sequence", "start=6 end={{ n }}", "['6', '7']"),
        ("first_found", "[{files: ['{{ u }}', none], skip: true}]", "[]"),
        ("file", "a.txt", "['hello']"),
        ("list", "'{{ d }}'", "[{'b': 1, 'a': 'x'}]"),
        ("items", "['{{ omit }}', 1]", "[1]"),
    ] {
        assert_eq!(
            Value::from(templar().loop_items(lookup, &yaml(terms)).unwrap()).to_string(),
            expected
        );
    }
    assert!(templar().loop_items("items", &yaml("'{{ u }}'")).unwrap_err().undefined);
    let found = templar()
        .with_lookup_subfolder("vars")
        .loop_items("first_found", &yaml("['{{ u }}', Debian.yml]"));
    assert!(found.unwrap()[0].to_string().ends_with("/vars/Debian.yml"));
}

#[derive(Clone)]
struct Cluster {
    host: Option<String>,
    reads: Arc<AtomicUsize>,
}

impl Scope for Cluster {
    fn get(&self, name: &str) -> Option<Value> {
        self.reads.fetch_add(1, SeqCst);
        match name {
            "name" => Some(self.host.as_ref()?.into()),
            "address" => Some(Value::authored("{{ name }}.lan")),
            "master" => Some(Value::authored("{{ name if name == 'h0' else hostvars.h0.master }}")),
            "bad" => Some(Value::authored("{{ 1 / 0 }}")),
            _ => None,
        }
    }

    fn names(&self) -> Vec<String> {
        ["name", "address", "master", "bad"].map(String::from).into()
    }

    fn host_names(&self) -> Vec<Arc<str>> {
        (0..250).map(|index| format!("h{index}").into()).collect()
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Scope>> {
        name.starts_with('h')
            .then(|| Arc::new(Self { host: Some(name.into()), ..self.clone() }) as _)
    }
}

#[test]
fn hostvars_reads_only_what_is_used_and_renders_it_for_that_host() {
    let reads = Arc::new(AtomicUsize::new(0));
    let templar =
        templar_in(Cluster { host: Some("h9".into()), reads: reads.clone() }, &fixture("playbook"));
    for (template, expected, most_reads) in [
        (
            "{{ master }} {{ hostvars.other.name | default('-') }} {{ 'name' in hostvars.h1 }}",
            "h0 - True",
            10,
        ),
        ("{{ hostvars | map('extract', hostvars, 'address') | last }}", "h249.lan", 500),
        (
            "{% for a in hostvars %}{% for b in hostvars if hostvars[b].name == 'x' %}{% endfor %}{% endfor %}.",
            ".",
            260,
        ),
        ("{{ hostvars.values() | map(attribute='name') | last }}", "h249", 250),
        (
            "{% for a in hostvars %}{% for b in range(9) %}{% set _ = hostvars[a].name %}{% endfor %}{% endfor %}.",
            ".",
            510,
        ),
    ] {
        reads.store(0, SeqCst);
        assert_eq!(templar.render(&Value::authored(template)).unwrap(), expected.into());
        assert!(reads.load(SeqCst) <= most_reads, "{template}: {reads:?}");
    }
}

#[test]
fn vault_values_are_opened_only_when_used() {
    let mut keyring = Keyring::default();
    keyring.add_password(None, b"key").unwrap();
    let sealed =
        Value::from(Kind::Sealed(keyring.seal(b"sealed {{ text }}", None).unwrap().into()));
    let scope = map! { "login" => map! { "user" => "ann", "password" => sealed } };
    let locked = templar_in(scope.clone(), &fixture("playbook"));
    assert_eq!(locked.render(&Value::authored("{{ login.user }}")).unwrap(), "ann".into());
    assert!(locked.render(&Value::authored("{{ login.password | default('') }}")).is_err());
    let plugins = distgl::internals::Catalogue::built_in().plugins;
    let unlocked =
        Templar::new(Arc::new(scope), plugins, Arc::new(Loader::new(keyring)), [].into());
    assert_eq!(
        unlocked.variable("login").unwrap().unwrap().get("password"),
        Some(&"sealed {{ text }}".into())
    );
    assert_eq!(render("{{ s | vault('key') | unvault('key') }}").unwrap(), "a-b c".into());
}

#[test]
fn a_password_is_made_once_and_never_while_reading_ahead() {
    let folder = tempfile::tempdir().unwrap();
    let templar = templar_in(Map::default(), folder.path());
    for lookup in
        ["'password', 'kept/db'", "'pipe', 'mkdir kept'", "'lines', 'mkdir kept', errors='ignore'"]
    {
        let template = Value::authored(format!("{{{{ lookup({lookup}) }}}}"));
        assert!(templar.clone().without_effects().render(&template).is_err(), "{lookup}");
    }
    assert!(!folder.path().join("kept").exists());

    let template = Value::authored("{{ lookup('password', 'kept/db length=12') }}");
    let password = templar.render(&template).unwrap();
    assert_eq!(templar.render(&template).unwrap(), password);
    let file = folder.path().join("kept/db");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), format!("{password}\n"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_url_lookup_sends_its_options_and_reports_failures() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        ["200 OK", "404 Not Found"].map(|status| {
            let (mut client, _) = listener.accept().unwrap();
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            write!(client, "HTTP/1.0 {status}\r\n\r\na\nb\n").unwrap();
            request
        })
    });
    let options = "use_proxy=false, headers={'X-A': 'q\"q'}, username='u', password='p', force_basic_auth=true";
    let template = format!("{{{{ query('url', 'http://{address}/list', {options}) }}}}");
    assert_eq!(render(&template).unwrap(), vec!["a", "b"].into());
    assert!(render(&template).unwrap_err().to_string().contains("404"));
    let [request, _] = server.join().unwrap();
    for line in ["X-A: q\"q", "Authorization: Basic dTpw"] {
        assert!(request.contains(&line.to_owned()), "{request:?}");
    }
}

#[test]
fn variables_that_start_with_underscores_are_the_users() {
    let scope = map! { "__load" => 1, "__open" => 2, "__emit" => 3, "__close" => 4 };
    let template = Value::authored("{{ [__load, __open, __emit, __close] | sum }}");
    assert_eq!(templar_in(scope, &fixture("playbook")).render(&template).unwrap(), 10.into());
}

#[test]
fn half_a_utf16_character_is_not_dropped() {
    assert_eq!(render("{{ 'YQA=' | b64decode('utf-16-le') }}").unwrap(), "a".into());
    assert!(render("{{ 'YQBi' | b64decode('utf-16-le') }}").is_err());
}
