//! What became of some rows. The plan has these figures, each chunk has, and their sum is the import's.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use rowlift_rows::problem::ProblemGroup;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Created,
    Updated,
    Unchanged,
    Skipped,
    Rejected,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub created: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub skipped: u64,
    pub rejected: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub rows: Counts,
    pub documents: Counts,
    /// Of the rows that `--mode insert` skipped, those that differ from what is stored.
    pub differing: u64,
    /// By field, the number of rows in which it changed.
    pub changes: BTreeMap<String, u64>,
}

/// The figures of an import that has ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub figures: Figures,
    pub finished_chunks: u32,
    pub problems: Vec<ProblemGroup>,
    pub problems_truncated: bool,
}

impl Counts {
    pub fn add(&mut self, outcome: Outcome, count: u64) {
        *match outcome {
            Outcome::Created => &mut self.created,
            Outcome::Updated => &mut self.updated,
            Outcome::Unchanged => &mut self.unchanged,
            Outcome::Skipped => &mut self.skipped,
            Outcome::Rejected => &mut self.rejected,
        } += count;
    }

    pub fn sum(&self) -> u64 {
        self.created + self.updated + self.unchanged + self.skipped + self.rejected
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Counts) {
        self.created += more.created;
        self.updated += more.updated;
        self.unchanged += more.unchanged;
        self.skipped += more.skipped;
        self.rejected += more.rejected;
    }
}

impl AddAssign<&Figures> for Figures {
    fn add_assign(&mut self, more: &Figures) {
        self.rows += more.rows;
        self.documents += more.documents;
        self.differing += more.differing;
        for (field, rows) in &more.changes {
            *self.changes.entry(field.clone()).or_default() += rows;
        }
    }
}
