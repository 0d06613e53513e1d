//! One column's way from a cell to its value: trim, replace, translate, read, check.

use std::iter::repeat_n;

use super::habits::Hints;
use super::poll::Neighbours;
use super::reader::Reader;
use super::{Ambiguity, Column, Conventions, DateOrder, DecimalMark, Settled, array};
use crate::kind::Kind;
use crate::problem::{Flaw, Problem};
use crate::rules::Rulebook;
use crate::source::{Cell, ERROR_CELL, Held, trim};

pub struct Field {
    pub column: Column,
    nulls: Vec<String>,
    item: Item,
    array: String,
}

/// Converts a whole cell, or one item of an array. The strings are kept so that no cell allocates.
struct Item {
    kind: Kind,
    rules: Rulebook,
    reader: Reader,
    prefixed: String,
    canonical: String,
    padded: String,
}

impl Field {
    pub fn new(column: Column, conventions: &Conventions, between_semicolons: bool) -> Result<Self, String> {
        let kind = column.kind.element().clone();
        let rules = Rulebook::new(&column.rules, &kind)?;
        let mut reader = Reader::new(column.reading, conventions, between_semicolons);
        reader.is_mark_assumed = column.is_mark_assumed;
        let (prefixed, canonical, padded, array) = Default::default();
        let nulls = conventions.nulls.iter().map(|null| trim(null).to_owned()).collect();
        Ok(Self { column, nulls, item: Item { kind, rules, reader, prefixed, canonical, padded }, array })
    }

    #[inline]
    pub fn convert<'a>(&'a mut self, mut cell: Cell<'a>) -> Result<Option<&'a str>, Problem> {
        let column = &self.column;
        if !column.secret {
            cell.text = trim(cell.text);
        }
        if let Some(replacement) = column.replace.get(cell.text) {
            cell = Cell { line: cell.line, ..Cell::new(trim(replacement), Held::Replacement) };
        }
        if cell.text.is_empty() || self.nulls.iter().any(|null| null == cell.text) {
            return Ok(None);
        }
        let converted = if cell.held == Held::Error {
            Err(Flaw::new(ERROR_CELL))
        } else if cell.has_nul {
            Err(Flaw::new("text with a NUL character, which cannot be stored"))
        } else if matches!(column.kind, Kind::Array(_)) {
            self.item.convert_array(cell, &mut self.array).map(Some)
        } else {
            self.item.convert(cell)
        };
        converted.map_err(|flaw| flaw.in_cell(&column.name, (!column.secret).then_some(cell.text)))
    }

    pub fn reader(&self) -> &Reader {
        &self.item.reader
    }

    pub fn guess(&mut self, marks: Neighbours<DecimalMark>, orders: Neighbours<DateOrder>) {
        self.item.reader.guess(marks, orders);
    }

    pub fn settle(
        &mut self,
        hints: Hints,
        marks: Neighbours<DecimalMark>,
        orders: Neighbours<DateOrder>,
    ) -> Result<Settled, Ambiguity> {
        self.item.reader.settle(&self.column.name, hints, marks, orders)
    }
}

impl Item {
    #[inline]
    fn convert<'a>(&'a mut self, mut cell: Cell<'a>) -> Result<Option<&'a str>, Flaw> {
        match self.rules.translate(cell.text) {
            Some("") => return Ok(None),
            Some(value) => (cell.text, cell.held) = (value, Held::Number),
            None => {}
        }
        if let Some(prefix) = &self.rules.prefix {
            self.prefixed.clone_from(prefix);
            self.prefixed.push_str(cell.text);
            cell.text = &self.prefixed;
        }
        let text = self.reader.read(&self.kind, cell, &mut self.canonical)?;
        self.rules.check(text)?;
        if let Kind::Text { max_chars: Some(width), padded: true } = self.kind {
            text.clone_into(&mut self.padded);
            self.padded.extend(repeat_n(' ', width as usize - text.chars().count()));
            return Ok(Some(&self.padded));
        }
        Ok(Some(text))
    }

    fn convert_array<'a>(&mut self, cell: Cell<'_>, out: &'a mut String) -> Result<&'a str, Flaw> {
        out.clear();
        let of_json = self.kind == Kind::Json;
        array::rewrite(cell.text, of_json, out, &mut |text, held, out| {
            let converted = self.convert(Cell { line: cell.line, ..Cell::new(text, held) }).map_err(|flaw| {
                Flaw::new(format!("a list with an item that is {}", flaw.message()))
                    .with_detail(crate::problem::quoted(text))
            })?;
            array::push_item(converted, out);
            Ok(())
        })?;
        Ok(out)
    }
}
