//! One row of a file, in buffers that are used again for the next.

use std::fmt::{Display, Write};

use super::MAX_WIDTH;
use crate::problem::Problem;

pub(crate) const ERROR_CELL: &str = "an error or a formula without a result, not a value";
pub(super) const UNCLOSED_QUOTE: &str = "the row has a quote (\") that is not closed properly";
pub(super) const UNDECODED: &str = "the row has bytes that are not";
pub(super) const TOO_MANY_CELLS: &str = "the row has more cells than the header";

/// What a file holds a cell as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Held {
    #[default]
    Text,
    /// A number in a notation whose decimal mark is the point.
    Number,
    /// The same, of which a spreadsheet kept 15 digits.
    SheetNumber,
    /// The same, where the file holds a whole number with more.
    CutNumber,
    /// `#DIV/0!`, or a formula that was never calculated.
    Error,
    /// Typed by the user in place of a cell. It shows nothing of how the file writes its own.
    Replacement,
    JsonString,
    /// A JSON object, list or boolean.
    Json,
}

impl Held {
    pub fn is_number(self) -> bool {
        matches!(self, Self::Number | Self::SheetNumber | Self::CutNumber)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    pub held: Held,
    pub has_nul: bool,
    pub line: u64,
}

impl<'a> Cell<'a> {
    pub fn new(text: &'a str, held: Held) -> Self {
        Self { text, held, has_nul: text.contains('\0'), line: 0 }
    }
}

/// Where a cell is in a record's text. Rows are far smaller than 4 GiB.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Span {
    start: u32,
    end: u32,
    held: Held,
    quoted: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// It comes from a rejects file, which has left that out.
    pub had_a_secret: bool,
    /// As a spreadsheet numbers it.
    pub row: u64,
    /// Where the record starts.
    pub line: u64,
    text: String,
    spans: Vec<Span>,
    has_nul: bool,
    fault: Option<Box<Problem>>,
    /// The positions that hold the value of a cell merged down from an earlier row, each with that row.
    pub(super) merged: Vec<(usize, u64)>,
}

impl Record {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// Untrimmed, and empty past the end.
    #[inline]
    pub fn text(&self, position: usize) -> &str {
        self.spans.get(position).map_or("", |span| &self.text[span.start as usize..span.end as usize])
    }

    pub fn texts(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.len()).map(|position| self.text(position))
    }

    /// What is wrong with the row as a whole. Its cells may then be in the wrong columns.
    pub fn fault(&self) -> Option<&Problem> {
        self.fault.as_deref()
    }

    #[inline]
    pub(crate) fn cell(&self, position: usize) -> Cell<'_> {
        let text = self.text(position);
        let held = self.spans.get(position).map_or(Held::Text, |span| span.held);
        Cell { text, held, has_nul: self.has_nul && text.contains('\0'), line: self.line }
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.had_a_secret = false;
        self.text.clear();
        self.spans.clear();
        self.has_nul = false;
        self.fault = None;
        self.merged.clear();
    }

    /// Writes the cell at this position, after blank ones if need be.
    pub(super) fn set(&mut self, position: usize, text: &str, held: Held) {
        let start = self.text.len();
        self.push_text(text);
        self.place(position, start, held);
    }

    pub(super) fn set_shown(&mut self, position: usize, value: impl Display, held: Held) {
        let start = self.text.len();
        let _ = write!(self.text, "{value}");
        self.place(position, start, held);
    }

    fn place(&mut self, position: usize, start: usize, held: Held) {
        if position >= self.len() {
            self.resize(position + 1);
        }
        self.spans[position] = Span { start: start as u32, end: self.text.len() as u32, held, quoted: false };
    }

    /// Notes where a cell will be in the text that [`Self::push_text`] brings: one copy a row, not one a cell.
    #[inline]
    pub(super) fn push_span(&mut self, start: usize, end: usize, quoted: bool) {
        match self.spans.get_mut(MAX_WIDTH) {
            // Whatever lies beyond the widest header stays one cell, so that a row of commas takes no great memory.
            Some(rest) => (rest.end, rest.quoted) = (end as u32, false),
            None => self.spans.push(Span { start: start as u32, end: end as u32, held: Held::Text, quoted }),
        }
    }

    #[inline]
    pub(super) fn push_text(&mut self, text: &str) {
        self.has_nul |= memchr::memchr(0, text.as_bytes()).is_some();
        self.text.push_str(text);
    }

    /// Makes one quote of each pair, in the cells that stood in quotes.
    pub(super) fn halve_quotes(&mut self) {
        for position in 0..self.len() {
            if self.spans[position].quoted {
                self.rewrite_quotes(position, 1);
            }
        }
    }

    pub(super) fn drop_quotes(&mut self) {
        (0..self.len()).for_each(|position| self.rewrite_quotes(position, 0));
    }

    /// Copies a cell to the end of the text, keeping `kept` quotes for each that it leaves out.
    fn rewrite_quotes(&mut self, position: usize, kept: usize) {
        let Span { start, end, .. } = self.spans[position];
        let (mut from, end, new_start) = (start as usize, end as usize, self.text.len());
        while let Some(quote) = memchr::memchr(b'"', &self.text.as_bytes()[from..end]) {
            self.text.extend_from_within(from..from + quote + kept);
            from += quote + kept + 1;
        }
        self.text.extend_from_within(from..end);
        self.place(position, new_start, Held::Text);
    }

    pub(super) fn resize(&mut self, cells: usize) {
        self.spans.resize(cells, Span::default());
    }

    /// What its buffers take in memory, which may be far more than it holds now.
    pub fn footprint(&self) -> usize {
        self.text.capacity() + self.spans.capacity() * size_of::<Span>()
    }

    /// Its size in the file, roughly.
    pub(super) fn bytes(&self) -> usize {
        self.text.len() + self.spans.len()
    }

    /// The first fault is kept: it is the cause of the others.
    pub(super) fn set_fault(&mut self, fault: Problem) {
        self.fault.get_or_insert_with(|| Box::new(fault));
    }

    pub(super) fn set_too_long(&mut self, width: usize) {
        let detail = format!("{} and not {width}; a cell that holds the separator needs quotes", self.extent());
        self.set_fault(Problem::of_row(TOO_MANY_CELLS).with_detail(detail));
    }

    #[inline]
    pub(super) fn is_blank(&self) -> bool {
        self.texts().all(|text| trim(text).is_empty()) && self.fault.is_none()
    }

    /// How many cells hold something.
    pub(super) fn filled(&self) -> usize {
        self.texts().filter(|text| !trim(text).is_empty()).count()
    }

    /// How many cells there are up to the last that holds something.
    pub(super) fn extent(&self) -> usize {
        self.texts().rposition(|text| !trim(text).is_empty()).map_or(0, |last| last + 1)
    }
}

/// Without the Unicode white space and the zero-width marks at its ends.
#[inline]
pub fn trim(text: &str) -> &str {
    match text.as_bytes() {
        [] | [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => text,
        _ => text.trim_matches(|c: char| {
            c.is_whitespace()
                || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}')
        }),
    }
}
