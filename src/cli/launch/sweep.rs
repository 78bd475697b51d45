//! `--sweep`: the launch line once for each combination of values.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::diagnostic::Diagnostic;
use crate::remote::quote;

const MOST_RUNS: usize = 1000;

/// One run's value for each name.
pub type Point = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Axis {
    name: String,
    values: Vec<String>,
}

pub fn parse_axis(text: &str) -> Result<Axis, &'static str> {
    let (name, values) = text.split_once('=').ok_or("expected NAME=VALUE,VALUE")?;
    let values = Vec::from_iter(values.split(',').map(|value| value.trim().to_owned()));
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) {
        Err("the name must be letters, digits, `_`, `-` and `.`")
    } else if values.iter().any(String::is_empty) {
        Err("a value is empty")
    } else {
        Ok(Axis { name: name.to_owned(), values })
    }
}

/// The last name changes fastest. `arguments` are all that were typed, and `code` is those of
/// them that a shell or a Python will read.
pub fn points(
    axes: &[Axis],
    arguments: &[String],
    code: &[String],
) -> Result<Vec<Point>, Diagnostic> {
    let (mut points, mut names) = (vec![Point::new()], BTreeSet::new());
    for Axis { name, values } in axes {
        let probe = Point::from([(name.clone(), String::new())]);
        let is_in = |words: &[String]| words.iter().any(|word| fill(word, &probe) != *word);
        if !names.insert(name) {
            return Err(Diagnostic::new(format!("--sweep names {name} twice")));
        }
        if !is_in(arguments) {
            return Err(Diagnostic::new(format!(
                "--sweep names {name}, and no argument has {{{name}}}"
            ))
            .hint(format!("write {{{name}}} where the value goes, as in --{name} {{{name}}}")));
        }
        if is_in(code) && values.iter().any(|value| quote(value) != *value) {
            return Err(Diagnostic::new(format!(
                "a value of {name} would be read as code in this command"
            ))
            .hint(format!("pass it as an argument of its own, or by --env NAME={{{name}}}")));
        }
        if points.len() * values.len() > MOST_RUNS {
            return Err(Diagnostic::new(format!("a sweep has at most {MOST_RUNS} runs")));
        }
        let mut longer = Vec::new();
        for point in &points {
            for value in values {
                longer.push(
                    point.clone().into_iter().chain([(name.clone(), value.clone())]).collect(),
                );
            }
        }
        points = longer;
    }
    Ok(points)
}

/// Other braces stay, and so does a shell's `${name}`. A value is never filled in itself.
pub fn fill(word: &str, point: &Point) -> String {
    let mut pieces = word.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    let mut follows_dollar = filled.ends_with('$');
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(name, rest)| Some([point.get(name)?, rest]));
        filled.extend(known.filter(|_| !follows_dollar).unwrap_or(["{", piece]));
        follows_dollar = piece.ends_with('$');
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(axes: &[&str], line: &str, is_code: bool) -> Result<Vec<String>, String> {
        let axes = Vec::from_iter(axes.iter().map(|axis| parse_axis(axis).unwrap()));
        let words = [line.to_owned()];
        let points = points(&axes, &words, &words[..usize::from(is_code)]);
        Ok(points.map_err(|it| it.message)?.iter().map(|point| fill(line, point)).collect())
    }

    #[test]
    fn each_combination_is_one_run_and_other_braces_stay() {
        let all = lines(&["a=1, 2", "b={a},y"], "{a}{b} ${a} {{c}}", false).unwrap();
        assert_eq!(all, ["1{a} ${a} {{c}}", "1y ${a} {{c}}", "2{a} ${a} {{c}}", "2y ${a} {{c}}"]);
    }

    #[test]
    fn a_sweep_that_would_not_do_what_it_says_is_refused() {
        let many = format!("a={}", ["1"; 1001].join(","));
        for (axes, line, problem) in [
            (&["a=1"][..], "${a} {b}", "no argument has {a}"),
            (&["a=1", "a=2"], "{a}", "twice"),
            (&["a=1,x;y"], "{a}", "read as code"),
            (&[many.as_str()], "{a}", "at most 1000"),
        ] {
            assert!(lines(axes, line, true).unwrap_err().contains(problem), "{problem}");
        }
        assert!(["a", "a=", "a=1,,2", "=1", "a b=1"].iter().all(|it| parse_axis(it).is_err()));
    }
}
