//! Records chunks as finished, in the transaction that has written them.

use anyhow::{Result, anyhow};
use rowlift_shared::db::Tx;
use rowlift_shared::imports::figures::Counts;
use rowlift_shared::sql::{bytes_literal, commas, literal};
use rowlift_shared::{App, stored};
use sqlx::postgres::PgArguments;
use sqlx::{Arguments, AssertSqlSafe};
use uuid::Uuid;

use super::ledger::Ledger;

/// PostgreSQL parses this much in less time than two round trips take, however near it is.
const SHORT_RECORD_BYTES: usize = 32 << 10;

/// Adds the chunks numbered from `first` to `rowlift.finished_chunks`, and their notifications to the outbox.
pub async fn record(app: &App, tx: &mut Tx, id: Uuid, first: u32, ledgers: &mut [Ledger]) -> Result<()> {
    let (mut rows, mut arguments) = (Vec::new(), PgArguments::default());
    for (ledger, number) in ledgers.iter_mut().zip(first..) {
        ledger.outbox.save(tx, id).await?;
        let Counts { created, updated, unchanged, skipped, rejected } = ledger.figures.rows;
        let details = literal(&app.db.repertoire.report(&ledger.figures)?);
        let mut row = format!("('{id}', {number}, {created}, {updated}, {unchanged}, {skipped}, {rejected}, {details}");
        let rejects = (!ledger.rejects.is_empty()).then(|| stored::encode(&ledger.rejects)).transpose()?;
        for record in [rejects, ledger.undo.encode()?] {
            // Parameters cost two round trips; literals go with the commit, but PostgreSQL has to parse them.
            let value = match record {
                None => "NULL".into(),
                Some(record) if app.db.is_far() || record.len() <= SHORT_RECORD_BYTES => bytes_literal(&record),
                Some(record) => {
                    arguments.add(record).map_err(|error| anyhow!(error))?;
                    format!("${}", arguments.len())
                }
            };
            row.extend([", ", &value]);
        }
        rows.push(row + ")");
    }
    let insert = format!(
        "INSERT INTO rowlift.finished_chunks
            (import_id, chunk, created, updated, unchanged, skipped, rejected, details, rejects, undo) VALUES {}",
        commas(rows)
    );
    if arguments.len() == 0 {
        tx.later(&insert);
    } else {
        sqlx::query_with(AssertSqlSafe(insert), arguments).execute(tx.ready_for_own_tables().await?).await?;
    }
    Ok(())
}
