//! Locks, and waiting for many things at once.

use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::future::LocalBoxFuture;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs all at once, and returns their outputs in order. They are boxed, because `futures_util`
/// compiles its scheduler again for each type of future.
pub async fn join_all<F: Future>(futures: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let outputs = &RefCell::new(Vec::new());
    let mut boxed: Vec<LocalBoxFuture<'_, ()>> = Vec::new();
    for future in futures {
        let place = boxed.len();
        outputs.borrow_mut().push(None);
        boxed.push(Box::pin(async move {
            let output = future.await;
            outputs.borrow_mut()[place] = Some(output);
        }));
    }
    futures_util::future::join_all(boxed).await;
    let mut ordered = Vec::new();
    for output in outputs.take() {
        ordered.extend(output);
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn outputs_keep_their_order_when_the_first_waits_for_the_last() {
        let (sender, receiver) = &tokio::sync::watch::channel(false);
        let outputs = join_all((0..3).map(async |number| {
            match number {
                2 => drop(sender.send(true)),
                _ => drop(receiver.clone().wait_for(|sent| *sent).await),
            }
            number
        }));
        assert_eq!(outputs.await, [0, 1, 2]);
    }
}
