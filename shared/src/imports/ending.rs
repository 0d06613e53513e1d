//! Ends an import: completes, halts, fails or cancels it, and adds up its figures.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::TryStreamExt;
use rowlift_rows::convert::Ambiguity;
use rowlift_rows::problem::{ProblemGroup, Reject, Tally};
use sqlx::Row;
use sqlx::types::Json;
use uuid::Uuid;

use super::deliveries::{self, Standing};
use super::figures::{Figures, Totals};
use super::plan::Failure;
use super::status::{Event, Status};
use super::{Import, expiry, recovery};
use crate::db::Tx;
use crate::error::is_contention;
use crate::sql::{literal, literal_or_null};
use crate::{App, stored};

/// The second half of the advisory lock that every chunk holds shared, and an ending exclusively.
pub const IMPORT_LOCK: i32 = -1;

const QUICKEST_POLL: Duration = Duration::from_millis(10);

const MOST_PROBLEMS: usize = 50;
const MOST_VALUES: usize = 20;
const MOST_LINES: usize = 10;

pub enum Ending {
    Finished,
    /// A check finishes with this as its finding.
    Refused(Failure),
    Failed(String),
    /// The file has two readings, and the user must choose.
    Unclear(Ambiguity),
    Cancelled,
}

/// Ends the import if it has nothing left to do or has too many rejected rows, and says whether it did. Two last
/// chunks do not see each other before their commits, so each calls this after its own, and so does the scheduler.
pub async fn settle(app: &App, id: Uuid) -> Result<bool> {
    let sums = format!(
        "SELECT count(*), coalesce(sum(rejected), 0), (SELECT count(*) FROM rowlift.undone_chunks WHERE import_id = '{id}'),
             EXISTS (SELECT FROM rowlift.leases WHERE import_id = '{id}' AND task = 'deliver' AND until > now())
         FROM rowlift.finished_chunks WHERE import_id = '{id}'"
    );
    let mut rows = app.db.run(&format!("{}; {sums}", Import::query(id))).await?;
    let sums = rows.pop().context("a count gave no row")?;
    let import = Import::found(id, rows.first())?;
    let (finished, rejected, undone): (i64, i64, i64) = (sums.try_get(0)?, sums.try_get(1)?, sums.try_get(2)?);
    let mut ending = match (import.status, &import.plan) {
        (Status::Undoing, _) if import.admitted && undone == finished => Ending::Finished,
        (Status::Checking | Status::Processing, Some(plan)) => {
            let halt = plan.halt(plan.settled.figures.rows.rejected + rejected as u64).filter(|_| !import.halt_lifted);
            match plan.failure.clone().or(halt) {
                Some(failure) => Ending::Refused(failure),
                None if finished == i64::from(plan.chunks) => Ending::Finished,
                None => return Ok(false),
            }
        }
        _ => return Ok(false),
    };
    let is_written = matches!(ending, Ending::Finished) && import.status == Status::Processing;
    if is_written && import.holds_secrets {
        if !import.is_within_reach(app).await {
            return Ok(false);
        }
        expiry::remove_secrets(app, id).await?;
    }
    if is_written && import.request.notify().is_some() {
        // Counting a large outbox takes a while, and the job that is emptying it calls this when it has done.
        if sums.try_get(3)? {
            return Ok(false);
        }
        let standing = Standing::read(app, id).await?;
        if !standing.counts.are_settled() {
            return Ok(false);
        }
        ending = standing.failure().map_or(ending, Ending::Failed);
    }
    end(app, id, Some(import.run), ending).await
}

/// Waits for the chunks that are being written, lets no others start, and records the ending. With a `run`, it does
/// nothing and gives false if the import has moved on since.
pub async fn end(app: &App, id: Uuid, run: Option<i32>, ending: Ending) -> Result<bool> {
    let mut tx = stop_chunks(app, id).await?;
    let import = Import::lock(&mut tx, id).await?;
    if run.is_some_and(|run| run != import.run || !import.status.is_under_way()) {
        tx.commit().await?;
        return Ok(false);
    }
    let is_undo = import.status == Status::Undoing;
    let (event, error, halted, question) = match ending {
        Ending::Finished => (Event::Finish, None, false, None),
        Ending::Refused(failure) if import.status == Status::Checking => {
            (Event::Finish, Some(failure.reason), false, None)
        }
        Ending::Refused(failure) => (Event::Fail, Some(failure.reason), failure.is_halt, None),
        Ending::Failed(reason) => (Event::Fail, Some(reason), false, None),
        Ending::Unclear(question) => (Event::Fail, Some(question.to_string()), false, Some(question)),
        Ending::Cancelled => (Event::Cancel, is_undo.then(|| "it was cancelled".into()), false, None),
    };
    let mut status = import.after(event)?.to_string();
    let repertoire = &app.db.repertoire;
    let mut error = error.map(|error| repertoire.shown(error.replace('\0', "")));
    if is_undo && event != Event::Finish {
        status = import.undo_from.clone().unwrap_or(status);
        error = error.map(|reason| format!("the undo stopped: {reason}"));
    }
    if is_undo && event == Event::Finish && import.request.notify().is_some() {
        deliveries::withdraw(&mut tx, id).await?;
    }
    let totals = match import.totals {
        Some(totals) if is_undo => totals,
        _ => add_up(&mut tx, id, import.plan.map(|plan| plan.settled).unwrap_or_default()).await?,
    };
    // A deliver job keeps its lease until its last requests are answered, so that the next one waits for these.
    let script = format!(
        "DELETE FROM rowlift.troubles WHERE import_id = '{id}';
         DELETE FROM rowlift.leases WHERE import_id = '{id}' AND (task <> 'deliver' OR until <= now());
         UPDATE rowlift.imports SET status = {}, error = {}, halted = {halted}, question = {}, totals = {},
             admitted = false, waits_on = NULL, waiting_for = NULL, ended_at = now()
         WHERE id = '{id}'",
        literal(&status),
        literal_or_null(error),
        literal_or_null(question.map(|question| repertoire.report(&question)).transpose()?),
        literal(&repertoire.report(&totals)?),
    );
    tx.commit_after(&script).await?;
    tracing::info!(import = %id, status, "import ended");
    Ok(true)
}

/// Rests for `time`, or until the import has ended. That question is cheap enough to be asked at each fiftieth of the
/// wait that began at `since`, which a summary is not.
pub async fn rest_until_ended(app: &App, id: Uuid, since: Instant, time: Duration) {
    let (until, ended) =
        (Instant::now() + time, format!("SELECT FROM rowlift.imports WHERE id = '{id}' AND ended_at IS NOT NULL"));
    loop {
        tokio::time::sleep_until(until.min(Instant::now() + QUICKEST_POLL.max(since.elapsed() / 50)).into()).await;
        // An error is for the caller's next summary to meet.
        if Instant::now() >= until || !app.in_time(1, app.db.run(&ended)).await.is_ok_and(|rows| rows.is_empty()) {
            return;
        }
    }
}

/// A transaction that holds the import's lock exclusively.
async fn stop_chunks(app: &App, id: Uuid) -> Result<Tx> {
    let lock = format!(
        "SET LOCAL lock_timeout = '5s'; SET LOCAL statement_timeout = 0;
         SELECT pg_advisory_xact_lock(lock_id, {IMPORT_LOCK}) FROM rowlift.imports WHERE id = '{id}';
         SET LOCAL lock_timeout = 0"
    );
    loop {
        match app.db.begin_with(&lock).await {
            // The holder may be frozen, with no scheduler there to notice.
            Err(error) if is_contention(&error) => recovery::end_stalled_sessions(app).await?,
            other => return Ok(other?.0),
        };
    }
}

async fn add_up(tx: &mut Tx, id: Uuid, mut totals: Totals) -> Result<Totals> {
    let query = "SELECT details, rejects FROM rowlift.finished_chunks WHERE import_id = $1 ORDER BY chunk";
    let mut chunks = sqlx::query_as::<_, (Json<Figures>, Option<Vec<u8>>)>(query).bind(id).fetch(tx.ready().await?);
    let mut tally = Tally::default();
    while let Some((Json(figures), rejects)) = chunks.try_next().await? {
        totals.figures += &figures;
        totals.finished_chunks += 1;
        if let Some(rejects) = rejects {
            stored::decode::<Vec<Reject>>(&rejects)?.iter().for_each(|reject| tally.add(reject));
        }
    }
    let (problems, truncated) = tally.finish();
    totals.problems_truncated |= truncated | merge(&mut totals.problems, problems);
    Ok(totals)
}

/// Adds the chunks' problems to the plan's, and says whether some had to be left out.
fn merge(groups: &mut Vec<ProblemGroup>, more: Vec<ProblemGroup>) -> bool {
    let mut truncated = false;
    for mut group in more {
        if let Some(same) = groups.iter().position(|old| (&old.column, &old.message) == (&group.column, &group.message))
        {
            let old = groups.remove(same);
            group.rows += old.rows;
            for value in old.values {
                match group.values.iter_mut().find(|new| new.value == value.value) {
                    Some(same) => (same.rows, _) = (same.rows + value.rows, same.lines.extend(value.lines)),
                    None => group.values.push(value),
                }
            }
        }
        for value in &mut group.values {
            value.lines.sort_unstable();
            value.lines.truncate(MOST_LINES);
        }
        group.values.sort_by_key(|value| (std::cmp::Reverse(value.rows), value.lines.first().copied()));
        truncated |= group.values.len() > MOST_VALUES;
        group.values.truncate(MOST_VALUES);
        groups.push(group);
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.rows));
    truncated |= groups.len() > MOST_PROBLEMS;
    groups.truncate(MOST_PROBLEMS);
    truncated
}
