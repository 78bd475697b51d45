//! Answers from one host, kept while nothing can have outdated them. This is what makes reading
//! ahead safe: a task that is planned early only leaves answers here, and its real turn finds
//! them if it asks the very same questions.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};

use crate::effects;
use crate::remote::{Output, Result};

/// Hosts also change by themselves.
const SHELF_LIFE: Duration = Duration::from_secs(2);
const LARGEST_KEPT: usize = 256 << 10;

/// A primitive's result, and what it sent as output.
pub(super) type Answer = Rc<(serde_json::Value, Output)>;

#[derive(Default)]
pub struct Readings {
    answers: RefCell<HashMap<String, Shared<LocalBoxFuture<'static, Result<Answer>>>>>,
    /// The quiet period that the answers belong to, and when the first was asked for.
    taken: Cell<Option<(u64, Instant)>>,
}

impl Readings {
    /// `ask` runs only if `question` has no valid answer, received or on its way.
    pub(super) async fn answer(
        &self,
        question: String,
        ask: impl Future<Output = Result<Answer>> + 'static,
    ) -> Result<Answer> {
        let period = effects::quiet_period();
        if !self
            .taken
            .get()
            .is_some_and(|(taken, at)| Some(taken) == period && at.elapsed() < SHELF_LIFE)
        {
            self.answers.borrow_mut().clear();
            self.taken.set(period.map(|period| (period, Instant::now())));
        }
        if period.is_none() {
            return ask.await;
        }
        let shared = self
            .answers
            .borrow_mut()
            .entry(question.clone())
            .or_insert_with(|| ask.boxed_local().shared())
            .clone();
        let answer = shared.await;
        if !answer.as_ref().is_ok_and(|answer| answer.1.stdout.len() <= LARGEST_KEPT) {
            self.answers.borrow_mut().remove(&question);
        }
        answer
    }
}
