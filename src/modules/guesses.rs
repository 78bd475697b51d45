//! Early answers that may be outdated. A task plans from them to save a round trip, and nothing
//! comes of that plan until the host has confirmed each one. So a wrong guess only costs time.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared, ready};
use indexmap::IndexMap;

use super::Occasion;
use super::question::{Answer, Question};
use crate::remote::{Executor, Result};

const MOST_PER_OCCASION: usize = 16;
/// An earlier task may have removed the dead mount that a guess hangs on.
const PATIENCE: Duration = Duration::from_millis(300);

type Asking = Shared<LocalBoxFuture<'static, Result<Answer>>>;
/// By the question's key.
type Sheet = Rc<RefCell<HashMap<String, (Rc<Question>, Asking)>>>;

/// An answer that a plan took without asking for it.
pub struct Premise {
    pub question: Rc<Question>,
    pub answer: Answer,
    /// If not, it was read ahead and nothing has happened since.
    pub is_guess: bool,
}

/// Those of one host, in the order of the turns to come.
#[derive(Default)]
pub struct Guesses(RefCell<IndexMap<Occasion, Sheet>>);

/// One plan's way to the guesses.
#[derive(Default)]
pub struct Guesser {
    /// An early plan fills it, and the first plan of the real turn draws on it.
    sheet: RefCell<Option<Sheet>>,
    turn: Option<(Rc<Guesses>, Occasion)>,
    premises: RefCell<Vec<Premise>>,
    was_cut_short: Cell<bool>,
    /// The cheap questions of this turn, which its next round is likely to repeat.
    asked: RefCell<Vec<Rc<Question>>>,
    /// Asked in this turn, before the plan wants them.
    repeated: RefCell<HashMap<String, Asking>>,
}

impl Guesses {
    pub fn ahead_of(&self, occasion: Occasion) -> Guesser {
        let sheet = Rc::clone(self.0.borrow_mut().entry(occasion).or_default());
        Guesser { sheet: Some(sheet).into(), ..Guesser::default() }
    }

    pub fn in_turn(self: &Rc<Self>, occasion: &Occasion) -> Guesser {
        let mut sheets = self.0.borrow_mut();
        let found = sheets.shift_remove_full(occasion);
        // Those before it were for turns that never came. A loop's later items are added last.
        if let (Some((place, ..)), 0) = (&found, occasion.item) {
            sheets.extract_if(..*place, |it, _| it.host == occasion.host).for_each(drop);
        }
        Guesser {
            sheet: found.map(|(.., sheet)| sheet).into(),
            turn: Some((Rc::clone(self), occasion.clone())),
            ..Guesser::default()
        }
    }

    fn after(&self, occasion: &Occasion) -> Option<Sheet> {
        let sheets = self.0.borrow();
        let next_task = || sheets.iter().find(|(it, _)| it.host == occasion.host).map(|it| it.1);
        sheets
            .get(&Occasion { item: occasion.item + 1, ..occasion.clone() })
            .or_else(next_task)
            .cloned()
    }
}

impl Guesser {
    /// For an early plan.
    pub(super) fn keep(&self, question: &Rc<Question>, answer: &Answer) {
        let sheet = self.sheet.borrow();
        let Some(mut sheet) = sheet.as_deref().map(RefCell::borrow_mut) else { return };
        if question.is_cheap(answer) && sheet.len() < MOST_PER_OCCASION {
            let known = ready(Ok(Rc::clone(answer))).boxed_local().shared();
            sheet.insert(question.key.clone(), (Rc::clone(question), known));
        }
    }

    pub(super) async fn guess(&self, question: &Question) -> Option<Answer> {
        let asking = self.sheet.borrow().as_ref()?.borrow().get(&question.key)?.1.clone();
        let answer = tokio::time::timeout(PATIENCE, asking).await.ok()?.ok()?;
        (self.sheet.borrow().is_some() && question.is_cheap(&answer)).then_some(answer)
    }

    pub(super) fn rely_on(&self, premise: Premise) {
        self.premises.borrow_mut().push(premise);
    }

    pub(super) fn note_asked(&self, question: &Rc<Question>, answer: &Answer) {
        let mut asked = self.asked.borrow_mut();
        let is_new = asked.iter().all(|it| it.key != question.key);
        if is_new && asked.len() < MOST_PER_OCCASION && question.is_cheap(answer) {
            asked.push(Rc::clone(question));
        }
    }

    /// Before a plan does what cannot be thrown away. False if it rests on a guess, and must end.
    pub(super) fn stop(&self) -> bool {
        self.sheet.take();
        self.repeated.take();
        self.was_cut_short.set(self.premises.borrow().iter().any(|it| it.is_guess));
        !self.was_cut_short.get()
    }

    /// Ends the guessing. Also tells whether `stop` has spoilt the plan.
    pub(super) fn take_premises(&self) -> (Vec<Premise>, bool) {
        self.sheet.take();
        (self.premises.take(), self.was_cut_short.take())
    }

    /// Has the next turn's guesses asked again, as soon as the change with this number has ended.
    pub fn renew_next(&self, executor: &Arc<Executor>, change: u32) {
        let next = self.turn.as_ref().and_then(|(guesses, occasion)| guesses.after(occasion));
        let Some(sheet) = next else { return };
        for (question, asking) in sheet.borrow_mut().values_mut() {
            if Arc::ptr_eq(&question.executor, executor) {
                *asking = ask_now(question, Some(change));
            }
        }
    }

    /// The same for this turn's own questions. Those answers are no guesses: they follow its change.
    pub fn repeat_own(&self, executor: &Arc<Executor>, change: u32) {
        let own = self.asked.take().into_iter().filter(|it| Arc::ptr_eq(&it.executor, executor));
        self.repeated.replace(own.map(|it| (it.key.clone(), ask_now(&it, Some(change)))).collect());
    }

    /// For a plan that must wait for the host anyway. Its guesses are asked again in the same trip.
    pub(super) fn renew_own(&self) {
        let Some(sheet) = self.sheet.take() else { return };
        let asked =
            |(key, (question, _)): (&String, &(_, _))| (key.clone(), ask_now(question, None));
        self.repeated.replace(sheet.borrow().iter().map(asked).collect());
    }

    pub(super) fn take_repeated(&self, question: &Question) -> Option<Asking> {
        self.repeated.borrow_mut().remove(&question.key)
    }

    pub(super) fn forget_repeated(&self) {
        self.repeated.take();
    }
}

fn ask_now(question: &Rc<Question>, after: Option<u32>) -> Asking {
    let asking = Rc::clone(question).ask(after).boxed_local().shared();
    tokio::task::spawn_local(asking.clone());
    asking
}
