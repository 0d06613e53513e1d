//! Writes the prepared file, and cuts it into chunks between units.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use rowlift_rows::line;
use rowlift_shared::imports::plan::ChunkRange;
use rowlift_shared::options::Mode;
use rowlift_shared::recipe::{Part, Recipe};
use rowlift_shared::store::{Staged, StoreError};
use rowlift_shared::stored::VERSION;
use xxhash_rust::xxh3::xxh3_64;

use crate::unit::{Stored, Unit};

/// Larger chunks commit less often, but hold locks on the table longer and redo more after a crash.
const CHUNK_ROWS: u64 = 1000;
/// A chunk is in memory several times over while it is written.
const CHUNK_BYTES: usize = 4 << 20;

pub struct Cutter<'a> {
    file: Staged,
    chunks: Vec<ChunkRange>,
    chunk: Vec<u8>,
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
        Cutter { file, chunks: Vec::new(), chunk: vec![VERSION], rows: 0, ids, line_ids }
    }

    pub fn push(&mut self, unit: &Unit) -> Result<()> {
        if self.rows + unit.rows() > CHUNK_ROWS || self.chunk.len() >= CHUNK_BYTES {
            self.cut()?;
        }
        self.chunk = postcard::to_extend(unit, std::mem::take(&mut self.chunk))?;
        self.rows += unit.rows();
        if !matches!(unit.stored, Stored::Found(_)) {
            note_ids(&mut self.ids, &unit.cells);
        }
        if !self.line_ids.is_empty() {
            unit.lines.split_terminator('\n').for_each(|line| note_ids(&mut self.line_ids, line));
        }
        Ok(())
    }

    fn cut(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        self.file.write_all(&self.chunk).map_err(|error| StoreError::of_file(self.file.path(), error))?;
        let start = self.chunks.last().map_or(0, |chunk| chunk.bytes.end);
        let bytes = start..start + self.chunk.len() as u64;
        self.chunks.push(ChunkRange { bytes, rows: self.rows as u32, checksum: xxh3_64(&self.chunk) });
        self.chunk.truncate(1);
        self.rows = 0;
        Ok(())
    }

    /// Gives the file, its chunks, and the highest id given for each sequence.
    pub fn finish(mut self) -> Result<(Staged, Vec<ChunkRange>, BTreeMap<String, i64>)> {
        self.cut()?;
        self.file.flush().map_err(|error| StoreError::of_file(self.file.path(), error))?;
        let mut highest: Vec<_> = self
            .ids
            .iter()
            .chain(&self.line_ids)
            .filter_map(|id| Some((id.sequence.to_owned(), id.highest?)))
            .collect();
        highest.sort();
        Ok((self.file, self.chunks, highest.into_iter().collect()))
    }
}
