//! The lines of documents: reads, removes and inserts them.

use anyhow::{Context, Result};
use rowlift_rows::line;
use rowlift_shared::catalog::Column;
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::{Lines, Recipe};

use super::judge::Write;
use crate::cores::Cores;
use crate::table::change::{self, Missed};
use crate::table::find::{self, Lock};
use crate::table::values::Values;
use crate::unit::Unit;

#[derive(Debug, thiserror::Error)]
#[error("its lines differ from the stored ones, which cannot be replaced: for one of them, {0}")]
pub struct ReferredTo(pub String);

pub fn columns(lines: &Lines) -> Vec<Column> {
    lines.part.fields.iter().map(|field| field.column.clone()).collect()
}

/// The stored lines of each header, with the cells of `select`. `cell(header, column)` gives a header's cell.
pub async fn of_headers<'a, H>(
    tx: &mut Tx,
    lines: &Lines,
    select: &[Column],
    headers: &'a [H],
    cell: impl Fn(&'a H, &str) -> &'a str,
    lock: Lock,
) -> Result<Vec<Vec<String>>> {
    let mut found = vec![Vec::new(); headers.len()];
    if !headers.is_empty() {
        let (table, link) = (&lines.part.table, &lines.link);
        let link_columns: Option<Vec<&Column>> = link.columns.iter().map(|name| table.column(name)).collect();
        let link_columns = link_columns.context("the lines have lost their link")?;
        let given = Values::of(&link_columns, headers, |header, n| cell(header, &link.other_columns[n]))?;
        for (n, line) in find::by_columns(tx, table, (&link.columns, &link.equals), select, given, lock).await? {
            found[n].push(line);
        }
    }
    Ok(found)
}

fn header_cell<'a>(recipe: &Recipe, stored: &'a str, column: &str) -> &'a str {
    recipe.main.position(column).and_then(|n| line::cells(stored).nth(n)).unwrap_or(line::NULL)
}

pub async fn read_stored(tx: &mut Tx, recipe: &Recipe, units: &mut [Unit<'_>]) -> Result<()> {
    let Some(lines) = &recipe.lines else { return Ok(()) };
    units.iter_mut().for_each(|unit| unit.stored_lines.clear());
    let stored = units.iter().enumerate().filter_map(|(n, unit)| Some((n, unit.stored_line()?)));
    let (numbers, headers): (Vec<usize>, Vec<_>) = stored.unzip();
    let headers = Vec::from_iter(headers.iter().map(|header| &**header));
    let found = of_headers(
        tx,
        lines,
        &columns(lines),
        &headers,
        |header, column| header_cell(recipe, header, column),
        Lock::None,
    )
    .await?;
    numbers.into_iter().zip(found).for_each(|(n, found)| units[n].stored_lines = found);
    Ok(())
}

/// The stored lines that `writes` replace, each with the number of its write.
fn replaced<'a>(writes: &'a [Write]) -> (Vec<usize>, Vec<Vec<&'a str>>) {
    let replacing = writes.iter().enumerate().filter(|(_, write)| !write.is_new && write.lines.is_some());
    replacing
        .flat_map(|(n, write)| write.unit.stored_lines.iter().map(move |line| (n, line::cells(line).collect())))
        .unzip()
}

/// The writes that would remove a line to which another row refers.
pub async fn referred_to(tx: &mut Tx, lines: &Lines, writes: &[Write<'_>]) -> Result<Vec<(usize, ReferredTo)>> {
    let (owners, rows) = replaced(writes);
    let rows: Vec<&[&str]> = rows.iter().map(Vec::as_slice).collect();
    let referred = find::referred_to(tx, &lines.part.table, &columns(lines), &rows, |_| true).await?;
    Ok(referred.into_iter().map(|(n, reason)| (owners[n], ReferredTo(reason))).collect())
}

/// Locks and reads the lines that `writes` replace, as they are now.
async fn lock_replaced(tx: &mut Tx, recipe: &Recipe, lines: &Lines, writes: &[Write<'_>]) -> Result<Vec<String>> {
    let headers: Vec<&Write> = writes.iter().filter(|write| !write.is_new && write.lines.is_some()).collect();
    let at = |column: &str| recipe.main.position(column).unwrap_or_default();
    let found =
        of_headers(tx, lines, &columns(lines), &headers, |write, column| &write.after[at(column)], Lock::ToDelete)
            .await?;
    Ok(found.into_iter().flatten().collect())
}

/// Before a header's trigger can touch them: holds the lines that `writes` replace, if they are as they were read.
pub async fn hold(tx: &mut Tx, recipe: &Recipe, lines: &Lines, writes: &[Write<'_>]) -> Result<()> {
    let held = lock_replaced(tx, recipe, lines, writes).await?;
    let are_as_read = held.iter().map(|line| Vec::from_iter(line::cells(line))).eq(replaced(writes).1);
    if are_as_read { Ok(()) } else { Err(Missed.into()) }
}

/// Writes the lines of `writes`, whose headers are written.
pub async fn write(tx: &mut Tx, recipe: &Recipe, lines: &Lines, writes: &mut [Write<'_>]) -> Result<()> {
    let (table, were_held) = (&lines.part.table, recipe.main.table.has_triggers);
    let mut locked = Vec::new();
    if were_held || !table.referrers.is_empty() {
        // Locked first, so that no reference can come between the look and the delete.
        locked = lock_replaced(tx, recipe, lines, writes).await?;
        if let Some((_, reason)) = referred_to(tx, lines, writes).await?.pop() {
            return Err(anyhow::Error::from(Missed).context(reason));
        }
    }
    let old =
        if were_held { locked.iter().map(|line| line::cells(line).collect()).collect() } else { replaced(writes).1 };
    change::delete_whole_rows(tx, table, &columns(lines), &old.iter().map(Vec::as_slice).collect::<Vec<_>>()).await?;

    let own = lines.part.positions(&lines.link.columns).context("the lines' link cannot be read")?;
    let other = recipe.main.positions(&lines.link.other_columns).context("the header's key cannot be read")?;
    let mut new = Vec::new();
    for write in writes {
        for line in write.lines.iter_mut().flatten() {
            own.iter().zip(&other).for_each(|(&own, &other)| line[own] = write.after[other].clone());
            new.push(line);
        }
    }
    super::store::insert(tx, recipe, &lines.part, &own, &mut new, &[], &Cores::default()).await
}
