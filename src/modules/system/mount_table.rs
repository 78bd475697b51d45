//! The kernel's list of mounts, and the escapes that it shares with fstab.

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub struct Mounted {
    /// The folder of the file system that is mounted. Not `/` for most bind mounts.
    pub root: String,
    pub path: String,
    pub kind: String,
    pub source: String,
}

/// Reads `/proc/self/mountinfo`. A later mount hides an earlier one at the same path.
pub fn parse(mountinfo: &str) -> Vec<Mounted> {
    let mount = |line: &str| {
        let (place, origin) = line.split_once(" - ")?;
        let mut place = place.split(' ').skip(3).map(unescape);
        let mut origin = origin.split(' ').map(unescape);
        Some(Mounted {
            root: place.next()?,
            path: place.next()?,
            kind: origin.next()?,
            source: origin.next()?,
        })
    };
    mountinfo.lines().filter_map(mount).collect()
}

pub fn unescape(field: &str) -> String {
    static OCTAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\([01][0-7][0-7])").expect("a valid pattern"));
    if !field.contains('\\') {
        return field.to_owned();
    }
    let character = |digits: &Captures<'_>| {
        char::from(u8::from_str_radix(&digits[1], 8).unwrap_or(b'?')).to_string()
    };
    OCTAL.replace_all(field, character).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn optional_fields_and_escapes_are_read() {
        let table =
            parse("36 35 98:0 /sub /a\\040b rw shared:1 master:2 - nfs4 s:/x rw\ndamaged\n");
        let fields =
            Vec::from_iter(table.iter().map(|it| [&it.root, &it.path, &it.kind, &it.source]));
        assert_eq!(fields, [["/sub", "/a b", "nfs4", "s:/x"]]);
    }
}
