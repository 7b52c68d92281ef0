//! A client's waiters for each lock, in the order of their coming. Only the first competes, or each release would set
//! them all claiming.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::store::ledger::Subject;

/// Lets one waiter through, and holds what the one before it has left.
type Gate<T> = Arc<tokio::sync::Mutex<Option<T>>>;

/// For each lock that has waiters, how many they are and their gate.
type Waiters<T> = HashMap<Arc<Subject>, (usize, Gate<T>)>;

pub(super) struct Queues<T>(Mutex<Waiters<T>>);

impl<T> Queues<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// Waits until all earlier waiters have dropped their turn.
    pub async fn turn<'a>(&'a self, lock: &'a Arc<Subject>) -> Turn<'a, T> {
        let gate = {
            let mut queues = self.all();
            let (waiters, gate) = queues.entry(lock.clone()).or_default();
            *waiters += 1;
            gate.clone()
        };
        let _place = Place { queues: self, lock };
        Turn { left: gate.lock_owned().await, _place }
    }

    fn all(&self) -> MutexGuard<'_, Waiters<T>> {
        self.0.lock().expect("no panic under the lock")
    }
}

/// The front of a queue.
pub(super) struct Turn<'a, T> {
    /// What passes from one waiter to the next.
    pub left: tokio::sync::OwnedMutexGuard<Option<T>>,
    _place: Place<'a, T>,
}

/// Dropping the last place in a queue removes the queue.
struct Place<'a, T> {
    queues: &'a Queues<T>,
    lock: &'a Subject,
}

impl<T> Drop for Place<'_, T> {
    fn drop(&mut self) {
        let mut queues = self.queues.all();
        match queues.get_mut(self.lock) {
            Some((waiters @ 2.., _)) => *waiters -= 1,
            _ => _ = queues.remove(self.lock),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn waiters_that_give_up_let_the_next_through_and_leave_nothing() {
        let (name, id, lease, lock_key) = ("name".into(), "id".into(), Default::default(), String::new());
        let (queues, lock) = (Queues::new(), Arc::new(Subject { name, id, lease, elected: false, lock_key }));
        let mut first = queues.turn(&lock).now_or_never().unwrap();
        *first.left = Some("seat");
        assert!(queues.turn(&lock).now_or_never().is_none());
        let mut last = Box::pin(queues.turn(&lock));
        assert!((&mut last).now_or_never().is_none());
        drop(first);
        assert_eq!(*last.now_or_never().unwrap().left, Some("seat"));
        assert!(queues.all().is_empty());
    }
}
