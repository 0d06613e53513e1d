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

/// An import's first chunks, of which there are this many, count as express.
const EXPRESS_CHUNKS: u32 = 4;
pub const EXPRESS_SLOTS: usize = 2;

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

impl Task {
    /// All that a small import consists of. It passes the chunks of large ones, on slots of its own.
    fn is_express(self) -> bool {
        matches!(self, Task::Plan | Task::Deliver | Task::Chunk(..EXPRESS_CHUNKS) | Task::Undo(..EXPRESS_CHUNKS))
    }
}

#[derive(Clone)]
pub struct Queue {
    ordinary: Arc<Line>,
    express: Arc<Line>,
}

/// One apalis queue.
enum Line {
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
        let line = || Arc::new(Line::InProcess(InProcess::default()));
        Queue { ordinary: line(), express: line() }
    }

    /// Connects at first use, so that a Redis that is down stops no process from starting. Needs a tokio runtime.
    pub fn on_redis(url: &str, deployment: Uuid) -> Result<Queue> {
        let connection = on_redis::connect(url)?;
        let line = |name, tick| Arc::new(Line::OnRedis(OnRedis::new(connection.clone(), deployment, name, tick)));
        // A worker also looks for a job whenever it has finished one, so only a line's first jobs wait for a tick.
        Ok(Queue {
            ordinary: line("ordinary", Duration::from_millis(100)),
            express: line("express", Duration::from_millis(25)),
        })
    }

    /// Whether other processes see this queue.
    pub fn is_shared(&self) -> bool {
        matches!(*self.ordinary, Line::OnRedis(_))
    }

    /// Offers jobs to the workers. A failure is only logged: recovery sends again what was lost.
    pub async fn push(&self, jobs: Vec<Job>) {
        if let Err(error) = self.try_push(jobs).await {
            tracing::warn!("could not queue jobs, which recovery will send again: {error}");
        }
    }

    pub async fn try_push(&self, jobs: Vec<Job>) -> Result<()> {
        let (express, ordinary) = jobs.into_iter().partition(|job| job.task.is_express());
        tokio::try_join!(self.express.push(express), self.ordinary.push(ordinary)).map(drop)
    }

    /// How many jobs have not been started yet.
    pub async fn waiting(&self) -> Result<u64> {
        Ok(self.express.waiting().await? + self.ordinary.waiting().await?)
    }

    /// How many workers have shown a sign of life lately.
    pub async fn workers(&self) -> Result<u64> {
        Ok(self.express.workers().await?.max(self.ordinary.workers().await?))
    }

    /// Whether a job sent from this process can reach a worker. Noting one as sent that cannot would keep the
    /// processes that can send it from doing so.
    pub async fn reaches_workers(&self) -> Result<bool> {
        Ok(self.is_shared() || self.workers().await? > 0)
    }

    /// Drops what Redis keeps of finished jobs and past workers. [`Queue::work`] does it too, now and then.
    pub async fn tidy(&self) -> Result<()> {
        for line in [&self.express, &self.ordinary] {
            if let Line::OnRedis(line) = &**line {
                line.tidy().await?;
            }
        }
        Ok(())
    }

    /// Fails if Redis would not take jobs, as when it is full or read-only.
    pub async fn probe(&self) -> Result<()> {
        if let Line::OnRedis(line) = &*self.express {
            line.probe().await?;
        }
        self.tidy().await
    }

    /// Runs `handler` on up to `slots` jobs at once, and on [`EXPRESS_SLOTS`] more for small imports, until `stop`.
    /// Then lets running jobs finish, within a deadline. Rides out restarts of Redis and panics of the handler.
    pub async fn work<H, F>(&self, slots: usize, handler: H, stop: CancellationToken)
    where
        H: Fn(Job) -> F + Clone + Send + Sync + 'static,
        F: Future<Output = ()> + Send + 'static,
    {
        let running = TaskTracker::new();
        let runner = |slots| -> Runner {
            // Jobs outlive an apalis worker that has failed, so its successor's own limit would not be enough.
            let (permits, handler, running) = (Arc::new(Semaphore::new(slots)), handler.clone(), running.clone());
            Arc::new(move |job| {
                let (permits, handler) = (permits.clone(), handler.clone());
                Box::pin(running.track_future(async move {
                    let _permit = permits.acquire().await;
                    if AssertUnwindSafe(async { handler(job).await }).catch_unwind().await.is_err() {
                        tracing::error!(import = %job.import, task = ?job.task, "a job panicked");
                    }
                }))
            })
        };
        let slots = slots.max(1);
        let ordinary = self.ordinary.keep_working(slots, runner(slots), &stop);
        let express = self.express.keep_working(EXPRESS_SLOTS, runner(EXPRESS_SLOTS), &stop);
        let drained = async {
            tokio::join!(ordinary, express);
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
}

impl Line {
    async fn push(&self, jobs: Vec<Job>) -> Result<()> {
        match self {
            _ if jobs.is_empty() => Ok(()),
            Line::InProcess(line) => line.push(jobs).await,
            Line::OnRedis(line) => line.push(jobs).await,
        }
    }

    async fn waiting(&self) -> Result<u64> {
        match self {
            Line::InProcess(line) => Ok(line.waiting()),
            Line::OnRedis(line) => line.waiting().await,
        }
    }

    async fn workers(&self) -> Result<u64> {
        match self {
            Line::InProcess(line) => Ok(line.is_worked().into()),
            Line::OnRedis(line) => line.workers().await,
        }
    }

    /// Any error of Redis ends an apalis worker, so a new one takes its place.
    async fn keep_working(&self, slots: usize, runner: Runner, stop: &CancellationToken) {
        let mut complained = false;
        while !stop.is_cancelled() {
            let began = tokio::time::Instant::now();
            let ended = match self {
                Line::InProcess(line) => line.work(slots, runner.clone(), stop.clone()).await,
                Line::OnRedis(line) => line.work(slots, runner.clone(), stop.clone()).await,
            };
            if let Err(error) = ended {
                let same_outage = complained && began.elapsed() < Duration::from_secs(5);
                if !same_outage {
                    tracing::warn!("lost Redis; trying again until it is back: {error}");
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
