//! Excel's current format, streamed cell by cell. Only its table of texts and its merges are held in memory.

use std::io::{BufReader, Read};
use std::sync::LazyLock;

use calamine::{DataRef, Reader, XlsxCellFormulaMetadataRecord, XlsxCellReader};
use regex::bytes::Regex;
use self_cell::{MutBorrow, self_cell};
use zip::ZipArchive;

use super::archive::{Handle, start_of};
use super::merged::Merge;
use super::padding::Padding;
use super::shown::{self, NOT_CALCULATED};
use super::{Book, Sheet, damaged};
use crate::source::{ReadError, Record};

type Parsed = calamine::Xlsx<BufReader<Handle>>;

struct Cursor<'a> {
    cells: XlsxCellReader<'a, BufReader<Handle>>,
    /// The first cell of the next row.
    ahead: Option<XlsxCellFormulaMetadataRecord<'a>>,
    ended: bool,
}

self_cell!(
    struct OpenSheet {
        owner: MutBorrow<Parsed>,
        #[not_covariant]
        dependent: Cursor,
    }
);

pub struct Xlsx {
    file: Handle,
    sheets: Vec<Sheet>,
    /// The workbook is here until a sheet borrows it.
    parsed: Option<Parsed>,
    sheet: Option<OpenSheet>,
    paddings: Option<Paddings>,
    row: u64,
    claimed_rows: u64,
    /// No spreadsheet has worked its formulas out. A library such as XlsxWriter saves 0 as the result of each.
    awaits_calculation: bool,
    has_tall_merges: bool,
    merges: Vec<Merge>,
}

/// calamine gives a cell's formula or its style, not both. So in a workbook that has a format such as `00000`, a
/// second reader follows the first.
struct Paddings {
    sheet: OpenSheet,
    of_style: Vec<Padding>,
    /// The next cell with a style of its own.
    place: (u32, u32),
    style: Option<usize>,
}

fn parse(file: &Handle) -> Result<Parsed, ReadError> {
    Parsed::new(BufReader::with_capacity(64 << 10, file.clone())).map_err(damaged)
}

fn open_sheet(parsed: Parsed, name: &str) -> Result<OpenSheet, ReadError> {
    OpenSheet::try_new(MutBorrow::new(parsed), |parsed| {
        let cells = parsed.borrow_mut().worksheet_cells_reader(name).map_err(damaged)?;
        Ok(Cursor { cells, ahead: None, ended: false })
    })
}

/// Merges are listed after a sheet's cells. Searching its bytes takes a fraction of the time that parsing it would.
fn has_tall_merges(zip: &mut ZipArchive<Handle>) -> Result<bool, ReadError> {
    const BLOCK: u64 = 256 << 10;
    /// More than a match is long.
    const OVERLAP: usize = 64;
    static MERGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)mergeCell ref=["'][A-Z]+(\d+):[A-Z]+(\d+)["']"#).expect("the pattern is valid")
    });
    for index in 0..zip.len() {
        if !zip.name_for_index(index).is_some_and(|name| name.is_ok_and(|name| name.starts_with("xl/worksheets/"))) {
            continue;
        }
        let (mut part, mut window) = (zip.by_index(index).map_err(damaged)?, Vec::new());
        while part.by_ref().take(BLOCK).read_to_end(&mut window).map_err(damaged)? > 0 {
            if MERGE.captures_iter(&window).any(|rows| rows[1] != rows[2]) {
                return Ok(true);
            }
            window.drain(..window.len().saturating_sub(OVERLAP));
        }
    }
    Ok(false)
}

impl Xlsx {
    pub fn open(file: Handle, mut zip: ZipArchive<Handle>) -> Result<Self, ReadError> {
        let parsed = parse(&file)?;
        let sheets = parsed.sheets_metadata().iter().map(Sheet::from).collect();
        Ok(Self {
            file,
            sheets,
            parsed: Some(parsed),
            sheet: None,
            paddings: None,
            row: 0,
            claimed_rows: 0,
            awaits_calculation: start_of(&mut zip, "xl/workbook.xml").contains("fullCalcOnLoad=\"1\""),
            has_tall_merges: has_tall_merges(&mut zip)?,
            merges: Vec::new(),
        })
    }
}

impl Book for Xlsx {
    fn format(&self) -> &'static str {
        "xlsx"
    }

    fn sheets(&self) -> &[Sheet] {
        &self.sheets
    }

    fn turn_to(&mut self, sheet: usize) -> Result<(), ReadError> {
        let name = &self.sheets[sheet].name;
        let reclaim = |sheet: OpenSheet| sheet.into_owner().into_inner();
        let or_parse = |parsed: Option<Parsed>| parsed.map_or_else(|| parse(&self.file), Ok);
        let mut parsed = or_parse(self.parsed.take().or(self.sheet.take().map(reclaim)))?;
        if self.has_tall_merges {
            self.merges =
                parsed.merge_cells_by_sheet_name(name).map_err(damaged)?.into_iter().map(Merge::from).collect();
        }
        let sheet = open_sheet(parsed, name)?;
        let of_style: Vec<_> = sheet.with_dependent(|_, cursor| {
            self.claimed_rows = u64::from(cursor.cells.dimensions().end.0) + 1;
            let formats = cursor.cells.styles().iter().map(|style| style.number_format.as_ref());
            formats.map(|format| format.map(|format| Padding::of(&format.format_code)).unwrap_or_default()).collect()
        });
        self.sheet = Some(sheet);
        if of_style.iter().any(Padding::adds_zeros) {
            let sheet = open_sheet(or_parse(self.paddings.take().map(|paddings| reclaim(paddings.sheet)))?, name)?;
            self.paddings = Some(Paddings { sheet, of_style, place: (0, 0), style: None });
        }
        Ok(())
    }

    fn next(&mut self, record: &mut Record) -> Result<bool, ReadError> {
        let Some(sheet) = &mut self.sheet else { return Ok(false) };
        let more = sheet
            .with_dependent_mut(|_, cursor| cursor.read_row(record, self.paddings.as_mut(), self.awaits_calculation))?;
        self.row = record.row;
        Ok(more)
    }

    fn take_merges(&mut self) -> Vec<Merge> {
        std::mem::take(&mut self.merges)
    }

    fn fraction_read(&self) -> f64 {
        // Some programs claim one row whatever they write; the bar then creeps rather than stands at the end.
        let rows = if self.claimed_rows >= self.row { self.claimed_rows } else { self.row + 100_000 };
        self.row as f64 / rows.max(1) as f64
    }
}

impl Cursor<'_> {
    fn read_row(
        &mut self,
        record: &mut Record,
        mut paddings: Option<&mut Paddings>,
        awaits_calculation: bool,
    ) -> Result<bool, ReadError> {
        let mut row = None;
        while !self.ended {
            let next = match self.ahead.take() {
                None => self.cells.next_cell_with_formula_metadata().map_err(damaged)?,
                ahead => ahead,
            };
            let Some(cell) = next else {
                self.ended = true;
                break;
            };
            if *row.get_or_insert(cell.pos.0) != cell.pos.0 {
                self.ahead = Some(cell);
                break;
            }
            record.row = u64::from(cell.pos.0) + 1;
            let padding = match (&mut paddings, &cell.value) {
                (Some(paddings), DataRef::Float(number)) => paddings.at(cell.pos)?.map_or(0, |it| it.digits(*number)),
                _ => 0,
            };
            if cell.formula.is_some() && (cell.value == DataRef::Empty || awaits_calculation && is_zero(&cell.value)) {
                shown::put_error(record, cell.pos.1 as usize, NOT_CALCULATED)?;
            } else {
                shown::put(record, cell.pos.1 as usize, &cell.value, padding)?;
            }
        }
        Ok(row.is_some())
    }
}

fn is_zero(value: &DataRef<'_>) -> bool {
    matches!(value, DataRef::Float(0.0)) || matches!(value, DataRef::DateTime(serial) if serial.as_f64() == 0.0)
}

impl Paddings {
    fn at(&mut self, place: (u32, u32)) -> Result<Option<&Padding>, ReadError> {
        while self.style.is_none() || self.place < place {
            let next = self.sheet.with_dependent_mut(|_, cursor| cursor.cells.next_style_id()).map_err(damaged)?;
            let (row, column, style) = next.unwrap_or((u32::MAX, u32::MAX, 0));
            (self.place, self.style) = ((row, column), Some(style));
        }
        Ok(self.style.filter(|_| self.place == place).and_then(|style| self.of_style.get(style)))
    }
}
