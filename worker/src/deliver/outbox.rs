//! A chunk's side of the outbox: what it adds to `rowlift.deliveries`, in the transaction that writes its rows.

use anyhow::Result;
use rowlift_rows::line;
use rowlift_shared::catalog::Column;
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::Recipe;
use sqlx::Row;
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128;

use crate::table::find::{ByIndex, Lock, printed_fields};
use crate::table::values::{N, Values};
use crate::unit::{Unit, is_known};
use crate::write::judge::Write;
use crate::write::probe::index_values;

/// Of the payload: in version 1 it is the request's body.
pub const VERSION: i16 = 1;

#[derive(Default)]
pub struct Outbox {
    created: Vec<Created>,
    /// The file's rows that were there already. An earlier import may still owe their notifications.
    met: Vec<Uuid>,
}

struct Created {
    line: i64,
    row_id: Option<Uuid>,
    key: String,
    /// JSON.
    row: String,
}

/// The fields of the primary key, or else of the unique index that stands in for it.
fn lasting_key(recipe: &Recipe) -> Option<Vec<usize>> {
    let table = &recipe.main.table;
    let columns = &table.primary_key().unwrap_or(&recipe.identity).columns;
    recipe.main.positions(columns).filter(|_| columns.iter().all(|column| table.column(column).is_some()))
}

/// The same for a row in every import of the target.
fn row_id(recipe: &Recipe, key: &[usize], row: &str) -> Uuid {
    let cells: Vec<&str> = line::cells(row).collect();
    let names = [recipe.target.name.as_str(), &recipe.main.table.relation.sql];
    Uuid::from_u128(xxh3_128(line::join(names.into_iter().chain(key.iter().map(|&n| cells[n]))).as_bytes()))
}

impl Outbox {
    pub fn meet(&mut self, recipe: &Recipe, units: &[Unit]) {
        let Some(key) = recipe.notifies().then(|| lasting_key(recipe)).flatten() else { return };
        self.met.extend(units.iter().filter_map(Unit::stored_line).map(|row| row_id(recipe, &key, &row)));
    }

    /// Takes the new rows of writes that have been stored.
    pub async fn add(&mut self, tx: &mut Tx, recipe: &Recipe, writes: &[Write<'_>]) -> Result<()> {
        let created: Vec<&Write> = writes.iter().filter(|write| recipe.notifies() && write.is_new).collect();
        if created.is_empty() {
            return Ok(());
        }
        let (main, lasting_key) = (&recipe.main, lasting_key(recipe));
        let is_primary =
            |n| main.table.primary_key().is_some() && lasting_key.as_ref().is_some_and(|key| key.contains(&n));
        let told: Vec<usize> = (0..main.fields.len())
            .filter(|&n| (n < main.given || is_primary(n)) && main.fields[n].hash.is_none())
            .collect();
        let rows = as_stored(tx, recipe, &created, &told).await?;
        let cells: Vec<Vec<&str>> = rows.iter().map(|row| line::cells(row).collect()).collect();
        let columns: Vec<&Column> = told.iter().map(|&n| &main.fields[n].column).collect();
        let values = Values::of(&columns, &cells, |cells, n| cells[told[n]])?;
        let names = rowlift_shared::sql::commas(columns.iter().map(|column| column.sql()));
        let sql = format!(
            "SELECT (SELECT to_json(\"rowlift row\")::text FROM (SELECT {names}) \"rowlift row\") FROM {} given ORDER BY {N}",
            values.sql()
        );
        let mut key: Vec<usize> = (0..main.given).filter(|&n| main.fields[n].is_key).collect();
        if key.is_empty() {
            key.extend(told.iter().filter(|&&n| is_primary(n)));
        }
        for (n, json) in values.fetch(tx, sql).await?.iter().enumerate() {
            self.created.push(Created {
                line: created[n].unit.place.line as i64,
                row_id: lasting_key.as_ref().map(|key| row_id(recipe, key, &rows[n])),
                key: key.iter().filter_map(|&at| line::value(cells[n][at])).collect::<Vec<_>>().join(", "),
                row: json.try_get(0)?,
            });
        }
        Ok(())
    }

    /// Adds the new deliveries, and takes over those that earlier imports owe for the file's other rows.
    pub async fn save(&self, tx: &mut Tx, import: Uuid) -> Result<()> {
        if self.created.is_empty() && self.met.is_empty() {
            return Ok(());
        }
        let save = sqlx::query(include_str!("outbox.sql")).bind(import).bind(VERSION).bind(&self.met);
        let created = || self.created.iter();
        save.bind(created().map(|created| created.line).collect::<Vec<_>>())
            .bind(created().map(|created| created.row_id).collect::<Vec<_>>())
            .bind(created().map(|created| &*created.key).collect::<Vec<_>>())
            .bind(created().map(|created| &*created.row).collect::<Vec<_>>())
            .execute(tx.ready().await?)
            .await?;
        Ok(())
    }
}

/// A line of cells for each row. They are read back where a default or a trigger has had a say in those `told`.
async fn as_stored(tx: &mut Tx, recipe: &Recipe, created: &[&Write<'_>], told: &[usize]) -> Result<Vec<String>> {
    let main = &recipe.main;
    let mut rows: Vec<String> = created.iter().map(|write| line::join(&write.after)).collect();
    if recipe.has_side_effects() || created.iter().any(|write| told.iter().any(|&n| !is_known(&write.after[n]))) {
        let given = index_values(main, &recipe.identity.columns, created, |write, n| &write.after[n])?;
        let (index, select) = (&recipe.identity, &printed_fields(main));
        let by_identity = ByIndex { table: &main.table, index, select, lock: Lock::None, given_inside: false };
        for (n, stored) in by_identity.find(tx, given).await? {
            rows[n] = stored;
        }
    }
    Ok(rows)
}
