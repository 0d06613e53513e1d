//! Signs that the guess at the header would lose rows. The user is then asked.

use std::collections::HashSet;

use super::header::{is_date, is_number, is_value, known, known_names};
use super::{IsKnown, Record, trim};
use crate::convert::number;
use crate::names::fold;

/// Under the first row of a block of titles.
const MOST_TITLE_ROWS: usize = 10;

/// An earlier row that may be the header just as well, so that the rows under it would be lost as titles.
pub fn rival<'a>(sample: &'a [Record], at: usize, is_known: IsKnown<'_>) -> Option<&'a Record> {
    let folded = |row| HashSet::<String>::from_iter(known(row, is_known).map(fold));
    let (header, names) = (&sample[at], folded(&sample[at]));
    let is_rival = |(place, row): &(usize, &'a Record)| {
        let (shared, rows_between) = (folded(row).intersection(&names).count(), at - place - 1);
        // Titles too may be labels above their values, but then an empty row sets them off.
        let is_set_off = header.row - row.row > (at - place) as u64 && rows_between <= MOST_TITLE_ROWS;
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

/// The header has dates or amounts wherever the row under it has, which names seldom do. Years and ordinals may.
pub fn is_like_data(header: &Record, first: &Record, is_known: IsKnown<'_>) -> bool {
    let is_amount = |text: &str| number::parse(text).is_some_and(|number| !number.fraction.is_empty());
    let pairs = || header.texts().map(trim).zip(first.texts().map(trim));
    let is_alike = |(above, cell): (&str, &str)| {
        above.is_empty() || cell.is_empty() || (is_date(above), is_number(above)) == (is_date(cell), is_number(cell))
    };
    // A mapping can make any cell a known name, but then the date or amount too.
    let is_telling = |(above, cell): (&str, &str)| {
        !cell.is_empty()
            && (is_date(above) || is_amount(above))
            && (is_known(above) || known_names(header, is_known) == 0)
    };
    pairs().all(is_alike) && pairs().any(is_telling)
}
