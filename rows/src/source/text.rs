//! A window of decoded text that moves through a file, and knows its line and where bytes did not decode.

use std::collections::VecDeque;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::bytes::Bytes;
use super::record::UNDECODED;
use super::{MAX_ROW_BYTES, ReadError, ReadOptions, Record, encoding};
use crate::problem::Problem;

/// Small enough to stay in the processor's cache between decoding and splitting.
const BLOCK_BYTES: usize = 64 << 10;
/// How much is read ahead to find the encoding, the format and the separator.
const SAMPLE_BYTES: usize = 1 << 20;

pub struct Text {
    bytes: Bytes,
    raw: Vec<u8>,
    /// `None` while the file has been plain ASCII, which says nothing about its encoding.
    decoder: Option<Decoder>,
    decoded: String,
    window: String,
    /// Where in the window the unread text starts.
    start: usize,
    /// How much text there was before the window.
    passed: u64,
    /// The places in the whole text, not yet read, at which bytes did not decode.
    undecoded: VecDeque<u64>,
    ended: bool,
    /// The line on which the unread text starts.
    pub line: u64,
}

impl Text {
    /// A byte order mark wins over the user's encoding.
    pub fn open(mut bytes: Bytes, options: &ReadOptions) -> Result<Self, ReadError> {
        let given = options.encoding.as_deref().map(encoding::named).transpose()?;
        let mut raw = Vec::new();
        bytes.read(SAMPLE_BYTES, &mut raw)?;
        let encoding = Encoding::for_bom(&raw).map(|(encoding, _)| encoding).or(given);
        let mut text = Self {
            bytes,
            raw,
            decoder: encoding.map(Encoding::new_decoder_with_bom_removal),
            decoded: "\0".repeat(BLOCK_BYTES),
            window: String::new(),
            start: 0,
            passed: 0,
            undecoded: VecDeque::new(),
            ended: false,
            line: 1,
        };
        text.extend()?;
        Ok(text)
    }

    /// The unread text, as far as it has been decoded.
    #[inline]
    pub fn rest(&self) -> &str {
        &self.window[self.start..]
    }

    /// Whether [`Self::rest`] reaches the end of the file.
    pub fn ended(&self) -> bool {
        self.ended
    }

    pub fn position(&self) -> u64 {
        self.passed + self.start as u64
    }

    /// Moves past `bytes` bytes that hold `lines` line ends. They are the record's, which is marked if some of them
    /// did not decode.
    #[inline]
    pub fn take(&mut self, bytes: usize, lines: u64, record: &mut Record) -> Result<(), ReadError> {
        if bytes > MAX_ROW_BYTES {
            return Err(ReadError::RowTooLarge { line: self.line });
        }
        record.line = self.line;
        self.skip(bytes, lines);
        if self.undecoded.front().is_some_and(|at| *at < self.position()) {
            self.mark_undecoded(record);
        }
        Ok(())
    }

    #[cold]
    fn mark_undecoded(&mut self, record: &mut Record) {
        let position = self.position();
        self.undecoded.drain(..self.undecoded.partition_point(|at| *at < position));
        let message = format!("{UNDECODED} {} text, shown as \u{fffd}", self.encoding());
        record.set_fault(Problem::of_row(message).with_detail("retype them, or choose another encoding"));
    }

    #[inline]
    pub fn skip(&mut self, bytes: usize, lines: u64) {
        self.start += bytes;
        self.line += lines;
    }

    /// Decodes more, for a record that goes on past the window. The window doubles, so that looking at a long record
    /// again each time costs no more than looking twice.
    pub fn extend(&mut self) -> Result<(), ReadError> {
        if self.rest().len() > MAX_ROW_BYTES {
            return Err(ReadError::RowTooLarge { line: self.line });
        }
        self.window.drain(..self.start);
        self.passed += std::mem::take(&mut self.start) as u64;
        let count = self.window.len().min(MAX_ROW_BYTES - self.window.len()).max(BLOCK_BYTES);
        self.ended = !self.bytes.read(count, &mut self.raw)? && self.raw.is_empty();
        if self.decoder.is_none() && !self.raw.is_ascii() {
            self.bytes.read(SAMPLE_BYTES, &mut self.raw)?;
            self.decoder = Some(encoding::guess(&self.raw).new_decoder_without_bom_handling());
        }
        self.decode();
        Ok(())
    }

    fn decode(&mut self) {
        let mut for_ascii = UTF_8.new_decoder_without_bom_handling();
        let decoder = self.decoder.as_mut().unwrap_or(&mut for_ascii);
        let mut raw = self.raw.as_slice();
        loop {
            let (result, read, written) = decoder.decode_to_str_without_replacement(raw, &mut self.decoded, self.ended);
            let mut text = &self.decoded[..written];
            // The decoder gives a control character for a byte that a code page leaves unassigned.
            while decoder.encoding().is_single_byte()
                && let Some(at) = memchr::memchr_iter(0xc2, text.as_bytes()).find(|at| text.as_bytes()[at + 1] < 0xa0)
            {
                self.window.push_str(&text[..at]);
                self.undecoded.push_back(self.passed + self.window.len() as u64);
                self.window.push(char::REPLACEMENT_CHARACTER);
                text = &text[at + 2..];
            }
            self.window.push_str(text);
            raw = &raw[read..];
            match result {
                DecoderResult::InputEmpty => break,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => {
                    self.undecoded.push_back(self.passed + self.window.len() as u64);
                    self.window.push(char::REPLACEMENT_CHARACTER);
                }
            }
        }
        self.raw.clear();
    }

    pub fn encoding(&self) -> &'static str {
        self.decoder.as_ref().map_or(UTF_8, Decoder::encoding).name()
    }

    pub fn fraction_read(&self) -> f64 {
        self.bytes.fraction_read()
    }
}

/// How many lines end in this text, at LF, CRLF or a lone CR.
pub fn line_ends(text: &str) -> u64 {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n")).count() as u64
}

/// Where the line after the one that ends at `at` starts. `None` if more text is needed to tell.
#[inline]
pub fn past_line_end(bytes: &[u8], at: usize, ended: bool) -> Option<usize> {
    match bytes[at..] {
        [b'\r', b'\n', ..] => Some(at + 2),
        [] | [b'\r'] => ended.then_some(bytes.len()),
        _ => Some(at + 1),
    }
}
