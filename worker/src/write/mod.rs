//! Takes units to their outcomes: probe, judge, screen, store. A check stops before the last step.

pub mod finish;
mod handles;
pub mod judge;
pub mod ledger;
pub mod lines;
pub mod probe;
pub mod refusal;
pub mod same;
pub mod screen;
mod store;

use std::borrow::Cow;
use std::collections::HashSet;

use anyhow::Result;
use rowlift_rows::line;
use rowlift_rows::problem::Problem;
use rowlift_shared::db::Tx;
use rowlift_shared::error::from_postgres;
use rowlift_shared::lookup::Found;
use rowlift_shared::recipe::Recipe;

use self::handles::Handles;
use self::judge::{Verdict, Write, judge};
use self::ledger::Ledger;
use self::screen::Screen;
use crate::cores::Cores;
use crate::table::attempt::Halving;
use crate::undo::packed::Packer;
use crate::undo::read_back::ReadBack;
use crate::undo::record;
use crate::unit::{PENDING, Stored, UNKNOWN, Unit};

/// How often a row may move under one transaction before the chunk starts over.
const MOST_ROUNDS: usize = 10;

/// The table changed under the chunk. Trying again helps.
#[derive(Debug, thiserror::Error)]
#[error("rows kept changing while they were being written")]
pub struct Moved;

pub struct Writer<'a> {
    recipe: &'a Recipe,
    screen: Screen<'a>,
    /// Rows may refer to earlier ones.
    in_order: bool,
    /// New rows are screened before the first try, not only after a refusal.
    spares_ids: bool,
    /// The last rows had some that the database refuses, so the next are screened first.
    pub expects_refusals: bool,
    pub cores: Cores,
    /// In a check, the numbers of rejected units, which others cannot refer to.
    rejected_kin: HashSet<u32>,
    read_back: Option<ReadBack<'a>>,
    /// One for each chunk.
    ledgers: Vec<Ledger>,
}

impl<'a> Writer<'a> {
    pub fn new(recipe: &'a Recipe, table_was_empty: bool) -> Writer<'a> {
        // A refused insert uses up ids, and importing a file again must not. Into an empty table it is no repeat.
        let has_sequence = recipe.parts().any(|part| part.table.columns.iter().any(|column| column.sequence.is_some()));
        Writer {
            recipe,
            screen: Screen::new(recipe),
            in_order: crate::plan::goes_in_order(recipe),
            spares_ids: has_sequence && !table_was_empty || recipe.target.has_secrets(),
            expects_refusals: false,
            cores: Cores::default(),
            rejected_kin: HashSet::new(),
            read_back: ReadBack::new(recipe),
            ledgers: Vec::new(),
        }
    }

    /// Writes the units of these chunks together, and gives each chunk's ledger.
    pub async fn run(&mut self, tx: &mut Tx, chunks: Vec<Vec<Unit<'_>>>) -> Result<Vec<Ledger>> {
        self.ledgers.resize_with(chunks.len(), Ledger::default);
        let mut units = Vec::new();
        for (number, mut chunk) in chunks.into_iter().enumerate() {
            chunk.iter_mut().for_each(|unit| unit.chunk = number);
            if units.is_empty() { units = chunk } else { units.append(&mut chunk) }
        }
        probe::probe(tx, self.recipe, &mut units).await?;
        while !units.is_empty() {
            let rest = units.split_off(if self.recipe.options.is_check() { units.len() } else { independent(&units) });
            self.look_up_pending(tx, &mut units).await?;
            for units in units.chunk_by(|a, b| a.chunk == b.chunk) {
                self.ledgers[units[0].chunk].outbox.meet(self.recipe, units);
            }
            if self.recipe.options.is_check() {
                self.predict(tx, &units).await?;
            } else {
                self.write(tx, units).await?;
            }
            units = rest;
        }
        if let Some(read_back) = &mut self.read_back {
            read_back.after(tx, &mut self.ledgers).await?;
        }
        Ok(std::mem::take(&mut self.ledgers))
    }

    async fn look_up_pending(&mut self, tx: &mut Tx, units: &mut Vec<Unit<'_>>) -> Result<()> {
        let (recipe, is_check) = (self.recipe, self.recipe.options.is_check());
        if !self.in_order {
            return Ok(());
        }
        let mut problems = vec![Vec::new(); units.len()];
        for (at, field) in recipe.main.given().iter().enumerate() {
            let Some(lookup) = &field.lookup else { continue };
            let name =
                |unit: &Unit| Some(line::value(line::cells(&unit.cells).nth(at)?.strip_prefix(PENDING)?)?.into_owned());
            let (numbers, names): (Vec<usize>, Vec<String>) =
                units.iter().enumerate().filter_map(|(n, unit)| Some((n, name(unit)?))).unzip();
            if names.is_empty() {
                continue;
            }
            let found = lookup.find(tx, &names.iter().map(String::as_str).collect::<Vec<_>>()).await?;
            for ((n, name), found) in numbers.into_iter().zip(&names).zip(found) {
                let cell = match &found {
                    // A check has not written the row that is meant.
                    Found::None if is_check && units[n].parents().iter().any(|parent| parent.field == at) => {
                        UNKNOWN.into()
                    }
                    Found::One(key) => line::cell(Some(key)),
                    _ => {
                        problems[n].push(Problem::of_cell(&field.name, name, lookup.complaint(&found)));
                        continue;
                    }
                };
                let cells = line::cells(&units[n].cells).enumerate().map(|(n, old)| if n == at { &*cell } else { old });
                units[n].cells = line::join(cells).into();
                if field.is_key {
                    units[n].stored = Stored::NotProbed;
                }
            }
        }
        let mut problems = problems.into_iter();
        units.retain(|unit| match problems.next().filter(|problems| !problems.is_empty()) {
            Some(problems) => {
                self.reject(unit, problems);
                false
            }
            None => true,
        });
        probe::probe(tx, recipe, units).await
    }

    fn reject(&mut self, unit: &Unit, problems: Vec<Problem>) {
        self.rejected_kin.extend(unit.kin.as_ref().filter(|_| self.recipe.options.is_check()).map(|kin| kin.number));
        self.ledgers[unit.chunk].reject(unit, problems);
    }

    /// Settles the units that need no write. Gives the numbers of the others, and their writes.
    async fn judge_all<'u>(&mut self, tx: &mut Tx, units: &'u [Unit<'u>]) -> Result<(Vec<usize>, Vec<Write<'u>>)>
    where
        'a: 'u,
    {
        let (mut numbers, mut writes, mut rejected) = (Vec::new(), Vec::with_capacity(units.len()), Vec::new());
        for (n, unit) in units.iter().enumerate() {
            match judge(self.recipe, unit) {
                Verdict::Rejected(problems) => rejected.push((unit, problems)),
                verdict => {
                    writes.extend(self.ledgers[unit.chunk].settle(unit, verdict));
                    numbers.resize(writes.len(), n);
                }
            }
        }
        self.screen.complete(tx, &mut rejected).await?;
        rejected.into_iter().for_each(|(unit, problems)| self.reject(unit, problems));
        Ok((numbers, writes))
    }

    async fn predict(&mut self, tx: &mut Tx, units: &[Unit<'_>]) -> Result<()> {
        let (_, writes) = self.judge_all(tx, units).await?;
        let problems = self.screen.test(tx, &writes).await?;
        let mut passed = Vec::new();
        for (write, mut problems) in writes.into_iter().zip(problems) {
            for parents in write.unit.parents().chunk_by(|a, b| a.field == b.field) {
                let field = &self.recipe.main.fields[parents[0].field];
                let left = parents.iter().filter(|parent| !self.rejected_kin.contains(&parent.number)).count();
                problems.extend(match (left, &field.lookup) {
                    (0, _) => Some(Problem::of_column(&field.name, "a reference to a rejected row of this file")),
                    (2.., Some(lookup)) => Some(Problem::of_column(&field.name, lookup.complaint(&Found::Several))),
                    _ => None,
                });
            }
            if problems.is_empty() { passed.push(write) } else { self.reject(write.unit, problems) }
        }
        by_chunk(&passed).for_each(|(chunk, writes)| self.ledgers[chunk].written(self.recipe, writes));
        Ok(())
    }

    async fn write(&mut self, tx: &mut Tx, mut units: Vec<Unit<'_>>) -> Result<()> {
        for round in 0..MOST_ROUNDS {
            let failed = self.try_to_write(tx, &units, round > 0).await?;
            if failed.is_empty() {
                return Ok(());
            }
            let mut left: Vec<Option<Unit>> = units.into_iter().map(Some).collect();
            let (again, problems): (Vec<Unit>, Vec<_>) =
                failed.into_iter().filter_map(|(n, problem)| Some((left[n].take()?, problem))).unzip();
            units = self.probe_again(tx, again, problems).await?;
        }
        Err(Moved.into())
    }

    /// Gives the units that failed, by number. One has a problem if it failed alone.
    async fn try_to_write(
        &mut self,
        tx: &mut Tx,
        units: &[Unit<'_>],
        halves: bool,
    ) -> Result<Vec<(usize, Option<Problem>)>> {
        let recipe = self.recipe;
        let (mut numbers, mut writes) = self.judge_all(tx, units).await?;
        let inserts = || writes.iter().any(|write| write.is_new || write.lines.is_some());
        let mut is_screened = halves || self.expects_refusals || self.spares_ids && inserts();
        if is_screened {
            self.drop_screened(tx, &mut numbers, &mut writes).await?;
        }
        if let Some(read_back) = &mut self.read_back {
            read_back.before(tx, &writes).await?;
        }
        let handles = Handles::of(recipe)?;
        handles.draw(tx, &mut writes).await?;
        // Whether storing a write leaves its cells as they are.
        let is_final = recipe.lines.is_none() && handles.returned.is_empty();
        let (mut halving, mut failed) = (Halving::of(writes.len()), Vec::new());
        while let Some(stretch) = halving.take() {
            // The rows are still in the processor's cache now, and will not be after the wait for PostgreSQL.
            let records = is_final.then(|| pack(recipe, &writes[stretch.clone()])).transpose()?;
            let stored = store::store(tx, recipe, &mut writes[stretch.clone()], &handles, self.in_order, &self.cores);
            let Err(error) = stored.await? else {
                let writes = &writes[stretch];
                let records = records.map_or_else(|| pack(recipe, writes), Ok)?;
                for ((chunk, writes), record) in Vec::from_iter(by_chunk(writes).zip(records)) {
                    let ledger = &mut self.ledgers[chunk];
                    ledger.undo.append(record);
                    ledger.outbox.add(tx, recipe, writes).await?;
                    ledger.written(recipe, writes);
                }
                continue;
            };
            refusal::require_fresh_ids(recipe, &error)?;
            let is_whole = stretch.len() == writes.len();
            let may_have_moved = from_postgres(&error).is_none_or(|refusal| refusal.code() == "23505");
            if is_whole && !is_screened && from_postgres(&error).is_some() {
                is_screened = true;
                self.drop_screened(tx, &mut numbers, &mut writes).await?;
                if writes.len() < stretch.len() {
                    halving = Halving::of(writes.len());
                    continue;
                }
            }
            if is_whole && !halves && may_have_moved {
                let stored = writes.iter().filter(|write| !write.is_new);
                probe::lock(tx, recipe, &stored.map(|write| &*write.unit.cells).collect::<Vec<_>>()).await?;
                return Ok(numbers.into_iter().map(|n| (n, None)).collect());
            }
            if let Some(n) = halving.blame(stretch) {
                failed.push((numbers[n], Some(refusal::explain(recipe, &writes[n], &error))));
            }
        }
        Ok(failed)
    }

    async fn drop_screened(
        &mut self,
        tx: &mut Tx,
        numbers: &mut Vec<usize>,
        writes: &mut Vec<Write<'_>>,
    ) -> Result<()> {
        let problems = self.screen.test(tx, writes).await?;
        self.expects_refusals = problems.iter().any(|problems| !problems.is_empty());
        let screened = std::mem::take(numbers).into_iter().zip(std::mem::take(writes)).zip(problems);
        for ((n, write), problems) in screened {
            if problems.is_empty() {
                numbers.push(n);
                writes.push(write);
            } else {
                self.reject(write.unit, problems);
            }
        }
        Ok(())
    }

    /// A unit that failed alone is rejected if the table still holds what it was judged by. The others go round again.
    async fn probe_again<'u>(
        &mut self,
        tx: &mut Tx,
        mut units: Vec<Unit<'u>>,
        problems: Vec<Option<Problem>>,
    ) -> Result<Vec<Unit<'u>>> {
        let forget = |unit: &mut Unit<'u>| {
            let row = unit.stored_line().map(Cow::into_owned);
            unit.stored = Stored::NotProbed;
            (row, std::mem::take(&mut unit.stored_lines))
        };
        let seen: Vec<_> = units.iter_mut().map(forget).collect();
        probe::probe(tx, self.recipe, &mut units).await?;
        let mut again = Vec::new();
        for ((unit, (stored, lines)), problem) in units.into_iter().zip(seen).zip(problems) {
            match problem.filter(|_| unit.stored_line().as_deref() == stored.as_deref() && unit.stored_lines == lines) {
                Some(problem) => self.reject(&unit, vec![problem]),
                None => again.push(unit),
            }
        }
        Ok(again)
    }
}

fn by_chunk<'s, 'w>(writes: &'s [Write<'w>]) -> impl Iterator<Item = (usize, &'s [Write<'w>])> {
    writes.chunk_by(|a, b| a.unit.chunk == b.unit.chunk).map(|writes| (writes[0].unit.chunk, writes))
}

/// The undo record of each chunk's writes.
fn pack(recipe: &Recipe, writes: &[Write]) -> Result<Vec<Packer>> {
    by_chunk(writes).map(|(_, writes)| record::pack(recipe, writes)).collect()
}

/// How many of the first units can be written together. One statement can insert a row with its parent, but not
/// look the parent up, and updates come after inserts.
fn independent(units: &[Unit]) -> usize {
    let (mut seen, mut updated) = (HashSet::new(), HashSet::new());
    for (n, unit) in units.iter().enumerate() {
        let Some(kin) = &unit.kin else { continue };
        let awaited = if line::cells(&unit.cells).any(|cell| cell.starts_with(PENDING)) { &seen } else { &updated };
        if kin.parents.iter().any(|parent| awaited.contains(&parent.number)) {
            return n;
        }
        seen.insert(kin.number);
        if matches!(unit.stored, Stored::Found(_)) {
            updated.insert(kin.number);
        }
    }
    units.len()
}
