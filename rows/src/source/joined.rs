//! Headers among the rows, as where several exports were joined into one file.

use std::collections::BTreeSet;

use super::header::is_value;
use super::{Record, trim};
use crate::problem::Problem;

/// With fewer, a row could equal the header by chance.
const FEWEST_NAMES: usize = 2;

pub const SECOND_TABLE: &str = "the row belongs to a second table, whose header has other columns";

pub struct LaterHeaders {
    names: Vec<String>,
    /// A bit for the length of each name. It rules most rows out at once.
    lengths: u64,
    /// The line of the header that the rows now stand under, if its columns are not the file's.
    other: Option<u64>,
}

fn length_bit(text: &str) -> u64 {
    1 << text.len().min(63)
}

impl LaterHeaders {
    pub fn of(names: &[String]) -> Option<Self> {
        let words = || names.iter().filter(|name| !name.is_empty() && !is_value(name));
        let lengths = words().fold(0, |lengths, name| lengths | length_bit(name));
        (words().count() >= FEWEST_NAMES).then(|| Self { names: names.to_vec(), lengths, other: None })
    }

    /// Gives a fault to a header, and to each row under one with other columns.
    #[inline]
    pub fn mark(&mut self, record: &mut Record) {
        if (0..FEWEST_NAMES).any(|position| self.place_of(record.text(position)).is_some()) {
            self.note_if_header(record);
        }
        if let Some(line) = self.other {
            let advice = format!("it starts on line {line}; import it as a file of its own");
            record.set_fault(Problem::of_row(SECOND_TABLE).with_detail(advice));
        }
    }

    #[inline]
    fn place_of(&self, cell: &str) -> Option<usize> {
        let cell = Some(trim(cell)).filter(|cell| self.lengths & length_bit(cell) != 0)?;
        self.names.iter().position(|name| name.eq_ignore_ascii_case(cell))
    }

    #[cold]
    fn note_if_header(&mut self, record: &mut Record) {
        let is_in_place = |(name, position): (&String, usize)| name.eq_ignore_ascii_case(trim(record.text(position)));
        let named = || self.names.iter().zip(0..);
        let shared = BTreeSet::from_iter(record.texts().filter_map(|cell| self.place_of(cell)));
        let is_mostly_names = shared.len() >= FEWEST_NAMES
            && 2 * shared.len() > record.filled()
            && !record.texts().any(|cell| is_value(trim(cell)));
        if named().all(is_in_place) {
            self.other = None;
        } else if !is_mostly_names {
            return;
        } else if !named().filter(|(_, position)| shared.contains(position)).all(is_in_place) {
            // Two of three cells may be names by chance.
            let is_sure = shared.len() > FEWEST_NAMES || shared.len() == record.filled();
            self.other = is_sure.then_some(record.line).or(self.other);
            return;
        }
        record.set_fault(Problem::of_row("the row repeats the header").with_detail("delete it"));
    }
}
