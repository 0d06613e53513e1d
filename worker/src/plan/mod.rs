//! The plan job: from the file to a prepared file of chunks with disjoint keys, in bounded memory.
//!
//! ```text
//! read ─► resolve ─► sort by key ─► merge ─► (settle) ─► cut into chunks
//!            survey the table ─► sort ─┘
//! ```
//!
//! Everything that depends on the order of rows is decided here, so that chunks can run in any order.

pub mod before;
mod broken;
mod create;
mod cut;
mod document;
mod findings;
mod key;
mod kin;
mod merge;
mod publish;
mod read;
mod records;
mod resolve;
mod rivals;
mod settle;
mod survey;
mod sweeps;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rowlift_rows::convert::{Ambiguity, Reading};
use rowlift_rows::source::{ReadAs, Source};
use rowlift_shared::App;
use rowlift_shared::db::Tx;
use rowlift_shared::imports::Import;
use rowlift_shared::imports::reading::{Depth, Opened, Reader, source_file};
use rowlift_shared::recipe::Recipe;
use rowlift_shared::store::LocalFile;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use uuid::Uuid;

use self::cut::{Cut, Cutter};
use self::findings::Findings;
pub use self::kin::goes_in_order;
pub use self::publish::advance_sequences;
use self::survey::Survey;
use crate::lease::Lease;
use crate::run::begin;

/// What each of the two large sorts holds in memory, in two batches. More means fewer runs to merge, and more cache misses.
const SORT_BYTES: usize = 32 << 20;
/// The same for the sorts that are usually small.
const SIDE_SORT_BYTES: usize = 8 << 20;

/// The file has two readings.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unclear(pub Ambiguity);

/// Bounds the memory and connections of a process's slotless jobs. Small files never wait for large ones.
pub struct Permits {
    large: Arc<Semaphore>,
    small: Arc<Semaphore>,
    pub retries: Semaphore,
}

impl Default for Permits {
    fn default() -> Self {
        Permits { large: Semaphore::new(2).into(), small: Semaphore::new(3).into(), retries: Semaphore::new(2) }
    }
}

impl Permits {
    pub async fn to_plan(&self, import: &Import) -> Result<OwnedSemaphorePermit> {
        let is_small = import.file.is_some_and(|file| file.bytes <= 1 << 20);
        Ok(if is_small { &self.small } else { &self.large }.clone().acquire_owned().await?)
    }
}

/// What the blocking part of the plan works with.
#[derive(Clone)]
struct Planner {
    app: App,
    import: Arc<Import>,
    recipe: Arc<Recipe>,
    lease: Lease,
    runtime: Handle,
}

impl Planner {
    /// Runs a short transaction from a blocking thread.
    fn ask<T>(&self, question: impl AsyncFnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.runtime.block_on(self.app.in_time(1, async {
            let mut tx = begin(&self.app, self.import.id).await?;
            let answer = question(&mut tx).await?;
            tx.rollback().await.map(|()| answer)
        }))
    }
}

/// A file that has been read to its end.
pub struct Prepared {
    pub cut: Cut,
    pub findings: Findings,
    pub table_was_empty: bool,
    /// Even without a survey, stored rows are read ahead of the writes: to settle rows, or to hash only new ones.
    pub has_read_rows: bool,
    rows: u64,
    read_as: ReadAs,
    readings: BTreeMap<String, Reading>,
}

/// Plans the import, and gives the number of chunks to send.
pub async fn run(app: &App, id: Uuid, lease: &Lease, _permit: OwnedSemaphorePermit) -> Result<u32> {
    let import = Import::get(app, id).await?;
    if import.plan.is_some() {
        return Ok(0);
    }
    // Rows must not be written that could never be announced.
    import.request.target.notify.as_ref().map(crate::deliver::verify).transpose()?;
    let (file, fingerprint) = (source_file(app, &import).await?, import.file);
    let import = create::table_if_asked(app, import, &file).await?;
    let verified = tokio::task::spawn_blocking({
        let file = file.clone();
        move || fingerprint.map(|fingerprint| file.verify(fingerprint)).transpose()
    });
    let prepared = prepare(app, &import, file, lease).await;
    // Damage comes first, as it would explain any other complaint.
    if let Some(found) = verified.await??.filter(|found| Some(*found) != fingerprint) {
        rowlift_shared::imports::upload::note_fingerprint(app, id, found).await?;
    }
    let (recipe, reader, prepared) = prepared?;
    publish::publish(app, &import, recipe, &reader, prepared, lease).await
}

async fn prepare(
    app: &App,
    import: &Import,
    file: Arc<LocalFile>,
    lease: &Lease,
) -> Result<(Recipe, Reader, Prepared)> {
    let mut opened = Opened::of_file(app, import, file, Depth::Whole).await?;
    let recipe = app.in_time(1, opened.recipe(app, import)).await?;
    let Opened { reader, source, .. } = opened;
    let planner = Planner {
        app: app.clone(),
        import: import.clone().into(),
        recipe: recipe.clone().into(),
        lease: lease.clone(),
        runtime: Handle::current(),
    };
    let (today, span) = (import.started_at.unwrap_or(import.created_at).date_naive(), tracing::Span::current());
    tokio::task::spawn_blocking(move || {
        let prepared = span.in_scope(|| prepare_blocking(&planner, &reader, source, today))?;
        Ok((recipe, reader, prepared))
    })
    .await?
}

fn prepare_blocking(planner: &Planner, reader: &Reader, source: Source, today: chrono::NaiveDate) -> Result<Prepared> {
    let mut survey = Survey::new(planner)?;
    let read = read::read(planner, reader, source, today, &mut survey)?;
    let (mut findings, table_was_empty) = (read.findings, survey.table_is_empty());
    let mut cutter = Cutter::new(&planner.recipe, survey.table_size.pages, planner.app.store.stage(planner.import.id)?);
    let mut settler = settle::Settler::new(planner);
    let has_read_rows = !table_was_empty && (settler.is_some() || planner.recipe.target.has_secrets());
    let rows = read.rows;
    merge::merge(planner, read.sorted, rows, survey.finish()?, &mut findings, |unit, findings| match &mut settler {
        Some(settler) => settler.push(unit, findings),
        None => cutter.push(unit, findings),
    })?;
    if let Some(settler) = settler {
        settler.finish(&mut findings, |unit, findings| cutter.push(unit, findings))?;
    }
    Ok(Prepared {
        cut: cutter.finish()?,
        findings,
        table_was_empty,
        has_read_rows,
        rows,
        read_as: read.read_as,
        readings: read.readings,
    })
}
