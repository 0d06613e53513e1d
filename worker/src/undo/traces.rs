//! Tells whether stored rows are still as an import left them. No I/O.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use rowlift_rows::line;
use rowlift_shared::catalog::Column;
use rowlift_shared::recipe::Part;

use super::record::{Mark, digest, is_at_rest};
use super::rows::WholeRows;
use crate::write::same::with_scale_of;

/// Compares whole rows of a table as it is now with the marks of one record.
pub struct Traces<'a> {
    /// For each column that the record numbers, its place in a whole row.
    places: Vec<Option<usize>>,
    /// By its number in the record: its place, and the column as it was if its type has changed since.
    written: Vec<(u16, usize, Option<&'a Column>)>,
    /// The columns that the import did not write: as they were then, if they were there, and as they are now.
    others: Vec<(usize, Option<&'a Column>, &'a Column)>,
}

impl<'a> Traces<'a> {
    /// `names` and `written` are the record's. `ignored` are columns in which a difference is no edit.
    pub fn new(
        then: &'a Part,
        now: &'a WholeRows,
        names: &[String],
        written: &[u16],
        ignored: &[String],
    ) -> Result<Traces<'a>> {
        let at = now.places(&Vec::from_iter(written.iter().map(|&n| names[n as usize].clone())))?;
        let retyped = |now: &Column| then.table.column(&now.name).filter(|then| then.sql_type != now.sql_type);
        let is_stamp = |name: &str| then.position(name).is_some_and(|n| then.fields[n].stamps_changes);
        let others = now.columns.iter().enumerate().filter(|(place, column)| {
            !at.contains(place) && !ignored.contains(&column.name) && !is_stamp(&column.name)
        });
        Ok(Traces {
            places: names.iter().map(|name| now.place(name)).collect(),
            others: others.map(|(place, column)| (place, then.table.column(&column.name), column)).collect(),
            written: written.iter().zip(&at).map(|(&n, &place)| (n, place, retyped(&now.columns[place]))).collect(),
        })
    }

    pub fn place_of(&self, column: u16) -> Option<usize> {
        self.places[column as usize]
    }

    fn digest(&self, left_out: &[u16], row: &[&str]) -> u64 {
        let written = self.written.iter().filter(|(n, ..)| !left_out.contains(n));
        digest(written.map(|&(_, place, then)| then.map_or(row[place].into(), |then| with_scale_of(then, row[place]))))
    }

    fn others_match(&self, mark: &Mark, row: &[&str]) -> bool {
        self.others.iter().all(|&(place, then, now)| {
            let cell = row[place];
            match (mark.made.iter().find(|(name, _)| *name == now.name), then) {
                (Some((_, made)), _) => *made == digest([cell]),
                (None, Some(then)) => is_at_rest(then, &with_scale_of(then, cell)),
                (None, None) => is_at_rest(now, cell) || line::value(cell).as_deref() == now.in_older_rows.as_deref(),
            }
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
