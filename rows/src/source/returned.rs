//! A rejects file on its way back in, perhaps after a spreadsheet has saved it.

use super::json::NOT_AN_OBJECT;
use super::record::TOO_MANY_CELLS;
use super::{ERROR_CELL, Held, Record, trim};
use crate::problem::quoted;
use crate::rejects_file::{OWN_COLUMNS, unguard};

pub struct Returned {
    /// Where each of [`OWN_COLUMNS`] is, unless the user has deleted it.
    own: [Option<usize>; 4],
    import_id: String,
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
        Some(Self { own, import_id, named, spare: Record::default() })
    }

    pub fn import_id(&self) -> &str {
        &self.import_id
    }

    /// Makes the record what it was in its own file, with the user's mending.
    pub fn restore(&mut self, record: &mut Record) {
        std::mem::swap(record, &mut self.spare);
        let saved = &self.spare;
        let errors = self.own[2].map_or("", |position| saved.text(position));
        record.clear();
        (record.row, record.line) = (saved.row, saved.line);
        for position in (0..saved.len()).filter(|position| !self.own.contains(&Some(*position))) {
            let cell = saved.cell(position);
            // As text, an unmended #N/A would go into a text column.
            let still_an_error =
                cell.text.starts_with('#') && errors.contains(&format!("{} is {ERROR_CELL}", quoted(cell.text)));
            record.set(record.len(), unguard(cell.text), if still_an_error { Held::Error } else { cell.held });
        }
        if let Some(fault) = saved.fault() {
            record.set_fault(fault.clone());
        }
        // A spreadsheet widens the header to its longest row, which would make that row's shifted cells look right.
        if [TOO_MANY_CELLS, NOT_AN_OBJECT].iter().any(|fault| errors.contains(fault)) && record.extent() > self.named {
            record.set_too_long(self.named);
        }
    }
}
