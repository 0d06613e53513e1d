//! Finds the stored rows of an undo record.

use std::collections::BTreeSet;

use anyhow::Result;
use rowlift_rows::line;
use rowlift_shared::catalog::Column;
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::Recipe;

use super::record::{Action, Row};
use super::rows::WholeRows;
use super::traces::Traces;
use crate::table::find::{self, Lock};
use crate::table::values::Values;

/// The whole stored row of each of `rows`, if it is still there.
pub async fn locate(
    tx: &mut Tx,
    recipe: &Recipe,
    (main, traces): (&WholeRows, &Traces<'_>),
    rows: &[Row],
    lock: Lock,
) -> Result<Vec<Option<String>>> {
    let identities: Vec<&str> = rows.iter().map(|row| row.identity.as_str()).collect();
    let mut stored = main.find(tx, recipe, &recipe.identity, &identities, lock).await?;
    // Row security lets only those rows be locked that may be updated, and others may yet be deleted.
    if main.table.relation.row_security && lock != Lock::None && stored.contains(&None) {
        let unlocked = main.find(tx, recipe, &recipe.identity, &identities, Lock::None).await?;
        stored = stored.into_iter().zip(unlocked).map(|(locked, unlocked)| locked.or(unlocked)).collect();
    }
    if !recipe.finds_rows_by_address() {
        return Ok(stored);
    }
    // An address may have gone to another row, so here only a row that looks untouched counts as found.
    let is_own = |n: usize, found: &Option<String>| match (&rows[n].action, found) {
        (Action::Created(mark), Some(found)) => traces.is_untouched(mark, &Vec::from_iter(line::cells(found))),
        _ => false,
    };
    let mut missing: Vec<usize> = (0..rows.len()).filter(|&n| !is_own(n, &stored[n])).collect();
    missing.iter().for_each(|&n| stored[n] = None);

    for index in main.table.indexes.iter().filter(|index| recipe.main.gives(index)) {
        let identities: Vec<&str> = missing.iter().map(|&n| identities[n]).collect();
        let found = main.find(tx, recipe, index, &identities, lock).await?;
        missing.iter().zip(found).filter(|(n, found)| is_own(**n, found)).for_each(|(&n, found)| stored[n] = found);
        missing.retain(|&n| stored[n].is_none());
    }

    // Rewriting a table moves its rows and keeps their `xmin`.
    let writers: BTreeSet<&str> = missing.iter().filter_map(|&n| line::cells(identities[n]).nth(1)).collect();
    if !writers.is_empty() {
        let (xmin, writers) = (&Column::address()[1], Vec::from_iter(writers));
        let given = Values::of(&[xmin], &writers, |writer, _| writer)?;
        let taken: BTreeSet<String> = stored.iter().flatten().cloned().collect();
        let by = (std::slice::from_ref(&xmin.name), &[][..]);
        for (_, found) in find::by_columns(tx, &main.table, by, &main.columns, given, lock).await? {
            let found = Some(found).filter(|found| !taken.contains(found));
            if let Some(at) = missing.iter().position(|&n| is_own(n, &found)) {
                stored[missing.remove(at)] = found;
            }
        }
    }
    Ok(stored)
}
