//! Finds the fingerprints in OpenPGP data (RFC 4880), so that looking at keyrings needs no gpg.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha1::{Digest, Sha1};

const PUBLIC_KEY: u8 = 6;
const PUBLIC_SUBKEY: u8 = 14;
const ARMOR: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

pub fn is_armored(data: &[u8]) -> bool {
    str::from_utf8(data).is_ok_and(|text| text.contains(ARMOR))
}

/// Of all keys and subkeys, in upper case.
pub fn fingerprints(data: &[u8]) -> Vec<String> {
    let binary =
        if is_armored(data) { unarmor(&String::from_utf8_lossy(data)) } else { data.to_vec() };
    let (mut rest, mut found) = (binary.as_slice(), Vec::new());
    while let Some((tag, body)) = take_packet(&mut rest) {
        if [PUBLIC_KEY, PUBLIC_SUBKEY].contains(&tag)
            && let Ok(length) = u16::try_from(body.len())
        {
            let hash = Sha1::new().chain_update([0x99]).chain_update(length.to_be_bytes());
            found.push(hex::encode_upper(hash.chain_update(body).finalize()));
        }
    }
    found
}

fn unarmor(text: &str) -> Vec<u8> {
    let decode = |block: &str| {
        let lines = block.lines().map(str::trim).take_while(|line| !line.starts_with(['=', '-']));
        let encoded: String = lines.filter(|line| !line.contains(':')).collect();
        BASE64_STANDARD.decode(encoded).unwrap_or_default()
    };
    text.split(ARMOR).skip(1).flat_map(decode).collect()
}

fn take_number(rest: &mut &[u8], size: usize) -> Option<usize> {
    Some(rest.split_off(..size)?.iter().fold(0, |number, byte| (number << 8) | usize::from(*byte)))
}

fn take_packet<'d>(rest: &mut &'d [u8]) -> Option<(u8, &'d [u8])> {
    let header = *rest.split_off_first()?;
    let (tag, length) = match header >> 6 {
        0b10 => ((header >> 2) & 0xf, take_number(rest, 1 << (header & 3))?),
        0b11 => match take_number(rest, 1)? {
            short @ ..192 => (header & 0x3f, short),
            high @ 192..224 => (header & 0x3f, ((high - 192) << 8) + take_number(rest, 1)? + 192),
            255 => (header & 0x3f, take_number(rest, 4)?),
            _ => return None,
        },
        _ => return None,
    };
    Some((tag, rest.split_off(..length)?))
}
