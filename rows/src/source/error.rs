//! Why a file cannot be read at all. A fault of one row is no error: it rejects that row.

use std::io;

use super::{MAX_COLUMNS, MAX_RATIO, MAX_ROW_BYTES};
use crate::problem::{alternatives, quoted};

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// Trouble with the disk, and not with what the file holds.
    #[error("the file could not be read: {0}")]
    Io(#[from] io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("the file is {0}, not a table; save the rows as CSV or as an Excel workbook")]
    NotATable(String),
    #[error("the file is {0}")]
    Unsupported(&'static str),
    #[error("the sheet {} is empty; choose another with --sheet", quoted(.0))]
    EmptySheet(String),
    #[error("the file is not text, or it is UTF-16 without a byte order mark; if so, use --encoding utf-16le")]
    NotText,
    #[error("the {what} is damaged or cut short ({why}); save or download it again")]
    Damaged { what: &'static str, why: String },
    #[error("the workbook is protected by a password; save a copy without one")]
    Password,
    #[error(
        "the file is larger than the limit of {}, which also holds when it is unpacked; \
         split it, or raise file_size under [limits] in rowlift.toml",
        size(*.limit)
    )]
    TooLarge { limit: u64 },
    #[error("the workbook unpacks to more than the limit of {MAX_RATIO} times its size; save the sheet as CSV")]
    Bloated,
    #[error("the row on line {line} is larger than the limit of {} MiB a row; {ROW_ADVICE}", MAX_ROW_BYTES >> 20)]
    RowTooLarge { line: u64 },
    #[error("a cell of the workbook is larger than the limit of {} MiB a row", MAX_ROW_BYTES >> 20)]
    CellTooLarge,
    #[error("the file has more than the limit of {},000 columns; remove those that are not needed", MAX_COLUMNS / 1000)]
    TooManyColumns,
    #[error("{} is not a known encoding; give --encoding a name such as utf-8, utf-16le or windows-1252", quoted(.0))]
    UnknownEncoding(String),
    #[error("{0:?} cannot separate cells; give --delimiter a character such as , ; | or a tab")]
    BadDelimiter(char),
    #[error("row {0} is empty or past the end of the file; give --header-row the row that holds the column names")]
    NoHeaderAt(u64),
    #[error(
        "row {0} and row {1} may each hold the column names, so choose the one that does; \
         use --header-row {0} or --header-row {1}"
    )]
    TwoHeaders(u64, u64),
    #[error(
        "row {0} looks like data, so say whether it holds the column names; use --header-row 0 if no row does, \
         or else --header-row {0}"
    )]
    HeaderLikeData(u64),
    #[error("the header on line {line} cannot be read: {why}")]
    BadHeader { line: u64, why: String },
    #[error("the workbook has no sheet {}; give --sheet {}", quoted(.name), alternatives(.sheets))]
    NoSuchSheet { name: String, sheets: Vec<String> },
    #[error("the JSON is broken on line {line}: {why}")]
    BadJson { line: u64, why: String },
}

const ROW_ADVICE: &str = "shorten it, or look there for a quote that is never closed";

fn size(bytes: u64) -> String {
    let units = [("GiB", 1 << 30), ("GB", 1_000_000_000), ("MiB", 1 << 20), ("MB", 1_000_000), ("KiB", 1 << 10)];
    let (unit, size) = units.into_iter().find(|(_, size)| bytes.is_multiple_of(*size)).unwrap_or(("bytes", 1));
    format!("{} {unit}", bytes / size)
}

impl ReadError {
    /// Another encoding, separator or header row may make the same file readable.
    pub fn may_be_a_wrong_guess(&self) -> bool {
        matches!(self, Self::NotText | Self::BadHeader { .. } | Self::TwoHeaders(..))
    }

    /// Unpackers report bad data as I/O errors too, but only the disk's come from the operating system.
    pub(super) fn unpacking(what: &'static str, error: io::Error) -> Self {
        match error.raw_os_error() {
            Some(_) => Self::Io(error),
            None => Self::Damaged { what, why: error.to_string() },
        }
    }
}
