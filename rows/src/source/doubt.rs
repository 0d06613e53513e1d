//! Signs that the guess at the header would lose rows. The user is then asked.

use std::collections::HashSet;

use super::header::{is_date, is_number, is_value, known, known_names};
use super::{IsKnown, Record, trim};
use crate::convert::number;
use crate::names::fold;
use crate::rules::Format;

/// Under the first row of a block of titles.
const MOST_TITLE_ROWS: usize = 10;
const YEARS: std::ops::Range<u32> = 1900..2100;

/// An earlier row that may be the header just as well, so that the rows under it would be lost as titles.
pub fn rival<'a>(sample: &'a [Record], at: usize, is_known: IsKnown<'_>) -> Option<&'a Record> {
    let folded = |row| HashSet::<String>::from_iter(known(row, is_known).map(fold));
    let (header, names) = (&sample[at], folded(&sample[at]));
    let is_rival = |(place, row): &(usize, &'a Record)| {
        let (shared, rows_between) = (folded(row).intersection(&names).count(), at - place - 1);
        // Titles too may be labels above their values, but then an empty row sets them off.
        let is_set_off = header.row.saturating_sub(row.row) > (at - place) as u64 && rows_between <= MOST_TITLE_ROWS;
        let is_plausible = match shared {
            0 => false,
            _ if is_set_off => shared == row.filled() && shared > 1 && rows_between > 1,
            // Two cells may be a label and its value.
            1 => names.len() <= 2 && row.filled() >= header.filled().max(3),
            _ => shared == row.filled() || 2 * shared >= names.len(),
        };
        is_plausible && !row.texts().map(trim).any(is_value)
    };
    sample[..at.saturating_sub(1)].iter().enumerate().find(is_rival).map(|(_, row)| row)
}

/// The header has dates or numbers wherever the row under it has, and some cell that a name seldom is.
pub fn is_like_data(header: &Record, first: &Record, is_known: IsKnown<'_>) -> bool {
    let pairs = || header.texts().map(trim).zip(first.texts().map(trim));
    let is_alike = |(above, cell): (&str, &str)| {
        above.is_empty() || cell.is_empty() || (is_date(above), is_number(above)) == (is_date(cell), is_number(cell))
    };
    let (is_numbered, knows_no_name) = (numbers_its_columns(header), known_names(header, is_known) == 0);
    let is_hardly_a_name = |text: &str| {
        is_date(text) || Format::Email.matches(text) || number::parse(text).is_some_and(|it| !it.fraction.is_empty())
    };
    let is_like = |above: &str, cell: &str| match is_number(above) {
        true => !is_numbered && (!is_year(above) || is_year(cell)),
        false => differ_in_digits(above, cell),
    };
    // A mapping can make any cell a known name, but then the telling one too.
    let is_telling = |(above, cell): (&str, &str)| match knows_no_name {
        _ if cell.is_empty() => false,
        true => is_hardly_a_name(above) || is_like(above, cell),
        false => is_hardly_a_name(above) && is_known(above),
    };
    pairs().all(is_alike) && pairs().any(is_telling)
}

fn is_year(text: &str) -> bool {
    text.parse().is_ok_and(|year| YEARS.contains(&year))
}

/// Its whole numbers rise in even steps, as those of months, sizes or years do.
fn numbers_its_columns(header: &Record) -> bool {
    let numbers = Vec::from_iter(header.texts().filter_map(|text| trim(text).parse::<u32>().ok()));
    let steps = Vec::from_iter(numbers.windows(2).map(|pair| pair[1].saturating_sub(pair[0])));
    let is_evident = steps.len() >= 2 || steps == [1] && (numbers[0] == 0 || YEARS.contains(&numbers[0]));
    is_evident && steps.iter().all(|step| *step > 0 && *step == steps[0])
}

/// Two codes of one kind, such as `A-17` and `A-203`.
fn differ_in_digits(a: &str, b: &str) -> bool {
    let parts = |text| str::split(text, char::is_numeric).filter(|part| !part.is_empty());
    a.contains(char::is_numeric) && b.contains(char::is_numeric) && parts(a).eq(parts(b))
}
