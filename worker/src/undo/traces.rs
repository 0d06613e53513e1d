//! Tells whether stored rows are still as an import left them. No I/O.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use rowlift_shared::catalog::{Column, Table};
use rowlift_shared::refuse;

use super::record::{Mark, digest, is_at_rest};

/// Compares whole rows of a table as it is now with the marks of one record.
pub struct Traces<'a> {
    /// For each column that the record numbers, its place in a whole row.
    places: Vec<Option<usize>>,
    written: &'a [u16],
    /// The columns that the import did not write, as they were then if they were there.
    others: Vec<(usize, &'a Column)>,
}

impl<'a> Traces<'a> {
    /// `names` and `written` are the record's. `ignored` are columns in which a difference is no edit.
    pub fn new(
        then: &'a Table,
        now: &'a [Column],
        names: &[String],
        written: &'a [u16],
        ignored: &[String],
    ) -> Result<Traces<'a>> {
        let places: Vec<_> = names.iter().map(|name| now.iter().position(|column| column.name == *name)).collect();
        if let Some(&lost) = written.iter().find(|&&n| places[n as usize].is_none()) {
            refuse!(
                "{} was altered: the column {} that the import wrote is gone",
                then.relation.name,
                names[lost as usize]
            );
        }
        let is_written = |place: usize| written.iter().any(|&n| places[n as usize] == Some(place));
        let others =
            now.iter().enumerate().filter(|(place, column)| !is_written(*place) && !ignored.contains(&column.name));
        let others = others.map(|(place, column)| (place, then.column(&column.name).unwrap_or(column))).collect();
        Ok(Traces { places, written, others })
    }

    pub fn place_of(&self, column: u16) -> Option<usize> {
        self.places[column as usize]
    }

    fn digest(&self, left_out: &[u16], row: &[&str]) -> u64 {
        let written = self.written.iter().filter(|n| !left_out.contains(n));
        digest(written.filter_map(|&n| self.place_of(n)).map(|place| row[place]))
    }

    fn others_match(&self, mark: &Mark, row: &[&str]) -> bool {
        self.others.iter().all(|&(place, column)| match mark.made.iter().find(|(name, _)| *name == column.name) {
            Some((_, made)) => *made == digest([row[place]].into_iter()),
            None => is_at_rest(column, row[place]),
        })
    }

    pub fn is_untouched(&self, mark: &Mark, row: &[&str]) -> bool {
        self.digest(&mark.left_out, row) == mark.digest && self.others_match(mark, row)
    }

    /// Each mark has its own row, in any order, and no row is left over.
    pub fn are_untouched(&self, marks: &[Mark], rows: &[Vec<&str>]) -> bool {
        let mut unmatched: HashMap<u64, Vec<&Mark>> = HashMap::new();
        marks.iter().for_each(|mark| unmatched.entry(mark.digest).or_default().push(mark));
        let patterns: BTreeSet<&[u16]> = marks.iter().map(|mark| mark.left_out.as_slice()).collect();
        let mut take = |row: &[&str], left_out: &[u16]| {
            let marks = unmatched.get_mut(&self.digest(left_out, row))?;
            Some(marks.swap_remove(marks.iter().position(|mark| self.others_match(mark, row))?))
        };
        marks.len() == rows.len()
            && rows.iter().all(|row| patterns.iter().any(|left_out| take(row, left_out).is_some()))
    }
}
