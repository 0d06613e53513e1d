//! Takes back one chunk: deletes the rows that it created and restores the cells that it changed, sparing later work.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use chrono::Utc;
use rowlift_rows::line;
use rowlift_shared::catalog::{Column, Table};
use rowlift_shared::db::Tx;
use rowlift_shared::error::{describe, from_postgres, listed};
use rowlift_shared::imports::summary::{KeptRow, MOST_KEPT_ROWS, UndoFigures};
use rowlift_shared::recipe::Recipe;

use super::record::{Action, Record, Row};
use super::traces::Traces;
use crate::table::attempt::{self, Halving};
use crate::table::change;
use crate::table::find::{self, ByIndex, Lock, printed};
use crate::table::values::Values;
use crate::write::lines;
use crate::write::same::same_value;

/// The import's tables as they are now.
pub struct Tables {
    pub main: Table,
    pub lines: Option<Table>,
    /// Columns of `main` that triggers changed when other imports were undone.
    pub stamped: Vec<String>,
}

#[derive(Default)]
pub struct Reverted {
    pub figures: UndoFigures,
    pub stamped: BTreeSet<String>,
}

struct Reverter<'a> {
    recipe: &'a Recipe,
    tables: &'a Tables,
    record: &'a Record,
    columns: Vec<Column>,
    line_columns: Vec<Column>,
    /// Only looks, and takes no locks.
    is_dry: bool,
}

/// A stored row that is to be deleted or restored.
struct Step<'a> {
    row: &'a Row,
    cells: Vec<&'a str>,
    /// Its stored lines, if these are to go.
    lines: Option<Vec<Vec<&'a str>>>,
    /// By place in `cells`.
    restore: Vec<(usize, &'a str)>,
    /// Why a part of it stays.
    kept: Option<String>,
}

impl Step<'_> {
    fn deletes(&self) -> bool {
        matches!(self.row.action, Action::Created(_))
    }
}

pub async fn revert(tx: &mut Tx, recipe: &Recipe, tables: &Tables, record: &Record, is_dry: bool) -> Result<Reverted> {
    let line_columns = tables.lines.as_ref().map(Table::whole_row).unwrap_or_default();
    let reverter = Reverter { recipe, tables, record, columns: tables.main.whole_row(), line_columns, is_dry };
    let traces = Traces::new(&recipe.main.table, &reverter.columns, &record.columns, &record.written, &tables.stamped)?;
    let line_traces = recipe.lines.as_ref().map(|lines| {
        Traces::new(
            &lines.part.table,
            &reverter.line_columns,
            &record.line_columns,
            &record.lines_written,
            &lines.link.columns,
        )
    });
    let line_traces = line_traces.transpose()?;
    let stored = reverter.find(tx, &traces).await?;
    let stored_lines = reverter.find_lines(tx, &stored).await?;
    let now = Utc::now().format("%F %T%.6f+00").to_string();

    let (mut reverted, mut steps) = (Reverted::default(), Vec::new());
    for ((row, stored), lines) in record.rows.iter().zip(&stored).zip(&stored_lines) {
        let Some(stored) = stored else {
            match row.action {
                Action::Created(_) if !reverter.is_by_address() => reverted.figures.gone += row.rows,
                _ => keep(&mut reverted, row, "it was edited or deleted since".into()),
            }
            continue;
        };
        let lines: Vec<Vec<&str>> = lines.iter().map(|line| line::cells(line).collect()).collect();
        let lines_stand =
            row.lines.as_ref().zip(line_traces.as_ref()).map(|(marks, traces)| traces.are_untouched(marks, &lines));
        let mut step = Step {
            row,
            cells: line::cells(stored).collect(),
            lines: Some(lines).filter(|_| lines_stand == Some(true)),
            restore: Vec::new(),
            kept: (lines_stand == Some(false)).then(|| "its lines were edited since".into()),
        };
        match &row.action {
            Action::Created(mark) if !traces.is_untouched(mark, &step.cells) => {
                step.kept = Some("it was edited since".into())
            }
            Action::Created(_) => {}
            Action::Updated { .. } => reverter.choose_cells(&mut step, &traces, &now),
        }
        match step
            .kept
            .take_if(|_| step.restore.is_empty() && step.lines.is_none() || matches!(row.action, Action::Created(_)))
        {
            Some(reason) => keep(&mut reverted, row, reason),
            None => steps.push(step),
        }
    }
    // Rows go last to first, so that those which refer to others go before them.
    steps.reverse();
    let (deletes, restores): (Vec<Step>, Vec<Step>) = steps.into_iter().partition(Step::deletes);
    let refused = reverter.take(tx, restores, &mut reverted).await?;
    let mut kept = reverter.take(tx, deletes, &mut reverted).await?;
    // What the deleted rows held or referred to is free now.
    kept.extend(reverter.take(tx, refused.into_iter().map(|(step, _)| step).collect(), &mut reverted).await?);
    kept.into_iter().for_each(|(step, reason)| keep(&mut reverted, step.row, reason));
    reverted.figures.kept_rows.sort_by_key(|row| row.line);
    Ok(reverted)
}

fn keep(reverted: &mut Reverted, row: &Row, reason: String) {
    reverted.figures.kept += row.rows;
    if reverted.figures.kept_rows.len() < MOST_KEPT_ROWS {
        let key = line::cells(&row.identity).filter_map(line::value).collect::<Vec<_>>().join(", ");
        reverted.figures.kept_rows.push(KeptRow { line: row.line, key: key.chars().take(200).collect(), reason });
    }
}

impl<'a> Reverter<'a> {
    fn is_by_address(&self) -> bool {
        self.recipe.identity.names.is_empty()
    }

    fn lock(&self) -> Lock {
        if self.is_dry { Lock::None } else { Lock::ToDelete }
    }

    fn place(&self, column: &str) -> Result<usize> {
        let place = self.columns.iter().position(|own| own.name == column);
        place.with_context(|| format!("{} was altered: its column {column} is gone", self.tables.main.relation.name))
    }

    /// The stored row of each row of the record, locked.
    async fn find(&self, tx: &mut Tx, traces: &Traces<'_>) -> Result<Vec<Option<String>>> {
        let (table, index, rows) = (&self.tables.main, &self.recipe.identity, &self.record.rows);
        let names = self.recipe.main.table.inputs_of(&index.columns);
        let columns = names.iter().map(|name| Ok(&self.columns[self.place(name)?])).collect::<Result<Vec<_>>>()?;
        let given = Values::of(&columns, rows, |row, n| line::cells(&row.identity).nth(n).unwrap_or(line::NULL))?;
        let by_identity =
            ByIndex { table, index, select: &printed(&self.columns), lock: self.lock(), given_inside: false };
        let mut stored = vec![None; rows.len()];
        by_identity.find(tx, given).await?.into_iter().for_each(|(n, row)| stored[n] = Some(row));
        if self.is_by_address() {
            self.find_moved(tx, traces, &mut stored).await?;
        }
        Ok(stored)
    }

    /// Rewriting a table moves its rows and keeps their `xmin`, so those not at their address are sought by that.
    async fn find_moved(&self, tx: &mut Tx, traces: &Traces<'_>, stored: &mut [Option<String>]) -> Result<()> {
        let rows = &self.record.rows;
        let is_at_address = |n: usize, stored: &Option<String>| match (&rows[n].action, stored) {
            (Action::Created(mark), Some(stored)) => {
                traces.is_untouched(mark, &line::cells(stored).collect::<Vec<_>>())
            }
            _ => false,
        };
        let mut missing: Vec<usize> = (0..rows.len()).filter(|&n| !is_at_address(n, &stored[n])).collect();
        let writers: BTreeSet<&str> = missing.iter().filter_map(|&n| line::cells(&rows[n].identity).nth(1)).collect();
        if writers.is_empty() {
            return Ok(());
        }
        let (xmin, writers) = (&Column::address()[1], Vec::from_iter(writers));
        let given = Values::of(&[xmin], &writers, |writer, _| writer)?;
        missing.iter().for_each(|&n| stored[n] = None);
        let taken: BTreeSet<String> = stored.iter().flatten().cloned().collect();
        let by = std::slice::from_ref(&xmin.name);
        for (_, found) in find::by_columns(tx, &self.tables.main, by, &self.columns, given, self.lock()).await? {
            let found = Some(found).filter(|found| !taken.contains(found));
            if let Some(at) = missing.iter().position(|&n| is_at_address(n, &found)) {
                stored[missing.remove(at)] = found;
            }
        }
        Ok(())
    }

    async fn find_lines(&self, tx: &mut Tx, stored: &[Option<String>]) -> Result<Vec<Vec<String>>> {
        let Some(of) = &self.recipe.lines else { return Ok(vec![Vec::new(); stored.len()]) };
        fn cell(header: &Option<String>, place: Option<usize>) -> &str {
            header.as_ref().zip(place).and_then(|(header, place)| line::cells(header).nth(place)).unwrap_or(line::NULL)
        }
        lines::of_headers(
            tx,
            of,
            &self.line_columns,
            stored,
            |header, column| cell(header, self.place(column).ok()),
            self.lock(),
        )
        .await
    }

    /// A cell is restored if it still holds what the import wrote.
    fn choose_cells<'s>(&self, step: &mut Step<'s>, traces: &Traces, now: &'s str) {
        let Action::Updated { changes, .. } = &step.row.action else { return };
        let (mut edited, mut stamps) = (Vec::new(), Vec::new());
        for change in changes {
            let place = traces.place_of(change.column);
            let standing = place.filter(|&place| same_value(&self.columns[place], step.cells[place], &change.new));
            match (standing, change.is_stamp) {
                (_, true) => stamps.extend(place.map(|place| (place, standing.map(|_| change.old.as_str())))),
                (Some(place), false) => step.restore.push((place, &change.old)),
                (None, false) => edited.push(&self.record.columns[change.column as usize]),
            }
        }
        if !edited.is_empty() {
            step.kept = Some(format!("{} changed again since", listed(edited)));
        }
        if !step.restore.is_empty() || step.lines.is_some() {
            // A row that does not become what it was has changed once more.
            let is_exact = step.kept.is_none();
            let stamp = |(place, old): (usize, Option<&'s str>)| {
                Some((place, old.filter(|_| is_exact).or(Some(now).filter(|_| self.columns[place].is_updated_at()))?))
            };
            step.restore.extend(stamps.into_iter().filter_map(stamp));
        }
    }

    /// Takes the steps that can be taken, and gives back the others with the reason.
    async fn take<'s>(
        &self,
        tx: &mut Tx,
        mut steps: Vec<Step<'s>>,
        reverted: &mut Reverted,
    ) -> Result<Vec<(Step<'s>, String)>> {
        let mut reasons: Vec<Option<String>> = vec![None; steps.len()];
        let mut halving = Halving::of(steps.len());
        while let Some(stretch) = halving.take() {
            loop {
                let open: Vec<usize> = stretch.clone().filter(|&n| reasons[n].is_none()).collect();
                let chosen: Vec<&Step> = open.iter().map(|&n| &steps[n]).collect();
                attempt::begin_reading(tx, self.recipe);
                let result = self.attempt(tx, &chosen).await;
                let result = match result {
                    Ok(ref blocked) if blocked.is_empty() && !self.is_dry => attempt::end(tx, result).await?,
                    _ => attempt::abandon(tx, result)?,
                };
                match result {
                    Ok(blocked) if blocked.is_empty() => self.learn_stamps(tx, &chosen, reverted).await?,
                    // With these staying, more rows may be referred to.
                    Ok(blocked) => {
                        blocked.into_iter().for_each(|(n, reason)| reasons[open[n]] = Some(reason));
                        continue;
                    }
                    Err(error) => {
                        if let Some(n) = halving.blame(stretch.clone()) {
                            reasons[n] = Some(match from_postgres(&error) {
                                Some(_) => format!("the database refused: {}", describe(&error)),
                                None => "a trigger or row security held it back".into(),
                            });
                        }
                    }
                }
                break;
            }
        }
        let mut refused = Vec::new();
        for (mut step, reason) in steps.drain(..).zip(reasons) {
            match (reason, step.kept.take()) {
                (Some(reason), kept) => refused.push((Step { kept, ..step }, reason)),
                (None, Some(reason)) => keep(reverted, step.row, reason),
                (None, None) if step.deletes() => reverted.figures.deleted += step.row.rows,
                (None, None) => reverted.figures.restored += step.row.rows,
            }
        }
        Ok(refused)
    }

    /// All steps delete, or all restore. If some are blocked by rows that refer to them, it gives these and stops.
    async fn attempt(&self, tx: &mut Tx, steps: &[&Step<'_>]) -> Result<Vec<(usize, String)>> {
        let main = &self.tables.main;
        let doomed: Vec<&[&str]> =
            steps.iter().filter(|step| step.deletes()).map(|step| step.cells.as_slice()).collect();
        tx.later("SET CONSTRAINTS ALL DEFERRED");
        if let Some(sql) = self.recipe.target.before_undo.as_ref().filter(|_| !doomed.is_empty()) {
            let key = self.place(&main.primary_key().context("before_undo needs a primary key")?.columns[0])?;
            let keys: Vec<&str> = doomed.iter().map(|row| row[key]).collect();
            change::run_hook(tx, sql, &self.columns[key], keys.into_iter()).await.context("before_undo")?;
        }
        let link = self.recipe.lines.as_ref().map(|lines| &lines.link);
        let mut blocked = find::referred_to(tx, main, &self.columns, &doomed, link).await?;
        let (mut owners, mut lines) = (Vec::new(), Vec::<&[&str]>::new());
        for (n, step) in steps.iter().enumerate() {
            lines.extend(step.lines.iter().flatten().map(Vec::as_slice));
            owners.resize(lines.len(), n);
        }
        if let Some(table) = &self.tables.lines {
            let referred = find::referred_to(tx, table, &self.line_columns, &lines, None).await?;
            blocked
                .extend(referred.into_iter().map(|(n, reason)| (owners[n], format!("for one of its lines, {reason}"))));
        }
        if self.is_dry || !blocked.is_empty() {
            return Ok(blocked);
        }
        attempt::prefer_addresses(tx, self.recipe);
        if let Some(table) = &self.tables.lines {
            change::delete_whole_rows(tx, table, &self.line_columns, &lines).await?;
        }
        self.delete(tx, &doomed).await?;
        self.restore_cells(tx, steps).await?;
        self.restore_lines(tx, steps).await?;
        Ok(Vec::new())
    }

    async fn delete(&self, tx: &mut Tx, rows: &[&[&str]]) -> Result<()> {
        let main = &self.tables.main;
        let may_have_moved = self.recipe.target.before_undo.is_some()
            || self.tables.lines.as_ref().is_some_and(|lines| lines.has_triggers);
        match main.primary_key().filter(|_| may_have_moved && !rows.is_empty()) {
            // They are locked, so only this transaction's own SQL can have changed them.
            Some(key) => {
                let at = key.columns.iter().map(|column| self.place(column)).collect::<Result<Vec<_>>>()?;
                let columns: Vec<&Column> = at.iter().map(|&n| &self.columns[n]).collect();
                change::Guard::new(main, &columns, rows, |row, n| row[at[n]])?.delete(tx, main).await
            }
            None => change::delete_whole_rows(tx, main, &self.columns, rows).await,
        }
    }

    async fn restore_cells(&self, tx: &mut Tx, steps: &[&Step<'_>]) -> Result<()> {
        let main = &self.tables.main;
        let mut groups: BTreeMap<Vec<usize>, Vec<&Step>> = BTreeMap::new();
        for step in steps.iter().filter(|step| !step.restore.is_empty()) {
            groups
                .entry(step.restore.iter().map(|(place, _)| *place).filter(|_| main.has_triggers).collect())
                .or_default()
                .push(step);
        }
        for group in groups.into_values() {
            let places =
                BTreeSet::from_iter(group.iter().flat_map(|step| step.restore.iter().map(|(place, _)| *place)));
            let places = Vec::from_iter(places);
            let columns: Vec<&Column> = places.iter().map(|&place| &self.columns[place]).collect();
            let rows: Vec<&[&str]> = group.iter().map(|step| step.cells.as_slice()).collect();
            let guard = change::guard_whole_rows(main, &self.columns, &rows)?;
            guard.update(tx, main, &columns, &group, |step, n| restored(step, places[n]), &[]).await?;
        }
        Ok(())
    }

    async fn restore_lines(&self, tx: &mut Tx, steps: &[&Step<'_>]) -> Result<()> {
        let Some(table) = &self.tables.lines else { return Ok(()) };
        let mut rows: Vec<Vec<&str>> = Vec::new();
        for step in steps.iter().filter(|step| step.lines.is_some()) {
            if let Action::Updated { replaced_lines, .. } = &step.row.action {
                rows.extend(replaced_lines.iter().map(|line| line::cells(line).collect()));
            }
        }
        let known = self.record.line_columns.iter().enumerate().filter_map(|(n, name)| Some((n, table.column(name)?)));
        let (at, columns): (Vec<usize>, Vec<&Column>) = known.unzip();
        if !rows.is_empty() {
            change::insert(tx, table, &columns, &rows, |row, n| row[at[n]], &[]).await?;
        }
        Ok(())
    }

    /// Notes the columns that triggers changed in restored rows.
    async fn learn_stamps(&self, tx: &mut Tx, steps: &[&Step<'_>], reverted: &mut Reverted) -> Result<()> {
        let (table, index) = (&self.tables.main, &self.recipe.identity);
        if self.is_dry || !table.has_triggers || steps.iter().all(|step| step.restore.is_empty()) {
            return Ok(());
        }
        let at = table.inputs_of(&index.columns).iter().map(|name| self.place(name)).collect::<Result<Vec<_>>>()?;
        let columns: Vec<&Column> = at.iter().map(|&n| &self.columns[n]).collect();
        let given = Values::of(&columns, steps, |step, n| restored(step, at[n]))?;
        let by_identity =
            ByIndex { table, index, select: &printed(&self.columns), lock: Lock::None, given_inside: false };
        for (n, stored) in by_identity.find(tx, given).await? {
            let moved = line::cells(&stored).enumerate().filter(|&(place, cell)| cell != restored(steps[n], place));
            let names = moved.map(|(place, _)| &self.columns[place].name).filter(|name| table.column(name).is_some());
            reverted.stamped.extend(names.cloned());
        }
        Ok(())
    }
}

fn restored<'s>(step: &Step<'s>, place: usize) -> &'s str {
    step.restore.iter().find(|(own, _)| *own == place).map_or(step.cells[place], |(_, cell)| cell)
}
