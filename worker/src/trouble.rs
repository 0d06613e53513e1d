//! What a job's failure means for its import: try again, or fail with the reason.

use std::io;

use anyhow::{Error, Result};
use rowlift_shared::catalog::Table;
use rowlift_shared::error::{Refusal, describe, from_postgres, is_contention, is_outage};
use rowlift_shared::imports::Import;
use rowlift_shared::imports::ending::{self, Ending};
use rowlift_shared::imports::plan::Work;
use rowlift_shared::imports::recovery::task_name;
use rowlift_shared::imports::summary::UndoFigures;
use rowlift_shared::queue::{Job, Task};
use rowlift_shared::store::StoreError;
use rowlift_shared::wording::listed;
use rowlift_shared::{App, refuse};
use sqlx::Row;
use uuid::Uuid;

use crate::lease::CalledOff;
use crate::plan::Unclear;
use crate::plan::before::Outdated;
use crate::run::Altered;
use crate::write::Moved;

const MOST_FAILURES: i32 = 5;

/// Higher than that, since crashes that have nothing to do with a job interrupt it too.
const MOST_INTERRUPTIONS: i32 = 10;

const INSUFFICIENT_PRIVILEGE: &str = "42501";

pub enum Next {
    Retry,
    Nothing,
}

fn in_words(task: Task) -> String {
    match task {
        Task::Plan => "reading the file".into(),
        Task::Deliver => "delivering notifications".into(),
        Task::Chunk(number) | Task::Undo(number) => format!("chunk {}", number + 1),
    }
}

/// Changes a job's counts, and gives its failures and interruptions.
async fn count(app: &App, job: Job, failures: i32, interruptions: i32) -> Result<(i32, i32)> {
    let upsert = format!(
        "SET LOCAL synchronous_commit = off;
         INSERT INTO rowlift.troubles AS t SELECT id, '{}', {failures}, greatest({interruptions}, 0)
         FROM rowlift.imports WHERE id = '{}' AND admitted
         ON CONFLICT (import_id, task) DO UPDATE
         SET failures = t.failures + {failures}, interruptions = greatest(t.interruptions + {interruptions}, 0)
         RETURNING failures, interruptions",
        task_name(job.task),
        job.import
    );
    let rows = app.db.run(&upsert).await?;
    rows.first().map_or(Ok((0, 0)), |row| Ok((row.try_get(0)?, row.try_get(1)?)))
}

/// A job that kills its worker cannot report that. So a job that is sent again counts as interrupted from its start
/// until [`reported`] says otherwise.
pub async fn starting(app: &App, job: Job) -> Result<()> {
    if job.again && count(app, job, 0, 1).await?.1 > MOST_INTERRUPTIONS {
        let task = in_words(job.task);
        let reason = format!("{task} was cut off {MOST_INTERRUPTIONS} times: its worker or its connection keeps dying");
        return Err(Refusal::Invalid(reason).into());
    }
    Ok(())
}

pub async fn reported(app: &App, job: Job) -> Result<()> {
    if job.again { count(app, job, 0, -1).await.map(drop) } else { Ok(()) }
}

/// `run` is the run that the job worked for, if it got as far as knowing.
pub async fn weigh(app: &App, job: Job, run: Option<i32>, error: Error) -> Result<Next> {
    let reason = describe(&error);
    if is_outage(&error)
        && !error.is::<StoreError>()
        && !matches!(error.downcast_ref(), Some(sqlx::Error::PoolTimedOut))
    {
        tracing::warn!("{} lost its connection: {reason}", in_words(job.task));
        return Ok(Next::Retry);
    }
    reported(app, job).await?;
    if error.is::<CalledOff>() {
        return Ok(Next::Nothing);
    } else if error.is::<Outdated>() {
        return Ok(Next::Retry);
    }
    if is_outage(&error) || is_contention(&error) || error.is::<Moved>() {
        tracing::warn!("{} will be tried again: {reason}", in_words(job.task));
        return Ok(Next::Retry);
    }
    let import = match Import::get(app, job.import).await {
        Err(error) if error.is::<Refusal>() => return Ok(Next::Nothing),
        import => import?,
    };
    if !import.status.is_under_way() || run.is_some_and(|run| run != import.run) {
        return Ok(Next::Nothing);
    }
    if matches!(job.task, Task::Plan | Task::Chunk(_))
        && let Err(refusal) = import.require_reach(app).await
    {
        tracing::warn!("{refusal}; leaving it alone");
        return Ok(Next::Nothing);
    }
    if matches!(error.downcast_ref(), Some(StoreError::Refused { .. })) && has_other_workers(app).await {
        tracing::warn!("{reason}; leaving import {} to the other workers", import.id);
        return Ok(Next::Nothing);
    }
    if error.is::<Altered>() && matches!(job.task, Task::Chunk(_)) && Work::renew_shapes(app, job.import).await? {
        return Ok(Next::Retry);
    }
    let local = error.downcast_ref::<io::Error>().map(io::Error::kind);
    let is_disk_full = local == Some(io::ErrorKind::StorageFull);
    let reason = match local {
        Some(_) if is_disk_full => format!("the disk is full [at TMPDIR or ROWLIFT_FILES: {reason}]; free some space"),
        Some(_) => format!("cannot use a file [at TMPDIR or ROWLIFT_FILES: {reason}]"),
        None => reason,
    };
    let ending = match error.downcast::<Unclear>() {
        Ok(Unclear(question)) => Ending::Unclear(question),
        Err(error) if lacks_privilege(&error) => {
            Ending::Failed(format!("{reason}; {}", grant_advice(app, &import).await?))
        }
        Err(error) if is_disk_full || error.is::<StoreError>() => {
            // A user of the dashboard is not told the place, so whoever runs the server must find it here.
            tracing::info!("{} failed: {reason}", in_words(job.task));
            Ending::Failed(reason)
        }
        Err(error) if error.is::<Refusal>() || error.is::<Altered>() => Ending::Failed(reason),
        Err(_) if count(app, job, 1, 0).await?.0 >= MOST_FAILURES => {
            Ending::Failed(format!("{} failed {MOST_FAILURES} times: {reason}", in_words(job.task)))
        }
        Err(_) => {
            tracing::warn!("{} failed and will be tried again: {reason}", in_words(job.task));
            return Ok(Next::Retry);
        }
    };
    ending::end(app, job.import, Some(import.run), ending).await?;
    Ok(Next::Nothing)
}

async fn has_other_workers(app: &App) -> bool {
    app.queue.is_shared() && app.queue.workers().await.is_ok_and(|workers| workers > 1)
}

/// What an undo would delete, restore and keep. It fails on a missing grant as the undo itself would.
pub async fn preview_undo(app: &App, id: Uuid) -> Result<UndoFigures> {
    match crate::undo::preview(app, id).await {
        Err(error) if lacks_privilege(&error) => {
            let import = Import::get(app, id).await?;
            let advice = grant_advice(app, &import).await?;
            refuse!("{}; {advice}", describe(&error))
        }
        figures => figures,
    }
}

fn lacks_privilege(error: &Error) -> bool {
    // A trigger may raise this code too, and then no grant helps.
    let denied = from_postgres(error).filter(|error| error.code() == INSUFFICIENT_PRIVILEGE);
    denied.is_some_and(|error| error.routine() != Some("exec_stmt_raise"))
}

/// PostgreSQL does not say which privilege it misses, and nobody would think of the system columns.
async fn grant_advice(app: &App, import: &Import) -> Result<String> {
    let target = &import.request.target;
    let mut advice = "grant that to the role of DATABASE_URL, and try again".to_owned();
    let mut tx = app.db.begin().await?;
    for name in [&target.table].into_iter().chain(target.lines.as_ref().map(|lines| &lines.table)) {
        // A role that may not even look at the table has been told enough.
        let Ok(Table { relation, .. }) = Table::named(&mut tx, name).await else { break };
        let lacking = relation.lacking_grants(&mut tx).await?;
        if !lacking.is_empty() {
            advice += &format!(". The role lacks {}", listed(lacking.iter().map(|grant| &grant.sql)));
        }
        if !relation.readable {
            advice += &format!(". rowlift also reads system columns, which GRANT SELECT ON {} includes", relation.sql);
        }
    }
    tx.rollback().await.map(|()| advice)
}
