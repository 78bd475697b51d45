//! The spellings that a secret takes when programs quote or escape it.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::SHORTEST;

/// Writes what a way of quoting puts between its quotes for one character.
type Escape = fn(char, &mut String);

/// What distgl and Python wrap whole messages in, so they may come on top of two other escapes.
const OUTERMOST: &[Escape] = &[
    json,
    |c, out| if c.is_ascii() && c != '\x7f' { json(c, out) } else { utf16(c, out) },
    python,
    |c, out| in_single_quotes(python, c, out),
];

const OTHERS: &[Escape] = &[
    python_ascii,
    |c, out| in_single_quotes(python_ascii, c, out),
    python_bytes,
    |c, out| in_single_quotes(python_bytes, c, out),
    // shlex.quote, then bash's `set -x` in its two styles, `export -p` and `printf %q`.
    |c, out| if c == '\'' { out.push_str(r#"'"'"'"#) } else { out.push(c) },
    |c, out| if c == '\'' { out.push_str(r"'\''") } else { out.push(c) },
    |c, out| in_single_quotes(octal, c, out),
    |c, out| backslash_before("\"$\\`", c, out),
    |c, out| backslash_before(" !\"$&'()*,;<>?[\\]^`{|}", c, out),
    // YAML in single and in double quotes.
    |c, out| if c == '\'' { out.push_str("''") } else { out.push(c) },
    yaml,
    // A URL's path, one of its parts, and a form's field.
    |c, out| if c == '/' { out.push(c) } else { percent(c, out) },
    percent,
    |c, out| if c == ' ' { out.push('+') } else { percent(c, out) },
    // Rust's `Debug`.
    |c, out| if c == '\'' { out.push(c) } else { out.extend(c.escape_debug()) },
];

/// The secret and each of its lines: as they are, escaped, and with one escape inside another.
pub fn of(secret: &str) -> BTreeSet<String> {
    // Each level multiplies the forms, and a secret may be a whole decrypted file.
    let levels = match secret.len() {
        0..=512 => 3,
        513..=16_384 => 2,
        _ => 1,
    };
    let pieces = secret.lines().chain([secret]).map(str::trim);
    let mut forms: BTreeSet<_> =
        pieces.filter(|piece| piece.len() >= SHORTEST).map(str::to_owned).collect();
    let mut newest = Vec::from_iter(forms.clone());
    for level in 1..=levels {
        let escapes = OUTERMOST.iter().chain(if level < 3 { OTHERS } else { &[] });
        let escaped = escapes.flat_map(|escape| newest.iter().map(|form| apply(*escape, form)));
        newest =
            escaped.filter(|form| !forms.contains(form) && forms.insert(form.clone())).collect();
    }
    forms
}

fn apply(escape: Escape, text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii_alphanumeric() { out.push(c) } else { escape(c, &mut out) }
    }
    out
}

fn backslash_before(special: &str, c: char, out: &mut String) {
    out.extend(special.contains(c).then_some('\\').into_iter().chain([c]));
}

fn in_single_quotes(escape: Escape, c: char, out: &mut String) {
    if c == '\'' { out.push_str("\\'") } else { escape(c, out) }
}

fn json(c: char, out: &mut String) {
    match c {
        '"' => out.push_str("\\\""),
        '\x08' => out.push_str("\\b"),
        '\x0c' => out.push_str("\\f"),
        '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
        ..' ' => utf16(c, out),
        _ => out.push(c),
    }
}

fn utf16(c: char, out: &mut String) {
    for unit in c.encode_utf16(&mut [0; 2]) {
        let _ = write!(out, "\\u{unit:04x}");
    }
}

fn python(c: char, out: &mut String) {
    let is_printable = !c.is_ascii() && c.escape_debug().len() == 1;
    if is_printable { out.push(c) } else { python_ascii(c, out) }
}

fn python_ascii(c: char, out: &mut String) {
    let _ = match c {
        '\\' | '\n' | '\r' | '\t' => write!(out, "{}", c.escape_default()),
        ' '..='~' => out.write_char(c),
        ..='\u{ff}' => write!(out, "\\x{:02x}", c as u32),
        '\u{100}'..='\u{ffff}' => write!(out, "\\u{:04x}", c as u32),
        _ => write!(out, "\\U{:08x}", c as u32),
    };
}

fn python_bytes(c: char, out: &mut String) {
    c.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| python_ascii(byte.into(), out));
}

fn octal(c: char, out: &mut String) {
    if c.is_ascii() {
        return python_ascii(c, out);
    }
    for byte in c.encode_utf8(&mut [0; 4]).bytes() {
        let _ = write!(out, "\\{byte:03o}");
    }
}

fn yaml(c: char, out: &mut String) {
    let _ = match c {
        '"' | '\\' | '\n' | '\r' | '\t' => write!(out, "{}", c.escape_default()),
        ' '..='~' => out.write_char(c),
        ..='\u{ff}' => write!(out, "\\x{:02X}", c as u32),
        '\u{100}'..='\u{ffff}' => write!(out, "\\u{:04X}", c as u32),
        _ => write!(out, "\\U{:08X}", c as u32),
    };
}

fn percent(c: char, out: &mut String) {
    if "_.-~".contains(c) {
        return out.push(c);
    }
    out.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encoding::percent_encode_byte));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_python_and_bash_print_is_among_the_forms() {
        let forms = of("a'b\"c\\d ü€😀$/z");
        for printed in [
            r#"a\'b"c\\d ü€😀$/z"#,
            r#"a\'b"c\\d \xfc\u20ac\U0001f600$/z"#,
            r#"a\'b"c\\d \xc3\xbc\xe2\x82\xac\xf0\x9f\x98\x80$/z"#,
            r#"a'b\"c\\d ü€😀$/z"#,
            r#"a'b\"c\\d \u00fc\u20ac\ud83d\ude00$/z"#,
            r#"a'b\"c\\d \xFC\u20AC\U0001F600$/z"#,
            r#"a''b"c\d ü€😀$/z"#,
            r#"a'"'"'b"c\d ü€😀$/z"#,
            r#"a'\''b"c\d ü€😀$/z"#,
            r#"a\'b\"c\\d\ ü€😀\$/z"#,
            r#"a'b\"c\\d ü€😀\$/z"#,
            "a%27b%22c%5Cd%20%C3%BC%E2%82%AC%F0%9F%98%80%24/z",
            "a%27b%22c%5Cd+%C3%BC%E2%82%AC%F0%9F%98%80%24%2Fz",
            // Shell-quoted in JSON, and shell-quoted in a repr in JSON.
            r#"a'\"'\"'b\"c\\d ü€😀$/z"#,
            r#"a\\'\"\\'\"\\'b\"c\\\\d ü€😀$/z"#,
        ] {
            assert!(forms.contains(printed), "{printed}");
        }
    }

    #[test]
    fn a_key_is_known_by_each_line_that_is_long_enough() {
        let forms = of("head\r\n  body+1\n},\n");
        assert!(["head", "body+1", "body%2B1"].iter().all(|form| forms.contains(*form)));
        assert!(forms.iter().all(|form| form.contains("head") || form.contains("body")));
    }

    #[test]
    fn plain_text_has_one_form() {
        assert_eq!(of("hf_abc-123").len(), 1);
    }
}
