//! Work on all nodes at once, and all the reasons for which it could not be done.

use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::sync::join_all;

/// Why a command did not do its work: each cause, and the exit code.
#[derive(Debug)]
pub struct Refusal {
    pub causes: Vec<Diagnostic>,
    pub code: Exit,
}

pub type Result<T> = std::result::Result<T, Refusal>;

impl From<Diagnostic> for Refusal {
    fn from(cause: Diagnostic) -> Self {
        Self { causes: vec![cause], code: Exit::ERROR }
    }
}

impl Refusal {
    /// An error if there is any cause.
    pub fn of_any(causes: Vec<Diagnostic>) -> Result<()> {
        if causes.is_empty() { Ok(()) } else { Err(Self { causes, code: Exit::ERROR }) }
    }
}

/// All values, or all causes, so that the user can mend every node at once.
pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut all) = (Vec::new(), Refusal { causes: Vec::new(), code: Exit::ERROR });
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(refusal) => {
                all.causes.extend(refusal.causes);
                all.code = all.code.max(refusal.code);
            }
        }
    }
    if all.causes.is_empty() { Ok(values) } else { Err(all) }
}

/// Does `work` for all items at once, and returns all values or all causes.
pub async fn on_all<I, T>(
    items: impl IntoIterator<Item = I>,
    work: impl AsyncFn(I) -> Result<T>,
) -> Result<Vec<T>> {
    gather(join_all(items.into_iter().map(|item| work(item))).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cause_is_kept_and_the_gravest_code_wins() {
        let down = Refusal { causes: vec![Diagnostic::new("down")], code: Exit::UNREACHABLE };
        let all = gather([Ok(1), Err(down), Err(Diagnostic::new("full").into())]).unwrap_err();
        assert_eq!(Vec::from_iter(all.causes.iter().map(|it| &it.message)), ["down", "full"]);
        assert_eq!(all.code, Exit::UNREACHABLE);
    }
}
