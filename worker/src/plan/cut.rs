//! Writes the prepared file, and cuts it into chunks between units.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use rowlift_rows::line;
use rowlift_rows::sort::Sorter;
use rowlift_shared::imports::plan::ChunkRange;
use rowlift_shared::options::Mode;
use rowlift_shared::recipe::{Part, Recipe};
use rowlift_shared::store::{Staged, StoreError};
use xxhash_rust::xxh3::xxh3_64;

use super::SORT_BYTES;
use super::findings::Findings;
use super::sweeps::Sweeps;
use crate::prepared;
use crate::unit::{Stored, Unit};

/// Larger chunks commit less often, but hold locks on the table longer and redo more after a crash.
const CHUNK_ROWS: u64 = 1000;
/// A chunk is in memory several times over while it is written.
const CHUNK_BYTES: usize = 4 << 20;

const BATCH_BYTES: usize = 256 << 10;

pub struct Cutter<'a> {
    batch: Batch,
    scratch: String,
    batches: SyncSender<Batch>,
    /// On a thread of its own, as the merge that feeds it is the slowest serial part of the plan.
    writer: JoinHandle<Result<ChunkFile>>,
    sweeps: Option<Sweeps>,
    needs_probes: bool,
    ids: Vec<IdField<'a>>,
    line_ids: Vec<IdField<'a>>,
}

pub struct Cut {
    pub file: Staged,
    pub chunks: Vec<ChunkRange>,
    /// By sequence, the highest of its values that the file gives to a new row.
    pub highest_ids: BTreeMap<String, i64>,
    /// Some chunk has to read the table.
    pub needs_probes: bool,
}

#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    units: Vec<Encoded>,
}

struct Encoded {
    bytes: Range<usize>,
    rows: u64,
    /// Of an update that goes in the order of the table's pages.
    rank: Option<u64>,
}

struct ChunkFile {
    file: Staged,
    chunks: Vec<ChunkRange>,
    chunk: Vec<u8>,
    rows: u64,
}

/// A given field that a sequence would otherwise fill.
struct IdField<'a> {
    at: usize,
    sequence: &'a str,
    /// The sequence can never meet an id above this.
    most: i64,
    highest: Option<i64>,
}

fn id_fields(part: &Part) -> Vec<IdField<'_>> {
    let columns = part.given().iter().map(|field| &field.column).enumerate();
    columns
        .filter_map(|(at, own)| {
            Some(IdField { at, sequence: own.sequence.as_ref()?, most: own.serial_max?, highest: None })
        })
        .collect()
}

fn note_ids(ids: &mut [IdField], cells: &str) {
    for id in ids {
        let given = line::cells(cells).nth(id.at).and_then(|cell| cell.parse().ok());
        id.highest = id.highest.max(given.filter(|given| *given <= id.most));
    }
}

impl<'a> Cutter<'a> {
    pub fn new(recipe: &'a Recipe, table_pages: u32, file: Staged) -> Self {
        let line_ids = recipe.lines.as_ref().map(|lines| id_fields(&lines.part)).unwrap_or_default();
        let ids = if recipe.mode() == Mode::Update { Vec::new() } else { id_fields(&recipe.main) };
        let (batches, received) = sync_channel(4);
        let writer = thread::spawn(move || write(file, received));
        let sweeps = Sweeps::new(recipe, table_pages).filter(|_| !recipe.options.is_check());
        Cutter {
            batch: Batch::default(),
            scratch: String::new(),
            batches,
            writer,
            sweeps,
            needs_probes: false,
            ids,
            line_ids,
        }
    }

    pub fn push(&mut self, unit: &Unit, findings: &Findings) -> Result<()> {
        self.needs_probes |= unit.needs_probe();
        let spared = findings.figures.rows.unchanged;
        let rank = self.sweeps.as_mut().and_then(|sweeps| sweeps.rank(&unit.cells, &unit.stored_line()?, spared));
        let start = self.batch.bytes.len();
        self.batch.bytes = prepared::encode(unit, std::mem::take(&mut self.batch.bytes), &mut self.scratch)?;
        self.batch.units.push(Encoded { bytes: start..self.batch.bytes.len(), rows: unit.all_rows(), rank });
        if self.batch.bytes.len() >= BATCH_BYTES {
            self.send();
        }
        if !matches!(unit.stored, Stored::Found(_)) {
            note_ids(&mut self.ids, &unit.cells);
        }
        if !self.line_ids.is_empty() {
            unit.lines.split_terminator('\n').for_each(|line| note_ids(&mut self.line_ids, line));
        }
        Ok(())
    }

    fn send(&mut self) {
        let next =
            Batch { bytes: Vec::with_capacity(BATCH_BYTES + 4096), units: Vec::with_capacity(self.batch.units.len()) };
        // If the writer has failed, `finish` says why.
        let _ = self.batches.send(std::mem::replace(&mut self.batch, next));
    }

    pub fn finish(mut self) -> Result<Cut> {
        self.send();
        drop(self.batches);
        let ChunkFile { file, chunks, .. } =
            self.writer.join().map_err(|_| anyhow!("the prepared file's writer panicked"))??;
        let mut highest: Vec<_> = self
            .ids
            .iter()
            .chain(&self.line_ids)
            .filter_map(|id| Some((id.sequence.to_owned(), id.highest?)))
            .collect();
        highest.sort();
        Ok(Cut { file, chunks, highest_ids: highest.into_iter().collect(), needs_probes: self.needs_probes })
    }
}

fn write(file: Staged, batches: Receiver<Batch>) -> Result<ChunkFile> {
    let mut out = ChunkFile { file, chunks: Vec::new(), chunk: prepared::empty_chunk(), rows: 0 };
    let mut ranked = Sorter::new(SORT_BYTES / 2);
    for batch in batches {
        for Encoded { bytes, rows, rank } in batch.units {
            match rank {
                Some(rank) => ranked.push(&rank.to_be_bytes(), &[&batch.bytes[bytes]])?,
                None => out.add(&batch.bytes[bytes], rows)?,
            }
        }
    }
    let mut ranked = ranked.finish()?;
    while let Some((_, unit)) = ranked.advance()? {
        out.add(unit, 1)?;
    }
    out.cut()?;
    out.file.flush().map_err(|error| StoreError::of_file(out.file.path(), error))?;
    Ok(out)
}

impl ChunkFile {
    fn add(&mut self, unit: &[u8], rows: u64) -> Result<()> {
        if self.rows + rows > CHUNK_ROWS || self.chunk.len() >= CHUNK_BYTES {
            self.cut()?;
        }
        self.chunk.extend_from_slice(unit);
        self.rows += rows;
        Ok(())
    }

    fn cut(&mut self) -> Result<()> {
        if self.rows > 0 {
            self.file.write_all(&self.chunk).map_err(|error| StoreError::of_file(self.file.path(), error))?;
            let start = self.chunks.last().map_or(0, |chunk| chunk.bytes.end);
            let (bytes, rows) = (start..start + self.chunk.len() as u64, std::mem::take(&mut self.rows) as u32);
            self.chunks.push(ChunkRange { bytes, rows, checksum: xxh3_64(&self.chunk) });
            self.chunk.truncate(prepared::empty_chunk().len());
        }
        Ok(())
    }
}
