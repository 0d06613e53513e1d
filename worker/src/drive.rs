//! Works on one import until it ends, with no other process needed: a worker and a scheduler in one.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rowlift_shared::App;
use rowlift_shared::error::{NoAnswer, Refusal, describe, is_outage};
use rowlift_shared::imports::recovery::{self, PATIENCE, Search};
use rowlift_shared::imports::{Import, admission, ending};
use rowlift_shared::queue::Queue;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::worker::Worker;

const TICK: Duration = Duration::from_millis(250);

/// Returns when the import is no longer under way, or on `stop`. While it waits its turn, it helps with whatever is
/// stuck ahead of it.
pub async fn drive(app: &App, id: Uuid, stop: CancellationToken) -> Result<()> {
    // A queue of its own, so that it takes on no work that it would abandon at its end.
    let done = stop.child_token();
    let worker = Worker::new(app.clone(), Queue::in_process(), false, done.clone());
    let working = tokio::spawn(worker.clone().work());
    let (mut told_of, mut searched_at) = (None, Instant::now());
    let result = loop {
        match app.in_time(1, look(app, &worker, id, &mut told_of, &mut searched_at)).await {
            Ok(true) => {}
            Err(error) if is_outage(&error) || error.is::<NoAnswer>() => {
                tracing::warn!(import = %id, "waiting: {}", describe(&error))
            }
            over => break over.map(drop),
        }
        if stop.run_until_cancelled(tokio::time::timeout(TICK, worker.news.notified())).await.is_none() {
            break Ok(());
        }
    };
    done.cancel();
    working.await?;
    if result.is_ok() {
        admission::hand_over(app).await?;
    }
    result
}

/// Sends the worker whatever is due, and says whether the import is still under way. `told_of` is the last import
/// ahead that the user has heard to be out of reach.
async fn look(
    app: &App,
    worker: &Worker,
    id: Uuid,
    told_of: &mut Option<Uuid>,
    searched_at: &mut Instant,
) -> Result<bool> {
    let mut first = Import::get(app, id).await?;
    if !first.status.is_under_way() {
        return Ok(false);
    }
    if !first.admitted {
        admission::admit(app).await?;
        first = Import::get(app, id).await?;
    }
    // Each waits on one that started before it or is running, so this ends.
    while let Some(ahead) = first.waits_on {
        first = Import::get(app, ahead).await?;
    }
    let is_idle = worker.is_idle() && worker.queue.waiting().await? == 0;
    if let Some(reason) = first.why_stranded(app).await {
        ensure!(first.id != id, Refusal::Conflict(reason));
        if told_of.replace(first.id) != Some(first.id) {
            tracing::warn!("cannot help with the import ahead: {reason}");
        }
        return Ok(true);
    }
    // The search goes through every chunk, so it is not repeated at each tick while there is work.
    if !is_idle && searched_at.elapsed() < PATIENCE {
        return Ok(true);
    }
    *searched_at = Instant::now();
    let patience = if is_idle && first.id == id { Duration::ZERO } else { PATIENCE };
    let jobs = recovery::lost_jobs(app, Search { import: Some(first.id), ..Search::after(patience) }).await?;
    if jobs.is_empty() && is_idle {
        recovery::end_stalled_sessions(app).await?;
        if ending::settle(app, first.id).await? {
            worker.news.notify_one();
        }
    }
    worker.queue.push(jobs).await;
    Ok(true)
}
