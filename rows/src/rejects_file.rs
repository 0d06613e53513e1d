//! The rejects file: CSV that says what is wrong with each row, and that imports once the rows are mended.

pub(crate) mod codes;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use crate::convert::{DecimalMark, Reading, write_json};
use crate::problem::Reject;
use crate::source::{Cell, Held, Record, trim};

/// The columns that stand before the row's own.
pub const OWN_COLUMNS: [&str; 4] = ["import_row", "import_line", "import_errors", "import_id"];

/// Said of a secret that a rejected row had. Without it the row must not be created.
pub const WITHHELD: &str = "left out of the rejects file, and must be filled in again";

pub struct Writer<W: Write> {
    csv: csv::Writer<W>,
    import_id: String,
    headers: Vec<String>,
    text_fields: BTreeMap<usize, String>,
}

impl<W: Write> Writer<W> {
    /// `text_fields` has the names of the fields that take text, by their position in the file.
    pub fn new(
        mut out: W,
        import_id: &str,
        headers: &[String],
        text_fields: BTreeMap<usize, String>,
    ) -> io::Result<Self> {
        // Without the byte order mark, Excel takes the file for the machine's code page.
        out.write_all("\u{feff}".as_bytes())?;
        let csv = csv::WriterBuilder::new().flexible(true).from_writer(out);
        let mut writer = Self { csv, import_id: import_id.to_owned(), headers: headers.to_vec(), text_fields };
        writer.write_row(OWN_COLUMNS, headers)?;
        Ok(writer)
    }

    pub fn write(&mut self, reject: &Reject, cells: &[String]) -> io::Result<()> {
        // A cell that is at fault itself may be mended by dropping its zeros.
        let blamed = || reject.problems.iter().flat_map(|problem| &problem.column).flat_map(|names| names.split(", "));
        let is_sound = |field: &String| blamed().all(|name| name != field);
        let sound = self.text_fields.iter().filter(|(_, field)| is_sound(field));
        let notes = sound.filter_map(|(&at, _)| codes::note(self.headers.get(at)?, trim(cells.get(at)?)));
        let errors = reject.problems.iter().map(ToString::to_string).chain(notes).collect::<Vec<_>>().join("; ");
        self.write_row([&reject.row.to_string(), &reject.line.to_string(), &errors, &self.import_id.clone()], cells)
    }

    fn write_row(&mut self, own: [&str; 4], cells: &[String]) -> io::Result<()> {
        for cell in own.into_iter().chain(cells.iter().map(String::as_str)) {
            self.csv.write_field(guard(cell).as_bytes()).map_err(io_error)?;
        }
        self.csv.write_record(None::<&[u8]>).map_err(io_error)
    }

    pub fn finish(self) -> io::Result<W> {
        self.csv.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

/// csv's own conversion would hide the kind, by which callers tell a closed pipe or a full disk.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// The record's cells as text that means the same when it is read back under `readings`, with the cells at `json` as
/// JSON. Both go by position.
pub fn cells_of(record: &Record, readings: &BTreeMap<usize, Reading>, json: &BTreeSet<usize>) -> Vec<String> {
    let text = |position| {
        let (cell, mut as_json) = (record.cell(position), String::new());
        let value = Cell { text: trim(cell.text), ..cell };
        let is_string_value = cell.held == Held::JsonString && json.contains(&position) && !value.text.is_empty();
        match readings.get(&position).and_then(|reading| reading.decimal) {
            Some(DecimalMark::Comma) if cell.held.is_number() => cell.text.replace('.', ","),
            _ if is_string_value && write_json(value, &mut as_json).is_ok() => as_json,
            _ => cell.text.to_owned(),
        }
    };
    (0..record.len()).map(text).collect()
}

/// Puts an apostrophe before a cell that a spreadsheet would run as a formula.
///
/// A cell that already looks guarded gets one more, so that taking one off always gives the cell back.
pub fn guard(cell: &str) -> Cow<'_, str> {
    let is_negative_number = cell.strip_prefix('-').is_some_and(|digits| {
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'.' | b','))
    });
    if starts_formula(cell) && !is_negative_number { format!("'{cell}").into() } else { cell.into() }
}

pub(crate) fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| starts_formula(rest)).unwrap_or(cell)
}

fn starts_formula(cell: &str) -> bool {
    let cell = cell.trim_start_matches('\'');
    cell.starts_with(['\t', '\r']) || trim(cell).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}
