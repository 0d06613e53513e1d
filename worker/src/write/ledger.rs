//! Collects what became of rows.

use rowlift_rows::line;
use rowlift_rows::problem::{Problem, Reject};
use rowlift_shared::imports::figures::{Figures, Outcome};
use rowlift_shared::imports::plan::SampleChange;
use rowlift_shared::recipe::Recipe;

use super::judge::{Verdict, Write};
use crate::deliver::outbox::Outbox;
use crate::undo::packed::Packer;
use crate::unit::{Place, Unit, is_known};

pub const SAMPLE_CHANGES: usize = 20;
const SAMPLE_CHARACTERS: usize = 200;

/// The name under which replaced lines are counted among the changes.
const LINES: &str = "lines";

#[derive(Default)]
pub struct Ledger {
    pub figures: Figures,
    pub rejects: Vec<Reject>,
    pub undo: Packer,
    pub outbox: Outbox,
    pub sample: Vec<SampleChange>,
}

impl Ledger {
    pub fn count(&mut self, unit: &Unit, outcome: Outcome) {
        let rows = unit.rows();
        self.figures.rows.add(outcome, rows);
        self.figures.rows.skipped += unit.all_rows() - rows;
        self.figures.documents.add(outcome, u64::from(!unit.lines.is_empty()));
    }

    pub fn reject_row(&mut self, Place { row, line, is_veiled }: Place, mut problems: Vec<Problem>) {
        problems.iter_mut().filter(|_| is_veiled).for_each(|problem| problem.value = None);
        self.figures.rows.rejected += 1;
        self.rejects.push(Reject { row, line, problems });
    }

    pub fn reject(&mut self, unit: &Unit, mut problems: Vec<Problem>) {
        // Each row of a document repeats them, and a large one may have a problem on every line.
        problems.truncate(if unit.more_places.is_empty() { usize::MAX } else { 10 });
        self.figures.documents.rejected += u64::from(!unit.lines.is_empty());
        unit.places().for_each(|place| self.reject_row(place, problems.clone()));
    }

    /// Records a verdict that needs no write, or gives the write.
    pub fn settle<'a>(&mut self, unit: &Unit, verdict: Verdict<'a>) -> Option<Write<'a>> {
        match verdict {
            Verdict::Write(write) => return Some(write),
            Verdict::Unchanged => self.count(unit, Outcome::Unchanged),
            Verdict::Skipped { differs } => {
                self.count(unit, Outcome::Skipped);
                self.figures.differing += u64::from(differs);
            }
            Verdict::Rejected(problems) => self.reject(unit, problems),
        }
        None
    }

    pub fn written(&mut self, recipe: &Recipe, writes: &[Write]) {
        let fields = &recipe.main.fields;
        let mut changes = vec![0; fields.len() + 1];
        for write in writes {
            self.count(write.unit, if write.is_new { Outcome::Created } else { Outcome::Updated });
            let lines = (!write.is_new && write.lines.is_some()).then_some(fields.len());
            write.edited().map(|(n, _)| n).chain(lines).for_each(|n| changes[n] += write.unit.rows());
            if recipe.options.is_check()
                && !write.is_new
                && !write.unit.place.is_veiled
                && self.sample.len() < SAMPLE_CHANGES
            {
                self.add_to_sample(recipe, write);
            }
        }
        let names = fields.iter().map(|field| field.name.as_str()).chain([LINES]);
        for (name, rows) in names.zip(changes).filter(|(_, rows)| *rows > 0) {
            *self.figures.changes.entry(name.into()).or_default() += rows;
        }
    }

    fn add_to_sample(&mut self, recipe: &Recipe, write: &Write) {
        let shown = |cell: &str| match is_known(cell) {
            true => line::value(cell).map(|value| value.chars().take(SAMPLE_CHARACTERS).collect::<String>()),
            false => Some("(a row of this file)".into()),
        };
        let key_fields = recipe.main.fields.iter().enumerate().filter(|(_, field)| field.is_key);
        let key = Vec::from_iter(key_fields.filter_map(|(n, _)| shown(write.before(n)))).join(", ");
        let mut add = |column: &str, old, new| {
            self.sample.push(SampleChange {
                line: write.unit.place.line,
                key: key.clone(),
                column: column.into(),
                old,
                new,
            })
        };
        for (n, old) in write.edited() {
            add(&recipe.main.fields[n].name, shown(old), shown(&write.after[n]));
        }
        if let Some(lines) = &write.lines {
            add(LINES, Some(format!("{} stored", write.unit.stored_lines.len())), Some(format!("{} new", lines.len())));
        }
    }
}
