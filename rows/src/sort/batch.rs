//! The records that are sorted together in memory.

use super::{HEADER, lengths, prefix, touch};

/// Sorted records lie all over the batch, so this many are fetched together.
const AHEAD: usize = 32;

#[derive(Default)]
pub struct Batch {
    /// In the order pushed.
    pub records: Vec<u8>,
    pub entries: Vec<Entry>,
}

/// Sorting moves these and seldom has to look at a record.
pub struct Entry {
    /// In halves, as a `u128` would pad the entry by a third.
    prefix: (u64, u64),
    pub start: u32,
    end: u32,
}

impl Batch {
    /// What it takes in memory.
    pub fn bytes(&self) -> usize {
        self.records.len() + size_of_val(self.entries.as_slice())
    }

    /// `length` is that of all pieces of `value`.
    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[&[u8]], length: usize) {
        let start = self.records.len() as u32;
        self.records.extend_from_slice([key.len() as u32, length as u32].map(u32::to_le_bytes).as_flattened());
        self.records.extend_from_slice(key);
        value.iter().for_each(|piece| self.records.extend_from_slice(piece));
        let prefix = prefix(key);
        self.entries.push(Entry {
            prefix: ((prefix >> 64) as u64, prefix as u64),
            start,
            end: self.records.len() as u32,
        });
    }

    pub fn sort(&mut self) {
        let key = |entry: &Entry| {
            let record = &self.records[entry.start as usize..];
            &record[HEADER..HEADER + lengths(record).0]
        };
        self.entries.sort_unstable_by_key(|entry| u128::from(entry.prefix.0) << 64 | u128::from(entry.prefix.1));
        for ties in self.entries.chunk_by_mut(|a, b| a.prefix == b.prefix).filter(|ties| ties.len() > 1) {
            ties.sort_unstable_by_key(|entry| (key(entry), entry.start));
        }
    }

    /// The records in their sorted order, in at most `count` parts, none of them empty.
    pub fn parts(&self, count: usize) -> impl Iterator<Item = impl Iterator<Item = &[u8]>> {
        let parts = self.entries.chunks(self.entries.len().div_ceil(count).max(1));
        parts.map(|part| part.chunks(AHEAD).flat_map(|entries| self.fetch(entries)))
    }

    fn fetch(&self, entries: &[Entry]) -> impl Iterator<Item = &[u8]> {
        let records = entries.iter().map(|entry| &self.records[entry.start as usize..entry.end as usize]);
        touch(records.clone().flat_map(|record| [0, record.len() / 2, record.len() - 1].map(|at| &record[at])));
        records
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.entries.clear();
    }
}
