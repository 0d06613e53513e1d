//! Takes jobs from a queue, runs them, and sends the jobs that follow.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::FutureExt;
use futures::future::BoxFuture;
use rowlift_shared::App;
use rowlift_shared::error::describe;
use rowlift_shared::imports::status::Status;
use rowlift_shared::imports::{Import, admission, ending};
use rowlift_shared::queue::{Job, Queue, Task};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;
use uuid::Uuid;

use crate::lease::Lease;
use crate::run::{Run, Unclaimed};
use crate::trouble::{self, Next};
use crate::{chunk, deliver, plan, undo};

const FIRST_BACK_OFF: Duration = Duration::from_millis(50);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(2);
const MOST_RUNS_KEPT: usize = 32;

/// The worker role: runs the jobs of the application's queue until `stop`, then finishes the chunks that it has.
pub async fn serve(app: App, stop: CancellationToken) {
    Worker::new(app.clone(), app.queue, true, stop).work().await;
}

pub struct Worker {
    app: App,
    pub queue: Queue,
    /// It stays for as long as there is work, so it starts whichever import is next.
    is_resident: bool,
    stop: CancellationToken,
    runs: tokio::sync::Mutex<HashMap<Uuid, Arc<Run>>>,
    /// Jobs that are running or waiting to be tried again. A second copy of one is dropped.
    in_hand: Mutex<HashSet<(Uuid, Task)>>,
    /// Jobs that go on without a slot, so that they hold up no other import.
    slotless: TaskTracker,
    permits: plan::Permits,
    /// Something has happened that may have ended an import.
    pub news: Notify,
}

impl Worker {
    pub fn new(app: App, queue: Queue, is_resident: bool, stop: CancellationToken) -> Arc<Worker> {
        Arc::new(Worker {
            app,
            queue,
            is_resident,
            stop,
            runs: Default::default(),
            in_hand: Default::default(),
            slotless: TaskTracker::new(),
            permits: plan::Permits::default(),
            news: Notify::new(),
        })
    }

    /// Boxed, because a plain `async fn` is compiled in the crate that awaits it, with that crate's optimisation.
    #[inline(never)]
    pub fn work(self: Arc<Self>) -> BoxFuture<'static, ()> {
        Box::pin(self.work_until_stopped())
    }

    async fn work_until_stopped(self: Arc<Self>) {
        let worker = self.clone();
        self.queue.work(self.app.slots, move |job| worker.clone().take(job), self.stop.clone()).await;
        self.slotless.close();
        self.slotless.wait().await;
    }

    /// A deliver job does not count, as it waits for the chunks, whoever has them.
    pub fn is_idle(&self) -> bool {
        self.in_hand().iter().all(|(_, task)| *task == Task::Deliver)
    }

    fn in_hand(&self) -> MutexGuard<'_, HashSet<(Uuid, Task)>> {
        self.in_hand.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A chunk's first try runs in the queue's slot. Long jobs and later tries leave it free.
    async fn take(self: Arc<Self>, job: Job) {
        if !self.in_hand().insert((job.import, job.task)) {
            return;
        }
        let is_short = match job.task {
            Task::Chunk(_) | Task::Undo(_) => {
                self.run_of(job.import).await.ok().flatten().is_none_or(|run| !is_long(&run))
            }
            Task::Plan | Task::Deliver => false,
        };
        if is_short && matches!(self.try_once(job).await, Next::Nothing) {
            self.in_hand().remove(&(job.import, job.task));
            return;
        }
        self.slotless.clone().spawn(async move {
            let mut back_off = FIRST_BACK_OFF;
            let mut next = if is_short { Next::Retry } else { self.try_once(job).await };
            while matches!(next, Next::Retry)
                && self.stop.run_until_cancelled(tokio::time::sleep(back_off)).await.is_some()
            {
                back_off = (back_off * 2).min(LONGEST_BACK_OFF);
                let Ok(permit) = self.permits.retries.acquire().await else { break };
                // Delivering may take hours, and holds no connection meanwhile.
                let _permit = (job.task != Task::Deliver).then_some(permit);
                next = self.try_once(Job { again: true, ..job }).await;
            }
            self.in_hand().remove(&(job.import, job.task));
            self.news.notify_one();
        });
    }

    async fn try_once(&self, job: Job) -> Next {
        let attempt = async {
            let mut run = None;
            let result = AssertUnwindSafe(self.perform(job, &mut run)).catch_unwind().await;
            match result.unwrap_or_else(|_| Err(anyhow!("rowlift panicked, which is a fault of its own"))) {
                Ok(()) => trouble::reported(&self.app, job).await.map(|()| Next::Nothing),
                Err(error) => {
                    self.runs.lock().await.remove(&job.import);
                    let next = trouble::weigh(&self.app, job, run, error).await?;
                    self.after_an_ending().await.map(|()| next)
                }
            }
        };
        let next = attempt.instrument(tracing::info_span!("job", import = %job.import, task = ?job.task)).await;
        next.unwrap_or_else(|error| {
            tracing::warn!(import = %job.import, "cannot record a job's end: {}", describe(&error));
            Next::Retry
        })
    }

    /// `run` is set to the run that the job turns out to belong to.
    async fn perform(&self, job: Job, run: &mut Option<i32>) -> Result<()> {
        trouble::starting(&self.app, job).await?;
        match job.task {
            Task::Plan => self.plan(job, run).await,
            Task::Deliver => self.deliver(job, run).await,
            Task::Chunk(number) | Task::Undo(number) => {
                // What is kept of the import may be from before a resume, or from before its undo.
                for _ in 0..2 {
                    let Some(current) = self.run_of(job.import).await? else { return Ok(()) };
                    *run = Some(current.import.run);
                    let step = self.step(job, number, &current);
                    let done = if is_long(&current) { step.await } else { self.app.in_time(1, step).await };
                    let Err(error) = done else { break };
                    match error.downcast()? {
                        Unclaimed::Stale => self.runs.lock().await.remove(&job.import),
                        Unclaimed::Gone => break,
                    };
                }
                Ok(())
            }
        }
    }

    async fn plan(&self, job: Job, run: &mut Option<i32>) -> Result<()> {
        let import = Import::get(&self.app, job.import).await?;
        *run = Some(import.run);
        if !import.admitted || import.plan.is_some() || import.status == Status::Undoing {
            return Ok(());
        }
        import.require_reach(&self.app).await?;
        let Some(permit) = self.stop.run_until_cancelled(self.permits.to_plan(&import)).await else { return Ok(()) };
        let planning = async |lease: &Lease| plan::run(&self.app, job.import, lease, permit?).await;
        let Some(lanes) = self.leased(&import, job.task, planning).await? else { return Ok(()) };
        self.runs.lock().await.remove(&job.import);
        if import.request.notify().is_some() {
            self.queue.push(vec![Job { task: Task::Deliver, again: false, ..job }]).await;
        }
        let mut jobs: Vec<Job> =
            (0..lanes).map(|number| Job { task: Task::Chunk(number), again: false, ..job }).collect();
        if jobs.is_empty() {
            return self.settle(job.import).await;
        }
        // `rowlift import` shares its lanes with the workers, and takes back those that they leave waiting.
        if !self.is_resident
            && self.app.queue.is_shared()
            && self.app.queue.workers().await.is_ok_and(|workers| workers > 0)
        {
            self.app.queue.push(jobs.split_off(jobs.len().div_ceil(2))).await;
        }
        self.queue.push(jobs).await;
        Ok(())
    }

    async fn deliver(&self, job: Job, run: &mut Option<i32>) -> Result<()> {
        let import = Import::get(&self.app, job.import).await?;
        *run = Some(import.run);
        let is_due = import.status == Status::Processing && import.plan.is_some();
        let Some(settings) = import.request.notify().filter(|_| is_due) else { return Ok(()) };
        let send = async |lease: &Lease| deliver::run(&self.app, &import, settings, lease).await;
        let Some(()) = self.leased(&import, job.task, send).await? else { return Ok(()) };
        self.settle(job.import).await
    }

    /// One chunk of an import or of its undo, or all of an undo that is all or nothing.
    async fn step(&self, job: Job, number: u32, run: &Arc<Run>) -> Result<()> {
        let app = &self.app;
        let rejected = match (job.task, &run.undoing) {
            (Task::Undo(_), Some(undoing)) if is_long(run) => {
                let undo = async |lease: &Lease| undo::whole(app, run, undoing, lease).await;
                self.leased(&run.import, Task::Undo(0), undo).await?.ok_or(Unclaimed::Stale)?;
                return self.settle(job.import).await;
            }
            (Task::Undo(_), Some(undoing)) if number < run.steps() => {
                undo::step(app, run, undoing, number).await.map(|()| 0)?
            }
            (Task::Chunk(_), None) if is_long(run) => {
                let write = async |lease: &Lease| chunk::write(app, run, number, Some(lease)).await;
                self.leased(&run.import, job.task, write).await?.ok_or(Unclaimed::Stale)?
            }
            (Task::Chunk(_), None) => chunk::write(app, run, number, None).await?,
            _ => return Err(Unclaimed::Stale.into()),
        };
        let next = number + run.lanes;
        if next < run.steps() {
            let task = if run.undoing.is_some() { Task::Undo(next) } else { Task::Chunk(next) };
            self.queue.push(vec![Job { task, again: false, ..job }]).await;
        }
        // Only the end of a lane can complete the import, and only a rejected row can halt it.
        if next >= run.steps() || rejected > 0 && !run.import.halt_lifted {
            self.settle(job.import).await?;
        }
        Ok(())
    }

    /// None if the task is another worker's.
    async fn leased<T>(
        &self,
        import: &Import,
        task: Task,
        job: impl AsyncFnOnce(&Lease) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(lease) = Lease::acquire(&self.app, import, task, &self.stop).await? else { return Ok(None) };
        let result = job(&lease).await;
        let released = lease.release(&self.app).await;
        result.and_then(|value| released.map(|()| Some(value)))
    }

    async fn settle(&self, id: Uuid) -> Result<()> {
        if ending::settle(&self.app, id).await? {
            self.runs.lock().await.remove(&id);
            self.after_an_ending().await?;
        }
        Ok(())
    }

    async fn after_an_ending(&self) -> Result<()> {
        self.news.notify_one();
        if self.is_resident {
            admission::dispatch(&self.app).await?;
        }
        Ok(())
    }

    async fn run_of(&self, id: Uuid) -> Result<Option<Arc<Run>>> {
        let mut runs = self.runs.lock().await;
        if let Some(run) = runs.get(&id) {
            return Ok(Some(run.clone()));
        }
        let Some(run) = self.app.in_time(1, Run::load(&self.app, id)).await?.map(Arc::new) else { return Ok(None) };
        if runs.len() >= MOST_RUNS_KEPT {
            runs.clear();
        }
        runs.insert(id, run.clone());
        Ok(Some(run))
    }
}

fn is_long(run: &Run) -> bool {
    if run.undoing.is_some() { run.work.recipe.options.is_atomic() } else { chunk::needs_lease(run) }
}
