//! Passwords such as `ab{#x#}cd`, which are read as templates though they may not be meant as one.

use std::sync::Mutex;

use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::base::sync::lock;
use crate::base::value::Value;

const MARKS: [(&str, &str); 3] = [("{{", "}}"), ("{%", "%}"), ("{#", "#}")];
/// An inventory may have such a password for each host.
const MOST_HINTS: usize = 3;

/// Each secret that is a template.
static TEMPLATED: Mutex<Vec<Templated>> = Mutex::new(Vec::new());

struct Templated {
    name: String,
    value: Value,
    /// Whether it looks like a password more than like a template.
    is_doubtful: bool,
}

/// What distgl gives a password to.
#[derive(Clone, Copy)]
pub enum Purpose {
    Login,
    Sudo,
    Mount,
}

impl Purpose {
    pub(super) const ALL: [Self; 3] = [Self::Login, Self::Sudo, Self::Mount];

    /// The variables that hold this password, strongest first.
    pub fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Login => &["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"],
            Self::Sudo => &["ansible_sudo_pass", "ansible_become_pass", "ansible_become_password"],
            Self::Mount => &["mount_password"],
        }
    }
}

/// Whether all of `text` is a template, as in `{{ vault_password }}`.
pub(super) fn is_whole(text: &str) -> bool {
    let text = text.trim();
    let is_enclosed = MARKS[..2].iter().any(|(open, _)| text.starts_with(open))
        && MARKS[..2].iter().any(|(_, close)| text.ends_with(close));
    is_enclosed && text.contains([' ', '_', '.', '('])
}

/// `is_password` is set for distgl's own. Other secrets, such as `Bearer {{ token }}`, often hold
/// a template on purpose.
pub(super) fn notice(name: &str, value: &Value, is_password: bool) {
    let Some(text) = value.as_str().filter(|_| is_password || secrets::is_suggested_by(name))
    else {
        return;
    };
    let looks_written = text.contains("{{ ") && text.contains(" }}");
    let is_doubtful = !is_whole(text) && (is_password || !looks_written);
    if is_doubtful {
        secrets::register(text);
    }
    // Masking the text around a variable would hide the `Bearer` of `Bearer {{token}}` everywhere.
    if is_doubtful && (is_password || !text.contains("{{")) {
        let literal = literal_parts(text);
        secrets::register(&literal.concat());
        literal.into_iter().filter(|_| is_password).for_each(secrets::register);
    }
    lock(&TEMPLATED).push(Templated { name: name.to_owned(), value: value.clone(), is_doubtful });
}

/// What stands outside the template's marks.
fn literal_parts(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some((start, close)) =
        MARKS.iter().filter_map(|(open, close)| Some((text.find(open)?, close))).min()
    {
        parts.push(&text[..start]);
        text = text[start + 2..].split_once(close).map_or("", |(_, rest)| rest);
    }
    parts.push(text);
    parts
}

impl Templated {
    fn diagnostic(&self, consequence: &str) -> Diagnostic {
        let name = &self.name;
        Diagnostic::about(&self.value, format!("`{name}` is read as a template, {consequence}"))
            .hint(format!("to keep it as typed, set it in a YAML file as {name}: !unsafe '...'"))
    }
}

/// What to say in place of the error in rendering `value`, which could show a part of a password.
pub fn explain_template_error(value: &Value) -> Option<Diagnostic> {
    let templated = lock(&TEMPLATED);
    let password = templated.iter().find(|each| each.is_doubtful && each.value == *value)?;
    Some(password.diagnostic("which has an error or an undefined variable"))
}

/// Called when a password was refused. Warns if templating may have changed it.
pub fn hint_at_unsafe(purpose: Purpose) {
    let templated = lock(&TEMPLATED);
    let is_used = |each: &&Templated| purpose.variables().contains(&each.name.as_str());
    let used: Vec<_> =
        templated.iter().filter(is_used).filter_map(|each| each.value.as_str()).collect();
    let is_named = |each: &&Templated| used.iter().any(|template| template.contains(&each.name));
    let doubtful = templated.iter().filter(|each| each.is_doubtful);
    for password in doubtful.filter(|each| is_used(each) || is_named(each)).take(MOST_HINTS) {
        password.diagnostic("which changes it").warn_despite_no_log();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literal_parts_are_what_rendering_keeps() {
        assert_eq!(literal_parts("ab{#x#}cd{{ y }}e{%f"), ["ab", "cd", "e", ""]);
    }
}
