//! Sorted runs in unnamed temporary files, which the system removes even if the process is killed.
//!
//! Each run is spread over all of the files: its first eighth is in the first, and so on. A merge goes through its
//! runs at much the same pace, so it frees one file after another, and whatever it feeds can have their room.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::batch::Batch;
use crate::WRITE_BYTES;

const FILES: usize = 8;

#[derive(Default)]
pub struct Spill {
    /// Each with its length.
    files: Vec<(Arc<File>, u64)>,
    runs: Vec<Spilled>,
}

/// What is yet to be read of one run.
pub struct Spilled(VecDeque<(Arc<File>, Range<u64>)>);

impl Spill {
    /// Adds a sorted batch as a run.
    pub fn add(&mut self, batch: &Batch) -> io::Result<()> {
        let mut pieces = VecDeque::new();
        for (number, records) in batch.parts(FILES).enumerate() {
            if number == self.files.len() {
                self.files.push((tempfile::tempfile()?.into(), 0));
            }
            let (file, length) = &mut self.files[number];
            let (start, mut out) = (*length, BufWriter::with_capacity(WRITE_BYTES, &**file));
            for record in records {
                out.write_all(record)?;
                *length += record.len() as u64;
            }
            out.flush()?;
            pieces.push_back((file.clone(), start..*length));
        }
        self.runs.push(Spilled(pieces));
        Ok(())
    }

    pub fn into_runs(self) -> Vec<Spilled> {
        self.runs
    }
}

impl Spilled {
    pub fn left(&self) -> u64 {
        self.0.iter().map(|(_, range)| range.end - range.start).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Read for Spilled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some((file, unread)) = self.0.front_mut() else { return Ok(0) };
        let wanted = (unread.end - unread.start).min(buffer.len() as u64);
        let count = file.read_at(&mut buffer[..wanted as usize], unread.start)?;
        unread.start += count as u64;
        if unread.is_empty() {
            self.0.pop_front();
        }
        Ok(count)
    }
}
