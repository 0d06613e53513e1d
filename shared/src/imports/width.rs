//! Rows whose cells may have shifted. In a target with secrets, any cell of such a row may be one.

use rowlift_rows::problem::Problem;
use rowlift_rows::rules::Format;
use rowlift_rows::source::{Record, Source, trim};

const USUAL_DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// How many cells each row of a delimited file should have, and what separates them.
#[derive(Clone, Copy)]
pub struct Width(Option<(usize, char)>);

impl Width {
    pub fn of(source: &Source) -> Width {
        Width(source.read_as().delimiter.map(|delimiter| (source.headers().len(), delimiter)))
    }

    pub fn is_ragged(self, record: &Record) -> bool {
        record.fault().is_some()
            || self.0.is_some_and(|(cells, _)| cells != record.len())
            || self.row_in_a_cell(record).is_some()
    }

    /// The record has the right number of cells, but one of them seems to hold a row.
    pub fn row_in_a_cell(self, record: &Record) -> Option<Problem> {
        let (cells, delimiter) = self.0.filter(|(cells, _)| *cells > 1 && *cells == record.len())?;
        let count = |text: &str, delimiter| text.matches(delimiter).count();
        let has_email = |cell: &str| cell.split([delimiter, '\r', '\n']).any(|part| Format::Email.matches(trim(part)));
        // From a cell to the same one of the next row lie all the delimiters of a row. A postal address may have as
        // many, but no email address.
        let joins = |cell: &str| {
            let lines = || cell.split(['\r', '\n']).filter(|line| !line.is_empty()).count();
            cell.contains(['\r', '\n'])
                && match record.texts().any(has_email) {
                    true => has_email(cell) && count(cell, delimiter) >= cells - 1,
                    false => count(cell, delimiter) == (lines().max(2) - 1) * (cells - 1),
                }
        };
        let mut filled = record.texts().filter(|cell| !trim(cell).is_empty());
        let only = filled.next().filter(|_| filled.next().is_none());
        if record.texts().any(joins) {
            Some(
                Problem::of_row("quotes seem to join this row with the next")
                    .with_detail("remove them, or else the line breaks in the cell"),
            )
        } else if only.is_some_and(|cell| USUAL_DELIMITERS.iter().any(|usual| count(cell, *usual) >= cells - 1)) {
            Some(Problem::of_row("the whole row seems to stand in one cell"))
        } else {
            None
        }
    }
}
