//! Answers that were read ahead on one host. A task that is planned early leaves its answers here,
//! and only that task's real turn finds them, once, while nothing can have outdated them.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};

use super::guesses::{Guesser, Guesses};
use super::question::Answer;
use crate::base::effects;
use crate::remote::Result;

/// Hosts also change by themselves.
const SHELF_LIFE: Duration = Duration::from_secs(2);
const LARGEST_KEPT: usize = 256 << 10;

/// One item of one task, for one host of the inventory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Occasion {
    /// The task's address.
    pub task: usize,
    pub host: Arc<str>,
    pub item: usize,
}

pub struct Readings {
    early: RefCell<HashMap<Occasion, Rc<Answers>>>,
    /// How many early plans have begun, which orders them.
    begun: Cell<u64>,
    /// The early plans before this one are older than a fresh reading.
    first_valid: Cell<u64>,
    /// The tasks that lost their answers to a fresh reading.
    overtaken: RefCell<HashSet<usize>>,
    /// The quiet period that all this belongs to.
    period: Cell<Option<u64>>,
    present_period: fn() -> Option<u64>,
    guesses: Rc<Guesses>,
}

/// The answers of one occasion.
struct Answers {
    number: u64,
    period: Option<u64>,
    since: Instant,
    by_question: RefCell<HashMap<String, Entry>>,
}

struct Entry {
    answer: Shared<LocalBoxFuture<'static, Result<Answer>>>,
    /// Asked by the early plan, and not yet by the real one.
    is_waiting: bool,
}

/// One plan's way to the answers.
pub struct Reader {
    readings: Rc<Readings>,
    answers: RefCell<Rc<Answers>>,
    is_early: bool,
    /// The early plans from this one on are sent together with this plan, not before it.
    first_companion: u64,
    pub(super) guesser: Guesser,
}

impl Default for Readings {
    fn default() -> Self {
        let (early, begun, first_valid, overtaken, period, guesses) = Default::default();
        let present_period = effects::quiet_period;
        Self { early, begun, first_valid, overtaken, period, present_period, guesses }
    }
}

impl Readings {
    pub fn ahead_of(self: &Rc<Self>, occasion: Occasion) -> Reader {
        let answers = self.no_answers();
        self.begun.set(self.begun.get() + 1);
        self.overtaken.borrow_mut().remove(&occasion.task);
        self.early.borrow_mut().insert(occasion.clone(), Rc::clone(&answers));
        self.reader(answers, true, self.guesses.ahead_of(occasion))
    }

    /// For an early plan whose answers are about to be outdated, and can only serve as guesses.
    pub fn guessing_at(self: &Rc<Self>, occasion: Occasion) -> Reader {
        let (since, by_question) = (Instant::now(), RefCell::default());
        let never_valid = Rc::new(Answers { number: 0, period: None, since, by_question });
        self.reader(never_valid, true, self.guesses.ahead_of(occasion))
    }

    pub fn in_turn(self: &Rc<Self>, occasion: &Occasion) -> Reader {
        let early = self.early.borrow_mut().remove(occasion);
        let answers = early.unwrap_or_else(|| self.no_answers());
        self.reader(answers, false, self.guesses.in_turn(occasion))
    }

    /// Whether a fresh reading has dropped what was read ahead for the task at this address.
    pub fn was_overtaken(&self, task: usize) -> bool {
        self.overtaken.borrow().contains(&task)
    }

    fn reader(self: &Rc<Self>, answers: Rc<Answers>, is_early: bool, guesser: Guesser) -> Reader {
        Reader {
            readings: Rc::clone(self),
            answers: answers.into(),
            is_early,
            first_companion: self.begun.get(),
            guesser,
        }
    }

    fn no_answers(&self) -> Rc<Answers> {
        let period = (self.present_period)();
        if self.period.replace(period) != period {
            self.early.borrow_mut().clear();
            self.overtaken.borrow_mut().clear();
        }
        let (number, since) = (self.begun.get(), Instant::now());
        Rc::new(Answers { number, period, since, by_question: RefCell::default() })
    }

    fn are_valid(&self, answers: &Answers) -> bool {
        answers.number >= self.first_valid.get()
            && answers.period.is_some()
            && answers.period == (self.present_period)()
            && answers.since.elapsed() < SHELF_LIFE
    }
}

impl Reader {
    pub(super) fn is_early(&self) -> bool {
        self.is_early
    }

    pub(super) fn is_outdated(&self) -> bool {
        !self.readings.are_valid(&self.answers.borrow())
    }

    /// Has every question asked anew.
    pub(super) fn forget(&self) {
        self.answers.replace(self.readings.no_answers());
    }

    /// Announces a fresh reading. It may see newer state than anything that was read before it,
    /// and no later task may go back behind that.
    pub(super) fn overtake(&self) {
        let readings = &self.readings;
        if self.first_companion > readings.first_valid.get() {
            readings.first_valid.set(self.first_companion);
            let mut early = readings.early.borrow_mut();
            let dropped = early.extract_if(|_, answers| answers.number < self.first_companion);
            readings.overtaken.borrow_mut().extend(dropped.map(|(occasion, _)| occasion.task));
        }
    }

    /// `ask` runs only if `question` has no valid answer, received or on its way. Also tells
    /// whether a real turn got the answer of its early plan.
    pub(super) async fn answer(
        &self,
        question: String,
        ask: impl Future<Output = Result<Answer>> + 'static,
    ) -> (Result<Answer>, bool) {
        if !self.is_early && self.is_fresh(&question) {
            self.overtake();
        }
        if self.is_outdated() {
            if self.is_early {
                return (ask.await, false);
            }
            self.forget();
        }
        let (shared, was_read_ahead) = {
            let answers = self.answers.borrow();
            let mut by_question = answers.by_question.borrow_mut();
            let entry = by_question.entry(question.clone()).or_insert_with(|| Entry {
                answer: ask.boxed_local().shared(),
                is_waiting: self.is_early,
            });
            (entry.answer.clone(), !self.is_early && std::mem::take(&mut entry.is_waiting))
        };
        let answer = shared.await;
        if answer.as_ref().is_ok_and(|answer| answer.1.stdout.len() > LARGEST_KEPT) {
            self.answers.borrow().by_question.borrow_mut().remove(&question);
        }
        (answer, was_read_ahead)
    }

    /// A real plan that has caught up with its early one only asks what that was about to ask.
    pub(super) fn is_fresh(&self, question: &str) -> bool {
        let answers = self.answers.borrow();
        let by_question = answers.by_question.borrow();
        let has_caught_up =
            || Rc::strong_count(&answers) > 1 && !by_question.values().any(|it| it.is_waiting);
        !self.readings.are_valid(&answers)
            || !(by_question.contains_key(question) || has_caught_up())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::remote::Output;

    thread_local!(static PERIOD: Cell<Option<u64>> = const { Cell::new(Some(0)) });

    fn readings() -> Rc<Readings> {
        Rc::new(Readings { present_period: || PERIOD.get(), ..Readings::default() })
    }

    fn occasion(task: usize, item: usize) -> Occasion {
        Occasion { task, host: "host".into(), item }
    }

    /// What `reader` learns while the host would answer `present`.
    fn ask(reader: &Reader, question: &str, present: u64) -> Option<u64> {
        let asking = async move { Ok(Rc::new((present.into(), Output::default()))) };
        reader.answer(question.to_owned(), asking).now_or_never()?.0.ok()?.0.as_u64()
    }

    #[test]
    fn an_early_answer_serves_its_own_turn_once() {
        let readings = readings();
        ask(&readings.ahead_of(occasion(1, 0)), "a", 1);
        let turn = readings.in_turn(&occasion(1, 0));
        assert_eq!(ask(&turn, "a", 2), Some(1));
        assert_eq!(ask(&readings.in_turn(&occasion(1, 0)), "a", 3), Some(3));
    }

    #[test]
    fn each_item_has_its_own_answer() {
        let readings = readings();
        for item in 0..3 {
            ask(&readings.ahead_of(occasion(1, item)), "a", item as u64);
        }
        let found = [0, 1, 2].map(|item| ask(&readings.in_turn(&occasion(1, item)), "a", 9));
        assert_eq!(found, [Some(0), Some(1), Some(2)]);
    }

    #[test]
    fn a_fresh_reading_of_anything_drops_older_answers() {
        let readings = readings();
        ask(&readings.ahead_of(occasion(1, 0)), "a", 1);
        ask(&readings.ahead_of(occasion(2, 0)), "result", 1);
        let turn = readings.in_turn(&occasion(1, 0));
        assert_eq!((ask(&turn, "flag", 2), ask(&turn, "a", 2)), (Some(2), Some(2)));
        assert!(readings.was_overtaken(2));
        assert_eq!(ask(&readings.in_turn(&occasion(2, 0)), "result", 3), Some(3));
    }

    #[test]
    fn the_task_that_starts_reading_ahead_drops_nothing() {
        let readings = readings();
        let first = readings.in_turn(&occasion(1, 0));
        ask(&readings.ahead_of(occasion(2, 0)), "b", 1);
        ask(&first, "a", 1);
        assert_eq!(ask(&readings.in_turn(&occasion(2, 0)), "b", 2), Some(1));
    }

    #[test]
    fn a_turn_that_catches_up_with_its_early_plan_drops_nothing() {
        let readings = readings();
        let unfinished = readings.ahead_of(occasion(1, 0));
        ask(&unfinished, "a", 1);
        ask(&readings.ahead_of(occasion(2, 0)), "c", 1);
        let turn = readings.in_turn(&occasion(1, 0));
        assert_eq!((ask(&turn, "a", 2), ask(&turn, "b", 2)), (Some(1), Some(2)));
        assert_eq!(ask(&unfinished, "b", 3), Some(2));
        assert_eq!(ask(&readings.in_turn(&occasion(2, 0)), "c", 3), Some(1));
    }

    #[test]
    fn an_effect_drops_all_answers_and_those_that_follow_it() {
        let readings = readings();
        let early = readings.ahead_of(occasion(1, 0));
        ask(&early, "a", 1);
        PERIOD.set(Some(1));
        ask(&early, "b", 2);
        let turn = readings.in_turn(&occasion(1, 0));
        assert_eq!((ask(&turn, "a", 3), ask(&turn, "b", 3)), (Some(3), Some(3)));
    }
}
