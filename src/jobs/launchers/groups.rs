//! Machines with one of two duties, named by the inventory's groups.

use crate::diagnostic::Diagnostic;
use crate::jobs::members::Member;

/// The members of `first`, then those of `second`. Any others are left out, with a warning.
pub fn in_order(
    members: Vec<Member>,
    first: &str,
    second: &str,
) -> Result<Vec<Member>, Diagnostic> {
    if let Some(both) = members.iter().find(|each| each.is_in(first) && each.is_in(second)) {
        return Err(Diagnostic::new(format!("{} is in both [{first}] and [{second}]", both.name))
            .hint("the two need machines of their own: keep it in one"));
    }
    require(&members, first)?;
    let (mut chosen, others): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|each| each.is_in(first) || each.is_in(second));
    for Member { name, .. } in others {
        Diagnostic::new(format!("{name} takes no part: it is in neither [{first}] nor [{second}]"))
            .warn();
    }
    chosen.sort_by_key(|each| each.is_in(second));
    Ok(chosen)
}

pub fn require(members: &[Member], group: &str) -> Result<(), Diagnostic> {
    if members.iter().any(|each| each.is_in(group)) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("none of the selected hosts is in [{group}]"))
        .hint(format!("list one under [{group}] in the inventory, and within --limit")))
}
