//! The target's `before`. It runs once the plan has found the file fit, and may change the rows that the plan has seen.

use anyhow::{Context, Result};
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::Recipe;
use rowlift_shared::sql::{commas, literal};
use sqlx::FromRow;

use super::publish::final_unless_passing;

/// `before` has committed, and the file has to be compared with what it left.
#[derive(Debug, thiserror::Error)]
#[error("the target's `before` has changed the table")]
pub struct Outdated;

/// Says whether it changed rows of the import's own tables.
pub async fn run(tx: &mut Tx, recipe: &Recipe) -> Result<bool> {
    let Some(sql) = &recipe.target.before else { return Ok(false) };
    let earlier = writes(tx, recipe).await?;
    let script = format!("{}; {sql}\n; SET LOCAL TimeZone = 'UTC'", recipe.usual_settings());
    tx.script(&script).await.context("the target's `before` failed").map_err(final_unless_passing)?;
    // A new partition has a file of its own, and `TRUNCATE` replaces one.
    let mut later = writes(tx, recipe).await?;
    later.retain(|(file, rows)| *rows != Some(0) || earlier.iter().any(|(known, _)| known == file));
    Ok(later != earlier || later.iter().any(|(_, rows)| rows.is_none()))
}

/// Each file of the tables, and how many of its rows the session has lately written, if PostgreSQL counts them.
async fn writes(tx: &mut Tx, recipe: &Recipe) -> Result<Vec<(i64, Option<i64>)>> {
    let tables = commas(recipe.parts().map(|part| format!("({}::regclass)", literal(&part.table.relation.sql))));
    let query = format!(
        "SELECT DISTINCT relfilenode::bigint, CASE WHEN current_setting('track_counts')::boolean THEN
            pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid) END
         FROM (VALUES {tables}) own (root), LATERAL (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) family (member)
         JOIN pg_class ON oid = member ORDER BY 1"
    );
    tx.script(&query).await?.iter().map(|row| Ok(FromRow::from_row(row)?)).collect()
}
