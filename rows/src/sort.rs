//! A stable sort of (key, value) byte strings in bounded memory.
//!
//! Whatever exceeds the budget is sorted into a run in one unnamed temporary file, which the system removes even
//! if the process is killed. Runs are merged as they are read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// A record starts with the lengths of its key and value.
const HEADER: usize = 8;
const BUFFER: usize = 128 << 10;

pub struct Sorter {
    budget: usize,
    records: Vec<u8>,
    entries: Vec<Entry>,
    spill: Option<BufWriter<File>>,
    runs: Vec<Range<u64>>,
}

/// Sorting moves these and seldom has to look at a record.
struct Entry {
    prefix: (u64, u64),
    start: u32,
    end: u32,
}

#[inline]
fn prefix(key: &[u8]) -> (u64, u64) {
    let mut bytes = [0; 16];
    let length = key.len().min(bytes.len());
    bytes[..length].copy_from_slice(&key[..length]);
    let number = u128::from_be_bytes(bytes);
    ((number >> 64) as u64, number as u64)
}

#[inline]
fn lengths(header: &[u8]) -> (usize, usize) {
    let at = |n: usize| u32::from_le_bytes([header[n], header[n + 1], header[n + 2], header[n + 3]]) as usize;
    (at(0), at(4))
}

impl Sorter {
    /// `budget` is the number of bytes held in memory, below 2 GiB.
    pub fn new(budget: usize) -> Self {
        Self { budget, records: Vec::new(), entries: Vec::new(), spill: None, runs: Vec::new() }
    }

    /// The value is given in pieces, which saves its caller a copy.
    pub fn push(&mut self, key: &[u8], value: &[&[u8]]) -> io::Result<()> {
        let length: usize = value.iter().map(|piece| piece.len()).sum();
        if self.records.len() + size_of_val(self.entries.as_slice()) + HEADER + key.len() + length > self.budget {
            self.spill_run()?;
        }
        if self.records.capacity() == 0 {
            // Untouched pages cost nothing, and growing would copy.
            self.records.reserve_exact(self.budget);
        }
        let start = self.records.len() as u32;
        self.records.extend_from_slice(&(key.len() as u32).to_le_bytes());
        self.records.extend_from_slice(&(length as u32).to_le_bytes());
        self.records.extend_from_slice(key);
        value.iter().for_each(|piece| self.records.extend_from_slice(piece));
        self.entries.push(Entry { prefix: prefix(key), start, end: self.records.len() as u32 });
        Ok(())
    }

    fn sort(&mut self) {
        let key = |entry: &Entry| {
            let record = &self.records[entry.start as usize..];
            &record[HEADER..HEADER + lengths(record).0]
        };
        self.entries.sort_unstable_by_key(|entry| u128::from(entry.prefix.0) << 64 | u128::from(entry.prefix.1));
        for ties in self.entries.chunk_by_mut(|a, b| a.prefix == b.prefix).filter(|ties| ties.len() > 1) {
            ties.sort_unstable_by_key(|entry| (key(entry), entry.start));
        }
    }

    fn spill_run(&mut self) -> io::Result<()> {
        self.sort();
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(BufWriter::with_capacity(BUFFER, tempfile::tempfile()?)),
        };
        for entry in self.entries.drain(..) {
            spill.write_all(&self.records[entry.start as usize..entry.end as usize])?;
        }
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..start + self.records.len() as u64);
        self.records.clear();
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Sorted> {
        self.sort();
        let mut runs = Vec::new();
        if let Some(spill) = self.spill {
            let file = Arc::new(spill.into_inner().map_err(|error| error.into_error())?);
            let buffer = (self.budget / self.runs.len()).clamp(4 << 10, BUFFER);
            let read = |range| BufReader::with_capacity(buffer, Stretch { file: file.clone(), range });
            runs.extend(self.runs.into_iter().map(|range| Run::Spilled(read(range))));
        }
        runs.push(Run::InMemory { records: self.records, entries: self.entries.into_iter(), value: 0..0 });
        let mut heads = BinaryHeap::new();
        for (number, run) in runs.iter_mut().enumerate() {
            let mut head = Head { run: number, ..Head::default() };
            if run.read_key(&mut head)? {
                heads.push(Reverse(head));
            }
        }
        Ok(Sorted { runs, heads, value: Vec::new(), started: false })
    }
}

/// Records in the order of their keys; equal keys in the order pushed.
pub struct Sorted {
    runs: Vec<Run>,
    heads: BinaryHeap<Reverse<Head>>,
    value: Vec<u8>,
    started: bool,
}

/// A run's next key. Its value stays in the run until it is wanted, as values can be large and runs many.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    prefix: (u64, u64),
    key: Vec<u8>,
    run: usize,
    value_length: usize,
}

impl Sorted {
    /// Moves to the next record, or at first to the first one.
    pub fn advance(&mut self) -> io::Result<Option<(&[u8], &[u8])>> {
        if std::mem::replace(&mut self.started, true)
            && let Some(mut top) = self.heads.peek_mut()
            && !self.runs[top.0.run].read_key(&mut top.0)?
        {
            PeekMut::pop(top);
        }
        if let Some(Reverse(head)) = self.heads.peek()
            && let Run::Spilled(reader) = &mut self.runs[head.run]
        {
            self.value.resize(head.value_length, 0);
            reader.read_exact(&mut self.value)?;
        }
        Ok(self.current())
    }

    /// The record that `advance` gave last.
    pub fn current(&self) -> Option<(&[u8], &[u8])> {
        let Reverse(head) = self.heads.peek().filter(|_| self.started)?;
        match &self.runs[head.run] {
            Run::Spilled(_) => Some((&head.key, &self.value)),
            Run::InMemory { records, value, .. } => Some((&head.key, &records[value.clone()])),
        }
    }

    /// Moves forward to `key` and gives its first value, if it is there.
    pub fn seek(&mut self, key: &[u8]) -> io::Result<Option<&[u8]>> {
        while !self.started || self.heads.peek().is_some_and(|head| head.0.key.as_slice() < key) {
            self.advance()?;
        }
        Ok(self.current().filter(|(found, _)| *found == key).map(|(_, value)| value))
    }
}

enum Run {
    Spilled(BufReader<Stretch>),
    InMemory { records: Vec<u8>, entries: std::vec::IntoIter<Entry>, value: Range<usize> },
}

impl Run {
    fn read_key(&mut self, head: &mut Head) -> io::Result<bool> {
        match self {
            Run::Spilled(reader) => {
                if reader.buffer().is_empty() && reader.get_ref().range.is_empty() {
                    return Ok(false);
                }
                let mut header = [0; HEADER];
                reader.read_exact(&mut header)?;
                let (key_length, value_length) = lengths(&header);
                head.key.resize(key_length, 0);
                head.value_length = value_length;
                reader.read_exact(&mut head.key)?;
            }
            Run::InMemory { records, entries, value } => {
                let Some(entry) = entries.next() else { return Ok(false) };
                let key = entry.start as usize + HEADER;
                *value = key + lengths(&records[entry.start as usize..]).0..entry.end as usize;
                head.key.clear();
                head.key.extend_from_slice(&records[key..value.start]);
            }
        }
        head.prefix = prefix(&head.key);
        Ok(true)
    }
}

/// One run's part of the shared file.
struct Stretch {
    file: Arc<File>,
    range: Range<u64>,
}

impl Read for Stretch {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.range.end - self.range.start).min(buffer.len() as u64) as usize;
        let read = self.file.read_at(&mut buffer[..wanted], self.range.start)?;
        self.range.start += read as u64;
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn equals_a_stable_sort_in_memory(
            tails in vec((vec(0..2u8, 0..4), vec(any::<u8>(), 0..40)), 0..200),
            common in 0..20usize,
            budget in 1..4000usize,
        ) {
            let mut records: Vec<_> =
                tails.into_iter().map(|(tail, value)| ([vec![7; common], tail].concat(), value)).collect();
            let mut sorter = Sorter::new(budget);
            for (key, value) in &records {
                sorter.push(key, &[value]).unwrap();
            }
            records.sort_by(|a, b| a.0.cmp(&b.0));
            let (mut sorted, mut found) = (sorter.finish().unwrap(), Vec::new());
            while let Some((key, value)) = sorted.advance().unwrap() {
                found.push((key.to_vec(), value.to_vec()));
            }
            prop_assert_eq!(found, records);
        }
    }
}
