//! Inserts, updates and deletes. Each fails with [`Missed`] unless it affected every row that it was given.

use anyhow::Result;
use rowlift_shared::catalog::{Column, Table};
use rowlift_shared::db::Tx;
use rowlift_shared::sql::{all, commas};

use super::find::printed;
use super::values::{N, Values, line_of};

/// A row had moved, row security hid it, or a trigger swallowed the write.
#[derive(Debug, thiserror::Error)]
#[error("a statement did not reach all of its rows")]
pub struct Missed;

fn require_all(affected: u64, rows: usize) -> Result<()> {
    if affected == rows as u64 { Ok(()) } else { Err(Missed.into()) }
}

/// Gives a line of the `returning` columns for each row, if there are any.
pub async fn insert<'a, R>(
    tx: &mut Tx,
    table: &Table,
    columns: &[&Column],
    rows: &'a [R],
    cell: impl Fn(&'a R, usize) -> &'a str,
    returning: &[&Column],
) -> Result<Vec<String>> {
    let (name, names) = (&table.relation.sql, commas(columns.iter().map(|column| column.sql())));
    // `COPY` is faster, but returns nothing, ignores rules and is not allowed under row security.
    if returning.is_empty() && !columns.is_empty() && !table.has_rules && !table.relation.row_security {
        let mut data = Vec::with_capacity(rows.len() * columns.len() * 16);
        for row in rows {
            for n in 0..columns.len() {
                data.extend_from_slice(cell(row, n).as_bytes());
                data.push(if n + 1 < columns.len() { b'\t' } else { b'\n' });
            }
        }
        let mut copy = tx.ready().await?.copy_in_raw(&format!("COPY {name} ({names}) FROM STDIN")).await?;
        copy.send(data).await?;
        return require_all(copy.finish().await?, rows.len()).map(|()| Vec::new());
    }
    let values = Values::of(columns, rows, cell)?;
    let list = if columns.is_empty() { String::new() } else { format!("({names}) OVERRIDING SYSTEM VALUE") };
    // Rows are inserted, and returned, in the order in which the arrays hold them.
    let sql = format!("INSERT INTO {name} {list} SELECT {names} FROM {} given", values.sql());
    if returning.is_empty() {
        return require_all(values.execute(tx, sql).await?, rows.len()).map(|()| Vec::new());
    }
    let returned = values.fetch(tx, format!("{sql} RETURNING {}", commas(printed(returning.iter().copied())))).await?;
    require_all(returned.len() as u64, rows.len())?;
    returned.iter().map(|row| line_of(row, 0)).collect()
}

/// Stored rows as they were read. A statement reaches one only if nobody has changed it since.
pub struct Guard {
    values: Values,
    rows: usize,
    conditions: Vec<String>,
}

impl Guard {
    /// `columns` are `ctid` and `xmin`, and then `tableoid` or the key: a `ctid` is not unique across partitions, and
    /// is given to another row when the table is rewritten.
    pub fn new<'a, R>(
        table: &Table,
        columns: &[&Column],
        rows: &'a [R],
        cell: impl Fn(&'a R, usize) -> &'a str,
    ) -> Result<Guard> {
        let (mut values, mut conditions) = (Values::new(rows.len()), Vec::new());
        for (n, column) in columns.iter().enumerate() {
            let name = format!("\"rowlift {n}\"");
            // The address is the quickest way to a row, so the key is offered to the planner only where it
            // picks the partition.
            let is_address = |column: &Column| table.column(&column.name).is_none();
            let is_way = is_address(column) || table.relation.partitioned || !columns.iter().any(|own| is_address(own));
            let equals = if is_way { "=" } else { "IS NOT DISTINCT FROM" };
            conditions.push(format!("stored.{} {equals} given.{name}", column.sql()));
            values.add(name, column, rows.iter().map(|row| cell(row, n)))?;
        }
        Ok(Guard { values, rows: rows.len(), conditions })
    }

    /// Gives a line of the `returning` columns for each row, if there are any.
    pub async fn update<'a, R>(
        mut self,
        tx: &mut Tx,
        table: &Table,
        columns: &[&Column],
        rows: &'a [R],
        cell: impl Fn(&'a R, usize) -> &'a str,
        returning: &[&Column],
    ) -> Result<Vec<String>> {
        for (n, column) in columns.iter().enumerate() {
            self.values.add(column.sql(), column, rows.iter().map(|row| cell(row, n)))?;
        }
        let sql = format!(
            "UPDATE {} stored SET {} FROM {} given WHERE {}",
            table.relation.only(),
            commas(columns.iter().map(|column| format!("{0} = given.{0}", column.sql()))),
            self.values.sql(),
            all(&self.conditions),
        );
        if returning.is_empty() {
            return require_all(self.values.execute(tx, sql).await?, self.rows).map(|()| Vec::new());
        }
        let select = commas(returning.iter().map(|column| column.as_text(&format!("stored.{}", column.sql()))));
        let mut returned = self.values.fetch(tx, format!("{sql} RETURNING {N}, {select}")).await?;
        require_all(returned.len() as u64, self.rows)?;
        returned.sort_by_cached_key(|row| super::values::number(row).ok());
        returned.iter().map(|row| line_of(row, 1)).collect()
    }

    pub async fn delete(self, tx: &mut Tx, table: &Table) -> Result<()> {
        let (table, values, conditions) = (table.relation.only(), self.values.sql(), all(&self.conditions));
        let sql = format!("DELETE FROM {table} stored USING {values} given WHERE {conditions}");
        require_all(self.values.execute(tx, sql).await?, self.rows)
    }
}

/// Deletes whole rows, whose last cells are their address, if nobody has changed them.
pub async fn delete_whole_rows(tx: &mut Tx, table: &Table, columns: &[Column], rows: &[&[&str]]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    guard_whole_rows(table, columns, rows)?.delete(tx, table).await
}

pub fn guard_whole_rows(table: &Table, columns: &[Column], rows: &[&[&str]]) -> Result<Guard> {
    // Without its key, a partitioned table would be searched in every partition.
    let key = table.primary_key().filter(|_| table.relation.partitioned).map_or(&[][..], |key| &key.columns);
    let guards = |column: &Column| table.column(&column.name).is_none() || key.contains(&column.name);
    let at: Vec<usize> = (0..columns.len()).filter(|&n| guards(&columns[n])).collect();
    Guard::new(table, &at.iter().map(|&n| &columns[n]).collect::<Vec<_>>(), rows, |row, n| row[at[n]])
}

/// Runs a target's own SQL with the primary keys of `cells` as `$1`.
pub async fn run_hook<'a>(tx: &mut Tx, sql: &str, key: &Column, cells: impl Iterator<Item = &'a str>) -> Result<()> {
    static KEYS: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new(r"'[^']*'|\$1\b").expect("the pattern is valid"));
    let typed = |found: &regex::Captures| match &found[0] {
        "$1" => format!("($1::{}[])", key.sql_type),
        string => string.to_owned(),
    };
    let mut values = Values::new(0);
    values.add(key.sql(), key, cells)?;
    values.execute(tx, KEYS.replace_all(sql, typed).into_owned()).await.map(drop)
}
