//! Columns for a new table, from all the cells of a file. A column gets a type only if no cell loses anything by it.

use std::collections::HashSet;

use chrono::Datelike;

use crate::convert::number::{self, Mark};
use crate::convert::{Ambiguity, Column, Conventions, Converter, date};
use crate::kind::Kind;
use crate::names::{MAX_NAME_BYTES, fold, snake_case};
use crate::source::{Cell, Held, ReadError, Record, Source, trim};

pub struct Inferred {
    pub position: usize,
    pub name: String,
    pub sql_type: &'static str,
    /// It has read the column's cells, unless they are text.
    converter: Option<Converter>,
    may_be_codes: bool,
}

impl Inferred {
    /// In a key, `1.100.200` and `1000.10` are codes, which a number would spell otherwise or merge with others.
    pub fn use_as_key(&mut self) {
        if self.may_be_codes && matches!(self.sql_type, "bigint" | "numeric") {
            (self.sql_type, self.converter) = ("text", None);
        }
    }
}

/// A type that a column may have. A cell must convert to it, and also look like it: `007` converts to a number.
struct Type {
    sql: &'static str,
    kind: Kind,
    suits: fn(Cell<'_>, &Conventions) -> bool,
}

/// The narrowest first.
static TYPES: [Type; 9] = [
    Type { sql: "boolean", kind: Kind::Boolean, suits: |cell, _| is_yes_or_no(cell.text) },
    Type { sql: "bigint", kind: Kind::Integer { min: i64::MIN, max: i64::MAX }, suits: |cell, _| is_whole(cell) },
    Type { sql: "numeric", kind: Kind::Decimal { precision: None, scale: None }, suits: |cell, _| is_amount(cell) },
    Type { sql: "date", kind: Kind::Date, suits: |cell, given| has_zone(cell, given) == Some(false) },
    Type {
        sql: "timestamp",
        kind: Kind::Timestamp { precision: 6, zoned: false },
        suits: |cell, given| has_zone(cell, given) == Some(false),
    },
    Type {
        sql: "timestamptz",
        kind: Kind::Timestamp { precision: 6, zoned: true },
        suits: |cell, given| has_zone(cell, given) == Some(true),
    },
    // `12:30` may be a score, a ratio or minutes and seconds.
    Type { sql: "time", kind: Kind::Time { precision: 6 }, suits: |cell, _| cell.text.matches(':').count() == 2 },
    // Without its hyphens it is more likely a hash.
    Type { sql: "uuid", kind: Kind::Uuid, suits: |cell, _| cell.text.len() == 36 },
    Type { sql: "jsonb", kind: Kind::Json, suits: |cell, _| cell.held == Held::Json && !cell.text.contains("\\u0000") },
];

fn is_yes_or_no(text: &str) -> bool {
    ["true", "false", "yes", "no"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn is_whole(cell: Cell<'_>) -> bool {
    is_amount(cell) && number::parse(cell.text).is_some_and(|number| number.fraction.is_empty())
}

/// As opposed to a code, a phone number, an IP address or a price whose currency would be lost.
fn is_amount(cell: Cell<'_>) -> bool {
    let Some(number) = number::parse(cell.text) else { return false };
    let padded = number.whole.len() > 1 && number.whole.starts_with('0');
    let bare_exponent = number.exponent.is_some() && number.mark == Mark::None && !cell.text.contains(['+', '-']);
    let long_groups = number.fraction.is_empty() && number.whole.len() > 10 && number.whole.contains(['.', ' ']);
    let bracketed = cell.text.starts_with('(') && number.mark == Mark::None;
    let code = cell.text.starts_with('+') || bare_exponent || long_groups || bracketed;
    !padded && number.currency.is_none() && (cell.held.is_number() || !code)
}

/// As a spreadsheet saves a barcode that it took for a number: `4.00638E+12`.
fn is_cut_code(cell: Cell<'_>) -> bool {
    let is_cut = |number: number::Written| matches!(number.exponent, Some(11..=19)) && number.fraction.len() <= 5;
    cell.held == Held::Text && cell.text.contains("E+") && number::parse(cell.text).is_some_and(is_cut)
}

/// `None` for what is no date, or could as well be a number (`20240131`), a version (`1.2.24`), or a code or a date
/// that starts with its year (`20-11-12`).
fn has_zone(cell: Cell<'_>, given: &Conventions) -> Option<bool> {
    let text = cell.text;
    let is_in_pairs =
        matches!(text.as_bytes(), [_, _, b'-', _, _, b'-', _, _] | [_, _, b'-', _, _, b'-', _, _, b' ', ..]);
    if text.bytes().all(|byte| byte.is_ascii_digit())
        || (text.len() < 8 && text.contains('.'))
        || (is_in_pairs && given.date_order.is_none())
    {
        return None;
    }
    let written = date::parse(text, given.today.year(), given.date_order).ok()?;
    Some(written.clock.is_some_and(|clock| clock.zone.is_some()))
}

/// What a column's cells show beyond their values as numbers.
#[derive(Default)]
struct Spelling {
    has_groups: bool,
    ends_in_zero: bool,
    /// A bit for each number of decimals.
    scales: u64,
}

impl Spelling {
    fn see(&mut self, text: &str) {
        let Some(number) = number::parse(text) else { return };
        self.has_groups |= !number.whole.bytes().all(|byte| byte.is_ascii_digit());
        self.ends_in_zero |= number.fraction.ends_with('0');
        self.scales |= 1 << number.fraction.len().min(63);
    }

    fn would_be_lost(&self) -> bool {
        self.has_groups || self.ends_in_zero && self.scales.count_ones() > 1
    }
}

/// What one column may still be.
struct Candidates {
    position: usize,
    types: Vec<(&'static Type, Converter)>,
    /// Some cell shows a type. `NO` alone does not: it is Norway too.
    is_typed: bool,
    spelling: Spelling,
    /// Among whole numbers alone, such a cell would pass for one with other digits.
    has_cut_codes: bool,
}

impl Candidates {
    fn new(position: usize, source: &Source, conventions: &Conventions) -> Self {
        let with_converter = |candidate: &'static Type| {
            let column = Column::new("", position, candidate.kind.clone());
            Some((candidate, Converter::new(vec![column], conventions.clone(), source.read_as()).ok()?))
        };
        let types = TYPES.iter().filter_map(with_converter).collect();
        Self { position, types, is_typed: false, spelling: Spelling::default(), has_cut_codes: false }
    }

    fn see(&mut self, record: &Record, conventions: &Conventions) {
        let mut cell = record.cell(self.position);
        cell.text = trim(cell.text);
        if cell.text.is_empty() || cell.held == Held::Error || conventions.nulls.iter().any(|null| null == cell.text) {
            return;
        }
        self.is_typed |= cell.text != "NO";
        if !cell.held.is_number() && self.types.iter().any(|(candidate, _)| candidate.kind.is_number()) {
            self.spelling.see(cell.text);
        }
        let is_cut = is_cut_code(cell);
        self.has_cut_codes |= is_cut;
        self.types.retain_mut(|(candidate, converter)| {
            is_cut && candidate.sql == "bigint"
                || (candidate.suits)(cell, conventions) && converter.cell(0, record).is_ok()
        });
    }

    fn choose(self, name: String) -> Inferred {
        // Where the cells contradict each other some would be rejected. Where they are merely unclear, the import
        // looks at the other columns, or asks.
        let first = self.types.into_iter().find(|(_, converter)| self.is_typed && !converter.has_dissent());
        let (fits, converter) = first.filter(|(fits, _)| !(self.has_cut_codes && fits.sql == "bigint")).unzip();
        let sql_type = fits.map_or("text", |fits| fits.sql);
        Inferred { position: self.position, name, sql_type, converter, may_be_codes: self.spelling.would_be_lost() }
    }
}

/// The question that an import into these columns would stop at.
pub fn question(columns: &mut [Inferred]) -> Option<Ambiguity> {
    let converters = columns.iter_mut().filter_map(|column| Some((column.name.clone(), column.converter.take()?)));
    Converter::join(converters).settle().err()
}

/// Reads the whole source. Columns without a name are left out.
pub fn columns(source: &mut Source, conventions: &Conventions) -> Result<Vec<Inferred>, ReadError> {
    let named = (0..source.headers().len()).filter(|position| !source.headers()[*position].is_empty());
    let mut all: Vec<_> = named.map(|position| Candidates::new(position, source, conventions)).collect();
    let mut record = Record::default();
    while source.read(&mut record)? {
        if record.fault().is_none() {
            all.iter_mut().for_each(|candidates| candidates.see(&record, conventions));
        }
    }
    let headers = source.headers();
    let mut names = Names { of_headers: headers.iter().map(|header| fold(header)).collect(), taken: HashSet::new() };
    let column = |candidates: Candidates| {
        let name = names.next(&headers[candidates.position]);
        candidates.choose(name)
    };
    Ok(all.into_iter().map(column).collect())
}

/// Hands out names whose folds differ.
struct Names {
    of_headers: HashSet<String>,
    taken: HashSet<String>,
}

impl Names {
    fn next(&mut self, header: &str) -> String {
        let plain = Some(snake_case(header)).filter(|name| !name.is_empty()).unwrap_or_else(|| "column".to_owned());
        let mut name = plain.clone();
        let mut number = 1;
        while (number > 1 && self.of_headers.contains(&fold(&name))) || !self.taken.insert(fold(&name)) {
            number += 1;
            let suffix = format!("_{number}");
            name = format!("{}{suffix}", &plain[..plain.floor_char_boundary(MAX_NAME_BYTES - suffix.len())]);
        }
        name
    }
}
