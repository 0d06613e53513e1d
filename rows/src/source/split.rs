//! Splits one record off delimited text.
//!
//! The csv crate cannot do this job: it lets a stray quote swallow the rows after it, reads `"a"b` as `ab` without a
//! word, and does not count lines.

use memchr::memchr;

use super::Record;
use super::record::UNCLOSED_QUOTE;
use super::text::{line_ends, past_line_end};
use crate::problem::Problem;
use crate::scan::find_near;

#[derive(Clone, Copy)]
pub struct Dialect {
    /// `None` in a file of one column.
    pub delimiter: Option<char>,
    pub strip_quotes: bool,
}

/// How much of the text a record took.
pub struct Taken {
    pub bytes: usize,
    pub lines: u64,
}

/// A quoted cell, from after its opening quote.
enum Quoted {
    Closed {
        end: usize,
        next: usize,
        doubled: bool,
    },
    /// It ends with the file, or at a quote in the middle of a cell.
    Broken,
}

impl Dialect {
    /// Fills the cleared record from the start of the text. `None` if it may go on past the text, which is not the
    /// case once the file has `ended`.
    #[inline]
    pub fn split(self, text: &str, ended: bool, record: &mut Record) -> Option<Taken> {
        let bytes = text.as_bytes();
        let mut encoded = [0; 4];
        let delimiter = self.delimiter.unwrap_or('\n').encode_utf8(&mut encoded).as_bytes();
        let (mut at, mut lines, mut quoting) = (0, 1, !self.strip_quotes);
        let mut has_pairs = false;
        loop {
            let mut quoted = None;
            if quoting && let Some(start) = after_opening_quote(bytes, at, delimiter) {
                match close_quote(bytes, start, delimiter, ended)? {
                    Quoted::Closed { end, next, doubled } => {
                        has_pairs |= doubled;
                        lines += line_ends(&text[start..end]);
                        (quoted, at) = (Some((start, end)), next);
                    }
                    // The rest of this line is kept as it stands, and the next line is the next row.
                    Quoted::Broken => {
                        record.set_fault(Problem::of_row(UNCLOSED_QUOTE));
                        quoting = false;
                    }
                }
            }
            let (start, end) = quoted.unwrap_or_else(|| {
                let start = at;
                at = cell_end(bytes, at, delimiter);
                (start, at)
            });
            record.push_span(start, end, quoted.is_some());
            if matches!(bytes.get(at), None | Some(b'\n' | b'\r')) {
                break;
            }
            at += delimiter.len();
        }
        let next = past_line_end(bytes, at, ended)?;
        record.push_text(&text[..at]);
        if has_pairs {
            record.halve_quotes();
        }
        if self.strip_quotes && memchr(b'"', &bytes[..at]).is_some() {
            record.drop_quotes();
        }
        Some(Taken { bytes: next, lines })
    }
}

#[inline]
fn past_spaces(bytes: &[u8], mut at: usize, delimiter: &[u8]) -> usize {
    while bytes.get(at) == Some(&b' ') && delimiter[0] != b' ' {
        at += 1;
    }
    at
}

/// A quote is syntax only at the start of a cell: `3" pipe` is text.
#[inline]
fn after_opening_quote(bytes: &[u8], at: usize, delimiter: &[u8]) -> Option<usize> {
    let at = past_spaces(bytes, at, delimiter);
    (bytes.get(at) == Some(&b'"')).then_some(at + 1)
}

#[inline]
fn close_quote(bytes: &[u8], mut at: usize, delimiter: &[u8], ended: bool) -> Option<Quoted> {
    let mut doubled = false;
    loop {
        let Some(end) = memchr(b'"', &bytes[at..]).map(|offset| at + offset) else {
            return ended.then_some(Quoted::Broken);
        };
        if bytes.get(end + 1) == Some(&b'"') {
            (at, doubled) = (end + 2, true);
            continue;
        }
        let next = past_spaces(bytes, end + 1, delimiter);
        let closed = matches!(bytes.get(next), None | Some(b'\n' | b'\r')) || is_delimiter(bytes, next, delimiter);
        return Some(if closed { Quoted::Closed { end, next, doubled } } else { Quoted::Broken });
    }
}

#[inline]
fn is_delimiter(bytes: &[u8], at: usize, delimiter: &[u8]) -> bool {
    bytes[at] == delimiter[0] && (delimiter.len() == 1 || bytes[at..].starts_with(delimiter))
}

/// The next delimiter or line end, or else the end of the text.
#[inline]
fn cell_end(bytes: &[u8], mut at: usize, delimiter: &[u8]) -> usize {
    loop {
        at = find_near([delimiter[0], b'\n', b'\r'], &bytes[at..]).map_or(bytes.len(), |offset| at + offset);
        if at == bytes.len() || bytes[at] != delimiter[0] || is_delimiter(bytes, at, delimiter) {
            return at;
        }
        at += 1;
    }
}
