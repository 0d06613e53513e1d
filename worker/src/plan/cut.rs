//! Writes the prepared file, and cuts it into chunks between units.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use rowlift_rows::line;
use rowlift_shared::imports::plan::ChunkRange;
use rowlift_shared::options::Mode;
use rowlift_shared::recipe::{Part, Recipe};
use rowlift_shared::store::{Staged, StoreError};
use xxhash_rust::xxh3::xxh3_64;

use crate::prepared::Encoder;
use crate::unit::{Stored, Unit};

/// Larger chunks commit less often, but hold locks on the table longer and redo more after a crash.
const CHUNK_ROWS: u64 = 1000;
/// A chunk is in memory several times over while it is written.
const CHUNK_BYTES: usize = 4 << 20;

pub struct Cutter<'a> {
    /// Each full chunk, with its number of rows.
    full: SyncSender<(Vec<u8>, u32)>,
    /// On a thread of its own, as the merge that feeds it is the slowest serial part of the plan.
    writer: JoinHandle<Result<(Staged, Vec<ChunkRange>)>>,
    chunk: Encoder,
    rows: u64,
    ids: Vec<IdField<'a>>,
    line_ids: Vec<IdField<'a>>,
}

/// A given field that a sequence would otherwise fill.
struct IdField<'a> {
    at: usize,
    sequence: &'a str,
    highest: Option<i64>,
}

fn id_fields(part: &Part) -> Vec<IdField<'_>> {
    let fields = part.given().iter().enumerate();
    fields
        .filter_map(|(at, field)| Some(IdField { at, sequence: field.column.sequence.as_ref()?, highest: None }))
        .collect()
}

fn note_ids(ids: &mut [IdField], cells: &str) {
    for id in ids {
        id.highest = id.highest.max(line::cells(cells).nth(id.at).and_then(|cell| cell.parse().ok()));
    }
}

impl<'a> Cutter<'a> {
    pub fn new(recipe: &'a Recipe, file: Staged) -> Self {
        let line_ids = recipe.lines.as_ref().map(|lines| id_fields(&lines.part)).unwrap_or_default();
        let ids = if recipe.mode() == Mode::Update { Vec::new() } else { id_fields(&recipe.main) };
        let (full, chunks) = sync_channel(4);
        let writer = thread::spawn(move || write(file, chunks));
        Cutter { full, writer, chunk: Encoder::new(), rows: 0, ids, line_ids }
    }

    pub fn push(&mut self, unit: &Unit) -> Result<()> {
        if self.rows + unit.rows() > CHUNK_ROWS || self.chunk.size() >= CHUNK_BYTES {
            self.cut();
        }
        self.chunk.push(unit)?;
        self.rows += unit.rows();
        if !matches!(unit.stored, Stored::Found(_)) {
            note_ids(&mut self.ids, &unit.cells);
        }
        if !self.line_ids.is_empty() {
            unit.lines.split_terminator('\n').for_each(|line| note_ids(&mut self.line_ids, line));
        }
        Ok(())
    }

    fn cut(&mut self) {
        if self.rows > 0 {
            // If the writer has failed, `finish` says why.
            let _ = self.full.send((self.chunk.take(), std::mem::take(&mut self.rows) as u32));
        }
    }

    /// Gives the file, its chunks, and the highest id given for each sequence.
    pub fn finish(mut self) -> Result<(Staged, Vec<ChunkRange>, BTreeMap<String, i64>)> {
        self.cut();
        drop(self.full);
        let (file, chunks) = self.writer.join().map_err(|_| anyhow!("the prepared file's writer panicked"))??;
        let mut highest: Vec<_> = self
            .ids
            .iter()
            .chain(&self.line_ids)
            .filter_map(|id| Some((id.sequence.to_owned(), id.highest?)))
            .collect();
        highest.sort();
        Ok((file, chunks, highest.into_iter().collect()))
    }
}

fn write(mut file: Staged, full: Receiver<(Vec<u8>, u32)>) -> Result<(Staged, Vec<ChunkRange>)> {
    let (mut chunks, mut end) = (Vec::new(), 0);
    for (chunk, rows) in full {
        file.write_all(&chunk).map_err(|error| StoreError::of_file(file.path(), error))?;
        chunks.push(ChunkRange { bytes: end..end + chunk.len() as u64, rows, checksum: xxh3_64(&chunk) });
        end += chunk.len() as u64;
    }
    file.flush().map_err(|error| StoreError::of_file(file.path(), error))?;
    Ok((file, chunks))
}
