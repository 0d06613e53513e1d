//! Finds work that nobody is doing. Whoever works on a job holds a lock that dies with its connection, or renews a
//! lease, so PostgreSQL alone can tell.

use std::time::Duration;

use anyhow::{Result, bail};
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row};
use uuid::Uuid;

use crate::App;
use crate::db::STALL;
use crate::queue::{Job, Task};
use crate::sql::literal_or_null;

/// How long a job may wait in the queue before it is sent again. A second copy does no harm, but costs a query.
pub const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Search {
    /// `Duration::MAX` finds only the jobs that were never sent.
    pub patience: Duration,
    pub import: Option<Uuid>,
    /// Leaves no note that the jobs were sent.
    pub dry_run: bool,
}

impl Search {
    pub fn after(patience: Duration) -> Search {
        Search { patience, import: None, dry_run: false }
    }
}

/// The caller sends them.
pub async fn lost_jobs(app: &App, search: Search) -> Result<Vec<Job>> {
    let patience = (search.patience < Duration::MAX).then(|| format!("{} ms", search.patience.as_millis()));
    let (patience, import, notes) = (literal_or_null(patience), literal_or_null(search.import), !search.dry_run);
    let query = format!(include_str!("lost_jobs.sql"), patience = patience, import = import, notes = notes);
    let job = |row: &PgRow| {
        let (import, task, chunk, again): (Uuid, String, Option<i32>, bool) = FromRow::from_row(row)?;
        let task = match (task.as_str(), chunk) {
            ("plan", _) => Task::Plan,
            ("deliver", _) => Task::Deliver,
            ("chunk", Some(chunk)) => Task::Chunk(chunk as u32),
            ("undo", Some(chunk)) => Task::Undo(chunk as u32),
            _ => bail!("{task} is not a job"),
        };
        Ok(Job { import, task, again })
    };
    app.db.run(&query).await?.iter().map(job).collect()
}

/// A task's name in `rowlift.leases` and `rowlift.troubles`.
pub fn task_name(task: Task) -> String {
    match task {
        Task::Plan => "plan".into(),
        Task::Deliver => "deliver".into(),
        Task::Chunk(chunk) => format!("chunk {chunk}"),
        Task::Undo(chunk) => format!("undo {chunk}"),
    }
}

/// Ends the sessions of frozen workers, and gives the imports that they held up. No time-out before PostgreSQL 17
/// ends a stalled `COPY`.
pub async fn end_stalled_sessions(app: &App) -> Result<Vec<Uuid>> {
    let query = "WITH stalled AS MATERIALIZED (
            SELECT DISTINCT a.pid, i.id FROM pg_stat_activity a
            JOIN pg_locks l ON l.pid = a.pid AND locktype = 'advisory' AND objsubid = 2 AND granted
            JOIN rowlift.imports i ON i.lock_id::oid = l.classid AND status IN ('checking', 'processing', 'undoing')
            WHERE a.datname = current_database() AND a.wait_event_type = 'Client' AND a.state_change < now() - $1)
        SELECT id FROM stalled WHERE pg_terminate_backend(pid)";
    let mut tx = app.db.begin().await?;
    let imports = sqlx::query_scalar(query).bind(STALL).fetch_all(tx.ready().await?).await?;
    tx.commit().await?;
    Ok(imports)
}

/// The imports that have their turn and have not ended.
pub async fn running(app: &App) -> Result<Vec<Uuid>> {
    let query = "SELECT id FROM rowlift.imports WHERE status IN ('checking', 'processing', 'undoing') AND admitted
        ORDER BY turn";
    let mut tx = app.db.begin().await?;
    let imports = sqlx::query_scalar(query).fetch_all(tx.ready().await?).await?;
    tx.commit().await?;
    Ok(imports)
}

/// The running imports that nobody has worked on for this long.
pub async fn idle(app: &App, time: Duration) -> Result<Vec<Uuid>> {
    let query = "SELECT id FROM rowlift.imports i WHERE status IN ('checking', 'processing', 'undoing') AND admitted
        AND rowlift.idle_since(i) <= now() - $1";
    let mut tx = app.db.begin().await?;
    let imports = sqlx::query_scalar(query).bind(time).fetch_all(tx.ready().await?).await?;
    tx.commit().await?;
    Ok(imports)
}

/// Returns once each lease has been renewed or has run out, so that the jobs of a worker that has just died are found.
pub async fn outwait_leases(app: &App) -> Result<()> {
    let held = async || -> Result<Vec<String>> {
        let leases = app.db.run("SELECT concat(holder, until) FROM rowlift.leases WHERE until > now()").await?;
        leases.iter().map(|lease| Ok(lease.try_get(0)?)).collect()
    };
    let at_first = held().await?;
    while held().await?.iter().any(|lease| at_first.contains(lease)) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}
