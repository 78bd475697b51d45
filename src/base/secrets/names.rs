//! What a variable's name, and its value, say about whether it is a secret.

const PASSWORD_WORDS: [&str; 3] = ["password", "passwd", "passphrase"];

/// As a name's last word, these say that the value describes a secret: `PASSWORD_FILE`.
const DESCRIBING: &str = "algorithm backend budget column count dim dir dropout enabled endpoint \
    env expiry field file filename folder format host len length limit method mechanism mode name \
    path policy port prompt provider rate ratio required scheme server size timeout ttl type uri \
    url user username version";
const BEFORE_ORDINARY_KEY: &str = "cache column data dict edge feat feature foreign group id image \
    index input join label lookup mask metric node output partition primary pub public shard sort \
    split target text weight";
const BEFORE_SECRET_KEY: &str = "access api app auth encryption license master private signing";
const BEFORE_ORDINARY_TOKEN: &str = "bos cls eos mask max min new num pad per sep special stop unk";
const ORDINARY_VALUES: &str = "true false yes no on off none null auto enabled disabled";
const LOGIN_METHODS: &str = "basic bearer default digest kerberos ldap oauth oauth2 simple token";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    None,
    /// `SORT_KEY`, `PASSWORD_FILE`
    Ordinary,
    /// `SSH_KEY`, which may be a key or a path
    Unclear,
    /// `DB_PASSWORD`
    Plain,
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|each| each == word)
}

/// The runs of letters in lower case. `apiKey` has two.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (previous, c) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((previous.is_ascii_lowercase() && c.is_ascii_uppercase()).then_some(' '));
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Also with a slip, as in `pasword`.
fn means_password(word: &str) -> bool {
    let is_near = |right: &str| {
        word.len().abs_diff(right.len()) <= 1 && strsim::damerau_levenshtein(word, right) <= 1
    };
    !is_in("passed", word) && PASSWORD_WORDS.iter().any(|w| word.contains(w) || is_near(w))
}

fn sign_of_word(before: &str, word: &str) -> Sign {
    match word {
        "key" | "keys" if is_in(BEFORE_SECRET_KEY, before) => Sign::Plain,
        "key" | "keys" if is_in(BEFORE_ORDINARY_KEY, before) => Sign::Ordinary,
        "token" | "tokens" if is_in(BEFORE_ORDINARY_TOKEN, before) => Sign::Ordinary,
        "pwd" if before.is_empty() => Sign::Unclear,
        "key" | "keys" | "tokens" | "auth" | "authorization" => Sign::Unclear,
        "credential" | "credentials" | "creds" => Sign::Unclear,
        "pass" | "pas" | "passw" | "pwd" | "pw" | "passcode" | "passkey" | "sshpass" => Sign::Plain,
        "apikey" | "accesskey" | "privatekey" => Sign::Plain,
        _ if word.contains("token") && !word.contains("tokeni") => Sign::Plain,
        _ if word.contains("secret") || means_password(word) => Sign::Plain,
        _ => Sign::None,
    }
}

fn sign_of(name: &str) -> Sign {
    let words = words(name);
    let before = std::iter::once("").chain(words.iter().map(String::as_str));
    let signs = before.zip(&words).map(|(before, word)| sign_of_word(before, word));
    let sign = signs.max().unwrap_or(Sign::None);
    match words.last() {
        Some(last) if is_in(DESCRIBING, last) => sign.min(Sign::Ordinary),
        Some(last) if last == "id" => sign.min(Sign::Unclear),
        _ => sign,
    }
}

/// Whether a variable's name alone says that it holds a secret.
pub fn is_suggested_by(name: &str) -> bool {
    match sign_of(name) {
        Sign::Plain => true,
        Sign::Unclear => words(name).iter().any(|w| is_in("secret tokens credentials", w)),
        Sign::Ordinary | Sign::None => false,
    }
}

/// Whether `name=value` sets a secret. `USE_AUTH=true` does not, and masking it would garble logs.
pub fn looks_secret(name: &str, value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_count = || {
        value.parse::<f64>().is_ok()
            && (value.len() <= 5 || name.to_ascii_lowercase().contains("tokens"))
    };
    match sign_of(name) {
        _ if value.is_empty() || is_in(ORDINARY_VALUES, &lower) => false,
        Sign::Plain => true,
        Sign::Unclear => !(is_path(value) || is_count() || is_in(LOGIN_METHODS, &lower)),
        Sign::Ordinary => value.trim().contains('\n') || looks_generated(value),
        Sign::None => false,
    }
}

fn is_path(value: &str) -> bool {
    let is_usual = |c: char| c.is_alphanumeric() || "/._-~ ".contains(c);
    let starts_so = ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start));
    let ends_so = [".json", ".pem", ".key", ".pub"].iter().any(|end| value.ends_with(end));
    (starts_so || ends_so) && value.chars().all(is_usual)
}

/// Whether `value` has a long run of letters and digits, as keys do and names do not.
fn looks_generated(value: &str) -> bool {
    let is_mixed = |run: &str| {
        run.len() >= 20 && run.contains(char::is_numeric) && run.contains(char::is_alphabetic)
    };
    !is_path(value) && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(assignment: &str) -> bool {
        let (name, value) = assignment.split_once('=').unwrap();
        looks_secret(name, value)
    }

    #[test]
    fn ordinary_values_are_no_secrets() {
        let ordinary = "USE_AUTH=true MAX_TOKENS=4096 TOKENIZERS_PARALLELISM=false SORT_KEY=name \
            SSH_KEY_FILE=/path PASSWORD_FILE=pw.txt SSH_KEY=~/.ssh/id_rsa AUTH_MODE=basic \
            TRAIN_TOKENS=1000000000 PAD_TOKEN=<pad> EOS_TOKEN_ID=50256 TOKENIZER=bert-base \
            GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp.json USE_PASSWORD=False PWD=/home/ada \
            HADOOP_AUTH=kerberos KEY_SIZE=2048 TESTS_PASSED=some MONKEY=banana BYPASS=cache";
        ordinary.split(' ').for_each(|each| assert!(!judge(each), "{each}"));
    }

    #[test]
    fn a_secret_name_makes_any_value_a_secret() {
        let secret = "DB_PASSWORD=123456 PGPASSWORD=/etc/passwd MYSQL_PWD=name HF_TOKEN=1234 \
            WANDB_API_KEY=/a/b TLS_KEY=zebra apiKey=0000 PASSWORD_PROD=x1y2 CACHE_PASS=word \
            BASIC_AUTH=ada:pw AWS_SECRET_ACCESS_KEY=/k7 mount_pasword=zebra HF_TOKENS=a1,b2 \
            PRIMARY_KEY=Zm9vYmFyMTIzNDU2Nzg5MGFiY2RlZg== SIGN_KEY=12345678";
        secret.split(' ').for_each(|each| assert!(judge(each), "{each}"));
    }

    #[test]
    fn a_name_alone_suggests_a_secret_only_when_it_is_plain() {
        for name in ["ansible_ssh_pass", "become_passwrod", "secrets", "api_key", "api_tokens"] {
            assert!(is_suggested_by(name), "{name}");
        }
        for name in ["max_tokens", "tokenizer", "ansible_ssh_private_key_file", "key", "passes"] {
            assert!(!is_suggested_by(name), "{name}");
        }
    }
}
