//! CSV with any usual separator, and TSV.

use super::split::{Dialect, Taken};
use super::text::{Text, line_ends};
use super::{Format, IsKnown, Layout, MAX_ROW_BYTES, ReadAs, ReadError, ReadOptions, Record, header, returned};

/// Where two fit equally well the later one wins, being less likely to be part of the text.
const USUAL_DELIMITERS: [char; 4] = [',', '|', ';', '\t'];
/// These count only where they split the header into names that the target knows.
const RARE_DELIMITERS: [char; 5] = [':', '^', '~', '\x1f', '\x01'];

/// Less than is read at the start, so all of the file.
const SHORT_FILE: usize = 64 << 10;

pub struct Delimited {
    text: Text,
    dialect: Dialect,
    rows: u64,
    /// How many cells the last whole record had.
    width: usize,
}

impl Delimited {
    pub fn open(mut text: Text, options: &ReadOptions, is_known: IsKnown<'_>) -> Result<Self, ReadError> {
        refuse_other_text(text.rest())?;
        if text.rest().len() < SHORT_FILE
            && text.rest().chars().all(|c| c.is_whitespace() || USUAL_DELIMITERS.contains(&c))
        {
            return Err(ReadError::Empty);
        }
        if let Some(delimiter @ ('"' | '\n' | '\r')) = options.delimiter {
            return Err(ReadError::BadDelimiter(delimiter));
        }
        let declared = declared_delimiter(text.rest()).map(|(delimiter, bytes)| {
            text.skip(bytes, 1);
            delimiter
        });
        let dialect = rejects_dialect(text.rest()).unwrap_or_else(|| {
            let delimiter = options.delimiter.or(declared).or_else(|| find_delimiter(text.rest(), options, is_known));
            Dialect { delimiter, strip_quotes: options.strip_quotes }
        });
        Ok(Self { text, dialect, rows: 0, width: 0 })
    }

    /// A record that outgrows the limit is a stray quote, and not one vast cell, if ordinary rows follow its line.
    #[cold]
    fn split_at_stray_quote(&self, record: &mut Record) -> Option<Taken> {
        let rest = self.text.rest();
        let taken = self.dialect.split(rest, true, record).filter(|_| record.fault().is_some())?;
        let mut next = Record::default();
        self.dialect.split(&rest[taken.bytes..], false, &mut next)?;
        (next.len() == self.width && self.width > 1).then_some(taken)
    }

    /// In bulk, so that a file of nothing but line ends is soon over.
    #[cold]
    fn skip_empty_lines(&mut self) {
        let rest = self.text.rest();
        let run = rest.bytes().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
        // A CR at the very end may be half of a CRLF.
        let run = rest[..run].strip_suffix('\r').unwrap_or(&rest[..run]);
        let (bytes, lines) = (run.len(), line_ends(run));
        self.text.skip(bytes, lines);
        self.rows += lines;
    }
}

impl Format for Delimited {
    fn next(&mut self, record: &mut Record) -> Result<bool, ReadError> {
        let taken = loop {
            if matches!(self.text.rest().as_bytes(), [b'\n' | b'\r', ..]) {
                self.skip_empty_lines();
            }
            let (rest, ended) = (self.text.rest(), self.text.ended());
            // DOS ends a file with Ctrl-Z.
            if ended && matches!(rest, "" | "\x1a") {
                return Ok(false);
            }
            if let Some(taken) = self.dialect.split(rest, ended, record) {
                break taken;
            }
            record.clear();
            if rest.len() > MAX_ROW_BYTES
                && let Some(taken) = self.split_at_stray_quote(record)
            {
                break taken;
            }
            self.text.extend()?;
        };
        self.rows += 1;
        record.row = self.rows;
        if record.fault().is_none() {
            self.width = record.len();
        }
        self.text.take(taken.bytes, taken.lines, record)?;
        Ok(true)
    }

    fn fraction_read(&self) -> f64 {
        self.text.fraction_read()
    }

    fn describe(&self, read_as: &mut ReadAs) {
        read_as.format = "csv".to_owned();
        read_as.delimiter = self.dialect.delimiter;
        read_as.encoding = Some(self.text.encoding().to_owned());
    }

    fn layout(&self) -> Layout<'_> {
        Layout::Counted
    }
}

fn refuse_other_text(start: &str) -> Result<(), ReadError> {
    let start = &start[..start.floor_char_boundary(4096)];
    // A stray NUL in a row rejects only that row, but the first line of a table has none.
    let first_line = start.trim_start().lines().next().unwrap_or_default();
    let controls = start.bytes().filter(|byte| matches!(byte, 2..=8 | 14..=25)).count();
    if first_line.contains('\0') || controls > 4 + start.len() / 50 {
        return Err(ReadError::NotText);
    }
    let opening = first_line.to_lowercase();
    let tags = ["<!doctype html", "<html", "<table", "<meta", "<head", "<style", "<body", "<div", "mime-version:"];
    if tags.iter().any(|tag| opening.starts_with(tag)) {
        return Err(ReadError::NotATable("a web page (HTML)".to_owned()));
    }
    if opening.starts_with("<?xml") {
        return Err(ReadError::NotATable("an XML document".to_owned()));
    }
    Ok(())
}

/// The delimiter that a first line of `sep=;` names, and the length of that line. A spreadsheet does not show it, so
/// it is a line but no row.
fn declared_delimiter(text: &str) -> Option<(char, usize)> {
    let mut line = Record::default();
    let taken = Dialect { delimiter: None, strip_quotes: true }.split(text, true, &mut line)?;
    let (word, rest) = line.text(0).split_at_checked(4)?;
    let delimiter = rest.chars().next().filter(|_| word.eq_ignore_ascii_case("sep="))?;
    rest.chars().all(|c| c == delimiter || c == ' ').then_some((delimiter, taken.bytes))
}

/// A rejects file is proper CSV, whatever the options say of the file that it came from.
fn rejects_dialect(text: &str) -> Option<Dialect> {
    let mut dialects = USUAL_DELIMITERS.into_iter().map(|c| Dialect { delimiter: Some(c), strip_quotes: false });
    dialects.find(|dialect| {
        let mut first = Record::default();
        dialect.split(text, true, &mut first).is_some() && returned::is_header(&first)
    })
}

/// The delimiter that gives a header with the most known names, and then the most rows of the header's length.
fn find_delimiter(text: &str, options: &ReadOptions, is_known: IsKnown<'_>) -> Option<char> {
    let fit = |delimiter: char| {
        let dialect = Dialect { delimiter: Some(delimiter), strip_quotes: options.strip_quotes };
        let sample = sample(text, dialect, options.header_row);
        let rows = &sample[header::find(&sample, options.header_row, is_known).ok()?..];
        let (known, width) = (header::known_names(&rows[0], is_known), rows[0].len());
        let alike = rows.iter().filter(|row| row.len() == width && row.fault().is_none()).count();
        let counts = known > 1 || USUAL_DELIMITERS.contains(&delimiter);
        counts.then_some(((known, rows[0].fault().is_none(), width > 1, alike, width), delimiter))
    };
    let candidates = RARE_DELIMITERS.into_iter().filter(|c| text.contains(*c)).chain(USUAL_DELIMITERS);
    let ((.., width), delimiter) = candidates.filter_map(fit).max_by_key(|(fit, _)| *fit)?;
    (width > 1).then_some(delimiter)
}

fn sample(mut text: &str, dialect: Dialect, header_row: Option<u64>) -> Vec<Record> {
    let mut rows = 0;
    let next = |record: &mut Record| {
        let Some(taken) = dialect.split(text, true, record).filter(|_| !text.is_empty()) else { return Ok(false) };
        text = &text[taken.bytes..];
        rows += 1;
        record.row = rows;
        Ok(true)
    };
    header::sample(header_row, next).unwrap_or_default()
}
