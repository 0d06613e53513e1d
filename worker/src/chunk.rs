//! The chunk job: reads its range of the prepared file and writes it in one transaction, which also records it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Result;
use rowlift_shared::App;
use rowlift_shared::imports::plan::ChunkRange;
use rowlift_shared::store::StoreError;
use sqlx::Row;
use xxhash_rust::xxh3::xxh3_64;

use crate::lease::Lease;
use crate::run::{Run, Unclaimed};
use crate::unit::Stored;
use crate::write::{Writer, finish};
use crate::{prepared, secrets};

/// A chunk that waits or hashes before its transaction needs a lease, or it would look lost.
pub fn needs_lease(run: &Run) -> bool {
    run.work.recipe.target.has_secrets() || run.work.recipe.options.max_rate.is_some()
}

/// Gives the number of rows that it rejected.
pub async fn write(app: &App, run: &Arc<Run>, number: u32, lease: Option<&Lease>) -> Result<u64> {
    let (id, recipe) = (run.import.id, &run.work.recipe);
    let range = run.work.chunks.get(number as usize).ok_or(Unclaimed::Stale)?;
    let bytes = app.store.range(id, &run.work.prepared, range.bytes.clone()).await?;
    if xxh3_64(&bytes) != range.checksum {
        return Err(
            StoreError::Damaged { file: format!("{id}/{}", run.work.prepared), how: "its checksum differs" }.into()
        );
    }
    let mut units = prepared::decode(&bytes)?;
    if run.import.plan.as_ref().is_some_and(|plan| plan.run != run.import.run) {
        units.iter_mut().for_each(|unit| unit.stored = Stored::NotProbed);
    }
    if let Some(lease) = lease {
        let query = format!(
            "SELECT chunk, extract(epoch FROM now() - started_at)::float8 FROM rowlift.finished_chunks
             WHERE import_id = '{id}' AND chunk BETWEEN {number} - 1 AND {number} ORDER BY chunk DESC"
        );
        let finished = app.db.run(&query).await?;
        let latest = finished
            .first()
            .map(|row| anyhow::Ok((row.try_get::<i32, _>(0)?, row.try_get::<f64, _>(1)?)))
            .transpose()?;
        if latest.is_some_and(|(chunk, _)| chunk == number as i32) {
            return Err(Unclaimed::Gone.into());
        }
        let since = Duration::from_secs_f64(latest.map_or(0.0, |(_, seconds)| seconds.max(0.0)));
        lease.sleep(least_time(run.work.recipe.options.max_rate, range).saturating_sub(since)).await?;
        secrets::hash_new(app, id, recipe, &mut units, lease, 0).await?;
    }
    let mut tx = run.claim(app, number).await?;
    let mut writer = Writer::new(recipe, run.work.table_was_empty);
    writer.cores = run.cores.for_chunk(number);
    writer.expects_refusals = run.expects_refusals.load(Ordering::Relaxed);
    let mut ledgers = writer.run(&mut tx, vec![units]).await?;
    run.expects_refusals.store(writer.expects_refusals, Ordering::Relaxed);
    finish::record(app, &mut tx, id, number, &mut ledgers).await?;
    tx.commit().await?;
    Ok(ledgers[0].figures.rows.rejected)
}

/// The time that a chunk must take under `--max-rate`.
pub fn least_time(max_rate: Option<std::num::NonZeroU32>, chunk: &ChunkRange) -> Duration {
    max_rate.map_or(Duration::ZERO, |rate| Duration::from_secs(chunk.rows.into()) / rate.get())
}
