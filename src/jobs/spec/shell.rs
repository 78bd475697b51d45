//! Finds the pipelines in a shell's text, and what the failure of each would mean for the whole.
//!
//! It reads lists, groups, `if` and loops. It gives up on anything else rather than misread it.

use std::ops::Range;

use serde::Serialize;

use super::tokens::{Kind, Token};

const CLOSERS: [&str; 8] = [")", "}", "then", "elif", "else", "fi", "do", "done"];
const UNREAD: [&str; 6] = ["case", "function", "select", "coproc", "[[", "alias"];
const DEEPEST_NESTING: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stake {
    /// Nothing runs after its failure, so that is the job's.
    Decisive,
    /// Other commands run whether it fails or not, as in `a; b`.
    Overlooked,
    /// The text tests it, as in `a || b` and `if a`.
    Handled,
}

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub stages: Vec<Stage>,
    pub stake: Stake,
    /// It is a condition or runs in the background, so no exit code comes from it.
    pub is_aside: bool,
}

#[derive(Clone, Debug)]
pub struct Stage {
    pub span: Range<usize>,
    /// Without redirections. Empty for a group, an `if` or a loop.
    pub words: Vec<String>,
}

/// Inner pipelines come before the one that holds them.
pub fn pipelines(tokens: &[Token]) -> Option<Vec<Pipeline>> {
    let has_document = |token: &Token| {
        token.kind == Kind::Redirection && token.text.contains("<<") && !token.text.contains("<<<")
    };
    if tokens.iter().any(has_document) {
        return None;
    }
    let mut reader = Reader { tokens, next: 0, depth: 0, found: Vec::new() };
    reader.list()?;
    (reader.next == tokens.len()).then_some(reader.found)
}

struct Reader<'a> {
    tokens: &'a [Token],
    next: usize,
    depth: usize,
    found: Vec<Pipeline>,
}

impl Reader<'_> {
    fn sees(&self, texts: &[&str]) -> bool {
        self.tokens.get(self.next).is_some_and(|token| texts.iter().any(|text| token.is(text)))
    }

    fn take(&mut self, texts: &[&str]) -> bool {
        let is_there = self.sees(texts);
        self.next += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        self.take(&[text]).then_some(())
    }

    fn skip_line_ends(&mut self) {
        while self.take(&["\n"]) {}
    }

    fn weaken(&mut self, pipelines: Range<usize>, stake: Stake, is_aside: bool) {
        for pipeline in &mut self.found[pipelines] {
            pipeline.stake = pipeline.stake.max(stake);
            pipeline.is_aside |= is_aside;
        }
    }

    /// Reads commands up to a closing word, and returns the places of their pipelines in `found`.
    fn list(&mut self) -> Option<Range<usize>> {
        let (first, mut passed_over, mut exits_on_error) = (self.found.len(), 0..0, false);
        loop {
            self.skip_line_ends();
            if self.next == self.tokens.len() || self.sees(&CLOSERS) {
                return Some(first..self.found.len());
            }
            self.weaken(passed_over, Stake::Overlooked, false);
            let start = self.found.len();
            let last = self.alternatives()?;
            // Under `set -e` the shell ends when the last of `a && b` fails, and only then.
            passed_over = start..if exits_on_error { last } else { self.found.len() };
            exits_on_error |= self.depth == 0 && self.has_just_set_exit_on_error();
            if self.take(&["&"]) {
                self.weaken(start..self.found.len(), Stake::Overlooked, true);
            } else if !self.take(&[";", "\n"])
                && self.next < self.tokens.len()
                && !self.sees(&CLOSERS)
            {
                return None;
            }
        }
    }

    fn has_just_set_exit_on_error(&self) -> bool {
        let has_e = |word: &str, sign| word.starts_with(sign) && word.contains('e');
        let is_ever_unset = || self.tokens.iter().any(|it| has_e(&it.text, '+') || it.is("+o"));
        let words = self.found.last().map_or(&[][..], |last| &last.stages[0].words);
        matches!(words, [set, flags, ..] if set == "set" && has_e(flags, '-') && !is_ever_unset())
    }

    /// Reads pipelines joined by `&&` and `||`. Returns where the last one starts in `found`.
    fn alternatives(&mut self) -> Option<usize> {
        let first = self.found.len();
        loop {
            let start = self.found.len();
            self.pipeline()?;
            if self.take(&["||"]) {
                self.weaken(first..self.found.len(), Stake::Handled, false);
            } else if !self.take(&["&&"]) {
                return Some(start);
            }
            self.skip_line_ends();
        }
    }

    fn pipeline(&mut self) -> Option<()> {
        let (first, is_negated) = (self.found.len(), self.take(&["!"]));
        let mut stages = vec![self.stage()?];
        while self.take(&["|", "|&"]) {
            self.skip_line_ends();
            stages.push(self.stage()?);
        }
        self.found.push(Pipeline { stages, stake: Stake::Decisive, is_aside: false });
        if is_negated {
            self.weaken(first..self.found.len(), Stake::Handled, true);
        }
        Some(())
    }

    fn stage(&mut self) -> Option<Stage> {
        let first = self.next;
        if self.sees(&UNREAD) || self.sees(&CLOSERS) || self.depth > DEEPEST_NESTING {
            return None;
        }
        self.depth += 1;
        let is_compound = self.compound()?;
        self.depth -= 1;
        let mut words = Vec::new();
        while let Some(token) = self.tokens.get(self.next) {
            match token.kind {
                Kind::Redirection if self.tokens.get(self.next + 1)?.kind == Kind::Word => {
                    self.next += 1
                }
                Kind::Word if !is_compound => words.push(token.text.clone()),
                _ => break,
            }
            self.next += 1;
        }
        let own = &self.tokens[first..self.next];
        Some(Stage { span: own.first()?.span.start..own.last()?.span.end, words })
    }

    /// Reads a group, an `if` or a loop, and says whether one came.
    fn compound(&mut self) -> Option<bool> {
        if let [one, two, ..] = &self.tokens[self.next..]
            && one.is("(")
            && two.is("(")
            && one.span.end == two.span.start
        {
            return None; // Arithmetic, in which `|` means something else.
        }
        if self.take(&["("]) {
            self.list()?;
            self.expect(")")?;
        } else if self.take(&["{"]) {
            self.list()?;
            self.expect("}")?;
        } else if self.sees(&["if"]) {
            while self.take(&["if", "elif"]) {
                self.condition()?;
                self.expect("then")?;
                self.list()?;
            }
            if self.take(&["else"]) {
                self.list()?;
            }
            self.expect("fi")?;
        } else if self.take(&["while", "until"]) {
            self.condition()?;
            self.loop_body()?;
        } else if self.take(&["for"]) {
            while self.tokens.get(self.next)?.kind == Kind::Word {
                self.next += 1;
            }
            while self.take(&[";", "\n"]) {}
            self.loop_body()?;
        } else {
            return Some(false);
        }
        Some(true)
    }

    fn condition(&mut self) -> Option<()> {
        let pipelines = self.list()?;
        self.weaken(pipelines, Stake::Handled, true);
        Some(())
    }

    fn loop_body(&mut self) -> Option<()> {
        self.expect("do")?;
        let pipelines = self.list()?;
        self.weaken(pipelines, Stake::Overlooked, false);
        self.expect("done")
    }
}

#[cfg(test)]
mod tests {
    use super::super::tokens::split;
    use super::*;

    /// Each simple command's first word, with the first letter of its stake.
    fn stakes(source: &str) -> Option<String> {
        let mut all = Vec::new();
        for Pipeline { stages, stake, .. } in pipelines(&split(source)?)? {
            let programs = stages.iter().filter_map(|stage| stage.words.first());
            all.extend(programs.map(|program| format!("{program}:{}", &format!("{stake:?}")[..1])));
        }
        Some(all.join(" "))
    }

    #[test]
    fn only_what_ends_the_text_is_decisive() {
        assert_eq!(stakes("a; b && c | d;\n").unwrap(), "a:O b:D c:D d:D");
        assert_eq!(stakes("a & b").unwrap(), "a:O b:D");
        assert_eq!(stakes("(a; b) | c").unwrap(), "a:O b:D c:D");
        assert_eq!(stakes("for x in 1 2; do a; done").unwrap(), "a:O");
    }

    #[test]
    fn what_the_text_tests_is_handled() {
        assert_eq!(stakes("a && b || c").unwrap(), "a:H b:H c:D");
        assert_eq!(stakes("{ a | b; } >log || c").unwrap(), "a:H b:H c:D");
        assert_eq!(
            stakes("if a; then b; elif ! c; then d; else e; fi").unwrap(),
            "a:H b:D c:H d:D e:D"
        );
        assert_eq!(stakes("until a; do b; done").unwrap(), "a:H b:O");
    }

    #[test]
    fn set_e_makes_earlier_commands_decisive() {
        assert_eq!(
            stakes("a; set -eu; b | c; d && e; f").unwrap(),
            "a:O set:O b:D c:D d:O e:D f:D"
        );
        assert_eq!(stakes("set -e; a; set +e; b").unwrap(), "set:O a:O set:O b:D");
        assert_eq!(stakes("(set -e; a); b").unwrap(), "set:O a:O b:D");
    }

    #[test]
    fn other_forms_are_not_read() {
        let deep = "( ".repeat(10_000);
        for source in [
            "case x in a|b) c;; esac",
            "f() { a | b; }",
            "cat <<E\na | b\nE",
            "((1|2))",
            "[[ a || b ]]",
            "a |",
            "a )",
            "x=(a b)",
            "; a",
            &deep,
        ] {
            assert_eq!(stakes(source), None, "{source}");
        }
    }
}
