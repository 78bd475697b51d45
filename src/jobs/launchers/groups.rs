//! Machines with one of two duties, named by the inventory's groups.

use crate::base::diagnostic::Diagnostic;
use crate::nodes::Login;

/// The nodes of `first`, then those of `second`. Any others are left out, with a warning.
pub fn in_order(logins: Vec<Login>, first: &str, second: &str) -> Result<Vec<Login>, Diagnostic> {
    if let Some(both) = logins.iter().find(|each| each.is_in(first) && each.is_in(second)) {
        return Err(Diagnostic::new(format!("{} is in both [{first}] and [{second}]", both.name))
            .hint("the two need machines of their own: keep it in one"));
    }
    require(&logins, first)?;
    let (mut chosen, others): (Vec<_>, Vec<_>) =
        logins.into_iter().partition(|each| each.is_in(first) || each.is_in(second));
    for Login { name, .. } in others {
        Diagnostic::new(format!("{name} takes no part: it is in neither [{first}] nor [{second}]"))
            .warn();
    }
    chosen.sort_by_key(|each| each.is_in(second));
    Ok(chosen)
}

pub fn require(logins: &[Login], group: &str) -> Result<(), Diagnostic> {
    if logins.iter().any(|each| each.is_in(group)) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("none of the selected hosts is in [{group}]"))
        .hint(format!("list one under [{group}] in the inventory, and within --limit")))
}
