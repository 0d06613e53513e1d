//! Tells workers what to do next, through apalis: on Redis, or inside one process.
//!
//! The queue is only a hint. PostgreSQL knows what is owed, so a job may be lost, repeated or late.

mod in_process;
mod on_redis;

use std::{panic::AssertUnwindSafe, sync::Arc, task::Poll, time::Duration};

use anyhow::Result;
use futures::{FutureExt, Stream, future::BoxFuture};
use serde::{Deserialize, Serialize};
use tokio::{sync::Semaphore, time::MissedTickBehavior};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

use self::{in_process::InProcess, on_redis::OnRedis};

/// How many jobs may wait. Far more than all imports' windows, far fewer than the 8,000 that wedge apalis-redis.
pub const MOST_WAITING: usize = 500;

/// How long running jobs get to finish after a stop. Docker Compose and Kubernetes are set to kill after 30 s.
const DRAIN: Duration = Duration::from_secs(25);

const RESTART_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Job {
    pub import: Uuid,
    pub task: Task,
    /// Sent by recovery.
    pub again: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Task {
    Plan,
    Chunk(u32),
    Undo(u32),
    Deliver,
}

#[derive(Clone)]
pub struct Queue(Arc<Backend>);

enum Backend {
    InProcess(InProcess),
    OnRedis(OnRedis),
}

/// Runs one job to its end. It cannot fail, because apalis would retry on a schedule of its own.
type Runner = Arc<dyn Fn(Job) -> BoxFuture<'static, ()> + Send + Sync>;

/// An apalis worker at work. Boxed, because inside an `async fn` the compiler cannot prove its type `Send`.
type Working = BoxFuture<'static, Result<(), apalis::prelude::WorkerError>>;

impl Queue {
    /// A queue that only this process sees. It serves one call of [`Queue::work`] at a time.
    pub fn in_process() -> Queue {
        Queue(Arc::new(Backend::InProcess(InProcess::default())))
    }

    /// Connects at first use, so that a Redis that is down stops no process from starting. Needs a tokio runtime.
    pub fn on_redis(url: &str, deployment: Uuid) -> Result<Queue> {
        Ok(Queue(Arc::new(Backend::OnRedis(OnRedis::new(url, deployment)?))))
    }

    /// Whether other processes see this queue.
    pub fn is_shared(&self) -> bool {
        matches!(*self.0, Backend::OnRedis(_))
    }

    /// Offers jobs to the workers. A failure is only logged: recovery sends again what was lost.
    pub async fn push(&self, jobs: Vec<Job>) {
        if jobs.is_empty() {
            return;
        }
        let pushed = match &*self.0 {
            Backend::InProcess(queue) => queue.push(jobs).await,
            Backend::OnRedis(queue) => queue.push(jobs).await,
        };
        if let Err(error) = pushed {
            tracing::warn!("could not queue jobs, which recovery will send again: {error}");
        }
    }

    /// How many jobs have not been started yet.
    pub async fn waiting(&self) -> Result<u64> {
        match &*self.0 {
            Backend::InProcess(queue) => Ok(queue.waiting()),
            Backend::OnRedis(queue) => queue.waiting().await,
        }
    }

    /// How many workers have shown a sign of life lately.
    pub async fn workers(&self) -> Result<u64> {
        match &*self.0 {
            Backend::InProcess(queue) => Ok(queue.is_worked().into()),
            Backend::OnRedis(queue) => queue.workers().await,
        }
    }

    /// Drops what Redis keeps of finished jobs and past workers. [`Queue::work`] does it too, now and then.
    pub async fn tidy(&self) -> Result<()> {
        match &*self.0 {
            Backend::InProcess(_) => Ok(()),
            Backend::OnRedis(queue) => queue.tidy().await,
        }
    }

    /// Runs `handler` on up to `slots` jobs at once until `stop`, then lets running jobs finish, within a deadline.
    /// Rides out restarts of Redis and panics of the handler.
    pub async fn work<H, F>(&self, slots: usize, handler: H, stop: CancellationToken)
    where
        H: Fn(Job) -> F + Clone + Send + Sync + 'static,
        F: Future<Output = ()> + Send + 'static,
    {
        let slots = slots.max(1);
        let running = TaskTracker::new();
        // Jobs outlive an apalis worker that has failed, so its successor's own limit would not be enough.
        let permits = Arc::new(Semaphore::new(slots));
        let runner: Runner = Arc::new({
            let running = running.clone();
            move |job| {
                let (handler, permits) = (handler.clone(), permits.clone());
                Box::pin(running.track_future(async move {
                    let _permit = permits.acquire().await;
                    if AssertUnwindSafe(async { handler(job).await }).catch_unwind().await.is_err() {
                        tracing::error!(import = %job.import, task = ?job.task, "a job panicked");
                    }
                }))
            }
        });
        let drained = async {
            self.keep_working(slots, runner, &stop).await;
            running.close();
            running.wait().await;
        };
        tokio::select! {
            () = drained => {}
            () = stop.cancelled().then(|()| tokio::time::sleep(DRAIN)) => {
                tracing::warn!(jobs = running.len(), "stopping with jobs unfinished; recovery will run them again");
            }
        }
    }

    /// Any error of Redis ends an apalis worker, so a new one takes its place.
    async fn keep_working(&self, slots: usize, runner: Runner, stop: &CancellationToken) {
        let mut complained = false;
        while !stop.is_cancelled() {
            let began = tokio::time::Instant::now();
            let ended = match &*self.0 {
                Backend::InProcess(queue) => queue.work(slots, runner.clone(), stop.clone()).await,
                Backend::OnRedis(queue) => queue.work(slots, runner.clone(), stop.clone()).await,
            };
            if let Err(error) = ended {
                let same_outage = complained && began.elapsed() < Duration::from_secs(5);
                if !same_outage {
                    tracing::warn!("lost the queue; trying again until it is back: {error}");
                }
                complained = true;
                stop.run_until_cancelled(tokio::time::sleep(RESTART_PAUSE)).await;
            }
        }
    }
}

/// Makes an apalis worker look for jobs every `period`. It yields nothing and only keeps a waker registered,
/// which apalis's own `poll_with_interval` fails to do after a slow reply.
fn ticker(period: Duration) -> impl Stream<Item = ()> + Send + Sync + Unpin + 'static {
    let mut ticks = tokio::time::interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    futures::stream::poll_fn(move |context| {
        while ticks.poll_tick(context).is_ready() {}
        Poll::Pending
    })
}
