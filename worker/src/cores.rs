//! Keeps an import to as many inserting statements at a time as PostgreSQL has cores, and lets the earliest chunk go
//! first.
//!
//! Neighbouring chunks take the same index pages from each other, so each statement beyond the cores only costs time.
//! The other slots meanwhile prepare their chunks, or wait for their commits. In order, most keys arrive at the end of
//! their index, which is the quickest place and leaves its pages fuller. Updates hardly compete, and need no turn; nor
//! do appended rows, which are in no order.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rowlift_shared::db::Db;
use tokio::sync::oneshot;

/// A statement that takes longer than this is waiting for something other than a core.
const LONGEST_WAIT: Duration = Duration::from_millis(50);

/// Without a limit where their number is not known.
#[derive(Clone, Default)]
pub struct Cores {
    queue: Option<Arc<Mutex<Queue>>>,
    chunk: u32,
}

struct Queue {
    free: usize,
    waiting: BTreeMap<u32, oneshot::Sender<Core>>,
}

/// It passes to the next chunk when dropped.
pub struct Core(Arc<Mutex<Queue>>);

fn lock(queue: &Mutex<Queue>) -> MutexGuard<'_, Queue> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cores {
    pub fn of(db: &Db) -> Cores {
        let cores = std::thread::available_parallelism().ok().filter(|_| db.is_on_this_machine);
        cores.map_or_else(Cores::default, |cores| Cores::new(cores.get()))
    }

    fn new(free: usize) -> Cores {
        Cores { queue: Some(Mutex::new(Queue { free, waiting: BTreeMap::new() }).into()), chunk: 0 }
    }

    pub fn for_chunk(&self, chunk: u32) -> Cores {
        Cores { queue: self.queue.clone(), chunk }
    }

    /// For the last moment before a statement's rows are sent.
    pub async fn take(&self) -> Option<Core> {
        let (shared, (sender, turn)) = (self.queue.as_ref()?, oneshot::channel());
        {
            let mut queue = lock(shared);
            if queue.free > 0 {
                queue.free -= 1;
                return Some(Core(shared.clone()));
            }
            queue.waiting.retain(|_, waiting| !waiting.is_closed());
            queue.waiting.insert(self.chunk, sender);
        }
        tokio::time::timeout(LONGEST_WAIT, turn).await.ok()?.ok()
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        let mut queue = lock(&self.0);
        let Some((_, next)) = queue.waiting.pop_first() else { return queue.free += 1 };
        drop(queue);
        // If that chunk no longer waits, the core is dropped again.
        let _ = next.send(Core(self.0.clone()));
    }
}

#[cfg(test)]
mod tests {
    use futures::poll;
    use std::pin::pin;
    use std::task::Poll;

    use super::*;

    #[tokio::test]
    async fn a_core_passes_to_the_earliest_chunk_that_still_waits() {
        let cores = Cores::new(1);
        let [gone, early, late] = [1, 2, 3].map(|chunk| cores.for_chunk(chunk));
        let first = cores.take().await;
        let (mut late, mut early) = (pin!(late.take()), pin!(early.take()));
        assert!(
            poll!(&mut late).is_pending() && poll!(&mut early).is_pending() && poll!(pin!(gone.take())).is_pending()
        );
        drop(first);
        let Poll::Ready(Some(second)) = poll!(early) else { panic!("the earliest chunk did not get the core") };
        drop(second);
        assert!(late.await.is_some());
        assert_eq!(lock(cores.queue.as_ref().unwrap()).free, 1);
    }

    #[tokio::test]
    async fn a_statement_that_hangs_holds_nobody_up_for_long() {
        let cores = Cores::new(1);
        let _hanging = cores.take().await;
        assert!(cores.for_chunk(1).take().await.is_none());
    }
}
