//! Paths on a host, as text. A trailing slash counts, as it does in Ansible's arguments.

/// What comes after the last slash.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What comes before the last slash, or `.` if there is none.
pub fn parent(path: &str) -> &str {
    match path.rsplit_once('/').map(|(parent, _)| parent.trim_end_matches('/')) {
        Some("") => "/",
        Some(parent) => parent,
        None => ".",
    }
}

/// An absolute `below` stands alone, and an empty one adds nothing.
pub fn join(folder: &str, below: &str) -> String {
    match below {
        "" => folder.to_owned(),
        _ if below.starts_with('/') || folder.is_empty() => below.to_owned(),
        _ => format!("{}/{below}", folder.trim_end_matches('/')),
    }
}

/// Keeps the root.
pub fn without_trailing_slash(path: &str) -> &str {
    match path.trim_end_matches('/') {
        "" if !path.is_empty() => "/",
        trimmed => trimmed,
    }
}

/// A form that no program takes for an option.
pub fn as_operand(path: &str) -> String {
    if path.starts_with('-') { format!("./{path}") } else { path.to_owned() }
}

/// Whether `name` matches a shell pattern, in which `*` also matches slashes.
pub fn matches(pattern: &str, name: &str) -> bool {
    let mut symbols: Vec<char> = pattern.chars().collect();
    symbols.dedup_by(|one, other| (*one, *other) == ('*', '*'));
    // A bracket that is never closed is plain text.
    glob::Pattern::new(&String::from_iter(symbols)).map_or(pattern == name, |it| it.matches(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_survives() {
        assert_eq!([parent("/a"), without_trailing_slash("//"), parent("a")], ["/", "/", "."]);
        assert_eq!([join("/", "a"), join("/a", "/b"), join("/a/", "")], ["/a", "/b", "/a/"]);
    }
}
