//! A row as one string: cells in the text format of PostgreSQL's `COPY`, each followed by a tab.
//!
//! File rows and stored rows share this form, so an unchanged row is found by comparing bytes, and a new one
//! reaches `COPY` without being encoded again. A *cell* is still escaped; its *value* is not.

use std::borrow::Cow;

use crate::scan::{find_near, find_near_or_below};

/// The cell of a blank or NULL value.
pub const NULL: &str = "\\N";

/// Each byte that `COPY` escapes, and the letter that stands for it.
const ESCAPES: [(char, char); 7] =
    [('\\', '\\'), ('\t', 't'), ('\n', 'n'), ('\r', 'r'), ('\x08', 'b'), ('\x0b', 'v'), ('\x0c', 'f')];

/// The cell that holds `value`.
#[inline(always)]
pub fn cell(value: Option<&str>) -> Cow<'_, str> {
    let Some(value) = value else { return NULL.into() };
    if find_near_or_below([b'\\'], 0x0e, value.as_bytes()).is_none() { value.into() } else { escaped(value).into() }
}

fn escaped(value: &str) -> String {
    let mut escaped = String::with_capacity(value.len() + 8);
    for character in value.chars() {
        match ESCAPES.iter().find(|(plain, _)| *plain == character) {
            Some((_, letter)) => escaped.extend(['\\', *letter]),
            None => escaped.push(character),
        }
    }
    escaped
}

/// The value that `cell` holds.
#[inline(always)]
pub fn value(cell: &str) -> Option<Cow<'_, str>> {
    if find_near([b'\\'], cell.as_bytes()).is_none() { Some(cell.into()) } else { unescaped(cell).map(Cow::from) }
}

fn unescaped(cell: &str) -> Option<String> {
    if cell == NULL {
        return None;
    }
    let mut plain = String::with_capacity(cell.len());
    let mut characters = cell.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            plain.push(character);
        } else if let Some(next) = characters.next() {
            plain.push(ESCAPES.iter().find(|(_, letter)| *letter == next).map_or(next, |(plain, _)| *plain));
        }
    }
    Some(plain)
}

#[inline]
pub fn push(line: &mut String, cell: &str) {
    line.push_str(cell);
    line.push('\t');
}

pub fn join<C: AsRef<str>>(cells: impl IntoIterator<Item = C>) -> String {
    let mut line = String::new();
    cells.into_iter().for_each(|cell| push(&mut line, cell.as_ref()));
    line
}

#[inline]
pub fn cells(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let (cell, after) = rest.split_at(find_near([b'\t'], rest.as_bytes())?);
        rest = &after[1..];
        Some(cell)
    })
}

/// The cell at this place, which is blank past the line's end.
#[inline]
pub fn nth(line: &str, place: usize) -> &str {
    cells(line).nth(place).unwrap_or(NULL)
}

/// The line's first `count` cells, and the rest.
pub fn split_at(line: &str, count: usize) -> (&str, &str) {
    line.split_at(cells(line).take(count).map(|cell| cell.len() + 1).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_survive_a_line() {
        let values = [Some("a\tb\r\n"), None, Some("\\N"), Some(""), Some("é\\.\x0b\x01")];
        let line = join(values.map(cell));
        assert_eq!(line, "a\\tb\\r\\n\t\\N\t\\\\N\t\té\\\\.\\v\x01\t");
        assert_eq!(cells(&line).map(value).collect::<Vec<_>>(), values.map(|value| value.map(Cow::from)));
        assert_eq!(split_at(&line, 2).0, "a\\tb\\r\\n\t\\N\t");
    }
}
