//! Reads what the table holds under the units' keys.

use anyhow::{Context, Result};
use rowlift_rows::line;
use rowlift_shared::catalog::Index;
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::{Part, Recipe};

use crate::stored_row::StoredRow;
use crate::table::find::{ByIndex, Lock, printed_fields};
use crate::table::values::Values;
use crate::unit::{Stored, Unit};

/// The fields of `part` that `index` is made from, for each of `rows`.
pub fn index_values<'a, R>(
    part: &Part,
    columns: &[String],
    rows: &'a [R],
    cell: impl Fn(&'a R, usize) -> &'a str,
) -> Result<Values> {
    let at = part.positions(columns).with_context(|| format!("{} cannot be read", columns.join(", ")))?;
    Values::of(&at.iter().map(|&n| &part.fields[n].column).collect::<Vec<_>>(), rows, |row, n| cell(row, at[n]))
}

async fn find(tx: &mut Tx, part: &Part, key: &Index, lines: &[&str], lock: Lock) -> Result<Vec<(usize, String)>> {
    let given = index_values(part, &key.columns, lines, |line, n| line::nth(line, n))?;
    let select = if lock == Lock::None { printed_fields(part) } else { vec!["''".to_owned()] };
    ByIndex { table: &part.table, index: key, select: &select, lock, given_inside: false }.find(tx, given).await
}

/// Probes the units that have not been, without locks, and reads the lines of stored documents.
pub async fn probe(tx: &mut Tx, recipe: &Recipe, units: &mut [Unit<'_>]) -> Result<()> {
    let mut open: Vec<&mut Unit> = units.iter_mut().filter(|unit| unit.stored == Stored::NotProbed).collect();
    open.iter_mut().for_each(|unit| unit.stored = Stored::Absent);
    if let Some(key) = recipe.matching_key().filter(|_| !open.is_empty()) {
        let lines: Vec<&str> = open.iter().map(|unit| &*unit.cells).collect();
        for (n, stored) in find(tx, &recipe.main, key, &lines, Lock::None).await? {
            open[n].stored = Stored::Found(StoredRow::new(stored));
        }
    }
    super::lines::read_stored(tx, recipe, units).await
}

/// Holds the stored rows of these units still, so that a busy application cannot move them again.
pub async fn lock(tx: &mut Tx, recipe: &Recipe, cells: &[&str]) -> Result<()> {
    if let Some(key) = recipe.matching_key().filter(|_| !cells.is_empty()) {
        find(tx, &recipe.main, key, cells, Lock::ToUpdate).await?;
    }
    Ok(())
}
