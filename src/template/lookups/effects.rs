//! The lookups that run commands, use the network or write files, all on the controller.

use std::io::{Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Table, each, settings};
use crate::base::effects::Effect;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::filters::random::Dice;
use crate::template::filters::{hashes, paths};
use crate::template::python::{self, Python, strings};
use crate::template::{Templar, Val, limits};

pub const LOOKUPS: Table = &[
    ("pipe", |templar, terms, _| each(&terms, |line| Ok(shell(templar, line)?.trim_end().into()))),
    ("lines", |templar, terms, _| {
        each(&terms, |line| Ok(shell(templar, line)?.into())).and_then(lines)
    }),
    ("url", url),
    ("password", |templar, terms, options| {
        let options = std::mem::take(options);
        each(&terms, |term| password(templar, term, &options))
    }),
];

fn begin(templar: &Templar) -> Result<Effect> {
    if !templar.effects_allowed {
        fail!("it has effects, so it cannot run ahead of its task");
    }
    Ok(Effect::begin())
}

fn lines(texts: Vec<Val>) -> Result<Vec<Val>> {
    let mut lines = Vec::new();
    for text in texts.iter().filter_map(Val::as_str) {
        lines.extend(strings::lines(text, false)?.into_iter().map(Val::from));
    }
    Ok(lines)
}

fn shell(templar: &Templar, line: &str) -> Result<String> {
    output(templar, Command::new("/bin/sh").args(["-c", line]), "")
}

fn output(templar: &Templar, command: &mut Command, input: &str) -> Result<String> {
    let _effect = begin(templar)?;
    let program = command.get_program().to_string_lossy().into_owned();
    let failed =
        |error: std::io::Error| TemplateError::new(format!("cannot run {program}: {error}"));
    // A file, unlike a pipe, cannot fill up while the output is being read.
    let stderr = tempfile::NamedTempFile::new().map_err(failed)?;
    command.current_dir(templar.base_folder()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(stderr.reopen().map_err(failed)?).spawn().map_err(failed)?;
    let written = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let mut bytes = Vec::new();
    let read = child
        .stdout
        .take()
        .map(|stdout| stdout.take(limits::MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes));
    let status = child.wait().map_err(failed)?;
    written.transpose().and(read.transpose()).map_err(failed)?;
    limits::check_text(bytes.len())?;
    if !status.success() {
        let complaint = std::fs::read_to_string(stderr.path()).unwrap_or_default();
        fail!(
            "{program} ended with {status}: {}",
            complaint.trim().lines().last().unwrap_or("no message")
        );
    }
    python::utf8(bytes)
}

fn url(templar: &Templar, terms: Vec<Val>, options: &mut Arguments) -> Result<Vec<Val>> {
    // curl reads these from its input, which keeps passwords out of its arguments.
    let option = |name: &str, value: &str| {
        format!(
            "{name} = \"{}\"\n",
            value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
        )
    };
    let timeout = options.setting::<f64>("timeout")?.unwrap_or(10.0).ceil().to_string();
    let mut config = "silent\nshow-error\nfail\ngloboff\n".to_owned();
    config.extend(["connect-timeout", "speed-time"].map(|name| option(name, &timeout)));
    config += &option("user-agent", &options.text_or("http_agent", "ansible-httpget")?);
    config += if options.switch_or("validate_certs", true)? { "" } else { "insecure\n" };
    config += if options.switch_or("use_proxy", true)? { "" } else { "noproxy = *\n" };
    config += if options.switch_or("force", false)? {
        "header = \"Cache-Control: no-cache\"\n"
    } else {
        ""
    };
    config += if options.switch_or("force_basic_auth", false)? { "basic\n" } else { "anyauth\n" };
    let redirects = options.text_or("follow_redirects", "all")?.to_lowercase();
    config += if ["none", "no", "false"].contains(&redirects.as_str()) {
        "location\nmax-redirs = 0\n"
    } else {
        "location\n"
    };
    config.extend(options.optional_text("ca_path")?.map(|path| option("cacert", &path)));
    let password = options.text_or("password", "")?;
    config.extend(
        options
            .optional_text("username")?
            .map(|user| option("user", &format!("{user}:{password}"))),
    );
    for (name, value) in
        options.optional("headers").map_or(Ok(Vec::new()), |headers| headers.pairs())?
    {
        config += &option("header", &format!("{}: {}", name.text()?, value.text()?));
    }
    let split = options.switch_or("split_lines", true)?;
    options.finish()?;
    let bodies = each(&terms, |url| {
        let config = config.clone() + &option("url", url);
        Ok(output(templar, Command::new("curl").args(["--disable", "--config", "-"]), &config)?
            .into())
    })?;
    if split { lines(bodies) } else { Ok(bodies) }
}

fn password(templar: &Templar, term: &str, options: &Arguments) -> Result<Val> {
    let _effect = begin(templar)?;
    let (name, mut settings) = settings(term, options)?;
    let length = settings.setting("length")?.unwrap_or(20);
    let (alphabet, scheme) =
        (alphabet(settings.optional("chars"))?, settings.optional_text("encrypt")?);
    let mut dice = Dice::new(settings.optional("seed"))?;
    settings.finish()?;
    limits::allow_items(length)?;

    let path = templar.base_folder().join(paths::expand_user(&name));
    let is_kept = name != "/dev/null";
    let stored = if is_kept && path.exists() {
        Some(python::utf8(templar.loader.read(&path)?)?)
    } else {
        None
    };
    let mut record = stored
        .as_deref()
        .map_or_else(|| dice.text(&alphabet, length), |text| Ok(text.trim_end().into()))?;
    if scheme.is_some() && !record.contains(" salt=") {
        record = format!("{record} salt={}", hashes::random_salt(hashes::SALT_LENGTH)?);
    }
    if is_kept && stored.as_deref().map(str::trim_end) != Some(&record) {
        store(&path, &record).map_err(|error| {
            TemplateError::new(format!("cannot write {}: {error}", path.display()))
        })?;
    }
    let (password, salt) = record.rsplit_once(" salt=").unwrap_or((&record, ""));
    let salt = salt.split(' ').next().unwrap_or_default();
    Ok(scheme
        .map_or(Ok(password.to_owned()), |scheme| hashes::crypt(password, &scheme, salt, None))?
        .into())
}

fn store(path: &Path, record: &str) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{record}")?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}

/// Each entry names one of Python's sets of characters, or stands for itself. `,,` is a comma.
fn alphabet(given: Option<Val>) -> Result<String> {
    let given = given.unwrap_or_else(|| python::list(["ascii_letters", "digits", ".,:-_"]));
    let entries: Vec<String> = match given.as_str() {
        Some(text) => text
            .contains(",,")
            .then_some(",")
            .into_iter()
            .chain(text.split(','))
            .map(Into::into)
            .collect(),
        None => given.items()?.iter().map(Python::text).collect::<Result<_>>()?,
    };
    let ascii = |test: fn(&char) -> bool| (' '..='~').filter(test).collect::<String>();
    let characters = entries.into_iter().map(|entry| match entry.as_str() {
        "ascii_letters" => ascii(char::is_ascii_lowercase) + &ascii(char::is_ascii_uppercase),
        "ascii_lowercase" => ascii(char::is_ascii_lowercase),
        "ascii_uppercase" => ascii(char::is_ascii_uppercase),
        "digits" => ascii(char::is_ascii_digit),
        "hexdigits" => "0123456789abcdefABCDEF".into(),
        "octdigits" => "01234567".into(),
        "punctuation" => ascii(char::is_ascii_punctuation),
        "printable" => ascii(|_| true),
        _ => entry,
    });
    Ok(characters.collect())
}
