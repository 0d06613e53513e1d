//! Headers among the rows, as where several exports were joined into one file.

use super::{Record, trim};
use crate::problem::Problem;

/// With fewer, a row could equal the header by chance.
const FEWEST_NAMES: usize = 2;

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
        let filled = || names.iter().filter(|name| !name.is_empty());
        let lengths = filled().fold(0, |lengths, name| lengths | length_bit(name));
        (filled().count() >= FEWEST_NAMES).then(|| Self { names: names.to_vec(), lengths, other: None })
    }

    /// Gives a fault to a header, and to each row under one with other columns.
    #[inline]
    pub fn mark(&mut self, record: &mut Record) {
        if (0..FEWEST_NAMES).any(|position| self.place_of(record.text(position)).is_some()) {
            self.note_if_header(record);
        }
        if let Some(line) = self.other {
            let problem = Problem::of_row("the row belongs to a second table, whose header has other columns");
            record.set_fault(problem.with_detail(format!("it starts on line {line}; import it as a file of its own")));
        }
    }

    #[inline]
    fn place_of(&self, cell: &str) -> Option<usize> {
        let cell = Some(trim(cell)).filter(|cell| self.lengths & length_bit(cell) != 0)?;
        self.names.iter().position(|name| name.eq_ignore_ascii_case(cell))
    }

    #[cold]
    fn note_if_header(&mut self, record: &mut Record) {
        let is_in_place = |position: usize| self.names[position].eq_ignore_ascii_case(trim(record.text(position)));
        if (0..self.names.len()).all(is_in_place) && record.extent() <= self.names.len() {
            self.other = None;
            return record.set_fault(Problem::of_row("the row repeats the header").with_detail("delete it"));
        }
        let mut places = Vec::from_iter(record.texts().filter_map(|cell| self.place_of(cell)));
        places.sort_unstable();
        places.dedup();
        let (shared, filled) = (places.len(), record.filled());
        let is_mostly_names = shared == filled || shared > FEWEST_NAMES && 2 * shared > filled;
        if shared >= FEWEST_NAMES && (is_mostly_names || (0..FEWEST_NAMES).all(is_in_place)) {
            self.other = Some(record.line);
        }
    }
}
