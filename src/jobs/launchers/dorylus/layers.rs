//! The widths of a model's layers, from the command line or from Dorylus's own file.

use std::path::Path;

use crate::base::diagnostic::Diagnostic;
use crate::input::text;
use crate::jobs::spec::Files;

pub enum Layers {
    Widths(Vec<u32>),
    /// On this machine, or else in the workspace.
    File(String),
}

impl Layers {
    pub(super) fn flag(&self) -> String {
        match self {
            Self::Widths(widths) => {
                format!("--layers={}", Vec::from_iter(widths.iter().map(u32::to_string)).join(","))
            }
            Self::File(path) => format!("--layerconfig={path}"),
        }
    }

    pub(super) fn file_in_workspace(&self) -> Option<String> {
        match self {
            Self::File(path) if !Path::new(path).exists() => Some(path.clone()),
            _ => None,
        }
    }

    pub(super) fn widths(&self, files: &Files) -> Result<Vec<u32>, Diagnostic> {
        let widths = match self {
            Self::Widths(widths) => widths.clone(),
            Self::File(path) if self.file_in_workspace().is_none() => {
                parse(path, &text::read(Path::new(path))?)?
            }
            Self::File(path) => {
                let problem = format!("{path} is neither on this machine nor in the workspace");
                parse(path, files.get(path).ok_or_else(|| Diagnostic::new(problem))?)?
            }
        };
        if widths.len() < 2 {
            return Err(Diagnostic::new(format!("{} needs at least two widths", self.flag()))
                .hint("the first is the number of features, and the last that of classes"));
        }
        Ok(widths)
    }
}

fn parse(path: &str, text: &str) -> Result<Vec<u32>, Diagnostic> {
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let width = |(number, line): (usize, &str)| {
        line.parse().ok().filter(|&width| width > 0).ok_or_else(|| {
            Diagnostic::new(format!("{path}, line {number}: `{line}` is no width"))
                .hint("each line has one number above 0")
        })
    };
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(width).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_has_one_width() {
        assert_eq!(
            parse("f", "\u{feff}602\r\n# hidden\r\n 128\r\n\r\n41").unwrap(),
            [602, 128, 41]
        );
        assert_eq!(
            parse("f", "602\n\n128,41\n").unwrap_err().message,
            "f, line 3: `128,41` is no width"
        );
    }
}
