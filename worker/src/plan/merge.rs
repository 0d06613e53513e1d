//! Walks the file's rows and the table's in the order of their keys. The rows of one key become one unit, and a unit
//! that needs no write gets its outcome here.

use anyhow::Result;
use rowlift_rows::line;
use rowlift_rows::problem::Problem;
use rowlift_rows::sort::Sorted;
use rowlift_shared::catalog::Index;
use rowlift_shared::imports::summary::Phase;
use rowlift_shared::options::{Duplicates, Mode};
use rowlift_shared::recipe::{Field, Fill, Recipe};
use serde::{Deserialize, Serialize};

use super::Planner;
use super::broken::Broken;
use super::document::Document;
use super::findings::Findings;
use super::key::Keys;
use super::survey::Surveyed;
use crate::stored_row::StoredRow;
use crate::unit::{PENDING, Place, Stored, Unit};
use crate::write::judge::{Verdict, about_key, judge};
use crate::write::ledger::Ledger;
use crate::write::probe::probe;
use crate::write::same::{is_printed_one_way, same_value};

const REPORT_EVERY: u64 = 4096;

/// A sorted row. Its line of cells follows it.
#[derive(Serialize, Deserialize)]
pub struct FileRow {
    pub place: Place,
    pub is_zero: bool,
    pub problems: Vec<Problem>,
}

struct Merger<'a, F> {
    planner: &'a Planner,
    recipe: &'a Recipe,
    table: Surveyed,
    findings: &'a mut Findings,
    ledger: Ledger,
    emit: F,
    bytes_decide: bool,
    key: Vec<u8>,
    /// The row that stands for the key so far, and its cells.
    chosen: Option<Place>,
    cells: String,
    document: Option<Document<'a>>,
    /// The last key that had to be probed here, and what it found.
    probed: (Vec<u8>, Stored<'static>),
    broken: Broken<'a>,
}

pub fn merge<F>(
    planner: &Planner,
    mut rows: Sorted,
    total: u64,
    table: Surveyed,
    findings: &mut Findings,
    emit: F,
) -> Result<()>
where
    F: FnMut(&Unit, &mut Findings) -> Result<()>,
{
    let recipe = &*planner.recipe;
    let mut merger = Merger {
        planner,
        recipe,
        table,
        findings,
        ledger: Ledger::default(),
        emit,
        key: Vec::new(),
        chosen: None,
        bytes_decide: bytes_decide(recipe),
        cells: String::new(),
        document: Document::new(recipe),
        probed: Default::default(),
        broken: Broken::new(planner),
    };
    let mut done = 0;
    while let Some((key, value)) = rows.advance()? {
        if key != merger.key || recipe.key.is_none() {
            merger.end_key()?;
            merger.key.clear();
            merger.key.extend_from_slice(key);
        }
        let (row, cells) = postcard::take_from_bytes(value)?;
        merger.add(row, simdutf8::basic::from_utf8(cells)?)?;
        done += 1;
        if done % REPORT_EVERY == 0 {
            planner.lease.report(Phase::Comparing, done, total)?;
            merger.findings.absorb(&mut merger.ledger)?;
        }
    }
    merger.end_key()?;
    merger.broken.reject(&mut merger.ledger)?;
    merger.findings.absorb(&mut merger.ledger)
}

/// A row without blanks whose bytes differ from its stored row's is to be updated.
fn bytes_decide(recipe: &Recipe) -> bool {
    let is_exact =
        |field: &Field| field.hash.is_none() && (field.is_key || !field.frozen) && is_printed_one_way(&field.column);
    let is_bytewise = |key: &Index| Keys::new(&recipe.main, key).asked.is_empty();
    recipe.mode() != Mode::Insert && recipe.given().all(is_exact) && recipe.matching_key().is_some_and(is_bytewise)
}

fn stored<'t>(table: &'t mut Surveyed, key: &[u8]) -> Result<Stored<'t>> {
    Ok(match table {
        Surveyed::Nothing => Stored::NotProbed,
        Surveyed::NoMatches => Stored::Absent,
        Surveyed::Rows(rows) => match rows.seek(key)? {
            Some(row) => Stored::Found(StoredRow::new(simdutf8::basic::from_utf8(row)?)),
            None => Stored::Absent,
        },
    })
}

impl<F: FnMut(&Unit, &mut Findings) -> Result<()>> Merger<'_, F> {
    fn add(&mut self, row: FileRow, cells: &str) -> Result<()> {
        if let Some(document) = &mut self.document {
            document.add(row, cells, &mut self.ledger);
        } else if !row.problems.is_empty() {
            self.add_broken(row, cells)?;
        } else if let Some(first) = self.chosen {
            if self.reject_if_incomplete(row.place, cells, &self.cells.clone())? {
                return Ok(());
            } else if self.reject_if_incomplete(first, &self.cells.clone(), cells)? {
                self.choose(row.place, cells);
                return Ok(());
            }
            let repeats = self
                .recipe
                .main
                .given()
                .iter()
                .zip(line::cells(cells).zip(line::cells(&self.cells)))
                .all(|(field, (own, first))| field.is_only_key() || same_value(&field.column, own, first));
            if self.recipe.options.duplicates == Some(Duplicates::Last) {
                self.ledger.figures.rows.skipped += 1;
                self.choose(row.place, cells);
            } else if repeats {
                self.ledger.figures.rows.skipped += 1;
            } else {
                let unit = Unit { cells: cells.into(), ..Unit::default() };
                let problem = about_key(self.recipe, &unit, "in the file twice, with different values");
                self.ledger.reject_row(row.place, vec![problem.with_detail(format!("first on line {}", first.line))]);
            }
        } else {
            self.choose(row.place, cells);
        }
        Ok(())
    }

    /// A row that lacks a required cell has no say among the repeats of its key. A stored row can stand in for the
    /// cell, unless it holds `rival` already: importing the file again must change nothing.
    fn reject_if_incomplete(&mut self, place: Place, cells: &str, rival: &str) -> Result<bool> {
        let recipe = self.recipe;
        let is_needed = |field: &Field| {
            field.fill == Fill::Required || recipe.clears_blanks() && field.column.not_null && !field.is_supplied()
        };
        let lacking = |cells: &str| {
            let blanks = recipe.main.given().iter().zip(line::cells(cells)).filter(|(_, cell)| *cell == line::NULL);
            Vec::from_iter(blanks.map(|(field, _)| field).filter(|field| is_needed(field)))
        };
        if lacking(cells).is_empty() {
            return Ok(false);
        }
        let mut unit =
            Unit { place, cells: cells.into(), stored: stored(&mut self.table, &self.key)?, ..Unit::default() };
        if unit.stored == Stored::NotProbed {
            if self.probed.0 != self.key {
                self.planner.ask(async |tx| probe(tx, recipe, std::slice::from_mut(&mut unit)).await)?;
                self.probed = (self.key.clone(), unit.to_owned().stored);
            }
            unit.stored = self.probed.1.clone();
        }
        let needs_no_cells = recipe.mode() == Mode::Update && unit.stored == Stored::Absent;
        let verdict = judge(recipe, &unit);
        let is_incomplete = !needs_no_cells && matches!(verdict, Verdict::Rejected(_));
        let is_outdone = matches!(verdict, Verdict::Write(_)) && lacking(rival).is_empty() && {
            let rival = Unit { cells: rival.into(), ..unit.view() };
            recipe.mode() == Mode::Upsert && matches!(judge(recipe, &rival), Verdict::Unchanged)
        };
        if is_incomplete {
            self.broken.push(&unit, Vec::new(), &mut self.ledger)?;
        } else if is_outdone {
            let required = lacking(cells).into_iter().map(|field| Problem::of_column(&field.name, "required"));
            self.ledger.reject_row(place, required.collect());
        }
        Ok(is_incomplete || is_outdone)
    }

    fn choose(&mut self, place: Place, cells: &str) {
        self.chosen = Some(place);
        self.cells.clear();
        self.cells.push_str(cells);
    }

    fn end_key(&mut self) -> Result<()> {
        let unit = match (&mut self.document, self.chosen.take()) {
            (Some(document), _) => document.finish(&mut self.ledger),
            (None, chosen) => chosen.map(|place| Unit { place, cells: self.cells.as_str().into(), ..Unit::default() }),
        };
        let Some(unit) = unit else { return Ok(()) };
        let unit = Unit { stored: stored(&mut self.table, &self.key)?, ..unit };
        let has_mark = |cells: &str| memchr::memchr(b'\\', cells.as_bytes()).is_some();
        let can_be_judged = match &unit.stored {
            Stored::NotProbed => false,
            // Only a blank can reject a new row, and looking for one is quicker than judging.
            Stored::Absent => self.recipe.mode() == Mode::Update || has_mark(&unit.cells) || has_mark(&unit.lines),
            // A stored document's lines are read by its chunk.
            Stored::Found(_) if !unit.lines.is_empty() || self.recipe.notifies() => false,
            // Judging here is wasted on a row that is sure to need its chunk.
            Stored::Found(stored) => !self.bytes_decide || stored.starts_with(&unit.cells) || has_mark(&unit.cells),
        };
        let is_pending = || has_mark(&unit.cells) && line::cells(&unit.cells).any(|cell| cell.starts_with(PENDING));
        match (can_be_judged && !is_pending()).then(|| judge(self.recipe, &unit)) {
            None | Some(Verdict::Write(_)) => (self.emit)(&unit, self.findings),
            Some(Verdict::Rejected(_)) if self.broken.has_constraints() => {
                self.broken.push(&unit, Vec::new(), &mut self.ledger)
            }
            Some(verdict) => {
                self.ledger.settle(&unit, verdict);
                Ok(())
            }
        }
    }

    fn add_broken(&mut self, row: FileRow, cells: &str) -> Result<()> {
        if !self.broken.has_constraints()
            && self.recipe.mode() != Mode::Update
            && line::cells(cells).all(|cell| cell != line::NULL)
        {
            self.ledger.reject_row(row.place, row.problems);
            return Ok(());
        }
        let stored = stored(&mut self.table, &self.key)?;
        let unit = Unit { place: row.place, cells: cells.into(), stored, ..Unit::default() };
        self.broken.push(&unit, row.problems, &mut self.ledger)
    }
}
