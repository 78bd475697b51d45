//! The vault format: AES-256-CTR and HMAC-SHA256, keyed by PBKDF2, in two layers of hex.

use aes::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::MAGIC;
use crate::base::diagnostic::Diagnostic;

const ROUNDS: u32 = 10_000;
const BLOCK: usize = 16;
const LINE_WIDTH: usize = 80;

pub struct Envelope {
    /// The vault id in a 1.2 header. It only says which password to try first.
    pub label: Option<String>,
    salt: Vec<u8>,
    signature: Vec<u8>,
    body: Vec<u8>,
}

impl Envelope {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let (header, rest) = text.split_once('\n').unwrap_or((text, ""));
        let label = match header.split(';').map(str::trim).collect::<Vec<_>>()[..] {
            [MAGIC, "1.1" | "1.2", "AES256"] => None,
            [MAGIC, "1.1" | "1.2", "AES256", label] => Some(label.to_owned()),
            [MAGIC, ..] => {
                return Err(Diagnostic::new("the vault header is not that of format 1.1 or 1.2")
                    .hint("`$ANSIBLE_VAULT;1.1;AES256` needs its own line: write `!vault |`"));
            }
            _ => return Err(Diagnostic::new(format!("vault data must start with `{MAGIC}`"))),
        };
        let fields = hex::decode(rest.split_whitespace().collect::<String>())
            .ok()
            .and_then(|inner| inner.split(|b| *b == b'\n').map(|f| hex::decode(f).ok()).collect())
            .and_then(|fields: Vec<_>| <[Vec<u8>; 3]>::try_from(fields).ok());
        let [salt, signature, body] =
            fields.ok_or_else(|| Diagnostic::new("the vault data is damaged or cut short"))?;
        Ok(Self { label, salt, signature, body })
    }

    pub fn seal(
        plaintext: &[u8],
        password: &[u8],
        label: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        let mut salt = vec![0; 32];
        getrandom::fill(&mut salt)
            .map_err(|error| Diagnostic::new(format!("cannot get random bytes: {error}")))?;
        let (mut cipher, mac) = derive(password, &salt);
        let padding = BLOCK - plaintext.len() % BLOCK;
        let mut body = [plaintext, &[padding as u8; BLOCK][..padding]].concat();
        cipher.apply_keystream(&mut body);
        let signature = mac.chain_update(&body).finalize().into_bytes().to_vec();
        Ok(Self { label: label.map(str::to_owned), salt, signature, body })
    }

    /// `None` if the password is wrong or the data was altered: the format cannot tell which.
    pub fn open(&self, password: &[u8]) -> Option<Vec<u8>> {
        let (mut cipher, mac) = derive(password, &self.salt);
        mac.chain_update(&self.body).verify_slice(&self.signature).ok()?;
        let mut plaintext = self.body.clone();
        cipher.apply_keystream(&mut plaintext);
        let padding = usize::from(*plaintext.last()?);
        plaintext.truncate(plaintext.len().checked_sub(padding)?);
        Some(plaintext)
    }

    pub fn to_text(&self) -> String {
        let mut text = match &self.label {
            Some(label) => format!("{MAGIC};1.2;AES256;{label}\n"),
            None => format!("{MAGIC};1.1;AES256\n"),
        };
        let inner = [&self.salt, &self.signature, &self.body].map(hex::encode).join("\n");
        for line in inner.as_bytes().chunks(LINE_WIDTH / 2) {
            text.push_str(&hex::encode(line));
            text.push('\n');
        }
        text
    }
}

fn derive(password: &[u8], salt: &[u8]) -> (ctr::Ctr128BE<aes::Aes256>, Hmac<Sha256>) {
    let keys = pbkdf2::pbkdf2_hmac_array::<Sha256, 80>(password, salt, ROUNDS);
    let cipher = KeyIvInit::new_from_slices(&keys[..32], &keys[64..]);
    let mac = KeyInit::new_from_slice(&keys[32..64]);
    (cipher.expect("key and counter have fixed sizes"), mac.expect("HMAC takes any key"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_refused;

    #[test]
    fn padding_comes_off_at_every_length() {
        for length in [0, BLOCK - 1, BLOCK] {
            let plaintext = vec![BLOCK as u8; length];
            let text = Envelope::seal(&plaintext, b"key", Some("prod")).unwrap().to_text();
            let envelope = Envelope::parse(&text).unwrap();
            assert_eq!(envelope.label.as_deref(), Some("prod"));
            assert_eq!(envelope.open(b"key"), Some(plaintext));
        }
    }

    #[test]
    fn a_wrong_password_or_one_changed_bit_opens_nothing() {
        let mut envelope = Envelope::seal(b"pin: 1", b"key", None).unwrap();
        assert_eq!(envelope.open(b"other"), None);
        envelope.body[0] ^= 1;
        assert_eq!(envelope.open(b"key"), None);
    }

    #[test]
    fn other_formats_are_refused() {
        assert_refused(Envelope::parse("$ANSIBLE_VAULT;1.0;AES\n3030"), "format 1.1 or 1.2");
        assert_refused(Envelope::parse("$ANSIBLE_VAULT;1.1;AES256\n3030"), "cut short");
        assert_refused(Envelope::parse("pin: 1"), "must start with");
    }
}
