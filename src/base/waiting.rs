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
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::diagnostic;

/// Only the pages that are used take memory.
const STACK_BYTES: usize = 64 << 20;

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
        // SAFETY: the coroutine borrows `work` and `waker`, and is dropped before them. Dropping
        // it while it waits unwinds its stack.
        let mut step =
            unsafe { Coroutine::with_stack_unchecked(stack.expect("memory for a stack"), poll) };
        let mut was_suspended = false;
        let polled = loop {
            let resumed = step.resume(());
            RUNNING.set(None);
            match resumed {
                CoroutineResult::Return(polled) => break polled,
                CoroutineResult::Yield(()) => was_suspended = true,
            }
            next_wake().await;
        };
        SPARE.set(Some(step.into_stack()));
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

/// Outside `apart` this blocks the thread, so there only another thread can end the wait.
pub fn wait<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(tokio::task::coop::unconstrained(future));
    let running = RUNNING.with_borrow(Clone::clone);
    let waker = match &running {
        Some(running) => running.waker.clone(),
        None => Arc::new(Parked(std::thread::current())).into(),
    };
    // The first round always suspends, so that `apart` learns of every wait.
    waker.wake_by_ref();
    loop {
        match &running {
            Some(running) => suspend(running),
            None => std::thread::park(),
        }
        if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return result;
        }
    }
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
        let waiting = pin!(async { assert_eq!(wait(receiver), Ok(7)) });
        let sending = pin!(async { sender.send(7).unwrap() });
        assert_eq!(tokio::join!(apart(waiting), apart(sending)), (true, false));
    }

    #[test]
    fn work_that_is_dropped_while_it_waits_frees_what_it_holds() {
        let shared = Arc::new(());
        let work = async {
            let _held = Arc::clone(&shared);
            wait(std::future::pending::<()>())
        };
        assert_eq!(apart(pin!(work)).now_or_never(), None);
        assert_eq!(Arc::strong_count(&shared), 1);
    }

    #[test]
    fn elsewhere_a_wait_blocks() {
        let (sender, receiver) = oneshot::channel();
        std::thread::spawn(|| sender.send(7));
        assert_eq!(wait(receiver), Ok(7));
    }
}
