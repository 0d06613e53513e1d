//! Runs all chunks of a plan in one go: for a check, which writes nothing, and for an all-or-nothing import, which
//! commits once. Neither is ever continued; after a crash it starts again from the file.

use std::fs::File;
use std::io::Write as _;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use anyhow::Result;
use rowlift_shared::db::{STALL, Tx};
use rowlift_shared::imports::Import;
use rowlift_shared::imports::plan::ChunkRange;
use rowlift_shared::imports::summary::Phase;
use rowlift_shared::recipe::Recipe;
use rowlift_shared::{App, refuse};

use crate::lease::Lease;
use crate::plan::{Prepared, advance_sequences, before};
use crate::run::{require_shapes, shape_queries};
use crate::write::{Writer, finish};
use crate::{chunk, prepared, secrets};

/// The second half of an advisory lock that only shows the scheduler whose session this is. The import's own lock
/// would keep a cancel waiting to the end.
const MARKER_LOCK: i32 = -2;

/// Larger groups save little more, and make a cancel wait longer.
const GROUP_CHUNKS: usize = 16;
/// A group is in memory several times over.
const GROUP_BYTES: u64 = 2 << 20;

/// Begins a transaction that lasts for a whole import. It waits longer for locks, as it has more to lose.
pub async fn begin(app: &App, import: &Import) -> Result<Tx> {
    let mut tx = crate::run::begin(app, import.id).await?;
    let (patience, lock_id) = (STALL.as_millis(), import.lock_id);
    tx.script(&format!(
        "SET LOCAL lock_timeout = {patience}; SELECT pg_advisory_xact_lock_shared({lock_id}, {MARKER_LOCK})"
    ))
    .await?;
    Ok(tx)
}

/// Gives the open transaction of an import that may commit. The outcomes of a check, and of an import with a
/// rejected row, are added to the plan's findings instead.
pub async fn run(
    app: &App,
    import: &Import,
    recipe: &Recipe,
    prepared: &mut Prepared,
    lease: &Lease,
) -> Result<Option<Tx>> {
    let is_check = recipe.options.is_check();
    let mut file = prepared.cut.file.reader()?;
    if recipe.target.has_secrets() && !is_check {
        file = hashed_copy(app, import, recipe, &file, &mut prepared.cut.chunks, lease).await?;
    }
    let mut tx = begin(app, import).await?;
    require_shapes(recipe, &tx.script(&shape_queries(recipe)).await?)?;
    if !is_check && (!prepared.cut.chunks.is_empty() || prepared.has_read_rows) {
        if before::run(&mut tx, recipe).await? && prepared.has_read_rows {
            refuse!(
                "the target's `before` changes the rows of {}, which an all-or-nothing import cannot allow for beside \
                 a second unique index, a hashed field or references within the table; run that SQL by itself first",
                recipe.main.table.relation.name
            );
        }
        advance_sequences(&mut tx, recipe, &prepared.cut.highest_ids).await?;
    }
    let phase = if is_check { Phase::Checking } else { Phase::Writing };
    let total = prepared.cut.chunks.iter().map(|chunk| u64::from(chunk.rows)).sum();
    let mut writer = Writer::new(recipe, prepared.table_was_empty);
    let mut figures = rowlift_shared::imports::figures::Figures::default();
    // A statement has a cost of its own, and here no chunk commits, so several are written together. But triggers may
    // be slow, and the stored rows that a probe fetches may be large.
    let is_one_by_one = recipe.has_side_effects() || prepared.cut.needs_probes || recipe.options.max_rate.is_some();
    let (mut number, most) = (0, if is_one_by_one { 1 } else { GROUP_CHUNKS });
    while number < prepared.cut.chunks.len() {
        let group = first_group(&prepared.cut.chunks[number..], most);
        lease.report(phase, figures.rows.sum(), total)?;
        let due = Instant::now() + chunk::least_time(recipe.options.max_rate.filter(|_| !is_check), &group[0]);
        let bytes = group.iter().map(|range| read(&file, range)).collect::<Result<Vec<_>>>()?;
        let units = bytes.iter().map(|bytes| prepared::decode(bytes)).collect::<Result<_>>()?;
        let mut ledgers = app.in_time(group.len(), writer.run(&mut tx, units)).await?;
        if !is_check {
            app.in_time(1, finish::record(app, &mut tx, import.id, number as u32, &mut ledgers)).await?;
        }
        number += group.len();
        for mut ledger in ledgers {
            figures += &std::mem::take(&mut ledger.figures);
            prepared.findings.absorb(&mut ledger)?;
        }
        while let Some(left) = due.checked_duration_since(Instant::now()) {
            lease.sleep(left.min(Duration::from_secs(5))).await?;
            tx.script("SELECT").await?;
        }
    }
    if !is_check && figures.rows.rejected + prepared.findings.figures.rows.rejected == 0 {
        return Ok(Some(tx));
    }
    tx.rollback().await?;
    if !is_check {
        for counts in [&mut figures.rows, &mut figures.documents] {
            (counts.created, counts.updated) = (0, 0);
        }
        figures.changes.clear();
    }
    prepared.findings.figures += &figures;
    Ok(None)
}

fn first_group(chunks: &[ChunkRange], most: usize) -> &[ChunkRange] {
    let fits = |chunk: &&ChunkRange| chunk.bytes.end - chunks[0].bytes.start <= GROUP_BYTES;
    &chunks[..chunks.iter().take(most).take_while(fits).count().max(1)]
}

fn read(file: &File, chunk: &ChunkRange) -> Result<Vec<u8>> {
    let mut bytes = vec![0; (chunk.bytes.end - chunk.bytes.start) as usize];
    file.read_exact_at(&mut bytes, chunk.bytes.start)?;
    Ok(bytes)
}

/// Hashing takes far longer than writing, so all of it is done before the transaction opens.
async fn hashed_copy(
    app: &App,
    import: &Import,
    recipe: &Recipe,
    file: &File,
    chunks: &mut [ChunkRange],
    lease: &Lease,
) -> Result<File> {
    let (mut copy, mut end, mut done) = (tempfile::tempfile()?, 0, 0);
    for chunk in chunks {
        let bytes = read(file, chunk)?;
        let mut units = prepared::decode(&bytes)?;
        secrets::hash_new(app, import.id, recipe, &mut units, lease, done).await?;
        let encode = |bytes, unit| prepared::encode(unit, bytes, &mut String::new());
        let hashed = units.iter().try_fold(prepared::empty_chunk(), encode)?;
        copy.write_all(&hashed)?;
        chunk.bytes = end..end + hashed.len() as u64;
        (end, done) = (chunk.bytes.end, done + u64::from(chunk.rows));
    }
    Ok(copy)
}
