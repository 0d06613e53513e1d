//! A rejects file on its way back in, perhaps after a spreadsheet has saved it.

use std::collections::BTreeSet;

use super::joined::SECOND_TABLE;
use super::json::NOT_AN_OBJECT;
use super::record::{TOO_MANY_CELLS, UNCLOSED_QUOTE, UNDECODED};
use super::{ERROR_CELL, Held, Record, trim};
use crate::convert::{LOST_DIGITS, OTHER_CURRENCY};
use crate::problem::{Problem, quoted};
use crate::rejects_file::codes::Notes;
use crate::rejects_file::{OWN_COLUMNS, WITHHELD, unguard};

/// A spreadsheet that fills a column down makes up a new id for each row.
const MOST_OTHER_IDS: usize = 100;

pub struct Returned {
    /// Where each of [`OWN_COLUMNS`] is, unless the user has deleted it.
    own: [Option<usize>; 4],
    import_id: String,
    /// Those of other rejects files that were pasted into this one.
    other_ids: BTreeSet<String>,
    /// How many of the row's own columns there are up to the last with a name.
    named: usize,
    spare: Record,
}

fn own_positions(header: &Record) -> [Option<usize>; 4] {
    OWN_COLUMNS.map(|name| header.texts().position(|text| trim(text).eq_ignore_ascii_case(name)))
}

/// A table may have an `import_id` or an `import_line` of its own, so those alone are no sign.
pub fn is_header(row: &Record) -> bool {
    matches!(
        own_positions(row),
        [Some(0), Some(1), ..] | [Some(_), _, Some(_), _] | [_, Some(_), Some(_), _] | [_, _, Some(0), Some(1)]
    )
}

impl Returned {
    pub fn recognise(header: &Record, rows: &[Record]) -> Option<Self> {
        let own = is_header(header).then(|| own_positions(header))?;
        let mut ids = rows.iter().filter_map(|row| Some(trim(row.text(own[3]?))));
        let import_id = ids.find(|id| !id.is_empty() && !id.contains('\0')).unwrap_or_default().to_owned();
        let named = header.extent() - own.iter().flatten().count();
        Some(Self { own, import_id, other_ids: BTreeSet::new(), named, spare: Record::default() })
    }

    pub fn import_id(&self) -> &str {
        &self.import_id
    }

    pub fn other_ids(&self) -> impl Iterator<Item = &str> {
        self.other_ids.iter().map(String::as_str)
    }

    /// Makes the record what it was in its own file, with the user's mending.
    pub fn restore(&mut self, record: &mut Record, headers: &[String]) {
        std::mem::swap(record, &mut self.spare);
        let saved = &self.spare;
        let errors = self.own[2].map_or("", |position| saved.text(position));
        let id = self.own[3].map_or("", |position| trim(saved.text(position)));
        if id != self.import_id && self.other_ids.len() < MOST_OTHER_IDS {
            self.other_ids.insert(id.to_owned());
        }
        let notes = Notes::of(errors);
        record.clear();
        (record.row, record.line) = (saved.row, saved.line);
        record.had_a_secret = errors.contains(WITHHELD);
        for position in (0..saved.len()).filter(|position| !self.own.contains(&Some(*position))) {
            let cell = saved.cell(position);
            // As text, an unmended #N/A would go into a text column.
            let still_an_error =
                cell.text.starts_with('#') && errors.contains(&format!("{} is {ERROR_CELL}", quoted(cell.text)));
            let (text, held) = match headers.get(record.len()).and_then(|name| notes.original(name, cell.text)) {
                Some(code) => (code, Held::Text),
                None => (unguard(cell.text), if still_an_error { Held::Error } else { cell.held }),
            };
            record.set(record.len(), text, held);
        }
        if let Some(fault) = saved.fault() {
            record.set_fault(fault.clone());
        }
        // A spreadsheet widens the header to its longest row, which would make that row's shifted cells look right.
        if [TOO_MANY_CELLS, NOT_AN_OBJECT].iter().any(|fault| errors.contains(fault)) && record.extent() > self.named {
            record.set_too_long(self.named);
        }
        if let Some(reason) = unmended(record, errors) {
            record.set_fault(Problem::of_row("the row has not been mended").with_detail(reason));
        }
    }
}

/// Why the row was rejected, if it is still as it was and only its first file could show what is wrong with it.
fn unmended(record: &Record, errors: &str) -> Option<String> {
    let cells = || record.texts().map(trim);
    let has_open_quote = |cell: &str| cell.starts_with('"') && cell.matches('"').count() % 2 == 1;
    if errors.contains(SECOND_TABLE) {
        Some(SECOND_TABLE.into())
    } else if errors.contains(UNDECODED) && cells().any(|cell| cell.contains(char::REPLACEMENT_CHARACTER)) {
        Some(format!("{UNDECODED} text, shown as \u{fffd}"))
    } else if errors.contains(UNCLOSED_QUOTE) && cells().any(has_open_quote) {
        Some(UNCLOSED_QUOTE.into())
    } else {
        let flaws = [LOST_DIGITS, OTHER_CURRENCY].into_iter().filter(|flaw| errors.contains(flaw));
        let mut reasons = flaws.flat_map(|flaw| cells().map(move |cell| format!("{} is {flaw}", quoted(cell))));
        reasons.find(|reason| errors.contains(reason))
    }
}
