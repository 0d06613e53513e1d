//! JSON Lines and a JSON array of objects, both streamed. The columns are the members of all the objects.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::text::{Text, line_ends, past_line_end};
use super::{Format, Held, Layout, MAX_COLUMNS, ReadAs, ReadError, Record};
use crate::problem::{Problem, quoted};

pub const NOT_AN_OBJECT: &str = "the row is not a valid JSON object";
/// Far more than data has, and far less than exhausts PostgreSQL's stack.
pub const MAX_JSON_DEPTH: usize = 200;
/// Among JSON Lines, a line that is still open after this many bytes counts as broken.
const LONGEST_SPANNING_OBJECT: usize = 1 << 20;
/// After this many broken lines no more are followed, as each may cost a look at all that.
const MOST_FALSE_STARTS: u32 = 100;

#[derive(Clone, Copy, PartialEq)]
enum Framing {
    /// One object a line. A broken line rejects only itself.
    Lines,
    /// Indented objects one after another, as `jq` prints them.
    Sequence,
    Array(Place),
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Before,
    AtItem,
    AfterItem,
    Closed,
}

pub struct Json {
    text: Text,
    framing: Framing,
    columns: Columns,
    rows: u64,
    /// The search for columns stopped before the end.
    is_partly_surveyed: bool,
    false_starts: u32,
}

#[derive(Default)]
struct Columns {
    names: Vec<String>,
    positions: HashMap<String, usize>,
    /// Once the header is out, a member that was not seen before has no column. That happens only in previews.
    fixed: bool,
    /// The row in which each was last seen.
    seen_in: Vec<u64>,
}

/// `[Name],[Age]` is CSV from SQL Server. A comment above JSON Lines is one broken line, and no reason to take them for CSV.
pub fn starts(text: &str) -> bool {
    let text = text.trim_start();
    let is_comment = |line: &&str| line.starts_with(['#', '/', '`']) || line.is_empty();
    text.starts_with('{')
        || text
            .lines()
            .find(|line| !is_comment(line))
            .is_some_and(|line| line.starts_with("{\"") && line.ends_with('}'))
        || text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', '[', ']', '"']))
}

impl Json {
    /// Goes through up to `survey` bytes of `first` for the columns; `again` is the same text, to read.
    pub fn open(first: Text, again: Text, survey: u64) -> Result<Self, ReadError> {
        let start = first.rest().trim_start();
        let framing = match start.lines().next().map(str::trim_end) {
            _ if start.starts_with('[') => Framing::Array(Place::Before),
            Some("{") => Framing::Sequence,
            _ => Framing::Lines,
        };
        let mut json = Self {
            text: first,
            framing,
            columns: Columns::default(),
            rows: 0,
            is_partly_surveyed: false,
            false_starts: 0,
        };
        let (mut record, mut first_fault) = (Record::default(), None);
        while json.text.position() < survey && json.next(&mut record)? {
            first_fault = first_fault.or_else(|| record.fault().map(|fault| (record.line, fault.to_string())));
            record.clear();
        }
        let is_partly_surveyed = json.text.position() >= survey;
        let mut columns = json.columns;
        if columns.names.is_empty() {
            return Err(first_fault.map_or(ReadError::Empty, |(line, why)| ReadError::BadJson { line, why }));
        }
        columns.fixed = true;
        columns.seen_in.fill(0);
        Ok(Self { text: again, framing, columns, rows: 0, is_partly_surveyed, false_starts: 0 })
    }

    /// Moves to the next character that is not white space, and gives it.
    fn next_mark(&mut self) -> Result<Option<u8>, ReadError> {
        loop {
            let rest = self.text.rest();
            // Files that were joined keep their byte order marks.
            let mark = rest.trim_start_matches([' ', '\t', '\n', '\r', '\x0c', '\u{feff}']);
            let mut space = &rest[..rest.len() - mark.len()];
            let mark = mark.bytes().next();
            if mark.is_none() {
                // It may be half of a CRLF.
                space = space.strip_suffix('\r').unwrap_or(space);
            }
            self.text.skip(space.len(), line_ends(space));
            if mark.is_some() || self.text.ended() {
                return Ok(mark);
            }
            self.text.extend()?;
        }
    }

    /// Moves past the array's own punctuation. False at the end.
    fn reach_value(&mut self) -> Result<bool, ReadError> {
        loop {
            let mark = self.next_mark()?;
            let Framing::Array(place) = &mut self.framing else { return Ok(mark.is_some()) };
            let broken = |why: &str| Err(ReadError::BadJson { line: self.text.line, why: why.to_owned() });
            *place = match (*place, mark) {
                (Place::Closed, None) => return Ok(false),
                (Place::Closed, Some(b'[')) => Place::AtItem,
                (Place::Closed, Some(_)) => return broken("there is more after the list; each row must be an object"),
                (_, None) => return broken("the file ends before its list does"),
                (Place::Before, _) | (Place::AfterItem, Some(b',')) => Place::AtItem,
                (_, Some(b']')) => Place::Closed,
                (Place::AfterItem, _) => return broken("a comma is missing"),
                (Place::AtItem, _) => {
                    *place = Place::AfterItem;
                    return Ok(true);
                }
            };
            self.text.skip(1, 0);
        }
    }

    /// How long the next value is. `None` if more text is needed to tell.
    fn value_length(&mut self) -> Result<Option<usize>, ReadError> {
        let (rest, ended) = (self.text.rest(), self.text.ended());
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        if self.framing == Framing::Lines {
            let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
            // An object that goes on in the next lines is one row, or those inside it would pass for rows.
            let may_go_on =
                rest.starts_with('{') && !rest[..end].ends_with('}') && self.false_starts < MOST_FALSE_STARTS;
            match may_go_on.then(|| values.next()).flatten() {
                Some(Ok(value)) if value.get().len() > end => return Ok(Some(value.get().len())),
                Some(Err(error)) if error.is_eof() && !ended && rest.len() < LONGEST_SPANNING_OBJECT => {
                    return Ok(None);
                }
                outcome => self.false_starts += u32::from(matches!(outcome, Some(Err(_)))),
            }
            return Ok(past_line_end(rest.as_bytes(), end, ended).map(|_| end));
        }
        match values.next() {
            Some(Err(error)) if ended || !error.is_eof() => {
                let line = self.text.line + (error.line() as u64).saturating_sub(1);
                Err(ReadError::BadJson { line, why: without_place(&error) })
            }
            Some(Ok(value)) if ended || value.get().len() < rest.len() => Ok(Some(value.get().len())),
            _ => Ok(None),
        }
    }
}

impl Format for Json {
    fn next(&mut self, record: &mut Record) -> Result<bool, ReadError> {
        if !self.reach_value()? {
            return Ok(false);
        }
        let length = loop {
            match self.value_length()? {
                Some(length) => break length,
                None => self.text.extend()?,
            }
        };
        self.rows += 1;
        record.row = if self.framing == Framing::Lines { self.text.line } else { self.rows };
        let value = &self.text.rest()[..length];
        if let Err(fault) = self.columns.fill(value, record) {
            // Beyond the header, so that the row is rejected again if it comes back unmended.
            record.clear();
            record.set(self.columns.names.len(), value, Held::Text);
            record.set_fault(fault);
        } else {
            record.resize(self.columns.names.len());
        }
        if self.columns.names.len() > MAX_COLUMNS {
            return Err(ReadError::TooManyColumns);
        }
        self.text.take(length, line_ends(value), record)?;
        Ok(true)
    }

    fn fraction_read(&self) -> f64 {
        self.text.fraction_read()
    }

    fn describe(&self, read_as: &mut ReadAs) {
        read_as.format = if self.framing == Framing::Lines { "jsonl" } else { "json" }.to_owned();
        read_as.encoding = Some(self.text.encoding().to_owned());
    }

    fn layout(&self) -> Layout<'_> {
        Layout::Named(&self.columns.names)
    }

    fn may_have_more_columns(&self) -> bool {
        self.is_partly_surveyed
    }
}

impl Columns {
    fn fill(&mut self, object: &str, record: &mut Record) -> Result<(), Problem> {
        let because = |why: String| Problem::of_row(NOT_AN_OBJECT).with_detail(why);
        let invalid = |error| because(without_place(&error));
        if !object.starts_with('{') {
            return Err(Problem::of_row(NOT_AN_OBJECT));
        }
        if is_too_deep(object) {
            return Err(because(format!("it is nested deeper than the limit of {MAX_JSON_DEPTH} levels")));
        }
        // Lines cut out of an array keep their commas.
        let object = object.trim_ascii_end();
        let Members(members) = serde_json::from_str(object.strip_suffix(',').unwrap_or(object)).map_err(invalid)?;
        for (index, (Name(name), value)) in members.into_iter().enumerate() {
            let Some(position) = self.position(&name, index) else { continue };
            if std::mem::replace(&mut self.seen_in[position], record.row) == record.row {
                return Err(because(format!("it has {} twice", quoted(&name))));
            }
            if let Some((text, held)) = json_value(value.get()).map_err(invalid)? {
                record.set(position, &text, held);
            }
        }
        Ok(())
    }

    /// Members mostly come in the same order, which spares the look-up.
    fn position(&mut self, name: &str, likely: usize) -> Option<usize> {
        if self.names.get(likely).is_some_and(|known| known == name) {
            return Some(likely);
        }
        self.positions.get(name).copied().or_else(|| {
            (!self.fixed && self.names.len() <= MAX_COLUMNS).then(|| {
                self.positions.insert(name.to_owned(), self.names.len());
                self.names.push(name.to_owned());
                self.seen_in.push(0);
                self.names.len() - 1
            })
        })
    }
}

/// A JSON value as a cell, or `None` for null. Numbers keep their digits.
pub(crate) fn json_value(raw: &str) -> serde_json::Result<Option<(Cow<'_, str>, Held)>> {
    Ok(match raw.as_bytes() {
        b"null" => None,
        [b'"', ..] => Some((serde_json::from_str::<Name<'_>>(raw)?.0, Held::JsonString)),
        [b'-' | b'0'..=b'9', ..] => Some((raw.into(), Held::Number)),
        _ => Some((raw.into(), Held::Json)),
    })
}

pub fn is_too_deep(json: &str) -> bool {
    if memchr::memchr2_iter(b'[', b'{', json.as_bytes()).nth(MAX_JSON_DEPTH).is_none() {
        return false;
    }
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, json.bytes());
    while depth <= MAX_JSON_DEPTH
        && let Some(byte) = bytes.next()
    {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > MAX_JSON_DEPTH
}

/// serde_json counts lines from the start of the value, not of the file.
fn without_place(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).replace("EOF", "it ends")
}

/// A string that is borrowed unless it has escapes.
#[derive(Deserialize)]
pub struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// An object's members in their order, repeats included.
pub struct Members<'a>(pub Vec<(Name<'a>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
