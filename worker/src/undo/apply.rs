//! Takes an undo's steps, and finds those that the database or other rows hold back.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Error, Result};
use rowlift_rows::line;
use rowlift_shared::catalog::{Column, Reference};
use rowlift_shared::db::Tx;
use rowlift_shared::error::{describe, from_postgres};
use rowlift_shared::recipe::Recipe;

use super::Tables;
use super::record::{Action, Record};
use super::step::Step;
use crate::cores::Cores;
use crate::table::attempt::{self, Halving};
use crate::table::change::{self, Guard};
use crate::table::find::{self, Lock};
use crate::table::insert::Insert;
use crate::table::planner::Join;

pub struct Applier<'a> {
    pub recipe: &'a Recipe,
    pub tables: &'a Tables,
    pub record: &'a Record,
    /// Only looks.
    pub is_dry: bool,
    /// The columns that triggers have changed in restored rows.
    pub stamped: BTreeSet<String>,
}

impl Applier<'_> {
    /// All steps delete, or all restore. Gives for each one the reason why it was not taken, if it was not.
    pub async fn take(&mut self, tx: &mut Tx, steps: &[Step<'_>]) -> Result<Vec<Option<String>>> {
        let mut reasons: Vec<Option<String>> = vec![None; steps.len()];
        let mut halving = Halving::of(steps.len());
        while let Some(stretch) = halving.take() {
            loop {
                let open: Vec<usize> = stretch.clone().filter(|&n| reasons[n].is_none()).collect();
                let chosen: Vec<&Step> = open.iter().map(|&n| &steps[n]).collect();
                attempt::begin_in_usual_zone(tx, self.recipe);
                let result = match self.attempt(tx, &chosen).await {
                    Ok(blocked) if blocked.is_empty() && !self.is_dry => {
                        attempt::end(tx, self.recipe, Ok(blocked)).await?
                    }
                    other => attempt::abandon(tx, other)?,
                };
                match result {
                    Ok(blocked) if blocked.is_empty() => self.learn_stamps(tx, &chosen).await?,
                    // With these staying, more rows may be referred to.
                    Ok(blocked) => {
                        blocked.into_iter().for_each(|(n, reason)| reasons[open[n]] = Some(reason));
                        continue;
                    }
                    Err(error) => halving.blame(stretch).into_iter().for_each(|n| reasons[n] = Some(explain(&error))),
                }
                break;
            }
        }
        Ok(reasons)
    }

    /// If some steps are blocked by rows that refer to them, it gives these and stops.
    async fn attempt(&self, tx: &mut Tx, steps: &[&Step<'_>]) -> Result<Vec<(usize, String)>> {
        let main = &self.tables.main;
        let doomed: Vec<&[&str]> =
            steps.iter().filter(|step| step.deletes()).map(|step| step.cells.as_slice()).collect();
        tx.later("SET CONSTRAINTS ALL DEFERRED");
        if let Some(sql) = self.recipe.target.before_undo.as_ref().filter(|_| !doomed.is_empty()) {
            let key = main.places(&main.table.primary_key().context("before_undo needs a primary key")?.columns)?[0];
            let keys: Vec<&str> = doomed.iter().map(|row| row[key]).collect();
            change::run_hook(tx, sql, &main.columns[key], keys.into_iter()).await.context("before_undo")?;
        }
        let link = self.recipe.lines.as_ref().map(|lines| &lines.link);
        let is_link =
            |key: &Reference| link.is_some_and(|link| link.name == key.name && link.columns == key.other_columns);
        let mut blocked = find::referred_to(tx, &main.table, &main.columns, &doomed, |key| !is_link(key)).await?;
        blocked.extend(self.would_clear(tx, steps).await?);
        let (mut owners, mut old_lines) = (Vec::new(), Vec::<&[&str]>::new());
        for (n, step) in steps.iter().enumerate() {
            old_lines.extend(step.lines.iter().flatten().map(Vec::as_slice));
            owners.resize(old_lines.len(), n);
        }
        if let Some(lines) = &self.tables.lines {
            let referred = find::referred_to(tx, &lines.table, &lines.columns, &old_lines, |_| true).await?;
            blocked.extend(referred.into_iter().map(|(n, why)| (owners[n], format!("for one of its lines, {why}"))));
        }
        if self.is_dry || !blocked.is_empty() {
            return Ok(blocked);
        }
        Join::RowByRow.insist(tx, self.recipe);
        if let Some(lines) = &self.tables.lines {
            change::delete_whole_rows(tx, &lines.table, &lines.columns, &old_lines).await?;
        }
        if !doomed.is_empty() {
            self.guard(&doomed)?.delete(tx, &main.table).await?;
        }
        self.restore_cells(tx, steps).await?;
        self.restore_lines(tx, steps).await?;
        Join::RowByRow.relent(tx);
        Ok(Vec::new())
    }

    /// The steps that would restore a value to which other rows refer, and make them lose that reference.
    async fn would_clear(&self, tx: &mut Tx, steps: &[&Step<'_>]) -> Result<Vec<(usize, String)>> {
        let (main, mut blocked) = (&self.tables.main, Vec::new());
        for key in main.table.referrers.iter().filter(|key| key.clears) {
            let inputs = main.table.inputs_of(&key.columns);
            let changes =
                |step: &Step| step.restore.iter().any(|(place, _)| inputs.contains(&main.columns[*place].name));
            let changing = steps.iter().enumerate().filter(|(_, step)| changes(step));
            let (numbers, rows): (Vec<usize>, Vec<&[&str]>) = changing.map(|(n, step)| (n, &step.cells[..])).unzip();
            let found =
                find::referred_to(tx, &main.table, &main.columns, &rows, |other| other.name == key.name).await?;
            blocked.extend(found.into_iter().map(|(n, reason)| (numbers[n], reason)));
        }
        Ok(blocked)
    }

    /// The rows are locked, so they have moved only if a trigger or the target's SQL ran in this transaction.
    fn guard(&self, rows: &[&[&str]]) -> Result<Guard> {
        let Tables { main, lines, .. } = self.tables;
        let may_have_moved =
            self.recipe.target.before_undo.is_some() || lines.iter().chain([main]).any(|rows| rows.table.has_triggers);
        let key = main.table.indexes.iter().find(|index| main.table.identifies_rows(index));
        match key.filter(|_| may_have_moved) {
            Some(key) => {
                let at = main.places(&main.table.inputs_of(&key.columns))?;
                Guard::new(&main.columns_at(&at), rows, |row, n| row[at[n]])
            }
            None => change::guard_whole_rows(&main.table, &main.columns, rows),
        }
    }

    async fn restore_cells(&self, tx: &mut Tx, steps: &[&Step<'_>]) -> Result<()> {
        let main = &self.tables.main;
        let places_of = |step: &Step| Vec::from_iter(step.restore.iter().map(|(place, _)| *place));
        // A trigger can tell which columns are set, so it gets only its row's.
        let mut groups: BTreeMap<Vec<usize>, Vec<&Step>> = BTreeMap::new();
        for step in steps.iter().filter(|step| !step.restore.is_empty()) {
            groups.entry(if main.table.has_triggers { places_of(step) } else { Vec::new() }).or_default().push(step);
        }
        for group in groups.into_values() {
            let at = Vec::from_iter(BTreeSet::from_iter(group.iter().flat_map(|step| places_of(step))));
            let guard = self.guard(&Vec::from_iter(group.iter().map(|step| step.cells.as_slice())))?;
            guard.update(tx, &main.table, &main.columns_at(&at), &group, |step, n| step.restored(at[n]), &[]).await?;
        }
        Ok(())
    }

    async fn restore_lines(&self, tx: &mut Tx, steps: &[&Step<'_>]) -> Result<()> {
        let Some(lines) = &self.tables.lines else { return Ok(()) };
        let mut rows: Vec<Vec<&str>> = Vec::new();
        for step in steps.iter().filter(|step| step.lines.is_some()) {
            if let Action::Updated { replaced_lines, .. } = &step.row.action {
                rows.extend(replaced_lines.iter().map(|line| line::cells(line).collect()));
            }
        }
        let names = self.record.line_columns.iter().enumerate();
        let (at, columns): (Vec<usize>, Vec<&Column>) =
            names.filter_map(|(n, name)| Some((n, lines.table.column(name)?))).unzip();
        if !rows.is_empty() {
            let (table, cores) = (&lines.table, &Cores::default());
            let insert = Insert { table, columns: &columns, returning: &[], types_are_verified: false, cores };
            insert.run(tx, &rows, |row, n| row[at[n]]).await?;
        }
        Ok(())
    }

    async fn learn_stamps(&mut self, tx: &mut Tx, steps: &[&Step<'_>]) -> Result<()> {
        let main = &self.tables.main;
        if self.is_dry || !self.recipe.has_side_effects() && !main.table.has_triggers {
            return Ok(());
        }
        let restored: Vec<&&Step> = steps.iter().filter(|step| !step.deletes()).collect();
        let identities: Vec<&str> = restored.iter().map(|step| step.row.identity.as_str()).collect();
        let stored = main.find(tx, self.recipe, &self.recipe.identity, &identities, Lock::None).await?;
        for (step, stored) in restored.into_iter().zip(stored) {
            self.stamped.extend(stored.iter().flat_map(|row| main.differences(row, |place| step.restored(place))));
        }
        Ok(())
    }
}

fn explain(error: &Error) -> String {
    match from_postgres(error) {
        Some(_) => format!("the database refused: {}", describe(error)),
        None => "a trigger or row security held it back".into(),
    }
}
