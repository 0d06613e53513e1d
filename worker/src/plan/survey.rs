//! Reads the whole table once, while the file is being read, where the file covers much of it.
//!
//! A row costs about a fifth of a probe that way. Unchanged rows then need no chunk, and the others no probe. What
//! the survey saw may be out of date by the time of the write, as a probe may be, and the same guards catch that.

use anyhow::Result;
use futures::{Stream, StreamExt, TryStreamExt};
use rowlift_rows::line;
use rowlift_rows::sort::{Sorted, Sorter};
use rowlift_shared::catalog::Size;
use rowlift_shared::sql::{all, commas};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::task::AbortOnDropHandle;

use super::key::Keys;
use super::{Planner, SORT_BYTES};
use crate::run::begin;
use crate::table::find::copied_fields;

/// The table is read if it has at most this many rows for each of the file's.
const ROWS_PER_FILE_ROW: u64 = 3;
/// Below this, probing takes no time to speak of.
const FEWEST_FILE_ROWS: u64 = 2000;
const BLOCK_BYTES: usize = 256 << 10;

pub struct Survey<'a> {
    planner: &'a Planner,
    pub table_size: Size,
    under_way: Option<UnderWay>,
}

struct UnderWay {
    reading: AbortOnDropHandle<Result<()>>,
    sorting: JoinHandle<Result<Sorted>>,
}

/// What the plan knows of the table.
pub enum Surveyed {
    Nothing,
    /// No row of the file is in it.
    NoMatches,
    /// A line of the main part's fields for each key.
    Rows(Sorted),
}

impl<'a> Survey<'a> {
    pub fn new(planner: &'a Planner) -> Result<Self> {
        let table_size = planner.ask(async |tx| planner.recipe.main.table.size(tx).await)?;
        Ok(Survey { planner, table_size, under_way: None })
    }

    pub fn table_is_empty(&self) -> bool {
        self.table_size.rows == 0
    }

    pub fn start_if_worth_it(&mut self, file_rows: u64) {
        let Planner { app, import, recipe, runtime, .. } = self.planner;
        // Only the import's own transaction would see what `before` has done.
        let may_mislead = recipe.target.before.is_some() && recipe.options.is_atomic() && !recipe.options.is_check();
        let is_worth_it = !may_mislead
            && file_rows >= FEWEST_FILE_ROWS
            && (1..=file_rows.saturating_mul(ROWS_PER_FILE_ROW)).contains(&self.table_size.rows);
        let Some(key) = recipe.matching_key().filter(|_| is_worth_it && self.under_way.is_none()) else { return };
        let (keys, fields) = (Keys::new(&recipe.main, key), recipe.main.fields.len());
        let copy = format!(
            "COPY (SELECT {} FROM {} WHERE {}) TO STDOUT",
            commas(copied_fields(&recipe.main).iter().chain(&keys.asked)),
            recipe.main.table.relation.only(),
            all(key.condition.iter().map(|condition| &condition.sql)),
        );
        let (sender, mut blocks) = mpsc::channel::<Vec<u8>>(8);
        let (app, id) = (app.clone(), import.id);
        let reading = runtime.spawn(async move {
            let mut tx = begin(&app, id).await?;
            tx.later("SET LOCAL statement_timeout = 0");
            let mut rows = app.in_time(1, async { Ok(tx.ready().await?.copy_out_raw(&copy).await?.fuse()) }).await?;
            while let Some(block) = app.in_time(1, next_block(&mut rows)).await? {
                sender.send(block).await?;
            }
            drop(rows);
            app.in_time(1, tx.commit()).await
        });
        let sorting = runtime.spawn_blocking(move || {
            let (mut sorter, mut key) = (Sorter::new(SORT_BYTES), Vec::new());
            while let Some(block) = blocks.blocking_recv() {
                let (block, mut start) = (simdutf8::basic::from_utf8(&block)?, 0);
                for end in memchr::memchr_iter(b'\n', block.as_bytes()) {
                    let row = &block[std::mem::replace(&mut start, end + 1)..end];
                    let (stored, asked) = if keys.asked.is_empty() { (row, "") } else { line::split_at(row, fields) };
                    keys.write(stored, asked, &mut key);
                    sorter.push(&key, &[stored.as_bytes()])?;
                }
            }
            Ok(sorter.finish()?)
        });
        self.under_way = Some(UnderWay { reading: AbortOnDropHandle::new(reading), sorting });
    }

    pub fn finish(self) -> Result<Surveyed> {
        let Some(UnderWay { reading, sorting }) = self.under_way else {
            let has_no_matches = self.table_size.rows == 0 || self.planner.recipe.matching_key().is_none();
            return Ok(if has_no_matches { Surveyed::NoMatches } else { Surveyed::Nothing });
        };
        self.planner.runtime.block_on(async {
            // A failure of the sort is why the reading stopped.
            let sorted = sorting.await??;
            reading.await??;
            Ok(Surveyed::Rows(sorted))
        })
    }
}

/// Some lines of a `COPY`, each of whose messages is one row.
async fn next_block(
    rows: &mut (impl Stream<Item = sqlx::Result<impl AsRef<[u8]>>> + Unpin),
) -> Result<Option<Vec<u8>>> {
    let mut block = Vec::with_capacity(2 * BLOCK_BYTES);
    while block.len() < BLOCK_BYTES
        && let Some(row) = rows.try_next().await?
    {
        let row = row.as_ref();
        block.extend_from_slice(row.strip_suffix(b"\n").unwrap_or(row));
        block.extend_from_slice(b"\t\n");
    }
    Ok(Some(block).filter(|block| !block.is_empty()))
}
