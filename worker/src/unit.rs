//! The unit of the prepared file: a row, or a document with its lines. It is written whole or rejected whole.

use std::borrow::Cow;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::stored_row::StoredRow;

/// In place of a cell, beside those of `rowlift_rows::line`: the database's default is left to fill it.
pub const VARYING: &str = "\\D";
/// It has a value, but not one that can be known here.
pub const UNKNOWN: &str = "\\U";
/// Followed by a name that may belong to another row of the file, so it is looked up only when that is written.
pub const PENDING: &str = "\\P";
/// Of a secret that a rejects file has left out: a stored row does without it, and a new one is rejected. No secret
/// is empty, as that would be a blank.
pub const MISSING_SECRET: &str = "";

pub fn is_known(cell: &str) -> bool {
    !matches!(cell.as_bytes(), [b'\\', b'D' | b'U' | b'P', ..])
}

/// Where a row is in the file.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Place {
    pub row: u64,
    pub line: u64,
    /// Its cells may have shifted, with a secret among them, so no message quotes any.
    pub is_veiled: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit<'a> {
    pub place: Place,
    /// A document's further rows: those of its lines, then its [riders](Unit::all_rows).
    pub more_places: Vec<Place>,
    /// One for each given field of the main part.
    #[serde(borrow, deserialize_with = "text")]
    pub cells: Cow<'a, str>,
    /// A document's lines, one for each place, each ending in a line break.
    #[serde(borrow)]
    pub lines: Cow<'a, str>,
    #[serde(borrow)]
    pub stored: Stored<'a>,
    pub kin: Option<Box<Kin>>,
    /// Its secrets have been replaced by their hashes.
    pub hashed: bool,
    #[serde(skip)]
    pub stored_lines: Vec<String>,
    /// Which of the chunks that are written together it belongs to.
    #[serde(skip)]
    pub chunk: usize,
}

/// What the table holds under a unit's key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Stored<'a> {
    #[default]
    NotProbed,
    Absent,
    Found(#[serde(borrow)] StoredRow<'a>),
}

/// A unit's place among those that refer to each other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kin {
    pub number: u32,
    /// The units that it refers to. They come before it, and those of one field are together.
    pub parents: Vec<Parent>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Parent {
    pub number: u32,
    /// The field through which it is referred to.
    pub field: usize,
}

/// postcard stores a string as it does bytes, and its own test of UTF-8 takes several times as long.
pub fn text<'a, D: Deserializer<'a>>(from: D) -> Result<Cow<'a, str>, D::Error> {
    simdutf8::basic::from_utf8(Deserialize::deserialize(from)?).map(Cow::from).map_err(D::Error::custom)
}

impl Unit<'_> {
    /// The rows that share its outcome.
    pub fn rows(&self) -> u64 {
        if self.more_places.is_empty() {
            1
        } else {
            memchr::memchr_iter(b'\n', self.lines.as_bytes()).count().max(1) as u64
        }
    }

    /// Also its riders: rows that are no line of it, but alone hold one of its header cells. They are skipped, or
    /// rejected with it, so that the rejects file has that cell.
    pub fn all_rows(&self) -> u64 {
        1 + self.more_places.len() as u64
    }

    /// Its stored row or its stored lines are yet to be read.
    pub fn needs_probe(&self) -> bool {
        self.stored == Stored::NotProbed || !self.lines.is_empty() && self.stored != Stored::Absent
    }

    /// The line of its stored row, if one was found.
    pub fn stored_line(&self) -> Option<Cow<'_, str>> {
        let Stored::Found(row) = &self.stored else { return None };
        Some(row.line(&self.cells))
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        [self.place].into_iter().chain(self.more_places.iter().copied())
    }

    pub fn parents(&self) -> &[Parent] {
        self.kin.as_ref().map_or(&[], |kin| &kin.parents)
    }

    /// The same unit as far as it is serialised, without copying its cells.
    pub fn view(&self) -> Unit<'_> {
        Unit {
            place: self.place,
            more_places: self.more_places.clone(),
            cells: Cow::Borrowed(&self.cells),
            lines: Cow::Borrowed(&self.lines),
            stored: match &self.stored {
                Stored::Found(row) => Stored::Found(row.view()),
                other => other.clone(),
            },
            kin: self.kin.clone(),
            hashed: self.hashed,
            stored_lines: Vec::new(),
            chunk: self.chunk,
        }
    }

    pub fn to_owned(&self) -> Unit<'static> {
        let stored = match &self.stored {
            Stored::NotProbed => Stored::NotProbed,
            Stored::Absent => Stored::Absent,
            Stored::Found(row) => Stored::Found(row.to_owned()),
        };
        let Unit { place, more_places, cells, lines, kin, hashed, stored_lines, chunk, .. } = self.view();
        let (cells, lines) = (cells.into_owned().into(), lines.into_owned().into());
        Unit { place, more_places, cells, lines, stored, kin, hashed, stored_lines, chunk }
    }
}
