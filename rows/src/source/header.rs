//! Finds the header among a file's first rows, below any titles.

use std::collections::HashSet;

use super::{Held, IsKnown, MAX_COLUMNS, MAX_WIDTH, ReadError, Record, returned, trim};
use crate::convert::{date, number};
use crate::names::fold;

/// As the number of the header's row: the file has none.
pub const NO_HEADER: u64 = 0;

const SAMPLE_ROWS: usize = 100;
const SAMPLE_BYTES: usize = 2 << 20;
/// No column name is longer, and `is_known` need not be bothered with essays.
const MAX_NAME_BYTES: usize = 1_000;

/// The first rows that hold something, from the one above a given header row. That option does not apply to a rejects
/// file.
pub fn sample(
    header_row: Option<u64>,
    mut next: impl FnMut(&mut Record) -> Result<bool, ReadError>,
) -> Result<Vec<Record>, ReadError> {
    let (mut rows, mut bytes) = (Vec::<Record>::new(), 0);
    let mut record = Record::default();
    let mut from = header_row.unwrap_or(0).saturating_sub(1);
    while rows.len() < SAMPLE_ROWS && (bytes < SAMPLE_BYTES || rows.len() < 3) && next(&mut record)? {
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
        (Some(first), _) if returned::is_header(first) => Ok(0),
        (Some(_), Some(NO_HEADER)) => Ok(0),
        (None, Some(NO_HEADER)) => Err(ReadError::Empty),
        (_, Some(row)) => sample.iter().position(|found| found.row == row).ok_or(ReadError::NoHeaderAt(row)),
        (None, None) => Err(ReadError::Empty),
        (Some(_), None) => {
            let shaped = by_shape(sample);
            Ok(by_names(sample, shaped, is_known).unwrap_or(shaped))
        }
    }
}

/// Takes the header and all above it out of the sample. In a header of two rows, a name that is merged over both stands
/// in the upper one.
pub fn take(sample: &mut Vec<Record>, at: usize, is_known: IsKnown<'_>) -> Record {
    let mut rows = sample.drain(..=at);
    let mut header = rows.next_back().unwrap_or_default();
    let known = known_names(&header, is_known);
    // Under a better header, this one may be a row with secrets.
    let is_part = |above: &Record| above.row + 1 == header.row && known_names(above, is_known) <= known;
    let Some(above) = rows.next_back().filter(is_part) else { return header };
    let takes_any = known == 0 && above.filled() > 1 && !above.texts().map(trim).any(is_value);
    for (position, name) in above.texts().map(trim).enumerate().take(MAX_COLUMNS) {
        let is_name = (1..=MAX_NAME_BYTES).contains(&name.len()) && (takes_any || is_known(name));
        if is_name && trim(header.text(position)).is_empty() && !header.texts().any(|own| fold(own) == fold(name)) {
            header.set(position, name, Held::Text);
        }
    }
    header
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
