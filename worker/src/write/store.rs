//! Puts writes into the table, all of them or none.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rowlift_rows::line;
use rowlift_shared::catalog::Column;
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::{Fill, Part, Recipe};

use super::handles::Handles;
use super::judge::{Cells, Write};
use super::probe::index_values;
use super::{Moved, lines};
use crate::cores::Cores;
use crate::table::change::{self, Guard};
use crate::table::find::{self, Lock};
use crate::table::insert::Insert;
use crate::table::planner::Join;
use crate::table::{attempt, pages};
use crate::unit::{UNKNOWN, VARYING};

/// The inner error blames a row, and nothing is written then. Otherwise each write's `after` has the cells by which
/// its row can be found.
pub async fn store(
    tx: &mut Tx,
    recipe: &Recipe,
    writes: &mut [Write<'_>],
    handles: &Handles<'_>,
    in_order: bool,
    cores: &Cores,
) -> Result<Result<()>> {
    // A failed attempt must not leave what it returned in the rows.
    let returned = &handles.returned;
    let saved: Cells = writes.iter().flat_map(|write| returned.iter().map(|&n| write.after[n].clone())).collect();
    attempt::begin(tx, recipe);
    let result = write_all(tx, recipe, writes, handles, in_order, cores).await;
    let result = attempt::end(tx, recipe, result).await?;
    if result.is_err() {
        let mut saved = saved.into_iter();
        for write in writes {
            returned.iter().zip(&mut saved).for_each(|(&n, cell)| write.after[n] = cell);
        }
    }
    Ok(result)
}

async fn write_all(
    tx: &mut Tx,
    recipe: &Recipe,
    writes: &mut [Write<'_>],
    handles: &Handles<'_>,
    in_order: bool,
    cores: &Cores,
) -> Result<()> {
    let main = &recipe.main;
    let mut new: Vec<&mut Cells> =
        writes.iter_mut().filter(|write| write.is_new).map(|write| &mut write.after).collect();
    if !in_order && main.given().iter().any(|field| field.fill == Fill::Varying && !field.is_key) {
        new.sort_by_cached_key(|cells| cells[..main.given].iter().map(|cell| cell == VARYING).collect::<Vec<_>>());
    }
    if !new.is_empty() {
        insert(tx, recipe, main, &handles.drawn(), &mut new, &handles.returned, cores).await?;
    }
    if let Some(lines) = recipe.lines.as_ref().filter(|_| main.table.has_triggers) {
        lines::hold(tx, recipe, lines, writes).await?;
    }
    update(tx, recipe, writes, &handles.returned).await?;
    if let Some(lines) = &recipe.lines {
        lines::write(tx, recipe, lines, writes).await?;
    }
    let created = || writes.iter().filter(|write| write.is_new);
    if let Some(sql) = recipe.target.after_create.as_ref().filter(|_| created().next().is_some()) {
        let key = main.table.primary_key().and_then(|key| main.position(&key.columns[0])).context("no primary key")?;
        let keys: Vec<&str> = created().map(|write| &*write.after[key]).collect();
        change::run_hook(tx, sql, &main.fields[key].column, keys.into_iter()).await.context("after_create")?;
    }
    Ok(())
}

fn columns<'a>(part: &'a Part, fields: &[usize]) -> Vec<&'a Column> {
    fields.iter().map(|&n| &part.fields[n].column).collect()
}

fn take_returned(cells: &mut Cells, fields: &[usize], returned: &str) {
    fields.iter().zip(line::cells(returned)).for_each(|(&n, cell)| cells[n] = cell.to_owned().into());
}

/// Inserts the given and supplied fields of `rows`, and those of `also`, in order.
pub async fn insert(
    tx: &mut Tx,
    recipe: &Recipe,
    part: &Part,
    also: &[usize],
    rows: &mut [&mut Cells<'_>],
    handles: &[usize],
    cores: &Cores,
) -> Result<()> {
    let written: Vec<usize> = (0..part.fields.len())
        .filter(|&n| n < part.given || part.fields[n].is_supplied() || also.contains(&n))
        .collect();
    let secrets = || (0..part.given).filter(|&n| part.fields[n].hash.is_some());
    if secrets().any(|n| rows.iter().any(|cells| cells[n] == UNKNOWN)) {
        // It was there when the secrets were hashed.
        return Err(Moved.into());
    }
    // The check of a foreign key is planned once, perhaps while the table that it looks in is still small.
    let refers_to_growing = !rows.is_empty() && part.table.foreign_keys.iter().any(|key| recipe.writes_to(&key.other));
    if refers_to_growing {
        Join::RowByRow.insist(tx, recipe);
    }
    // The only way to ask for a default is to leave its column out, so rows go in runs that leave out the same ones.
    let optional: Vec<usize> = written.iter().copied().filter(|&n| part.fields[n].fill == Fill::Varying).collect();
    for run in rows.chunk_by_mut(|a, b| optional.iter().all(|&n| (a[n] == VARYING) == (b[n] == VARYING))) {
        let fields: Vec<usize> = written.iter().copied().filter(|&n| run[0][n] != VARYING).collect();
        let is_open = |&n: &usize| part.table.has_triggers || run[0][n] == VARYING;
        // An insert through a partitioned table cannot return `xmin`.
        let xmin = part.position("xmin").filter(|n| part.table.relation.partitioned && handles.contains(n));
        let handles: Vec<usize> = handles.iter().copied().filter(|n| is_open(n) && Some(*n) != xmin).collect();
        let (columns, returning) = (columns(part, &fields), columns(part, &handles));
        let insert =
            Insert { table: &part.table, columns: &columns, returning: &returning, types_are_verified: true, cores };
        let returned = insert.run(tx, run, |cells, n| &cells[fields[n]]).await?;
        run.iter_mut().zip(returned).for_each(|(cells, returned)| take_returned(cells, &handles, &returned));
        if let Some(xmin) = xmin {
            let writer = writer_of(tx, part, run[0]).await?;
            run.iter_mut().for_each(|cells| take_returned(cells, &[xmin], &writer));
        }
    }
    if refers_to_growing {
        Join::RowByRow.relent(tx);
    }
    Ok(())
}

/// A line with the `xmin` of a row that has just been inserted.
async fn writer_of(tx: &mut Tx, part: &Part, cells: &Cells<'_>) -> Result<String> {
    let [ctid, xmin, tableoid] = Column::address();
    let (place, rows) = ([ctid.name, tableoid.name], [cells]);
    let given = index_values(part, &place, &rows, |cells, n| &cells[n])?;
    let found = find::by_columns(tx, &part.table, (&place, &[]), &[xmin], given, Lock::None).await?.pop();
    Ok(found.map(|(_, line)| line).unwrap_or_default())
}

async fn update(tx: &mut Tx, recipe: &Recipe, writes: &mut [Write<'_>], handles: &[usize]) -> Result<()> {
    let main = &recipe.main;
    // One statement sets every column that any row changes. A trigger can tell which are set, so it gets only its row's.
    let mut groups: BTreeMap<Vec<usize>, Vec<&mut Write>> = BTreeMap::new();
    for write in writes.iter_mut().filter(|write| write.changed().next().is_some()) {
        let own = if main.table.has_triggers { write.changed().collect() } else { Vec::new() };
        groups.entry(own).or_default().push(write);
    }
    let is_guard = |&n: &usize| main.fields[n].is_key || main.fields[n].column.name == "xmin";
    let handles = if main.table.has_triggers { handles } else { &[] };
    for mut group in groups.into_values() {
        let mut is_set = vec![false; main.fields.len()];
        group.iter().flat_map(|write| write.changed()).for_each(|n| is_set[n] = true);
        let fields: Vec<usize> = (0..is_set.len()).filter(|&n| is_set[n]).collect();
        let key = recipe.matching_key().context("only rows with a key are updated")?;
        let address = pages::address_field(recipe)
            .filter(|&n| pages::prune(tx, &main.table, group.iter().map(|write| &*write.after[n])));
        let guards: Vec<usize> = (0..main.fields.len()).filter(is_guard).chain(address).collect();
        let guard = Guard::by_key(key, &columns(main, &guards), &group, |write, n| &write.after[guards[n]])?;
        let (guard, join) = match address {
            Some(_) => {
                (guard.through_address(&main.table, key).restating(pages::to_restate(main, &fields)), Join::Hashed)
            }
            None => (guard, Join::RowByRow),
        };
        join.insist(tx, recipe);
        let (columns, returning) = (columns(main, &fields), columns(main, handles));
        let returned =
            guard.update(tx, &main.table, &columns, &group, |write, n| &write.after[fields[n]], &returning).await?;
        join.relent(tx);
        group
            .iter_mut()
            .zip(returned)
            .for_each(|(write, returned)| take_returned(&mut write.after, handles, &returned));
    }
    Ok(())
}
