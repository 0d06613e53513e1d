//! Deletes what an import no longer needs. Its summary stays.

use std::time::Duration;

use anyhow::Result;
use uuid::Uuid;

use super::ending::{self, Ending};
use super::status::Status;
use super::{Import, rejected};
use crate::App;
use crate::error::{describe, is_contention, is_outage};

/// How long a file with secrets is kept for an import that has not completed.
pub const SECRETS_KEPT: Duration = Duration::from_secs(24 * 60 * 60);

/// Files that belong to no import may be an upload on its way in, so they stay this long, however short the age given.
const STRAYS_KEPT_AT_LEAST: Duration = Duration::from_secs(60);
/// They may also hold secrets, and the scheduler looks for them only once an hour.
const STRAYS_KEPT_AT_MOST: Duration = SECRETS_KEPT.saturating_sub(Duration::from_secs(60 * 60));

const NEGLECTED: &str =
    "nobody worked on it for 24 hours, and a file that holds secrets is kept no longer; import it again";

const UNDER_WAY: &str = "status IN ('checking', 'queued', 'processing', 'undoing')";

/// Which imports have been at rest for `$1`: ended ones, and uploads that nobody started.
fn at_rest() -> String {
    format!("NOT {UNDER_WAY} AND coalesce(ended_at, created_at) <= now() - $1")
}

/// The imports that [`expire`] would take.
pub async fn expirable(app: &App, age: Duration) -> Result<Vec<Import>> {
    select(app, &at_rest(), age).await
}

/// The imports whose files hold secrets and have had their time.
pub async fn with_old_secrets(app: &App, age: Duration) -> Result<Vec<Import>> {
    // From the upload, so that checking or resuming it again buys no time.
    let is_unused = format!("NOT {UNDER_WAY} OR rowlift.idle_since(i) <= now() - $1");
    select(app, &format!("holds_secrets AND created_at <= now() - $1 AND ({is_unused})"), age).await
}

async fn select(app: &App, condition: &str, age: Duration) -> Result<Vec<Import>> {
    let query = format!("SELECT {} FROM rowlift.imports i WHERE expired_at IS NULL AND {condition}", Import::COLUMNS);
    let mut tx = app.db.begin().await?;
    let imports = sqlx::query_as(sqlx::AssertSqlSafe(query)).bind(age).fetch_all(tx.ready().await?).await?;
    tx.commit().await?;
    Ok(imports)
}

/// Deletes the import's files, rejects and undo record if it has still been at rest for `age`, and gives the bytes
/// freed in the store. The caller sees to it that the files are within reach. Deliveries that are owed stay, for a
/// later import of their rows to send.
pub async fn expire(app: &App, id: Uuid, age: Duration) -> Result<Option<u64>> {
    let update = format!(
        "UPDATE rowlift.imports SET expired_at = now(), work = NULL, holds_secrets = false,
            plan = jsonb_set(plan, '{{sample}}', '[]'), ended_at = coalesce(ended_at, now()),
            status = CASE WHEN status IN ('uploaded', 'mapped') THEN 'cancelled' ELSE status END
         WHERE id = $2 AND expired_at IS NULL AND {}",
        at_rest()
    );
    let mut tx = app.db.begin().await?;
    if sqlx::query(sqlx::AssertSqlSafe(update)).bind(age).bind(id).execute(tx.ready().await?).await?.rows_affected()
        == 0
    {
        tx.commit().await?;
        return Ok(None);
    }
    let forget = format!(
        "UPDATE rowlift.finished_chunks SET rejects = NULL, undo = NULL WHERE import_id = '{id}';
         DELETE FROM rowlift.leases WHERE import_id = '{id}'"
    );
    tx.commit_after(&forget).await?;
    // If this fails, the files are found again as strays.
    Ok(Some(app.store.remove_all(id).await?))
}

/// Files in the store that no import of this database needs: those of an expired one, and uploads that were cut off
/// more than `age` ago, within limits.
pub async fn strays(app: &App, age: Duration) -> Result<Vec<Uuid>> {
    let (ids, times): (Vec<Uuid>, Vec<_>) = app.store.imports().await?.into_iter().unzip();
    let query = "SELECT id FROM unnest($1::uuid[], $2::timestamptz[]) stored (id, modified)
        LEFT JOIN rowlift.imports i USING (id)
        WHERE expired_at IS NOT NULL OR i.id IS NULL AND modified <= now() - $3 AND starts_with(right(id::text, 8), $4)";
    let mut tx = app.db.begin().await?;
    let query =
        sqlx::query_scalar(query).bind(ids).bind(times).bind(age.clamp(STRAYS_KEPT_AT_LEAST, STRAYS_KEPT_AT_MOST));
    let strays = query.bind(hex_mark(app)).fetch_all(tx.ready().await?).await?;
    tx.commit().await?;
    Ok(strays)
}

/// A random id that ends like the installation's own. Several databases may share one store, as they do by default,
/// and each must leave the others' files alone.
pub(super) fn new_id(app: &App) -> Uuid {
    const MARK: u128 = 0xffff_ffff;
    Uuid::from_u128(Uuid::new_v4().as_u128() & !MARK | app.db.deployment.as_u128() & MARK)
}

fn hex_mark(app: &App) -> String {
    format!("{:08x}", app.db.deployment.as_u128() as u32)
}

/// Removes the secrets of one of the imports [`with_old_secrets`], after failing it if it still needs them. Gives
/// false if it has moved on meanwhile.
pub async fn forget_secrets(app: &App, import: &Import) -> Result<bool> {
    let needs_file = import.status.is_under_way() && import.status != Status::Undoing;
    if needs_file && !ending::end(app, import.id, Some(import.run), Ending::Failed(NEGLECTED.into())).await? {
        return Ok(false);
    }
    remove_secrets(app, import.id).await.map(|()| true)
}

/// Deletes every file that holds a secret in clear, after saving the rejected rows without theirs. An outage puts it
/// off, as it would cost these rows.
pub async fn remove_secrets(app: &App, id: Uuid) -> Result<()> {
    let import = Import::get(app, id).await?;
    if import.holds_secrets && import.plan.is_some() {
        // Whoever else is at it has saved the rows before deleting the file that they come from.
        if let Err(error) = rejected::save(app, &import).await
            && app.store.size(id, rejected::SAVED).await.is_err()
        {
            if is_outage(&error) || is_contention(&error) {
                return Err(error);
            }
            tracing::warn!(import = %id, "the rejected rows are lost: {}", describe(&error));
        }
    }
    app.store.remove_except(id, &[rejected::SAVED]).await?;
    let tx = app.db.begin().await?;
    tx.commit_after(&format!("UPDATE rowlift.imports SET holds_secrets = false WHERE id = '{id}'")).await.map(drop)
}
