//! Two texts' differences in the unified format.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::udiff::UnifiedHunkHeader;
use similar::{DiffableStr, group_diff_ops};

const CONTEXT_LINES: usize = 3;
/// After this long the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

/// Calls one algorithm directly: `similar::TextDiff` chooses among six at run time, which
/// compiles to sixty copies of this one and megabytes of code.
pub fn diff(subject: &str, before: &str, after: &str) -> String {
    let (old, new) = (&before.tokenize_lines()[..], &after.tokenize_lines()[..]);
    let mut edits = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + PATIENCE);
    let Ok(()) = myers::diff_deadline(&mut edits, old, 0..old.len(), new, 0..new.len(), deadline);
    let mut text = format!("--- before: {subject}\n+++ after: {subject}\n");
    for hunk in group_diff_ops(edits.into_inner().into_inner().into_ops(), CONTEXT_LINES) {
        let _ = writeln!(text, "{}", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|edit| edit.iter_changes(old, new)) {
            let _ = write!(text, "{}{}", change.tag(), change.value());
            if !change.value().ends_with_newline() {
                text.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::diff;

    #[test]
    fn distant_changes_get_a_hunk_each() {
        let before = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";
        let after = "one\n2\n3\n4\n5\n6\n7\n8\n9\n10";
        assert_eq!(
            diff("f", before, after),
            "--- before: f\n+++ after: f\n@@ -1,4 +1,4 @@\n-1\n+one\n 2\n 3\n 4\n\
             @@ -7,4 +7,4 @@\n 7\n 8\n 9\n-10\n+10\n\\ No newline at end of file\n"
        );
    }

    #[test]
    fn a_new_file_is_all_additions() {
        assert_eq!(diff("f", "", "a\n"), "--- before: f\n+++ after: f\n@@ -0,0 +1 @@\n+a\n");
    }
}
