//! The undo record of a chunk. It names its own columns, so it needs nothing but the table to be read.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use compact_str::CompactString;
use rowlift_rows::line;
use rowlift_shared::catalog::{Column, ColumnDefault};
use rowlift_shared::recipe::{Part, Recipe};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::packed::Packer;
use crate::unit::VARYING;
use crate::write::judge::{Cells, Edit, Write};

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// The columns of the main part's fields. Marks and changes refer to them by number.
    pub columns: Vec<String>,
    /// Those that a new row was given.
    pub written: Vec<u16>,
    pub line_columns: Vec<String>,
    pub lines_written: Vec<u16>,
    pub rows: Vec<Row>,
    /// Other columns that triggers changed in the rows that it updated.
    pub stamped: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    pub line: u64,
    /// How many rows of the file it stands for.
    pub rows: u64,
    /// A line with the cells by which it is found.
    pub identity: CompactString,
    pub action: Action,
    /// The lines that the import gave a document.
    pub lines: Option<Vec<Mark>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Action {
    Created(Mark),
    Updated {
        changes: Vec<Change>,
        /// With a cell for each of `line_columns`.
        replaced_lines: Vec<String>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Change {
    pub column: u16,
    pub old: CompactString,
    pub new: CompactString,
    /// It moved only because the row changed.
    pub is_stamp: bool,
}

/// Enough to tell whether a row is still as the import left it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    /// Of its written cells.
    pub digest: u64,
    /// Written columns that this row left to a varying default.
    pub left_out: Vec<u16>,
    /// Other columns that a trigger filled, each with the digest of its cell.
    pub made: Vec<(String, u64)>,
}

pub fn digest(cells: impl IntoIterator<Item = impl AsRef<str>>) -> u64 {
    cells.into_iter().fold(0, |digest, cell| xxh3_64_with_seed(cell.as_ref().as_bytes(), digest))
}

/// The cell is what the column holds when nobody fills it. A default that varies matches anything.
pub fn is_at_rest(column: &Column, cell: &str) -> bool {
    match &column.default {
        Some(ColumnDefault::Varying) => true,
        Some(ColumnDefault::Constant(default)) => default == cell,
        None => cell == line::NULL || column.is_updated_at(),
    }
}

fn written(part: &Part) -> Vec<u16> {
    let is_written = |&n: &usize| (n < part.given || part.fields[n].is_supplied()) && !part.fields[n].stamps_changes;
    (0..part.fields.len()).filter(is_written).map(|n| n as u16).collect()
}

fn mark(written: &[u16], cells: &Cells) -> Mark {
    let mut left_out = Vec::new();
    let is_filled = |&&n: &&u16| {
        let is_left_out = cells[n as usize] == VARYING;
        if is_left_out {
            left_out.push(n);
        }
        !is_left_out
    };
    Mark { digest: digest(written.iter().filter(is_filled).map(|&n| &cells[n as usize])), left_out, made: Vec::new() }
}

/// The fields whose cells make up a row's identity.
pub fn identity_fields(recipe: &Recipe) -> Result<Vec<usize>> {
    recipe.main.positions(&recipe.identity.columns).context("the rows' identity cannot be read")
}

/// A line of the cells in the [`identity_fields`].
pub fn identity_of<'a>(fields: &[usize], cell: impl Fn(usize) -> &'a str) -> CompactString {
    let mut identity = CompactString::default();
    for &n in fields {
        identity.push_str(cell(n));
        identity.push('\t');
    }
    identity
}

/// The record of these writes, once their rows hold whatever the database returns.
pub fn pack(recipe: &Recipe, writes: &[Write<'_>]) -> Result<Packer> {
    let names = |part: &Part| part.fields.iter().map(|field| field.column.name.clone()).collect();
    let mut head = Record { columns: names(&recipe.main), written: written(&recipe.main), ..Record::default() };
    if let Some(lines) = &recipe.lines {
        (head.line_columns, head.lines_written) = (names(&lines.part), written(&lines.part));
    }
    let mut packer = Packer::of(head)?;
    let identity = identity_fields(recipe)?;
    for write in writes {
        let record = &packer.head;
        let action = if write.is_new {
            Action::Created(mark(&record.written, &write.after))
        } else {
            let mut changes = Vec::with_capacity(write.edits.len());
            for &Edit { old, field: column, is_stamp } in &write.edits {
                changes.push(Change {
                    column,
                    old: old.into(),
                    new: (&*write.after[column as usize]).into(),
                    is_stamp,
                });
            }
            let replaced_lines = if write.lines.is_some() { write.unit.stored_lines.clone() } else { Vec::new() };
            Action::Updated { changes, replaced_lines }
        };
        let row = Row {
            line: write.unit.place.line,
            rows: write.unit.rows(),
            identity: identity_of(&identity, |n| &write.after[n]),
            action,
            lines: write
                .lines
                .as_ref()
                .map(|lines| lines.iter().map(|line| mark(&record.lines_written, line)).collect()),
        };
        packer.push(row)?;
    }
    Ok(packer)
}
