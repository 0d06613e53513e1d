//! OpenDocument spreadsheets, streamed.
//!
//! calamine does not read these: it writes out every repeat of a row in memory, gigabytes for a file of a kilobyte,
//! and it drops the shown text, which is where a postcode has its zeros.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::BufReader;
use std::iter::repeat_n;

use calamine::DataRef;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use self_cell::{MutBorrow, self_cell};
use zip::ZipArchive;
use zip::read::ZipFile;

use super::archive::{Handle, start_of};
use super::merged::Merge;
use super::padding::MOST_DIGITS;
use super::shown::{self, NOT_CALCULATED};
use super::{Book, Sheet, broken, damaged};
use crate::source::{MAX_ROW_BYTES, ReadError, Record};

/// The most that LibreOffice can be set to.
const MAX_ROWS: u64 = 1 << 24;

struct Xml<'a> {
    reader: Reader<BufReader<ZipFile<'a, Handle>>>,
    buffer: Vec<u8>,
    size: u64,
}

self_cell!(
    struct OpenContent {
        owner: MutBorrow<ZipArchive<Handle>>,
        #[not_covariant]
        dependent: Xml,
    }
);

pub struct Ods {
    zip: ZipArchive<Handle>,
    sheets: Vec<Sheet>,
    /// `None` outside a sheet.
    content: Option<OpenContent>,
    rows: u64,
    /// The last row, while it has `repeats` to go.
    repeated: Record,
    repeats: u64,
    merges: Vec<Merge>,
}

impl Ods {
    pub fn open(mut zip: ZipArchive<Handle>) -> Result<Self, ReadError> {
        if start_of(&mut zip, "META-INF/manifest.xml").contains("encryption-data") {
            return Err(ReadError::Password);
        }
        if !start_of(&mut zip, "mimetype").contains("spreadsheet") {
            return Err(ReadError::NotATable("a text document, drawing or presentation".to_owned()));
        }
        let sheets = Xml::open(&mut zip)?.list_sheets()?;
        Ok(Self { zip, sheets, content: None, rows: 0, repeated: Record::default(), repeats: 0, merges: Vec::new() })
    }
}

impl Book for Ods {
    fn format(&self) -> &'static str {
        "ods"
    }

    fn sheets(&self) -> &[Sheet] {
        &self.sheets
    }

    fn turn_to(&mut self, sheet: usize) -> Result<(), ReadError> {
        let content = OpenContent::try_new(MutBorrow::new(self.zip.clone()), |zip| {
            let mut xml = Xml::open(zip.borrow_mut())?;
            (0..=sheet).try_for_each(|_| xml.enter_next_sheet()).map(|()| xml)
        })?;
        (self.content, self.rows, self.repeats) = (Some(content), 0, 0);
        Ok(())
    }

    fn next(&mut self, record: &mut Record) -> Result<bool, ReadError> {
        if self.repeats > 0 {
            self.repeats -= 1;
            self.repeated.row += 1;
            record.clone_from(&self.repeated);
            return Ok(true);
        }
        let Some(content) = &mut self.content else { return Ok(false) };
        record.row = self.rows.saturating_add(1);
        let Some(times) = content.with_dependent_mut(|_, xml| xml.read_row(record, &mut self.merges))? else {
            self.content = None;
            return Ok(false);
        };
        self.rows = self.rows.saturating_add(times);
        if self.rows > MAX_ROWS && !record.is_blank() {
            return Err(broken("a cell lies beyond the last row of a sheet"));
        }
        if times > 1 && !record.is_blank() {
            (self.repeated, self.repeats) = (record.clone(), times - 1);
        }
        Ok(true)
    }

    fn take_merges(&mut self) -> Vec<Merge> {
        std::mem::take(&mut self.merges)
    }

    fn fraction_read(&self) -> f64 {
        let of = |xml: &Xml<'_>| xml.reader.buffer_position() as f64 / xml.size.max(1) as f64;
        self.content.as_ref().map_or(1.0, |content| content.with_dependent(|_, xml| of(xml)))
    }
}

/// What a cell's attributes say.
#[derive(Default)]
struct Attributes {
    value: DataRef<'static>,
    is_error: bool,
    is_formula: bool,
    times: u64,
    /// How many rows under it are merged with it.
    rows_below: u64,
}

impl<'a> Xml<'a> {
    fn open(zip: &'a mut ZipArchive<Handle>) -> Result<Self, ReadError> {
        let part = zip.by_name("content.xml").map_err(damaged)?;
        let size = part.size();
        let mut reader = Reader::from_reader(BufReader::with_capacity(64 << 10, part));
        reader.config_mut().expand_empty_elements = true;
        Ok(Self { reader, buffer: Vec::new(), size })
    }

    fn event(&mut self) -> Result<Event<'_>, ReadError> {
        self.buffer.clear();
        match self.reader.read_event_into(&mut self.buffer).map_err(damaged)? {
            Event::Eof => Err(broken("its content ends too soon")),
            event => Ok(event),
        }
    }

    fn list_sheets(&mut self) -> Result<Vec<Sheet>, ReadError> {
        let (mut sheets, mut style, mut hidden_styles) = (Vec::new(), None, HashSet::new());
        loop {
            match self.event()? {
                Event::Start(tag) => match tag.local_name().as_ref() {
                    "style" => style = attribute(&tag, "name")?,
                    "table-properties" if attribute(&tag, "display")?.as_deref() == Some("false") => {
                        hidden_styles.extend(style.take());
                    }
                    "table" => {
                        let hidden = attribute(&tag, "style-name")?.is_some_and(|style| hidden_styles.contains(&style));
                        sheets.push(Sheet { name: attribute(&tag, "name")?.unwrap_or_default(), visible: !hidden });
                    }
                    _ => {}
                },
                Event::End(tag) if tag.local_name().as_ref() == "spreadsheet" => return Ok(sheets),
                _ => {}
            }
        }
    }

    fn enter_next_sheet(&mut self) -> Result<(), ReadError> {
        while !matches!(self.event()?, Event::Start(tag) if tag.local_name().as_ref() == "table") {}
        Ok(())
    }

    /// Reads the next row, and says how many times it stands. `None` at the end of the sheet.
    fn read_row(&mut self, record: &mut Record, merges: &mut Vec<Merge>) -> Result<Option<u64>, ReadError> {
        let (mut times, mut column, mut text) = (1, 0_u64, String::new());
        loop {
            match self.event()? {
                Event::Start(tag) if tag.local_name().as_ref() == "table-row" => {
                    times = count(attribute(&tag, "number-rows-repeated")?.as_deref())?;
                }
                Event::Start(tag) if matches!(tag.local_name().as_ref(), "table-cell" | "covered-table-cell") => {
                    let cell = cell_attributes(&tag)?;
                    let has_text = self.read_text(&mut text)?;
                    let next = column.saturating_add(cell.times);
                    if has_text || cell.is_formula || cell.value != DataRef::Empty {
                        for column in column..next {
                            let (column, top, bottom) =
                                (column as usize, record.row, record.row.saturating_add(cell.rows_below));
                            put(record, column, &cell, has_text.then_some(&text))?;
                            merges.extend((bottom > top).then_some(Merge { column, top, bottom }));
                        }
                    }
                    column = next;
                }
                Event::End(tag) if tag.local_name().as_ref() == "table-row" => return Ok(Some(times)),
                Event::End(tag) if tag.local_name().as_ref() == "table" => return Ok(None),
                _ => {}
            }
        }
    }

    /// Reads to the end of the cell. Its text is that of its own paragraphs, not of a comment or a drawing in it.
    fn read_text(&mut self, text: &mut String) -> Result<bool, ReadError> {
        text.clear();
        let (mut depth, mut in_paragraph, mut has_text) = (0_u64, false, false);
        while text.len() <= MAX_ROW_BYTES {
            match self.event()? {
                Event::Start(tag) => {
                    match tag.local_name().as_ref() {
                        name if depth == 0 => {
                            in_paragraph = name == "p";
                            text.extend((in_paragraph && has_text).then_some('\n'));
                            has_text |= in_paragraph;
                        }
                        _ if !in_paragraph => {}
                        "s" => {
                            let spaces = count(attribute(&tag, "c")?.as_deref())?;
                            text.extend(repeat_n(' ', spaces.min(MAX_ROW_BYTES as u64 + 1) as usize));
                        }
                        "tab" => text.push('\t'),
                        "line-break" => text.push('\n'),
                        _ => {}
                    }
                    depth += 1;
                }
                Event::End(_) if depth == 0 => return Ok(has_text),
                Event::End(_) => depth -= 1,
                _ if depth == 0 || !in_paragraph => {}
                Event::Text(part) => text.push_str(&part.xml10_content()),
                Event::CData(part) => text.push_str(&part.xml10_content()),
                Event::GeneralRef(name) => {
                    text.push_str(
                        &quick_xml::escape::unescape(&format!("&{};", name.xml10_content())).map_err(damaged)?,
                    );
                }
                _ => {}
            }
        }
        Err(ReadError::CellTooLarge)
    }
}

fn put(record: &mut Record, column: usize, cell: &Attributes, text: Option<&str>) -> Result<(), ReadError> {
    match (&cell.value, text) {
        (_, Some(text)) if cell.is_error || cell.is_formula && is_error(text) => shown::put_error(record, column, text),
        (DataRef::Empty, None) => shown::put_error(record, column, NOT_CALCULATED),
        (DataRef::Empty, Some(text)) => shown::put(record, column, &DataRef::SharedString(text), 0),
        // LibreOffice keeps Excel's booleans as numbers that it shows as words.
        (DataRef::Float(0.0 | 1.0), Some(text @ ("TRUE" | "FALSE"))) => {
            shown::put(record, column, &DataRef::SharedString(text), 0)
        }
        (DataRef::Float(number), Some(text)) => shown::put(record, column, &cell.value, code_digits(*number, text)),
        (value, _) => shown::put(record, column, value, 0),
    }
}

/// Only LibreOffice marks a cell as an error.
fn is_error(text: &str) -> bool {
    ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"].contains(&text)
}

/// The file holds what a cell shows, so a code's zeros can be counted without its format.
fn code_digits(number: f64, shown: &str) -> usize {
    let digits = || shown.bytes().filter(u8::is_ascii_digit).map(|digit| f64::from(digit - b'0'));
    let is_the_number = digits().fold(0.0, |sum, digit| sum * 10.0 + digit) == number;
    let has_decimals =
        matches!(shown.trim_start_matches(|c: char| !c.is_ascii_digit()).as_bytes(), [b'0', b'.' | b',', ..]);
    Some(digits().count()).filter(|count| is_the_number && !has_decimals && *count <= MOST_DIGITS).unwrap_or(0)
}

fn cell_attributes(tag: &BytesStart<'_>) -> Result<Attributes, ReadError> {
    let mut cell = Attributes { times: 1, ..Attributes::default() };
    for attribute in tag.attributes() {
        let attribute = attribute.map_err(damaged)?;
        let value = || attribute.normalized_value(XmlVersion::Implicit1_0).map(Cow::into_owned).map_err(damaged);
        match attribute.key.local_name().as_ref() {
            "value" => cell.value = DataRef::Float(attribute.value.trim().parse().map_err(damaged)?),
            "boolean-value" => cell.value = DataRef::Bool(attribute.value.eq_ignore_ascii_case("true")),
            "date-value" => cell.value = DataRef::DateTimeIso(value()?),
            "time-value" => cell.value = DataRef::DurationIso(value()?),
            "string-value" => cell.value = DataRef::String(value()?),
            "value-type" => cell.is_error |= attribute.value == "error",
            "formula" => cell.is_formula = true,
            "number-rows-spanned" => cell.rows_below = count(Some(&attribute.value))?.saturating_sub(1),
            "number-columns-repeated" => cell.times = count(Some(&attribute.value))?,
            _ => {}
        }
    }
    Ok(cell)
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Result<Option<String>, ReadError> {
    let found = tag.attributes().flatten().find(|attribute| attribute.key.local_name().as_ref() == name);
    found.map(|found| found.normalized_value(XmlVersion::Implicit1_0).map(Cow::into_owned).map_err(damaged)).transpose()
}

fn count(attribute: Option<&str>) -> Result<u64, ReadError> {
    attribute.map_or(Ok(1), |count| count.parse().map_err(damaged))
}
