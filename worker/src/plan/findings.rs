//! The outcomes of the rows that need no chunk.

use anyhow::Result;
use rowlift_rows::sort::Sorter;
use rowlift_shared::imports::figures::Figures;
use rowlift_shared::imports::plan::SampleChange;
use rowlift_shared::imports::rejected;

use super::SIDE_SORT_BYTES;
use crate::write::ledger::{Ledger, SAMPLE_CHANGES};

pub struct Findings {
    pub figures: Figures,
    /// They are found in the order of their keys, and wanted in that of the file.
    pub rejects: Sorter,
    pub sample: Vec<SampleChange>,
}

impl Findings {
    pub fn new() -> Findings {
        Findings { figures: Figures::default(), rejects: Sorter::new(SIDE_SORT_BYTES), sample: Vec::new() }
    }

    /// Empties `ledger`, which would otherwise grow with the file.
    pub fn absorb(&mut self, ledger: &mut Ledger) -> Result<()> {
        self.figures += &std::mem::take(&mut ledger.figures);
        self.sample.append(&mut ledger.sample);
        self.sample.truncate(SAMPLE_CHANGES);
        ledger.rejects.drain(..).try_for_each(|reject| rejected::push(&mut self.rejects, &reject))
    }
}
