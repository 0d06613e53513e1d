//! The queue of a process that has no Redis.

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use apalis::prelude::*;
use apalis_core::backend::dequeue::VecDequeBackend;
use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use super::{Job, MOST_WAITING, Runner, Working, ticker};

/// A push wakes the worker at once. This covers the one that comes while it first registers its waker.
const SAFETY_TICK: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct InProcess {
    backend: VecDequeBackend<Job>,
    /// What `backend` holds, which it does not tell. A job that already waits is not added again.
    waiting: Arc<Mutex<HashSet<Job>>>,
    worked: AtomicBool,
}

impl InProcess {
    pub async fn push(&self, mut jobs: Vec<Job>) -> Result<()> {
        let room = if self.is_worked() { usize::MAX } else { MOST_WAITING };
        {
            let mut waiting = self.waiting.lock().expect("no holder panics");
            jobs.retain(|job| waiting.len() < room && waiting.insert(*job));
        }
        Ok(self.backend.clone().push_bulk(jobs).await?)
    }

    pub fn waiting(&self) -> u64 {
        self.waiting.lock().expect("no holder panics").len() as u64
    }

    pub fn is_worked(&self) -> bool {
        self.worked.load(Ordering::Relaxed)
    }

    pub async fn work(&self, slots: usize, runner: Runner, stop: CancellationToken) -> Result<()> {
        self.worked.store(true, Ordering::Relaxed);
        let ended = self.worker(slots, runner, stop).await;
        self.worked.store(false, Ordering::Relaxed);
        Ok(ended?)
    }

    fn worker(&self, slots: usize, runner: Runner, stop: CancellationToken) -> Working {
        let waiting = self.waiting.clone();
        WorkerBuilder::new("in-process")
            .backend(self.backend.clone().poll_with_stream(ticker(SAFETY_TICK)))
            .concurrency(slots)
            .parallelize(tokio::spawn)
            .build(move |job: Job| {
                waiting.lock().expect("no holder panics").remove(&job);
                runner(job)
            })
            .run_until(stop.cancelled_owned().map(Ok::<(), WorkerError>))
            .boxed()
    }
}
