//! Sends again the plans and chunks that nobody is working on.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rowlift_shared::App;
use rowlift_shared::imports::Import;
use rowlift_shared::imports::recovery::{self, PATIENCE, Search};
use uuid::Uuid;

use crate::Duty;

pub const DUTY: Duty = Duty { name: "redispatch", schedule: "* * * * * *", pass: |app| Box::pin(on_schedule(app)) };

async fn on_schedule(app: &App) -> Result<()> {
    let is_backed_up = app.queue.waiting().await.context("cannot reach Redis")? > 0;
    if !app.queue.reaches_workers().await? || is_backed_up && app.queue.workers().await? == 0 {
        return Ok(());
    }
    // While jobs are waiting, one that has not started is likelier to be among them than lost.
    let patience = if is_backed_up { PATIENCE * 2 } else { PATIENCE };
    if app.queue.is_shared() {
        return send(app, Search::after(patience)).await;
    }
    // Jobs sent to this process's own worker are not sent by others, so it must be able to do them.
    let mut all_within_reach = Ok(());
    for id in recovery::running(app).await? {
        match Import::get(app, id).await?.require_means(app).await {
            Err(refusal) => all_within_reach = Err(refusal.into()),
            Ok(()) => send(app, Search { import: Some(id), ..Search::after(patience) }).await?,
        }
    }
    all_within_reach
}

async fn send(app: &App, search: Search) -> Result<()> {
    for (import, jobs) in run_once(app, search).await? {
        tracing::info!(%import, jobs, "sent jobs that nobody was working on");
    }
    Ok(())
}

/// Gives the number of jobs that it sent, by import.
pub async fn run_once(app: &App, search: Search) -> Result<BTreeMap<Uuid, u32>> {
    let jobs = recovery::lost_jobs(app, search).await?;
    let mut sent = BTreeMap::new();
    jobs.iter().for_each(|job| *sent.entry(job.import).or_default() += 1);
    if !search.dry_run {
        app.queue.try_push(jobs).await.context("Redis does not take jobs")?;
    }
    Ok(sent)
}
