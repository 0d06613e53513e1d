//! A row of the table beside the file's row for it, which is called `own` here. Most of their cells are the same, so
//! the prepared file marks those and does not repeat them.

use std::borrow::Cow;

use rowlift_rows::line;
use rowlift_rows::scan::common_start;
use serde::{Deserialize, Serialize};

/// In place of a cell that the file's row has too, with its tab.
const SAME: &str = "\\S\t";

/// A line with a cell for each field of the main part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredRow<'a>(#[serde(borrow, deserialize_with = "crate::unit::text")] Cow<'a, str>);

impl<'a> StoredRow<'a> {
    pub fn new(line: impl Into<Cow<'a, str>>) -> Self {
        StoredRow(line.into())
    }

    pub fn view(&self) -> StoredRow<'_> {
        StoredRow::new(&*self.0)
    }

    pub fn to_owned(&self) -> StoredRow<'static> {
        StoredRow::new(self.0.to_string())
    }

    /// With marks. `scratch` only saves an allocation.
    pub fn shortened<'s>(&self, mut own: &str, scratch: &'s mut String) -> StoredRow<'s> {
        scratch.clear();
        let mut rest = &*self.0;
        while !own.is_empty() {
            let equal = &own.as_bytes()[..common_start(own.as_bytes(), rest.as_bytes())];
            let whole_cells = equal.iter().rposition(|&byte| byte == b'\t').map_or(0, |tab| tab + 1);
            (0..memchr::memchr_iter(b'\t', equal).count()).for_each(|_| scratch.push_str(SAME));
            let (differing, after) = line::split_at(&rest[whole_cells..], 1);
            scratch.push_str(differing);
            (own, rest) = (line::split_at(&own[whole_cells..], 1).1, after);
        }
        scratch.push_str(rest);
        StoredRow::new(&**scratch)
    }

    /// Each stored cell, with the file's unless it has none or is marked as the same.
    pub fn beside<'s>(&'s self, own: &'s str) -> impl Iterator<Item = (&'s str, Option<&'s str>)> {
        let (mut rest, mut own) = (&*self.0, line::cells(own));
        std::iter::from_fn(move || {
            if let Some(after) = rest.strip_prefix(SAME) {
                rest = after;
                return Some((own.next()?, None));
            }
            let cell = line::cells(rest).next()?;
            rest = &rest[cell.len() + 1..];
            Some((cell, own.next()))
        })
    }

    /// Without marks.
    pub fn line(&self, own: &str) -> Cow<'_, str> {
        if memchr::memchr(b'\\', self.0.as_bytes()).is_none() {
            return Cow::Borrowed(&self.0);
        }
        line::join(self.beside(own).map(|(cell, _)| cell)).into()
    }

    /// A quick test that the file's cells are all there. A row with marks never passes it.
    pub fn starts_with(&self, own: &str) -> bool {
        self.0.starts_with(own)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn marks_stand_for_equal_cells_and_for_no_others() {
        let (own, stored) = ("k\tab\t\\N\t\\\\S\t\tx\t", "k\ta\t\\N\t\\\\S\t\txy\t7\t");
        let mut scratch = String::new();
        let shortened = StoredRow::new(stored).shortened(own, &mut scratch);
        assert_eq!(shortened.0, "\\S\ta\t\\S\t\\S\t\\S\txy\t7\t");
        assert_eq!(shortened.line(own), stored);
        assert_eq!(StoredRow::new(stored).line(own), stored);
        let differing = shortened.beside(own).filter_map(|(stored, own)| Some((stored, own?)));
        assert_eq!(Vec::from_iter(differing), [("a", "ab"), ("xy", "x")]);
    }

    /// They start alike, within a character too.
    const CELLS: &[&str] = &["", "\\N", "é", "è", "a long cell", "a long cell too"];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn equals_marking_cell_by_cell(own in vec(select(CELLS), 0..8), stored in vec(select(CELLS), 0..10)) {
            let marked = stored.iter().enumerate().map(|(n, cell)| if own.get(n) == Some(cell) { "\\S" } else { cell });
            let mut scratch = String::new();
            let shortened = StoredRow::new(line::join(&stored)).shortened(&line::join(&own), &mut scratch);
            prop_assert_eq!(shortened.0, line::join(marked));
        }
    }
}
