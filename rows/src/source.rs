//! Files as people save them, read as a header and records. A file is known by its content, never by its name.
//!
//! Each format is one module behind [`Format`]. What all of them share is here: finding the header, skipping empty
//! rows, the limits, and knowing a rejects file.

mod bytes;
mod delimited;
mod doubt;
mod encoding;
mod error;
mod header;
mod joined;
mod json;
mod record;
mod returned;
mod split;
mod text;
mod workbook;

use std::collections::VecDeque;
use std::path::Path;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::bytes::{Bytes, Content};
pub use self::error::ReadError;
pub use self::header::NO_HEADER;
use self::joined::LaterHeaders;
pub(crate) use self::json::{MAX_JSON_DEPTH, Members, Name, is_too_deep, json_value};
pub(crate) use self::record::{Cell, ERROR_CELL, Held};
pub use self::record::{Record, trim};
use self::returned::Returned;
use self::text::Text;
use crate::problem::{alternatives, quoted};

pub const MAX_ROW_BYTES: usize = 16 << 20;
/// Of columns that hold something.
pub const MAX_COLUMNS: usize = 2_000;
/// Of all columns. A spreadsheet has 16,384, and may save every one of them, empty.
const MAX_WIDTH: usize = 20_000;
/// Real data of any great size does not pack better than this.
const MAX_RATIO: u64 = 200;

/// What the user said about the file. Whatever is left out is found from its content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    pub delimiter: Option<char>,
    pub encoding: Option<String>,
    /// As a spreadsheet numbers it, or [`NO_HEADER`].
    pub header_row: Option<u64>,
    pub sheet: Option<String>,
    /// Quotes are litter in this file, not syntax.
    pub strip_quotes: bool,
    /// The limit for the file, also when unpacked.
    pub max_bytes: u64,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            delimiter: None,
            encoding: None,
            header_row: None,
            sheet: None,
            strip_quotes: false,
            max_bytes: 10 << 30,
        }
    }
}

/// How the file is being read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ReadAs {
    /// `csv`, `xlsx`, `xls`, `ods`, `jsonl` or `json`.
    pub format: String,
    /// `None` also for text with one column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delimiter: Option<char>,
    /// `UTF-8` for as long as the file has been plain ASCII, so final only after the last record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header_row: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression: Option<String>,
}

/// One file format.
trait Format: Send {
    /// Fills the cleared record with the next row, which may be empty. False at the end.
    fn next(&mut self, record: &mut Record) -> Result<bool, ReadError>;

    fn fraction_read(&self) -> f64;

    /// Fills in what the format knows.
    fn describe(&self, read_as: &mut ReadAs);

    fn layout(&self) -> Layout<'_>;

    fn sheets(&self) -> &[String] {
        &[]
    }

    fn may_have_more_columns(&self) -> bool {
        false
    }
}

enum Layout<'a> {
    /// Cells are told apart by counting, so a row of the wrong length has them in the wrong places.
    Counted,
    /// Every cell has its place, under a header that is one of the rows.
    Grid,
    /// The format names its columns itself.
    Named(&'a [String]),
}

/// Says whether the target has a field for a header cell.
type IsKnown<'a> = &'a dyn Fn(&str) -> bool;

pub struct Source {
    format: Box<dyn Format>,
    /// Records that were read in search of the header.
    ahead: VecDeque<Record>,
    headers: Vec<String>,
    /// What was taken for the header looks like a row.
    may_lack_header: bool,
    later_headers: Option<LaterHeaders>,
    is_grid: bool,
    read_as: ReadAs,
    returned: Option<Returned>,
}

/// Opens a file to read all of it. `is_known` says whether the target has a field for a header cell, which is the
/// best sign of the separator and the header row.
pub fn open(path: &Path, options: &ReadOptions, is_known: &dyn Fn(&str) -> bool) -> Result<Source, ReadError> {
    Source::new(path, options, is_known, u64::MAX)
}

/// Opens a file for a preview. JSON's columns are then those of its first objects.
pub fn peek(path: &Path, options: &ReadOptions, is_known: &dyn Fn(&str) -> bool) -> Result<Source, ReadError> {
    Source::new(path, options, is_known, 4 << 20)
}

/// `survey` is how many bytes to go through for the columns of a format that has no header.
fn open_format(
    bytes: Bytes,
    path: &Path,
    options: &ReadOptions,
    is_known: IsKnown<'_>,
    survey: u64,
) -> Result<Box<dyn Format>, ReadError> {
    let content = bytes.content()?;
    if content != Content::Text {
        return Ok(Box::new(workbook::Workbook::open(bytes.into_file()?, content, options)?));
    }
    let text = Text::open(bytes, options)?;
    if json::starts(text.rest()) {
        let again = Text::open(Bytes::open(path, options.max_bytes)?, options)?;
        return Ok(Box::new(json::Json::open(text, again, survey)?));
    }
    Ok(Box::new(delimited::Delimited::open(text, options, is_known)?))
}

impl Source {
    fn new(path: &Path, options: &ReadOptions, is_known: IsKnown<'_>, survey: u64) -> Result<Self, ReadError> {
        let bytes = Bytes::open(path, options.max_bytes)?;
        let read_as = ReadAs { compression: bytes.is_gzip().then(|| "gzip".to_owned()), ..ReadAs::default() };
        let format = open_format(bytes, path, options, is_known, survey)?;
        let is_grid = matches!(format.layout(), Layout::Grid);
        let mut source = Self {
            format,
            ahead: VecDeque::new(),
            headers: Vec::new(),
            may_lack_header: false,
            later_headers: None,
            is_grid,
            read_as,
            returned: None,
        };
        match source.format.layout() {
            Layout::Named(names) => source.headers = names.iter().map(|name| header::name(name)).collect(),
            Layout::Counted | Layout::Grid => source.find_header(options.header_row, is_known)?,
        }
        source.format.describe(&mut source.read_as);
        Ok(source)
    }

    fn find_header(&mut self, row: Option<u64>, is_known: IsKnown<'_>) -> Result<(), ReadError> {
        let mut sample = header::sample(row, |record| self.format.next(record))?;
        let at = header::find(&sample, row, is_known)?;
        if let Some(rival) = doubt::rival(&sample, at, is_known) {
            return Err(ReadError::TwoHeaders(rival.row, sample[at].row));
        }
        let mut header = match row == Some(NO_HEADER) && !returned::is_header(&sample[at]) {
            true => header::numbered(&sample),
            false => sample.drain(..=at).next_back().unwrap_or_default(),
        };
        self.returned = Returned::recognise(&header, &sample);
        if let Some(returned) = &mut self.returned {
            returned.restore(&mut header, &[]);
        }
        self.headers = header::names(&header)?;
        self.may_lack_header = row.is_none()
            && self.returned.is_none()
            && sample.first().is_some_and(|first| doubt::is_like_data(&header, first, is_known));
        self.later_headers = LaterHeaders::of(&self.headers);
        if self.is_grid && self.returned.is_none() {
            // As in the CSV that the sheet would be saved as, notes beside the table are columns without a name.
            let width = sample.iter().map(Record::extent).fold(self.headers.len(), usize::max);
            self.headers.resize(width, String::new());
        }
        self.read_as.header_row = Some(header.row);
        self.ahead = sample.into();
        Ok(())
    }

    /// Trimmed, and empty for a column without a name.
    pub fn headers(&self) -> &[String] {
        &self.headers
    }

    /// Fails where mapping by position, or making a table, could lose the first row as a header.
    pub fn require_header(&self) -> Result<(), ReadError> {
        let doubted = self.read_as.header_row.filter(|_| self.may_lack_header);
        doubted.map_or(Ok(()), |row| Err(ReadError::HeaderLikeData(row)))
    }

    pub fn read_as(&self) -> &ReadAs {
        &self.read_as
    }

    /// The visible sheets of a workbook.
    pub fn sheets(&self) -> &[String] {
        self.format.sheets()
    }

    /// Whether a [`peek`] stopped before it had seen all of JSON's objects.
    pub fn may_have_more_columns(&self) -> bool {
        self.format.may_have_more_columns()
    }

    /// What was taken for the header, and the options that would find another.
    pub fn describe_header(&self) -> String {
        let names: Vec<_> = self.headers.iter().filter(|name| !name.is_empty()).map(|name| quoted(name)).collect();
        let shown = names[..names.len().min(5)].join(", ") + if names.len() > 5 { ", …" } else { "" };
        let remedy = match (&self.read_as.sheet, self.read_as.header_row) {
            (Some(sheet), _) => format!(
                " on the sheet {}; if the table is elsewhere, use --header-row, or --sheet {}",
                quoted(sheet),
                alternatives(self.sheets())
            ),
            (None, Some(row)) => format!(" in row {row}; if that is not the header, use --header-row or --delimiter"),
            (None, None) => "; if the rows are in a list under one of these, import that list alone".to_owned(),
        };
        format!("the file's columns are {shown}{remedy}")
    }

    /// The id of the import whose rejects file this is (empty if no row names one). Its own columns are then hidden
    /// and its guards are taken off.
    pub fn rejects_of(&self) -> Option<&str> {
        self.returned.as_ref().map(Returned::import_id)
    }

    /// The other imports that rows of a rejects file have named so far.
    pub fn other_origins(&self) -> impl Iterator<Item = &str> {
        self.returned.iter().flat_map(Returned::other_ids)
    }

    /// Reads the next row that is not empty. False at the end.
    #[inline]
    pub fn read(&mut self, record: &mut Record) -> Result<bool, ReadError> {
        loop {
            if let Some(next) = self.ahead.pop_front() {
                *record = next;
            } else {
                record.clear();
                if !self.format.next(record)? {
                    self.format.describe(&mut self.read_as);
                    return Ok(false);
                }
            }
            if let Some(returned) = &mut self.returned {
                returned.restore(record, &self.headers);
            } else if !record.merged.is_empty() {
                self.unmerge(record);
            }
            if record.is_blank() {
                continue;
            }
            if let Some(later_headers) = &mut self.later_headers {
                later_headers.mark(record);
            }
            if record.len() != self.headers.len() || record.len() > MAX_COLUMNS {
                self.fit(record)?;
            }
            // Notes beside a sheet's table have just been cut off.
            if !self.is_grid || !record.is_blank() {
                return Ok(true);
            }
        }
    }

    /// Takes back what merged cells must not give a row: a column's name, or anything if it holds only a note beside
    /// the table.
    fn unmerge(&self, record: &mut Record) {
        let merged = std::mem::take(&mut record.merged);
        let is_own = |position: usize| merged.binary_search_by_key(&position, |(own, _)| *own).is_err();
        let mut named = (0..self.headers.len()).filter(|position| !self.headers[*position].is_empty());
        let is_row = named.any(|position| is_own(position) && !trim(record.text(position)).is_empty());
        for &(position, _) in merged.iter().filter(|(_, top)| !is_row || Some(*top) <= self.read_as.header_row) {
            record.set(position, "", Held::Text);
        }
    }

    fn fit(&self, record: &mut Record) -> Result<(), ReadError> {
        let width = self.headers.len();
        if self.is_grid && record.fault().is_none() {
            record.resize(width);
        } else if record.extent() > width {
            record.set_too_long(width);
        }
        if width > MAX_COLUMNS && record.filled() > MAX_COLUMNS {
            return Err(ReadError::TooManyColumns);
        }
        Ok(())
    }

    /// From 0 to 1, for progress.
    pub fn fraction_read(&self) -> f64 {
        self.format.fraction_read().clamp(0.0, 1.0)
    }
}
