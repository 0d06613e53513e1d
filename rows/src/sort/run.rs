//! One sorted run, read a record at a time without copying it.

use std::io::{self, Read};
use std::sync::mpsc::Receiver;

use super::batch::{Batch, Entry};
use super::spill::Spilled;
use super::{HEADER, lengths, touch};

/// The processor does not read ahead in as many runs as a large sort has, so each does, this far.
const AHEAD: usize = 2 << 10;
const CACHE_LINE: usize = 64;

pub struct Run {
    bytes: Vec<u8>,
    /// Where in `bytes` the present record and its value start, and where it ends.
    start: usize,
    value: usize,
    end: usize,
    rest: Rest,
}

enum Rest {
    /// `bytes` holds all records, in the order pushed.
    InMemory(std::vec::IntoIter<Entry>),
    /// `bytes` is a window, of which `filled` bytes have been read.
    Spilled { unread: Spilled, filled: usize, block: usize },
    /// `bytes` is one of the blocks of whole records that another thread merges.
    Merged(Receiver<io::Result<Vec<u8>>>),
}

impl Run {
    pub fn in_memory(Batch { records, entries }: Batch) -> Run {
        Run { bytes: records, start: 0, value: 0, end: 0, rest: Rest::InMemory(entries.into_iter()) }
    }

    /// It is read `block` bytes at a time.
    pub fn spilled(unread: Spilled, block: usize) -> Run {
        Run { bytes: Vec::new(), start: 0, value: 0, end: 0, rest: Rest::Spilled { unread, filled: 0, block } }
    }

    pub fn merged(blocks: Receiver<io::Result<Vec<u8>>>) -> Run {
        Run { bytes: Vec::new(), start: 0, value: 0, end: 0, rest: Rest::Merged(blocks) }
    }

    /// Moves to the next key. Its value is fetched only when it is wanted, as values can be large and runs many.
    #[inline]
    pub fn advance(&mut self) -> io::Result<bool> {
        let start = match &mut self.rest {
            Rest::InMemory(entries) => entries.next().map(|entry| entry.start as usize),
            Rest::Spilled { unread, filled, .. } => (self.end < *filled || !unread.is_empty()).then_some(self.end),
            Rest::Merged(_) if self.end < self.bytes.len() => Some(self.end),
            Rest::Merged(blocks) => {
                self.bytes = blocks.recv().map_err(io::Error::other)??;
                (!self.bytes.is_empty()).then_some(0)
            }
        };
        let Some(start) = start else {
            (self.bytes, self.start, self.value, self.end) = Default::default();
            return Ok(false);
        };
        (self.start, self.value, self.end) = (start, start, start);
        self.fetch(start + HEADER)?;
        let (key_length, value_length) = lengths(&self.bytes[self.start..]);
        self.value = self.start + HEADER + key_length;
        self.end = self.value + value_length;
        self.fetch(self.value)?;
        if self.start / AHEAD != self.end / AHEAD && !matches!(self.rest, Rest::InMemory(_)) {
            touch(self.bytes.iter().skip(self.end).step_by(CACHE_LINE).take(AHEAD / CACHE_LINE + 2));
        }
        Ok(true)
    }

    #[inline]
    pub fn fetch_value(&mut self) -> io::Result<()> {
        self.fetch(self.end)
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.bytes[self.start + HEADER..self.value]
    }

    #[inline]
    pub fn value(&self) -> &[u8] {
        &self.bytes[self.value..self.end]
    }

    /// With its header.
    #[inline]
    pub fn record(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    /// Has the window hold the record up to `end`.
    #[inline]
    fn fetch(&mut self, end: usize) -> io::Result<()> {
        let Rest::Spilled { unread, filled, block } = &mut self.rest else { return Ok(()) };
        if end > *filled {
            let passed = std::mem::take(&mut self.start);
            self.bytes.copy_within(passed..*filled, 0);
            (self.value, self.end, *filled) = (self.value - passed, self.end - passed, *filled - passed);
            self.bytes.resize((end - passed).max(*block), 0);
            self.bytes.shrink_to_fit();
            let count = unread.left().min((self.bytes.len() - *filled) as u64);
            unread.read_exact(&mut self.bytes[*filled..][..count as usize])?;
            *filled += count as usize;
        }
        Ok(())
    }
}
