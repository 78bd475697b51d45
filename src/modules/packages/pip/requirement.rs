//! Whether an installed package meets a requirement such as `name[extra]>=1.2,<2`.

use std::cmp::Ordering;

pub fn is_met(requirement: &str, name: &str, version: &str) -> bool {
    let requirement = requirement.split(';').next().unwrap_or_default();
    let end = requirement.find(['[', '<', '>', '=', '!', '~', ' ']).unwrap_or(requirement.len());
    let (wanted, rest) = requirement.split_at(end);
    let clauses = rest.rsplit(']').next().unwrap_or_default().split(',').map(str::trim);
    let canonical = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
    canonical(wanted) == canonical(name)
        && clauses.filter(|clause| !clause.is_empty()).all(|clause| holds(clause, version))
}

fn holds(clause: &str, version: &str) -> bool {
    let bound = clause.trim_start_matches(['<', '>', '=', '!', '~']);
    let (operator, bound) = (&clause[..clause.len() - bound.len()], bound.trim());
    // A local label such as `+cpu` counts only where the requirement has one.
    let public = version.split('+').next().unwrap_or(version);
    let order = compare(if bound.contains('+') { version } else { public }, bound);
    let starts_with = |prefix: &str| format!("{public}.").starts_with(&format!("{prefix}."));
    let equal = bound.strip_suffix(".*").map_or(order.is_eq(), starts_with);
    match operator {
        "==" | "===" => equal,
        "!=" => !equal,
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "~=" => {
            order.is_ge() && bound.rsplit_once('.').is_some_and(|(start, _)| starts_with(start))
        }
        _ => false,
    }
}

fn compare(left: &str, right: &str) -> Ordering {
    sort_key(left).cmp(&sort_key(right))
}

/// The release's numbers, then the stage: development, pre-release, final or later.
fn sort_key(version: &str) -> (Vec<u64>, u8, &str) {
    let stage = version.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let release = version[..version.len() - stage.len()].split('.');
    let mut release: Vec<u64> = release.filter_map(|number| number.parse().ok()).collect();
    while release.last() == Some(&0) {
        release.pop();
    }
    let rank = match stage.chars().next() {
        Some('d') => 0,
        Some('a' | 'b' | 'c' | 'r') => 1,
        None => 2,
        Some(_) => 3,
    };
    (release, rank, stage)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_label_counts_only_where_it_is_asked_for() {
        assert!(is_met("torch==1.12.1", "torch", "1.12.1+cpu"));
        assert!(!is_met("torch==1.12.1+cu113", "torch", "1.12.1+cpu"));
    }

    #[test]
    fn every_clause_must_hold() {
        let verdicts = ["1.1", "1.2rc1", "1.2", "1.10", "2.0"]
            .map(|it| is_met("My_Lib[x]>=1.2,<2", "my-lib", it));
        assert_eq!(verdicts, [false, false, true, true, false]);
    }
}
