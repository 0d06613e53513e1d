//! Finds the header among a file's first rows, below any titles.

use std::collections::HashSet;

use super::{Held, IsKnown, MAX_COLUMNS, MAX_WIDTH, ReadError, Record, returned, trim};
use crate::convert::{date, number};

/// As the number of the header's row: the file has none.
pub const NO_HEADER: u64 = 0;

const SAMPLE_ROWS: usize = 100;
const SAMPLE_BYTES: usize = 2 << 20;
/// No column name is longer, and `is_known` need not be bothered with essays.
const MAX_NAME_BYTES: usize = 1_000;

/// The first rows that hold something. Of those above a given header row, only the file's first is kept: it shows a
/// rejects file, to which the option does not apply.
pub fn sample(
    header_row: Option<u64>,
    mut next: impl FnMut(&mut Record) -> Result<bool, ReadError>,
) -> Result<Vec<Record>, ReadError> {
    let (mut rows, mut bytes) = (Vec::<Record>::new(), 0);
    let mut record = Record::default();
    let mut from = header_row.unwrap_or(0);
    while rows.len() < SAMPLE_ROWS && (bytes < SAMPLE_BYTES || rows.len() < 2) && next(&mut record)? {
        if rows.is_empty() && returned::is_header(&record) {
            from = 0;
        }
        if !record.is_blank() && record.row >= from {
            bytes += record.bytes();
            rows.push(std::mem::take(&mut record));
        }
        record.clear();
    }
    Ok(rows)
}

/// Which row of the sample is the header.
pub fn find(sample: &[Record], header_row: Option<u64>, is_known: IsKnown<'_>) -> Result<usize, ReadError> {
    match (sample.first(), header_row) {
        (Some(first), _) if returned::is_header(first) || Some(first.row) == header_row => Ok(0),
        (Some(_), Some(NO_HEADER)) => Ok(0),
        (None, Some(NO_HEADER)) => Err(ReadError::Empty),
        (_, Some(row)) => Err(ReadError::NoHeaderAt(row)),
        (None, None) => Err(ReadError::Empty),
        (Some(_), None) => {
            let shaped = by_shape(sample);
            Ok(by_names(sample, shaped, is_known).unwrap_or(shaped))
        }
    }
}

/// A number or a date, which a name seldom is.
pub fn is_value(text: &str) -> bool {
    is_number(text) || is_date(text)
}

pub fn is_number(text: &str) -> bool {
    number::parse(text).is_some()
}

pub fn is_date(text: &str) -> bool {
    !is_number(text) && date::parse(text, 2000, None).is_ok()
}

/// Names for the columns of a file that has none.
pub fn numbered(sample: &[Record]) -> Record {
    let mut header = Record::default();
    (0..sample.iter().map(Record::extent).fold(0, usize::max))
        .for_each(|position| header.set_shown(position, format_args!("Column {}", position + 1), Held::Text));
    header
}

/// How many different cells of the row are names that the target knows.
pub fn known_names(row: &Record, is_known: IsKnown<'_>) -> usize {
    known(row, is_known).collect::<HashSet<_>>().len()
}

pub fn known<'a>(row: &'a Record, is_known: IsKnown<'a>) -> impl Iterator<Item = &'a str> {
    let cells = row.texts().map(trim).filter(|text| (1..=MAX_NAME_BYTES).contains(&text.len())).take(MAX_COLUMNS);
    cells.filter(|text| is_known(text))
}

/// The row with the most known names. Among equals it is the first that is not a mere title.
fn by_names(sample: &[Record], shaped: usize, is_known: IsKnown<'_>) -> Option<usize> {
    let known: Vec<_> = sample.iter().map(|row| known_names(row, is_known)).collect();
    let most = *known.iter().max().filter(|most| **most > 0)?;
    let best = || (0..sample.len()).filter(|at| known[*at] == most);
    let at = best().find(|at| *at == shaped).or_else(|| best().next())?;
    // One known word far down among the rows is a cell that happens to say "name".
    (most > 1 || at <= shaped + 5).then_some(at)
}

/// The first row that is as wide as the rows usually are.
fn by_shape(sample: &[Record]) -> usize {
    let (filled, extent) = (usual(sample, Record::filled), usual(sample, Record::extent));
    let is_wide = |row: &Record| row.filled() >= filled.min(2) && (row.filled() >= filled || row.extent() >= extent);
    let at = sample.iter().position(is_wide).unwrap_or(0);
    let has_numbers = |row: &Record| row.texts().any(|text| is_number(trim(text)));
    // A header that leaves its last column unnamed is narrower than its rows, but words right above numbers.
    match sample[..=at] {
        [.., ref above, ref row]
            if above.row + 1 == row.row && above.filled() > 1 && has_numbers(row) && !has_numbers(above) =>
        {
            at - 1
        }
        _ => at,
    }
}

/// The commonest value of a measure, and the larger of two as common.
fn usual(sample: &[Record], measure: fn(&Record) -> usize) -> usize {
    let mut values: Vec<_> = sample.iter().map(measure).collect();
    values.sort_unstable();
    values.chunk_by(PartialEq::eq).max_by_key(|run| run.len()).map_or(0, |run| run[0])
}

pub fn names(header: &Record) -> Result<Vec<String>, ReadError> {
    if header.filled() > MAX_COLUMNS || header.len() > MAX_WIDTH {
        return Err(ReadError::TooManyColumns);
    }
    match header.fault() {
        Some(fault) => Err(ReadError::BadHeader { line: header.line, why: fault.to_string() }),
        None => Ok(header.texts().map(name).collect()),
    }
}

/// Names are stored with the import, and PostgreSQL stores no NUL.
pub fn name(cell: &str) -> String {
    trim(&cell[..cell.floor_char_boundary(MAX_NAME_BYTES)].replace('\0', "")).to_owned()
}
