//! Workbooks: which sheet is read. Each kind of workbook is one module behind [`Book`].

mod archive;
mod merged;
mod ods;
mod padding;
mod shown;
mod xls;
mod xlsx;

use std::error::Error;
use std::fs::File;
use std::io;

use self::merged::{Merge, Merged};
use super::bytes::Content;
use super::{Format, Layout, ReadAs, ReadError, ReadOptions, Record, returned};
use crate::names::fold;

trait Book: Send {
    fn format(&self) -> &'static str;

    fn sheets(&self) -> &[Sheet];

    /// Goes to the top of one of [`Self::sheets`].
    fn turn_to(&mut self, sheet: usize) -> Result<(), ReadError>;

    /// Fills the cleared record with the sheet's next row, and numbers it. False at the end.
    fn next(&mut self, record: &mut Record) -> Result<bool, ReadError>;

    /// Hands over the merged cells that it has learnt of, each at the latest once its first row has been read.
    fn take_merges(&mut self) -> Vec<Merge>;

    fn fraction_read(&self) -> f64;
}

struct Sheet {
    name: String,
    visible: bool,
}

impl From<&calamine::Sheet> for Sheet {
    fn from(sheet: &calamine::Sheet) -> Self {
        let visible = sheet.visible == calamine::SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet;
        Self { name: sheet.name.clone(), visible }
    }
}

pub struct Workbook {
    book: Box<dyn Book>,
    visible: Vec<String>,
    sheet: String,
    /// The row that showed that the sheet has data.
    first: Option<Record>,
    merged: Merged,
    /// A workbook can name one long text a million times, so its cells count towards the size limit too.
    unpacked: u64,
    limit: u64,
}

impl Workbook {
    pub fn open(file: File, content: Content, options: &ReadOptions) -> Result<Self, ReadError> {
        let book: Box<dyn Book> = match content {
            Content::Zip => archive::open(file, options.max_bytes)?,
            _ => Box::new(xls::Xls::open(file)?),
        };
        let visible = book.sheets().iter().filter(|sheet| sheet.visible).map(|sheet| sheet.name.clone()).collect();
        let mut workbook = Self {
            book,
            visible,
            sheet: String::new(),
            first: None,
            merged: Merged::default(),
            unpacked: 0,
            limit: options.max_bytes,
        };
        workbook.choose_sheet(options.sheet.as_deref())?;
        Ok(workbook)
    }

    fn choose_sheet(&mut self, wanted: Option<&str>) -> Result<(), ReadError> {
        let sheets = self.book.sheets();
        let named = wanted.and_then(|name| {
            let exact = sheets.iter().position(|sheet| sheet.name == name);
            exact.or_else(|| sheets.iter().position(|sheet| fold(&sheet.name) == fold(name)))
        });
        let visible = (0..sheets.len()).filter(|index| sheets[*index].visible);
        for index in named.map_or_else(|| visible.collect(), |index| vec![index]) {
            self.book.turn_to(index)?;
            self.merged = Merged::default();
            self.sheet = self.book.sheets()[index].name.clone();
            self.first = self.first_filled_row()?;
            if self.first.is_some() {
                break;
            }
        }
        match (wanted, named, &self.first) {
            // A target's preset sheet is not in a rejects file that was saved as a workbook.
            (Some(name), None, first) if !first.as_ref().is_some_and(returned::is_header) => {
                Err(ReadError::NoSuchSheet { name: name.to_owned(), sheets: self.visible.clone() })
            }
            (Some(_), Some(_), None) => Err(ReadError::EmptySheet(self.sheet.clone())),
            _ => Ok(()),
        }
    }

    fn first_filled_row(&mut self) -> Result<Option<Record>, ReadError> {
        let mut record = Record::default();
        while self.next(&mut record)? {
            if !record.is_blank() {
                return Ok(Some(record));
            }
            record.clear();
        }
        Ok(None)
    }
}

impl Format for Workbook {
    fn next(&mut self, record: &mut Record) -> Result<bool, ReadError> {
        if let Some(first) = self.first.take() {
            *record = first;
            return Ok(true);
        }
        let more = self.book.next(record)?;
        self.merged.expect(self.book.take_merges());
        self.merged.fill(record)?;
        record.line = record.row;
        self.unpacked += record.bytes() as u64;
        if self.unpacked > self.limit { Err(ReadError::TooLarge { limit: self.limit }) } else { Ok(more) }
    }

    fn fraction_read(&self) -> f64 {
        self.book.fraction_read()
    }

    fn describe(&self, read_as: &mut ReadAs) {
        read_as.format = self.book.format().to_owned();
        read_as.sheet = Some(self.sheet.clone());
    }

    fn layout(&self) -> Layout<'_> {
        Layout::Grid
    }

    fn sheets(&self) -> &[String] {
        &self.visible
    }
}

/// A library's error: the disk's, if the operating system is behind it, and otherwise the workbook's.
fn damaged(error: impl Error + 'static) -> ReadError {
    let mut causes = std::iter::successors(Some(&error as &(dyn Error + 'static)), |error| (*error).source());
    match causes.find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error()) {
        // A damaged workbook can ask for a place before its own start, which the system calls invalid.
        Some(code) if io::Error::from_raw_os_error(code).kind() != io::ErrorKind::InvalidInput => {
            ReadError::Io(io::Error::from_raw_os_error(code))
        }
        _ => broken(error.to_string()),
    }
}

fn broken(why: impl Into<String>) -> ReadError {
    ReadError::Damaged { what: "workbook", why: why.into() }
}
