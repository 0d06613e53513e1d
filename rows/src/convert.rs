//! From cells as people write them to the text that PostgreSQL prints for the stored value.
//!
//! Some cells have two readings (`1,250`, `03/04/2024`). They are converted under a provisional one while the other
//! cells vote, and [`Converter::settle`] says at the end whether that reading stands.

mod array;
mod clock;
pub(crate) mod date;
mod exact;
mod field;
mod float;
mod habits;
mod moment;
pub(crate) mod number;
mod poll;
mod reader;
mod reading;
mod words;

use std::collections::BTreeMap;

use chrono::NaiveDate;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

pub(crate) use self::exact::compare_numbers;
use self::field::Field;
use self::habits::Hints;
use self::poll::Neighbours;
pub(crate) use self::reader::{LOST_DIGITS, OTHER_CURRENCY, read_literal};
pub use self::reading::{Ambiguity, Choice, DateOrder, DecimalMark, Reading};
pub(crate) use self::words::write_json;
use crate::kind::Kind;
use crate::problem::Problem;
use crate::rules::Rules;
use crate::source::{Cell, Held, ReadAs, Record};

/// What the user said about the whole file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conventions {
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    /// The zone of times that name none.
    pub timezone: Tz,
    /// Cells that stand for a blank.
    pub nulls: Vec<String>,
    /// Places two-digit years.
    pub today: NaiveDate,
}

impl Conventions {
    /// For a user who said nothing.
    pub fn on(today: NaiveDate) -> Self {
        Self { decimal: None, date_order: None, timezone: Tz::UTC, nulls: Vec::new(), today }
    }
}

/// A column of the file and what its cells must become.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub position: usize,
    pub kind: Kind,
    pub rules: Rules,
    /// A password: not trimmed, and never quoted in a problem.
    pub secret: bool,
    /// The user's one-off replacements of a trimmed cell, made before everything else.
    pub replace: BTreeMap<String, String>,
    /// Given for this one column. It wins over the conventions.
    pub reading: Reading,
    /// The decimal mark of `reading` may be one that nobody wrote: that of numbers which a workbook or JSON held as
    /// such. It then does not make thousands of a `1,250` between semicolons.
    pub is_mark_assumed: bool,
}

impl Column {
    /// A column with nothing but its type.
    pub fn new(name: impl Into<String>, position: usize, kind: Kind) -> Self {
        let (rules, replace, reading) = Default::default();
        Self { name: name.into(), position, kind, rules, secret: false, replace, reading, is_mark_assumed: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Settled {
    Stands,
    /// Some cell was converted under a reading that turned out wrong. The next pass has the right ones.
    ReadAgain,
}

pub struct Converter {
    fields: Vec<Field>,
    /// How many cells a row needs to reach every column.
    reach: usize,
}

impl Converter {
    /// Fails where a column's rules do not suit its kind.
    pub fn new(columns: Vec<Column>, conventions: Conventions, read_as: &ReadAs) -> Result<Self, String> {
        let reach = columns.iter().map(|column| column.position.saturating_add(1)).max().unwrap_or(0);
        let field = |column: Column| {
            let name = column.name.clone();
            Field::new(column, &conventions, read_as.delimiter == Some(';')).map_err(|why| format!("{name}: {why}"))
        };
        Ok(Self { fields: columns.into_iter().map(field).collect::<Result<_, _>>()?, reach })
    }

    /// One converter with the columns of all of these, under new names, and with what they have seen.
    pub(crate) fn join(converters: impl IntoIterator<Item = (String, Converter)>) -> Self {
        let mut joined = Self { fields: Vec::new(), reach: 0 };
        for (name, mut converter) in converters {
            converter.fields.iter_mut().for_each(|field| field.column.name.clone_from(&name));
            joined.fields.append(&mut converter.fields);
            joined.reach = joined.reach.max(converter.reach);
        }
        joined
    }

    /// A fault of the row as a whole, for which it is rejected without a look at its cells.
    #[inline]
    pub fn row_problem(&self, record: &Record) -> Option<Problem> {
        (record.fault().is_some() || record.len() < self.reach).then(|| self.describe_fault(record))
    }

    #[cold]
    fn describe_fault(&self, record: &Record) -> Problem {
        record.fault().cloned().unwrap_or_else(|| {
            let columns = self.fields.iter().map(|field| &field.column);
            let missed = columns.filter(|column| column.position >= record.len()).min_by_key(|column| column.position);
            let name = missed.map_or("", |column| &column.name);
            Problem::of_row("the row has too few cells").with_detail(format!("it ends before {name}"))
        })
    }

    /// The canonical text of `columns[index]` in this record, or `None` for a blank.
    #[inline]
    pub fn cell<'a>(&'a mut self, index: usize, record: &'a Record) -> Result<Option<&'a str>, Problem> {
        let field = &mut self.fields[index];
        field.convert(record.cell(field.column.position))
    }

    /// Adopts the best readings so far and forgets the evidence, for a fresh start from the top of the file.
    pub fn guess(&mut self) {
        let (marks, orders) = self.neighbours();
        for field in &mut self.fields {
            field.guess(marks, orders);
        }
    }

    /// Settles each column from all its cells, and failing that from the other columns.
    pub fn settle(&mut self) -> Result<Settled, Ambiguity> {
        let (marks, orders) = self.neighbours();
        let (mut settled, mut hints) = (Settled::Stands, Hints::default());
        self.fields.iter().for_each(|field| field.reader().hint(&mut hints));
        for field in &mut self.fields {
            if field.settle(hints, marks, orders)? == Settled::ReadAgain {
                settled = Settled::ReadAgain;
            }
        }
        Ok(settled)
    }

    fn neighbours(&self) -> (Neighbours<DecimalMark>, Neighbours<DateOrder>) {
        let marks = self.fields.iter().filter_map(|field| field.reader().marks.leader()).collect();
        let orders = self.fields.iter().filter_map(|field| field.reader().orders.leader()).collect();
        (marks, orders)
    }

    /// Whether the cells of some column contradict each other on their decimal mark or date order.
    pub(crate) fn has_dissent(&self) -> bool {
        self.fields.iter().map(Field::reader).any(|reader| reader.marks.is_split() || reader.orders.is_split())
    }

    /// What was settled, by column name, for the columns where it mattered.
    pub fn readings(&self) -> BTreeMap<String, Reading> {
        let readings = self.fields.iter().map(|field| (field.column.name.clone(), field.reader().reading()));
        readings.filter(|(_, reading)| *reading != Reading::default()).collect()
    }
}

/// One value typed by a user or read from the configuration.
pub fn convert_one(column: &Column, conventions: &Conventions, text: &str) -> Result<Option<String>, Problem> {
    let read = read_one(column, conventions, text);
    if conventions.decimal != Some(DecimalMark::Comma) || text.contains(',') {
        return read;
    }
    // It may have been a number of TOML or JSON, which has a point whatever the file has.
    match (read, read_one(column, &Conventions { decimal: None, ..conventions.clone() }, text)) {
        (Ok(grouped), Ok(plain)) if grouped != plain => {
            Err(Problem::of_cell(&column.name, text, "unclear beside decimal commas")
                .with_detail("write its point as a comma, or leave it out"))
        }
        (read, plain) => read.or(plain),
    }
}

fn read_one(column: &Column, conventions: &Conventions, text: &str) -> Result<Option<String>, Problem> {
    let mut field = Field::new(column.clone(), conventions, false)
        .map_err(|why| Problem::of_column(&column.name, "wrongly configured").with_detail(why))?;
    let value = field.convert(Cell::new(text, Held::Text))?.map(str::to_owned);
    match field.settle(Hints::default(), Neighbours::Silent, Neighbours::Silent) {
        Ok(_) => Ok(value),
        Err(ambiguity) => {
            let message = format!("either {}", ambiguity.meanings());
            Err(Problem::of_cell(&column.name, text, message).with_detail(ambiguity.remedy()))
        }
    }
}
