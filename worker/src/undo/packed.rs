//! The stored form of an undo record. Its size is a large part of what a chunk of new rows costs PostgreSQL.
//!
//! Version 1 is a [`Record`] as it is. Version 2 is one without rows, and then each row as a [`Packed`].
//! Version 3 is the same, compressed with Zstandard.

use std::borrow::Cow;

use anyhow::{Context, Result};
use compact_str::CompactString;
use rowlift_rows::scan::common_start;
use rowlift_shared::stored;
use serde::{Deserialize, Serialize};

use super::record::{Action, Mark, Record, Row};

const UNCOMPRESSED: u8 = 2;
const COMPRESSED: u8 = 3;
/// The quickest level that still codes digits in fewer bits.
const LEVEL: i32 = 1;

const DAMAGED: &str = "an undo record is damaged";

#[derive(Serialize, Deserialize)]
enum Packed<'a> {
    Whole(Cow<'a, Row>),
    /// One row, created just as it was sent. Rows come in the order of their keys, so its identity starts with
    /// `shared` bytes of the one before.
    Plain {
        line: u64,
        shared: usize,
        rest: &'a str,
        digest: [u8; 8],
    },
}

/// A record that is being made. Each row is packed as it comes, while it is still in the processor's cache.
#[derive(Default)]
pub struct Packer {
    /// Without rows.
    pub head: Record,
    rows: Vec<u8>,
    previous: CompactString,
    /// Plain rows are mostly digests, which do not compress.
    has_whole_rows: bool,
}

impl Packer {
    pub fn of(mut record: Record) -> Result<Packer> {
        let rows = std::mem::take(&mut record.rows);
        let mut packer = Packer { head: record, ..Packer::default() };
        rows.into_iter().try_for_each(|row| packer.push(row))?;
        Ok(packer)
    }

    #[inline]
    pub fn push(&mut self, row: Row) -> Result<()> {
        let packed = match &row {
            Row { line, rows: 1, identity, action: Action::Created(mark), lines: None }
                if mark.left_out.is_empty() && mark.made.is_empty() =>
            {
                let shared = identity.floor_char_boundary(common_start(identity.as_bytes(), self.previous.as_bytes()));
                Packed::Plain { line: *line, shared, rest: &identity[shared..], digest: mark.digest.to_le_bytes() }
            }
            _ => Packed::Whole(Cow::Borrowed(&row)),
        };
        self.has_whole_rows |= matches!(packed, Packed::Whole(_));
        postcard::to_io(&packed, &mut self.rows)?;
        self.previous = row.identity;
        Ok(())
    }

    /// Adds further rows of the same record.
    pub fn append(&mut self, more: Packer) {
        self.rows.extend_from_slice(&more.rows);
        self.has_whole_rows |= more.has_whole_rows;
        (self.head, self.previous) = (more.head, more.previous);
    }

    fn body(&self) -> Result<Vec<u8>> {
        Ok([&postcard::to_stdvec(&self.head)?, &self.rows[..]].concat())
    }

    pub fn record(&self) -> Result<Record> {
        unpack(&self.body()?).context(DAMAGED)
    }

    /// None if there is nothing to undo.
    pub fn encode(&self) -> Result<Option<Vec<u8>>> {
        if self.rows.is_empty() {
            return Ok(None);
        }
        Ok(Some(match self.has_whole_rows {
            true => [&[COMPRESSED][..], &zstd::bulk::compress(&self.body()?, LEVEL)?].concat(),
            false => [&[UNCOMPRESSED][..], &self.body()?].concat(),
        }))
    }
}

pub fn decode(bytes: &[u8]) -> Result<Record> {
    match bytes {
        [COMPRESSED, body @ ..] => unpack(&zstd::decode_all(body).context(DAMAGED)?).context(DAMAGED),
        [UNCOMPRESSED, body @ ..] => unpack(body).context(DAMAGED),
        _ => stored::decode(bytes),
    }
}

fn unpack(bytes: &[u8]) -> Option<Record> {
    let (mut record, mut bytes) = postcard::take_from_bytes::<Record>(bytes).ok()?;
    while !bytes.is_empty() {
        let packed;
        (packed, bytes) = postcard::take_from_bytes(bytes).ok()?;
        record.rows.push(match packed {
            Packed::Whole(row) => row.into_owned(),
            Packed::Plain { line, shared, rest, digest } => {
                let start = record.rows.last().map_or("", |previous| &previous.identity).get(..shared)?;
                let mark = Mark { digest: u64::from_le_bytes(digest), left_out: Vec::new(), made: Vec::new() };
                let identity = CompactString::from_iter([start, rest]);
                Row { line, rows: 1, identity, action: Action::Created(mark), lines: None }
            }
        });
    }
    Some(record)
}
