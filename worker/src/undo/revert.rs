//! Takes back one chunk: finds its rows, chooses a step for each, takes the steps and counts.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::Utc;
use rowlift_rows::line;
use rowlift_shared::catalog::Column;
use rowlift_shared::db::Tx;
use rowlift_shared::imports::summary::{KeptRow, MOST_KEPT_ROWS, UndoFigures};
use rowlift_shared::recipe::Recipe;

use super::Tables;
use super::apply::Applier;
use super::locate::locate;
use super::record::{Action, Record, Row};
use super::step::{Chooser, Step};
use super::traces::Traces;
use crate::table::find::Lock;

const KEY_CHARACTERS: usize = 200;

#[derive(Default)]
pub struct Reverted {
    pub figures: UndoFigures,
    /// Columns that triggers changed in updated rows, when the import wrote them or now.
    pub stamped: BTreeSet<String>,
}

/// A dry run only looks, and takes no locks.
pub async fn revert(tx: &mut Tx, recipe: &Recipe, tables: &Tables, record: &Record, is_dry: bool) -> Result<Reverted> {
    let (main, lines) = (&tables.main, recipe.lines.as_ref().zip(tables.lines.as_ref()));
    let now = Utc::now().format("%F %T%.6f+00").to_string();
    let line_traces = lines
        .map(|(of, rows)| Traces::new(&of.part, rows, &record.line_columns, &record.lines_written, &of.link.columns));
    let chooser = Chooser {
        columns: &main.columns,
        names: &record.columns,
        traces: Traces::new(&recipe.main, main, &record.columns, &record.written, &tables.stamped)?,
        line_traces: line_traces.transpose()?,
        now: &now,
    };
    let lock = if is_dry { Lock::None } else { Lock::ToDelete };
    let stored = locate(tx, recipe, (main, &chooser.traces), &record.rows, lock).await?;
    let stored_lines = match lines {
        Some(lines) => main.lines_of(tx, &stored, lines, lock).await?,
        None => vec![Vec::new(); stored.len()],
    };

    let mut count = Count { recipe, figures: UndoFigures::default() };
    let (mut deletes, mut restores) = (Vec::new(), Vec::new());
    // Rows go last to first, so that those which refer to others go before them.
    for ((row, stored), lines) in record.rows.iter().zip(&stored).zip(&stored_lines).rev() {
        match stored.as_ref().map(|stored| chooser.choose(row, stored, lines)) {
            Some(Ok(step)) if step.deletes() => deletes.push(step),
            Some(Ok(step)) => restores.push(step),
            Some(Err(reason)) => count.kept(row, reason),
            None if main.table.relation.row_security => {
                count.kept(row, "row security hides it, or it was deleted since".into())
            }
            None => count.missing(row),
        }
    }
    let mut applier = Applier { recipe, tables, record, is_dry, stamped: record.stamped.clone() };
    let reasons = applier.take(tx, &restores).await?;
    let (refused, restored): (Vec<_>, Vec<_>) = restores.into_iter().zip(reasons).partition(|(_, why)| why.is_some());
    restored.into_iter().for_each(|(step, _)| count.taken(step));
    // What the deleted rows held or referred to is free afterwards, so refused restores get a second try.
    for steps in [deletes, refused.into_iter().map(|(step, _)| step).collect()] {
        for (reason, step) in applier.take(tx, &steps).await?.into_iter().zip(steps) {
            match reason {
                Some(reason) => count.kept(step.row, reason),
                None => count.taken(step),
            }
        }
    }
    count.figures.kept_rows.sort_by_key(|row| row.line);
    count.figures.kept_rows.truncate(MOST_KEPT_ROWS);
    Ok(Reverted { figures: count.figures, stamped: applier.stamped })
}

struct Count<'a> {
    recipe: &'a Recipe,
    figures: UndoFigures,
}

impl Count<'_> {
    fn taken(&mut self, step: Step) {
        match step.kept {
            Some(reason) => self.kept(step.row, reason),
            None if step.deletes() => self.figures.deleted += step.row.rows,
            None => self.figures.restored += step.row.rows,
        }
    }

    fn missing(&mut self, row: &Row) {
        match row.action {
            Action::Created(_) if !self.recipe.finds_rows_by_address() => self.figures.gone += row.rows,
            Action::Created(_) => self.kept(row, "it was edited or deleted since, or restored from a dump".into()),
            _ => self.kept(row, "it was edited or deleted since".into()),
        }
    }

    fn kept(&mut self, row: &Row, reason: String) {
        let address = if self.recipe.finds_rows_by_address() { Column::address().len() } else { 0 };
        let key = line::cells(&row.identity).skip(address).filter_map(line::value).collect::<Vec<_>>().join(", ");
        self.figures.kept += row.rows;
        self.figures.kept_rows.push(KeptRow {
            line: row.line,
            key: key.chars().take(KEY_CHARACTERS).collect(),
            reason,
        });
    }
}
