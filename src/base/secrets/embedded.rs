//! Secrets inside longer text: a URL's password, and the values of a command's options.

use percent_encoding::percent_decode_str;

use super::{SHORTEST, is_suggested_by, looks_secret};

/// The passwords and tokens of the URLs in `text`, as written and percent-decoded.
pub fn in_urls(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (start, separator) in text.match_indices("://") {
        let rest = text[start + separator.len()..].split(char::is_whitespace).next().unwrap_or("");
        if let Some(login) = login_of(rest) {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            // Git hosts take a token in place of the user.
            let is_web = text[..start].ends_with("http") || text[..start].ends_with("https");
            let stands_alone = matches!(password, "" | "x-oauth-basic");
            let shortest_token = if is_web && stands_alone { 10 } else { 20 };
            found.extend((user.len() >= shortest_token).then(|| user.to_owned()));
            match password.len() {
                0 => {}
                1..SHORTEST => found.push(format!("{login}@")),
                _ => found.push(password.to_owned()),
            }
        }
        let query = rest.split_once('?').map_or("", |(_, query)| query);
        let fields = query.split(['&', '#', '\'', '"']).filter_map(|field| field.split_once('='));
        found.extend(fields.filter_map(|(name, value)| named(name, value)));
    }
    let decoded = |text: &String| percent_decode_str(text).decode_utf8_lossy().into_owned();
    found.iter().map(decoded).chain(found.clone()).collect()
}

/// What stands before the `@`, in a URL without its scheme. People leave `/` and `@` unescaped.
fn login_of(url: &str) -> Option<&str> {
    let server = url.split('/').next()?;
    if let Some((login, _)) = server.rsplit_once('@') {
        return Some(login);
    }
    let (host, port) = server.split_once(':')?;
    let is_address = host.starts_with('[') || port.starts_with(|c: char| c.is_ascii_digit());
    let is_address = is_address && !port.ends_with(char::is_alphabetic);
    url.split_once('@').map(|(login, _)| login).filter(|_| !is_address)
}

fn named(name: &str, value: &str) -> Option<String> {
    (is_suggested_by(name) && looks_secret(name, value)).then(|| value.to_owned())
}

/// The secrets in URLs, `--password VALUE` and `HF_TOKEN=VALUE`, also within a line for a shell.
pub fn in_command(argv: &[String]) -> Vec<String> {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-.+".contains(c));
    let mut found = Vec::new();
    for (place, word) in argv.iter().enumerate() {
        found.extend(in_urls(word));
        let flag = argv[..place].last().filter(|flag| !flag.starts_with("--"));
        let follows_c = flag.is_some_and(|flag| flag.starts_with('-') && flag.ends_with('c'));
        if follows_c && let Some(words) = shlex::split(word) {
            found.extend(in_command(&words));
            continue;
        }
        let next = argv.get(place + 1).filter(|next| !next.starts_with(['-', '|', '&', '>']));
        let setting = match word.split_once('=') {
            None if word.starts_with("--") => next.map(|next| (word.as_str(), next.as_str())),
            setting => setting,
        };
        let setting = setting.filter(|(name, value)| is_name(name) && !is_shell_variable(value));
        found.extend(setting.and_then(|(name, value)| named(name, value.trim_end_matches(';'))));
    }
    found
}

fn is_shell_variable(value: &str) -> bool {
    let is_usual = |c: char| c.is_ascii_uppercase() || "_{}".contains(c);
    value.starts_with("$(")
        || value.strip_prefix('$').is_some_and(|name| name.chars().all(is_usual))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_up_its_password() {
        for (url, secret) in [
            ("postgres://ada:p%40ss@db:5432/x", "p@ss"),
            ("postgres://ada:p%40ss@db:5432/x", "p%40ss"),
            ("see redis://:one@two@cache now", "one@two"),
            ("s3://id:left/right@bucket/x", "left/right"),
            ("git+https://ghp_0123456789@git/x", "ghp_0123456789"),
            ("ftp://ada:pw@files", "ada:pw@"),
            ("https://api/x?page=2&access_token=abcdef", "abcdef"),
        ] {
            assert!(in_urls(url).contains(&secret.to_owned()), "{url}");
        }
        for url in ["ssh://git@host/x", "http://host:80/a@b", "http://[::1]/a@b", "tcp://a:1"] {
            assert!(in_urls(url).is_empty(), "{url}");
        }
    }

    #[test]
    fn a_command_gives_up_its_secret_options() {
        let line = "HF_TOKEN=first python t.py --api-key 'sec ond' --max-tokens 4096 --key name \
            --db-password=third --token $TOKEN --use-auth-token --fast";
        let argv = ["bash", "-c", line].map(str::to_owned);
        assert_eq!(in_command(&argv), ["first", "sec ond", "third"]);
    }
}
