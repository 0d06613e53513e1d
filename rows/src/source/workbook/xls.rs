//! Excel's format before 2007. It has at most 65,536 rows, and is read whole.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::sync::Arc;

use calamine::{Data, DataRef, DataType, Range, Reader, XlsError, XlsOptions};

use super::merged::Merge;
use super::padding::Padding;
use super::{Book, Sheet, damaged, shown};
use crate::source::{MAX_RATIO, ReadError, Record};

/// calamine lays each sheet out as a full grid, so one cell in a far corner costs as much as a full sheet.
const CELLS_IN_ANY_CASE: u64 = 2_000_000;

pub struct Xls {
    parsed: calamine::Xls<BufReader<File>>,
    sheets: Vec<Sheet>,
    /// The workbook's records, for [`paddings`].
    stream: Vec<u8>,
    grid: Range<Data>,
    paddings: HashMap<(u32, u32), Arc<Padding>>,
    merges: Vec<Merge>,
    rows_read: usize,
}

impl Xls {
    pub fn open(mut file: File) -> Result<Self, ReadError> {
        let stream = workbook_stream(&file)?;
        let mut options = XlsOptions::default();
        options.max_cells =
            (stream.len() as u64 * MAX_RATIO / size_of::<Data>() as u64).max(CELLS_IN_ANY_CASE) as usize;
        file.rewind()?;
        let parsed = calamine::Xls::new_with_options(BufReader::new(file), options).map_err(|error| match error {
            XlsError::Password => ReadError::Password,
            XlsError::CellLimitExceeded { .. } => ReadError::Bloated,
            error => damaged(error),
        })?;
        let sheets = parsed.sheets_metadata().iter().map(Sheet::from).collect();
        Ok(Self {
            parsed,
            sheets,
            stream,
            grid: Range::empty(),
            paddings: HashMap::new(),
            merges: Vec::new(),
            rows_read: 0,
        })
    }
}

fn workbook_stream(file: &File) -> Result<Vec<u8>, ReadError> {
    let mut container = cfb::CompoundFile::open(BufReader::new(file)).map_err(damaged)?;
    let name = match ["Workbook", "Book"].into_iter().find(|name| container.is_stream(name)) {
        Some(name) => name,
        // An xlsx with a password is wrapped in the older container.
        None if container.exists("EncryptedPackage") => return Err(ReadError::Password),
        None if container.exists("WordDocument") => return Err(ReadError::NotATable("a Word document".to_owned())),
        None => return Err(ReadError::NotATable("an Office document".to_owned())),
    };
    let mut stream = Vec::new();
    container
        .open_stream(name)
        .map_err(damaged)?
        .take(file.metadata()?.len())
        .read_to_end(&mut stream)
        .map_err(damaged)?;
    Ok(stream)
}

impl Book for Xls {
    fn format(&self) -> &'static str {
        "xls"
    }

    fn sheets(&self) -> &[Sheet] {
        &self.sheets
    }

    fn turn_to(&mut self, sheet: usize) -> Result<(), ReadError> {
        self.grid = self.parsed.worksheet_range(&self.sheets[sheet].name).map_err(damaged)?;
        self.paddings = paddings(&self.stream, sheet);
        let merges = self.parsed.merge_cells_by_sheet_name(&self.sheets[sheet].name).map_err(damaged)?;
        self.merges = merges.into_iter().map(Merge::from).collect();
        self.rows_read = 0;
        Ok(())
    }

    fn next(&mut self, record: &mut Record) -> Result<bool, ReadError> {
        let Some((top, left)) = self.grid.start().filter(|_| self.rows_read < self.grid.height()) else {
            return Ok(false);
        };
        let row = top + self.rows_read as u32;
        record.row = u64::from(row) + 1;
        for (column, value) in (left..).zip(&self.grid[self.rows_read]) {
            let padding = self.paddings.get(&(row, column)).and_then(|padding| Some(padding.digits(value.as_f64()?)));
            shown::put(record, column as usize, &borrowed(value), padding.unwrap_or(0))?;
        }
        self.rows_read += 1;
        Ok(true)
    }

    fn take_merges(&mut self) -> Vec<Merge> {
        std::mem::take(&mut self.merges)
    }

    fn fraction_read(&self) -> f64 {
        self.rows_read as f64 / self.grid.height().max(1) as f64
    }
}

fn borrowed(value: &Data) -> DataRef<'_> {
    match value {
        Data::Empty => DataRef::Empty,
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::Bool(value) => DataRef::Bool(*value),
        Data::DateTime(serial) => DataRef::DateTime(*serial),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => DataRef::SharedString(text),
    }
}

// The types of records, from [MS-XLS].
const FORMULA: u16 = 0x06;
const END: u16 = 0x0a;
const SHEET: u16 = 0x85;
const NUMBERS: u16 = 0xbd;
const STYLE: u16 = 0xe0;
const NUMBER: u16 = 0x203;
const SHORT_NUMBER: u16 = 0x27e;
const FORMAT: u16 = 0x41e;

/// The cells of a sheet that have a format such as `00000`. calamine tells nothing of an xls cell's format, and a
/// postcode must not lose its zeros.
fn paddings(stream: &[u8], sheet: usize) -> HashMap<(u32, u32), Arc<Padding>> {
    let (mut of_format, mut of_style, mut starts) = (HashMap::new(), Vec::new(), Vec::new());
    for (kind, data) in records(stream) {
        match kind {
            FORMAT => {
                // The text is in one or two bytes a character, and a zero is the same in both.
                let format = data.iter().skip(5).filter(|byte| **byte != 0).map(|byte| char::from(*byte));
                let padding = Some(Padding::of(&format.collect::<String>())).filter(Padding::adds_zeros);
                of_format.insert(word(data, 0), padding.map(Arc::new));
            }
            STYLE => of_style.push(of_format.get(&word(data, 2)).cloned().flatten()),
            SHEET => starts.push(word(data, 0) | word(data, 2) << 16),
            _ => {}
        }
    }
    let mut paddings = HashMap::new();
    let cells = starts.get(sheet).and_then(|start| stream.get(*start as usize..)).unwrap_or_default();
    for (kind, data) in records(cells) {
        let count = match kind {
            FORMULA | NUMBER | SHORT_NUMBER => 1,
            NUMBERS => data.len().saturating_sub(6) / 6,
            _ => 0,
        };
        for index in 0..count {
            if let Some(Some(padding)) = of_style.get(word(data, 4 + 6 * index) as usize) {
                paddings.insert((word(data, 0), word(data, 2) + index as u32), padding.clone());
            }
        }
    }
    paddings
}

/// Each record's type and data, up to the end of this part of the stream.
fn records(mut stream: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let (kind, data);
        (kind, (data, stream)) = (word(stream, 0) as u16, stream.get(4..)?.split_at_checked(word(stream, 2) as usize)?);
        (kind != END).then_some((kind, data))
    })
}

fn word(data: &[u8], at: usize) -> u32 {
    data.get(at..at + 2).map_or(0, |bytes| u16::from_le_bytes([bytes[0], bytes[1]]).into())
}
