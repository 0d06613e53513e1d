//! A stable sort of (key, value) byte strings in bounded memory.
//!
//! Records are gathered in batches. While one fills, another thread sorts the one before it and spills it to disk as
//! a run. A third merges the runs as they are read.

mod batch;
mod run;
mod spill;

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io;
use std::sync::mpsc::sync_channel;
use std::thread::{self, JoinHandle};

use self::batch::Batch;
use self::run::Run;
use self::spill::Spill;

/// A record starts with the lengths of its key and value.
const HEADER: usize = 8;
const PREFIX: usize = size_of::<u128>();
const BUFFER: usize = 128 << 10;

pub struct Sorter {
    batch_bytes: usize,
    batch: Batch,
    /// It hands its batch back empty.
    spilling: Option<JoinHandle<io::Result<(Spill, Batch)>>>,
}

/// The key's first bytes, filled up with zeros.
#[inline]
fn prefix(key: &[u8]) -> u128 {
    match (key.first_chunk(), key.first_chunk(), key.last_chunk()) {
        (Some(whole), ..) => u128::from_be_bytes(*whole),
        // Two reads that overlap are much quicker than a copy of any length.
        (_, Some(first), Some(last)) => {
            u128::from(u64::from_be_bytes(*first)) << 64
                | u128::from(u64::from_be_bytes(*last)) << (8 * (PREFIX - key.len()))
        }
        _ => key.iter().zip((0..PREFIX).rev()).fold(0, |prefix, (&byte, at)| prefix | u128::from(byte) << (8 * at)),
    }
}

#[inline]
fn lengths(header: &[u8]) -> (usize, usize) {
    let at = |n: usize| u32::from_le_bytes([header[n], header[n + 1], header[n + 2], header[n + 3]]) as usize;
    (at(0), at(4))
}

/// Brings these bytes into the processor's cache. Met one by one, each record would be waited for in turn.
#[inline]
fn touch<'a>(bytes: impl Iterator<Item = &'a u8>) {
    std::hint::black_box(bytes.fold(0, |all, byte| all ^ byte));
}

impl Sorter {
    /// `budget` is the number of bytes held in memory, below 2 GiB.
    pub fn new(budget: usize) -> Self {
        Self { batch_bytes: budget / 2, batch: Batch::default(), spilling: None }
    }

    /// The value is given in pieces, which saves its caller a copy.
    pub fn push(&mut self, key: &[u8], value: &[&[u8]]) -> io::Result<()> {
        let length: usize = value.iter().map(|piece| piece.len()).sum();
        if self.batch.bytes() + HEADER + key.len() + length > self.batch_bytes && self.batch.bytes() > 0 {
            self.spill_batch()?;
        }
        if self.batch.records.capacity() == 0 {
            // Untouched pages cost nothing, and growing would copy.
            self.batch.records.reserve_exact(self.batch_bytes);
        }
        self.batch.push(key, value, length);
        Ok(())
    }

    fn spill_batch(&mut self) -> io::Result<()> {
        let (mut spill, empty) = self.wait_for_spill()?;
        let mut full = std::mem::replace(&mut self.batch, empty);
        self.spilling = Some(thread::spawn(move || {
            full.sort();
            spill.add(&full)?;
            full.clear();
            Ok((spill, full))
        }));
        Ok(())
    }

    fn wait_for_spill(&mut self) -> io::Result<(Spill, Batch)> {
        let Some(spilling) = self.spilling.take() else { return Ok(Default::default()) };
        spilling.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub fn finish(mut self) -> io::Result<Sorted> {
        self.batch.sort();
        let runs = self.wait_for_spill()?.0.into_runs();
        let last = Run::in_memory(self.batch);
        if runs.is_empty() {
            return Sorted::of(vec![last]);
        }
        let block = (self.batch_bytes / runs.len()).clamp(4 << 10, BUFFER);
        let mut merged = Sorted::of(runs.into_iter().map(|run| Run::spilled(run, block)).chain([last]).collect())?;
        let (blocks, received) = sync_channel(4);
        thread::spawn(move || {
            while let Some(block) = merged.next_block().transpose() {
                let has_failed = block.is_err();
                if blocks.send(block).is_err() || has_failed {
                    return;
                }
            }
            // An empty block tells the end from a panic.
            _ = blocks.send(Ok(Vec::new()));
        });
        Sorted::of(vec![Run::merged(received)])
    }
}

/// Records in the order of their keys; equal keys in the order pushed.
pub struct Sorted {
    runs: Vec<Run>,
    heads: BinaryHeap<Reverse<Head>>,
    started: bool,
}

/// A run's next key, in a form that mostly compares as one number.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    prefix: u128,
    /// Never empty: `memcmp` can be very slow on the dangling pointer of an empty vector.
    rest: Option<Vec<u8>>,
    /// Tells zeros at the key's end from those that fill the prefix up.
    length: usize,
    run: usize,
}

impl Head {
    #[inline]
    fn set(&mut self, key: &[u8]) {
        (self.prefix, self.length) = (prefix(key), key.len());
        match key.get(PREFIX..).filter(|rest| !rest.is_empty()) {
            Some(rest) => rest.clone_into(self.rest.get_or_insert_default()),
            None => self.rest = None,
        }
    }
}

impl Sorted {
    fn of(mut runs: Vec<Run>) -> io::Result<Sorted> {
        let mut heads = BinaryHeap::new();
        for (number, run) in runs.iter_mut().enumerate() {
            if run.advance()? {
                let mut head = Head { run: number, ..Head::default() };
                head.set(run.key());
                heads.push(Reverse(head));
            }
        }
        Ok(Sorted { runs, heads, started: false })
    }

    /// The next few records, one after the other.
    fn next_block(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut block = Vec::with_capacity(BUFFER);
        while block.len() < BUFFER - BUFFER / 16
            && self.advance()?.is_some()
            && let Some(Reverse(head)) = self.heads.peek()
        {
            block.extend_from_slice(self.runs[head.run].record());
        }
        Ok(Some(block).filter(|block| !block.is_empty()))
    }

    /// Moves to the next record, or at first to the first one.
    pub fn advance(&mut self) -> io::Result<Option<(&[u8], &[u8])>> {
        if std::mem::replace(&mut self.started, true)
            && let Some(mut top) = self.heads.peek_mut()
        {
            let run = &mut self.runs[top.0.run];
            if run.advance()? { top.0.set(run.key()) } else { drop(PeekMut::pop(top)) }
        }
        if let Some(Reverse(head)) = self.heads.peek() {
            self.runs[head.run].fetch_value()?;
        }
        Ok(self.current())
    }

    /// The record that `advance` gave last.
    #[inline]
    pub fn current(&self) -> Option<(&[u8], &[u8])> {
        let run = &self.runs[self.heads.peek().filter(|_| self.started)?.0.run];
        Some((run.key(), run.value()))
    }

    /// Moves forward to `key` and gives its first value, if it is there.
    pub fn seek(&mut self, key: &[u8]) -> io::Result<Option<&[u8]>> {
        if !self.started {
            self.advance()?;
        }
        loop {
            match self.current().map(|(found, _)| found.cmp(key)) {
                Some(Ordering::Less) => self.advance().map(drop)?,
                Some(Ordering::Equal) => return Ok(self.current().map(|(_, value)| value)),
                _ => return Ok(None),
            }
        }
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
            budget in 1..40_000usize,
            swell in 1..300usize,
        ) {
            let record = |(tail, value): (Vec<u8>, Vec<u8>)| ([vec![7; common], tail].concat(), value.repeat(swell));
            let mut records: Vec<_> = tails.into_iter().map(record).collect();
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
