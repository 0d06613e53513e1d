//! A chunk of the prepared file: a version byte, then its units one after the other.

use anyhow::Result;
use rowlift_rows::line;
use rowlift_shared::stored;

use crate::unit::{Stored, Unit};

/// In a stored row, in place of a cell that the file's row has too. Most are such.
const SAME: &str = "\\S";

pub struct Encoder {
    bytes: Vec<u8>,
    shortened: String,
}

impl Encoder {
    pub fn new() -> Encoder {
        Encoder { bytes: vec![stored::VERSION], shortened: String::new() }
    }

    pub fn push(&mut self, unit: &Unit) -> Result<()> {
        let bytes = std::mem::take(&mut self.bytes);
        self.bytes = match &unit.stored {
            Stored::Found(stored) => {
                self.shortened.clear();
                let mut own = line::cells(&unit.cells);
                for cell in line::cells(stored) {
                    line::push(&mut self.shortened, if own.next() == Some(cell) { SAME } else { cell });
                }
                postcard::to_extend(
                    &Unit { stored: Stored::Found(self.shortened.as_str().into()), ..unit.view() },
                    bytes,
                )?
            }
            _ => postcard::to_extend(unit, bytes)?,
        };
        Ok(())
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Gives the chunk, and starts the next.
    pub fn take(&mut self) -> Vec<u8> {
        let mut next = Vec::with_capacity(self.size() + self.size() / 8);
        next.push(stored::VERSION);
        std::mem::replace(&mut self.bytes, next)
    }
}

pub fn decode(chunk: &[u8]) -> Result<Vec<Unit<'_>>> {
    let mut units: Vec<Unit> = stored::decode_all(chunk)?;
    for Unit { stored, cells, .. } in &mut units {
        if let Stored::Found(shortened) = stored {
            let (mut whole, mut own) = (String::with_capacity(cells.len() + shortened.len()), line::cells(cells));
            for cell in line::cells(shortened) {
                line::push(&mut whole, own.next().filter(|_| cell == SAME).unwrap_or(cell));
            }
            *shortened = whole.into();
        }
    }
    Ok(units)
}
