//! A second pass, for files whose rows depend on each other: through another unique index ([`super::rivals`]), or by
//! referring to each other ([`super::kin`]). Left to the chunks, timing would decide.

use anyhow::Result;
use rowlift_rows::sort::Sorter;

use super::broken::Broken;
use super::findings::Findings;
use super::kin::Family;
use super::rivals::Rivals;
use super::{Planner, SIDE_SORT_BYTES};
use crate::unit::Unit;
use crate::write::judge::{Verdict, Write, judge};
use crate::write::ledger::Ledger;
use crate::write::probe::probe;
use crate::write::screen::Screen;

const BATCH_UNITS: usize = 4000;
const BATCH_BYTES: usize = 4 << 20;

pub struct Settler<'a> {
    planner: &'a Planner,
    rivals: Rivals<'a>,
    family: Family,
    broken: Broken<'a>,
    batch: Vec<Unit<'static>>,
    batch_bytes: usize,
    /// The units that are to be written, numbered from 0 in this order.
    staged: Sorter,
    count: u32,
}

impl<'a> Settler<'a> {
    /// None where rows cannot depend on each other.
    pub fn new(planner: &'a Planner) -> Option<Self> {
        let (rivals, family) = (Rivals::new(planner), Family::new(&planner.recipe));
        let is_needed = rivals.indexes() > 0 || family.is_possible();
        is_needed.then(|| Settler {
            planner,
            rivals,
            family,
            broken: Broken::new(planner),
            batch: Vec::new(),
            batch_bytes: 0,
            staged: Sorter::new(SIDE_SORT_BYTES),
            count: 0,
        })
    }

    pub fn push(&mut self, unit: &Unit, findings: &mut Findings) -> Result<()> {
        self.batch_bytes += unit.cells.len() + unit.lines.len();
        self.batch.push(unit.to_owned());
        if self.batch.len() >= BATCH_UNITS || self.batch_bytes >= BATCH_BYTES { self.stage(findings) } else { Ok(()) }
    }

    fn stage(&mut self, findings: &mut Findings) -> Result<()> {
        let recipe = &*self.planner.recipe;
        let mut units = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        if units.iter().any(Unit::needs_probe) {
            self.planner.ask(async |tx| probe(tx, recipe, &mut units).await)?;
        }
        let mut ledger = Ledger::default();
        let (mut writes, mut passing) = (Vec::new(), Vec::new());
        for unit in &units {
            match judge(recipe, unit) {
                Verdict::Unchanged | Verdict::Skipped { .. } if recipe.notifies() => passing.push(unit),
                Verdict::Rejected(_) => self.broken.push(unit, Vec::new(), &mut ledger)?,
                verdict => writes.extend(ledger.settle(unit, verdict)),
            }
        }
        self.broken.reject(&mut ledger)?;
        if self.rivals.indexes() > 0 {
            writes = self.without_refused(writes, &mut ledger)?;
        }
        self.rivals.note(self.count, &writes)?;
        let mut bytes = Vec::new();
        for (write, number) in writes.iter().zip(self.count..) {
            self.family.note(number, write)?;
        }
        for unit in writes.iter().map(|write| write.unit).chain(passing) {
            bytes.clear();
            bytes = postcard::to_extend(unit, bytes)?;
            self.staged.push(&self.count.to_be_bytes(), &[&bytes])?;
            self.count += 1;
        }
        findings.absorb(&mut ledger)
    }

    /// A row that the database would refuse must not take a value from a later one.
    fn without_refused<'w>(&self, writes: Vec<Write<'w>>, ledger: &mut Ledger) -> Result<Vec<Write<'w>>> {
        let screen = || Screen::before_writing(&self.planner.recipe);
        // With one index, a value that a stored row holds is refused to all who claim it, and no other is at stake.
        let quick = if self.rivals.indexes() == 1 { screen().without_unique_indexes() } else { screen() };
        if quick.is_empty() || writes.is_empty() {
            return Ok(writes);
        }
        self.planner.ask(async |tx| {
            let (mut passed, mut refused) = (Vec::new(), Vec::new());
            for (problems, write) in quick.test(tx, &writes).await?.into_iter().zip(writes) {
                if problems.is_empty() { &mut passed } else { &mut refused }.push(write);
            }
            // These are told all of their problems.
            for (problems, write) in screen().test(tx, &refused).await?.into_iter().zip(refused) {
                if problems.is_empty() { passed.push(write) } else { ledger.reject(write.unit, problems) }
            }
            Ok(passed)
        })
    }

    /// Emits the units that are left, each after those that it refers to.
    pub fn finish(
        mut self,
        findings: &mut Findings,
        mut emit: impl FnMut(&Unit, &Findings) -> Result<()>,
    ) -> Result<()> {
        self.stage(findings)?;
        let recipe = &*self.planner.recipe;
        let (mut losses, tree) = (self.rivals.finish()?, self.family.finish(self.count)?);
        let (mut staged, mut by_depth) = (self.staged.finish()?, Sorter::new(SIDE_SORT_BYTES));
        let (mut ledger, mut number, mut rejected) = (Ledger::default(), 0, Vec::new());
        while let Some((_, bytes)) = staged.advance()? {
            let mut unit: Unit = postcard::from_bytes(bytes)?;
            let mut problems = losses.of(number, recipe, &unit)?;
            let depth = tree.as_ref().map(|tree| tree.depth(number));
            problems.extend(tree.as_ref().and_then(|tree| tree.cycle(number, recipe, &unit)));
            if !problems.is_empty() {
                ledger.reject(&unit, problems);
                findings.absorb(&mut ledger)?;
                rejected.extend(tree.as_ref().map(|_| number));
            } else if let Some((tree, depth)) = tree.as_ref().zip(depth.flatten()) {
                unit.kin = Some(tree.kin(number).into());
                by_depth.push(&depth.to_be_bytes(), &[&postcard::to_stdvec(&unit)?])?;
            } else {
                emit(&unit, findings)?;
            }
            number += 1;
            self.planner.lease.require()?;
        }
        let mut ordered = by_depth.finish()?;
        while let Some((_, bytes)) = ordered.advance()? {
            let mut unit: Unit = postcard::from_bytes(bytes)?;
            if let Some(kin) = &mut unit.kin {
                kin.parents.retain(|parent| rejected.binary_search(&parent.number).is_err());
            }
            emit(&unit, findings)?;
        }
        Ok(())
    }
}
