//! Cells that are merged down over several rows. A workbook holds the value in the first, and shows it beside all.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use calamine::Dimensions;

use crate::source::{Held, MAX_ROW_BYTES, ReadError, Record, trim};

/// Rows are numbered as a spreadsheet shows them.
pub struct Merge {
    pub column: usize,
    pub top: u64,
    pub bottom: u64,
}

impl From<Dimensions> for Merge {
    fn from(Dimensions { start, end }: Dimensions) -> Self {
        Merge { column: start.1 as usize, top: u64::from(start.0) + 1, bottom: u64::from(end.0) + 1 }
    }
}

#[derive(Default)]
pub struct Merged {
    /// The last row of each merge that is yet to come, by its first row and its column.
    ahead: BTreeMap<(u64, usize), u64>,
    /// By column, the rows and the value of the latest merge.
    open: BTreeMap<usize, (RangeInclusive<u64>, String, Held)>,
}

impl Merged {
    pub fn expect(&mut self, merges: Vec<Merge>) {
        let tall = merges.into_iter().filter(|merge| merge.bottom > merge.top);
        self.ahead.extend(tall.map(|Merge { column, top, bottom }| ((top, column), bottom)));
    }

    /// A row that holds nothing of its own stays empty: it is only the lower part of a title or a footnote.
    pub fn fill(&mut self, record: &mut Record) -> Result<(), ReadError> {
        self.open.retain(|_, (rows, ..)| rows.contains(&record.row));
        if !self.open.is_empty() && !record.is_blank() {
            for (&column, (rows, text, held)) in &self.open {
                if trim(record.text(column)).is_empty() {
                    record.set(column, text, *held);
                    record.merged.push((column, *rows.start()));
                }
                if record.bytes() > MAX_ROW_BYTES {
                    return Err(ReadError::RowTooLarge { line: record.row });
                }
            }
        }
        while let Some(next) = self.ahead.first_entry().filter(|next| next.key().0 <= record.row) {
            let ((top, column), bottom) = next.remove_entry();
            let cell = record.cell(column);
            if top == record.row && !cell.text.is_empty() {
                self.open.insert(column, (top..=bottom, cell.text.to_owned(), cell.held));
            }
        }
        Ok(())
    }
}
