//! Lets code that is not `async`, such as a template, wait without holding up other hosts.
//!
//! `apart` polls a future on a stack of its own. A `wait` within it leaves that stack as it is,
//! and the engine's thread goes on with the others.

use std::cell::{Cell, RefCell};
use std::pin::{Pin, pin};
use std::ptr::NonNull;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

use super::diagnostic;

/// Only the pages that are used take memory.
const STACK_BYTES: usize = 64 << 20;

/// One poll, on its own stack.
struct Step(Option<Coroutine<(), (), Poll<()>, DefaultStack>>);

/// The poll that is running under `apart`.
#[derive(Clone)]
struct Running {
    yielder: NonNull<Yielder<(), ()>>,
    waker: Waker,
}

thread_local! {
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
    /// A poll that does not wait hands its stack on to the next.
    static SPARE: Cell<Option<DefaultStack>> = const { Cell::new(None) };
    static IS_ABANDONED: Cell<bool> = const { Cell::new(false) };
}

impl Step {
    /// `None` if it has stopped in a `wait`.
    fn resume(&mut self) -> Option<Poll<()>> {
        let outer = RUNNING.take();
        let resumed = self.0.as_mut()?.resume(());
        RUNNING.set(outer);
        let polled = resumed.as_return()?;
        SPARE.set(self.0.take().map(Coroutine::into_stack));
        Some(polled)
    }
}

impl Drop for Step {
    /// The release build cannot unwind a stack. So the poll runs to its end, and each `wait` fails.
    fn drop(&mut self) {
        if self.0.as_ref().is_some_and(|poll| !poll.done()) {
            let before = IS_ABANDONED.replace(true);
            self.resume();
            IS_ABANDONED.set(before);
        }
    }
}

/// Runs `work`, and says whether anything in it had to `wait`.
pub async fn apart(mut work: Pin<&mut dyn Future<Output = ()>>) -> bool {
    let waker = std::future::poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    let mut has_waited = false;
    loop {
        let stack = SPARE.take().map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
        let poll = |yielder: &Yielder<(), ()>, ()| {
            RUNNING.set(Some(Running { yielder: yielder.into(), waker: waker.clone() }));
            work.as_mut().poll(&mut Context::from_waker(&waker))
        };
        let stack = stack.expect("memory for a stack");
        // SAFETY: the coroutine borrows `work` and `waker`, and has ended before they are dropped.
        let mut step = Step(Some(unsafe { Coroutine::with_stack_unchecked(stack, poll) }));
        let mut was_suspended = false;
        let polled = loop {
            match step.resume() {
                Some(polled) => break polled,
                None => was_suspended = true,
            }
            next_wake().await;
        };
        has_waited |= was_suspended;
        match polled {
            Poll::Ready(()) => return has_waited,
            // A wake that was meant for another part of `work` may have been used up meanwhile.
            Poll::Pending if was_suspended => {}
            Poll::Pending => next_wake().await,
        }
    }
}

async fn next_wake() {
    let mut was_polled = false;
    std::future::poll_fn(|_| match std::mem::replace(&mut was_polled, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await
}

/// Whether a `wait` here lets other work go on.
pub fn is_apart() -> bool {
    RUNNING.with_borrow(Option::is_some)
}

/// Whether this work was dropped while it waited. It must then end, and change nothing more.
pub fn is_abandoned() -> bool {
    IS_ABANDONED.get()
}

/// `None` if the work is abandoned. Outside `apart` this blocks the thread, so there only another
/// thread can end the wait.
pub fn wait<T>(future: impl Future<Output = T>) -> Option<T> {
    let mut future = pin!(tokio::task::coop::unconstrained(future));
    let running = RUNNING.with_borrow(Clone::clone);
    let waker = match &running {
        Some(running) => running.waker.clone(),
        None => Arc::new(Parked(std::thread::current())).into(),
    };
    // The first round always suspends, so that `apart` learns of every wait.
    waker.wake_by_ref();
    while !is_abandoned() {
        match &running {
            Some(running) => suspend(running),
            None => std::thread::park(),
        }
        if !is_abandoned()
            && let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&waker))
        {
            return Some(result);
        }
    }
    None
}

fn suspend(running: &Running) {
    // SAFETY: `RUNNING` is set only while its coroutine runs, so this code is on that coroutine.
    let yielder = unsafe { running.yielder.as_ref() };
    diagnostic::without_stand_in(|| yielder.suspend(()));
    RUNNING.set(Some(running.clone()));
}

struct Parked(std::thread::Thread);

impl Wake for Parked {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn other_work_goes_on_while_one_waits() {
        let (sender, receiver) = oneshot::channel();
        let waiting = pin!(async { assert_eq!(wait(receiver), Some(Ok(7))) });
        let sending = pin!(async { sender.send(7).unwrap() });
        assert_eq!(tokio::join!(apart(waiting), apart(sending)), (true, false));
    }

    #[test]
    fn work_that_is_dropped_while_it_waits_ends_without_unwinding() {
        let mut waits = Vec::new();
        let work = async { waits.extend([(); 2].map(|()| wait(std::future::pending::<()>()))) };
        assert_eq!(apart(pin!(work)).now_or_never(), None);
        assert_eq!((waits, is_abandoned()), (vec![None, None], false));
    }

    #[test]
    fn elsewhere_a_wait_blocks() {
        let (sender, receiver) = oneshot::channel();
        std::thread::spawn(|| sender.send(7));
        assert_eq!(wait(receiver), Some(Ok(7)));
    }
}
