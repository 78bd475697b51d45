//! Digests, password hashes and UUIDs.

use md5::Md5;
use sha_crypt::{Algorithm, CustomizedPasswordHasher, Params, ShaCrypt};
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::Table;
use super::random::Dice;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::python::Python;
use crate::template::{Val, limits};

pub const FILTERS: Table = &[
    ("hash", |input, given| digest(input, &given.text_or("hashtype", "sha1")?)),
    ("checksum", |input, _| digest(input, "sha1")),
    ("sha1", |input, _| digest(input, "sha1")),
    ("md5", |input, _| digest(input, "md5")),
    ("to_uuid", uuid),
    ("password_hash", |input, given| {
        let scheme = given.text_or("hashtype", "sha512")?;
        let (salt, salt_size) =
            (given.optional_text("salt")?, given.size_or("salt_size", SALT_LENGTH)?);
        let salt = salt.map_or_else(|| random_salt(salt_size), Ok)?;
        let rounds = given.optional("rounds").map(|rounds| rounds.integer()).transpose()?;
        Ok(crypt(input.string()?, &scheme, &salt, rounds)?.into())
    }),
];

/// The filters that know only some schemes, and leave the others to Ansible where it is installed.
pub const SCHEMES: [(&str, &[&str]); 2] = [
    ("hash", &["md5", "sha1", "sha224", "sha256", "sha384", "sha512"]),
    ("password_hash", &["sha512", "sha512_crypt", "sha256", "sha256_crypt"]),
];

pub const SALT_LENGTH: usize = 16;
const SALT_ALPHABET: &str = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const MAX_ROUNDS: i64 = 5_000_000;

fn digest(input: &Val, algorithm: &str) -> Result<Val> {
    let text = input.text()?;
    Ok(match algorithm.to_lowercase().as_str() {
        "md5" => hex::encode(Md5::digest(text)),
        "sha1" => hex::encode(Sha1::digest(text)),
        "sha224" => hex::encode(Sha224::digest(text)),
        "sha256" => hex::encode(Sha256::digest(text)),
        "sha384" => hex::encode(Sha384::digest(text)),
        "sha512" => hex::encode(Sha512::digest(text)),
        _ => fail!(
            "`{algorithm}` needs Ansible; distgl has md5, sha1, sha224, sha256, sha384 and sha512"
        ),
    }
    .into())
}

/// A version 5 UUID, by default in Ansible's own namespace.
fn uuid(input: &Val, given: &mut Arguments) -> Result<Val> {
    let namespace = given.text_or("namespace", "361E6D51-FAEC-444A-9079-341386DA8E2E")?;
    let Some(bytes) =
        hex::decode(namespace.replace('-', "")).ok().filter(|bytes| bytes.len() == 16)
    else {
        fail!("`{namespace}` is not a UUID");
    };
    let mut id = Sha1::digest([bytes, input.text()?.into_bytes()].concat());
    (id[6], id[8]) = (id[6] & 0x0f | 0x50, id[8] & 0x3f | 0x80);
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&id[group])).join("-").into())
}

pub fn random_salt(length: usize) -> Result<String> {
    Dice::System.text(SALT_ALPHABET, length.min(SALT_LENGTH))
}

pub fn crypt(password: &str, scheme: &str, salt: &str, rounds: Option<i64>) -> Result<String> {
    let (algorithm, default_rounds) = match scheme {
        "sha512" | "sha512_crypt" => (Algorithm::Sha512Crypt, 656_000),
        "sha256" | "sha256_crypt" => (Algorithm::Sha256Crypt, 535_000),
        _ => fail!(
            "the scheme `{scheme}` is not built in; use sha512 or sha256, or the filter `password_hash` with Ansible installed"
        ),
    };
    if salt.len() < 4 || !salt.chars().all(|character| SALT_ALPHABET.contains(character)) {
        fail!("a salt is four or more letters, digits, dots and slashes");
    }
    let rounds = rounds.unwrap_or(default_rounds);
    if !(Params::ROUNDS_MIN.into()..=MAX_ROUNDS).contains(&rounds) {
        fail!("`rounds` must be from {} to {MAX_ROUNDS}", Params::ROUNDS_MIN);
    }
    // Far less than it takes, so that one template can hash the passwords of a hundred users.
    limits::spend(rounds as usize / 20)?;
    // Ansible hands the salt to libxcrypt as entropy, which encodes this much of it.
    let entropy = &salt.as_bytes()[..((salt.len() - 1) / 3 * 3).min(12)];
    let params = Params::new(rounds as u32).map_err(TemplateError::new)?;
    let hash = ShaCrypt::new(algorithm, params).hash_password_customized(
        password.as_bytes(),
        entropy,
        None,
        None,
        params,
    );
    Ok(hash.map_err(TemplateError::new)?.as_str().replace("$rounds=5000$", "$"))
}
