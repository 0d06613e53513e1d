//! Updates and deletes. Each fails with [`Missed`] unless it affected every row that it was given.

use anyhow::Result;
use rowlift_shared::catalog::{Column, Index, Table};
use rowlift_shared::db::Tx;
use rowlift_shared::sql::{all, commas};

use super::find::key_match;
use super::values::{N, Values, line_of};

/// A row had moved, row security hid it, or a trigger swallowed the write.
#[derive(Debug, thiserror::Error)]
#[error("a statement did not reach all of its rows")]
pub struct Missed;

pub(super) fn require_all(affected: u64, rows: usize) -> Result<()> {
    if affected == rows as u64 { Ok(()) } else { Err(Missed.into()) }
}

/// Stored rows as they were read. A statement reaches one only if nobody has changed it since.
pub struct Guard {
    values: Values,
    rows: usize,
    /// The select list that the conditions know as `given`.
    given: Vec<String>,
    conditions: Vec<String>,
    /// Assignments that change nothing.
    restated: Vec<String>,
}

impl Guard {
    /// By `key` and `xmin`; `columns` are those of both.
    pub fn by_key<'a, R>(
        key: &Index,
        columns: &[&Column],
        rows: &'a [R],
        cell: impl Fn(&'a R, usize) -> &'a str,
    ) -> Result<Guard> {
        let mut guard = Guard::matching(key, Values::of(columns, rows, cell)?, rows.len());
        guard.given.push("xmin AS \"rowlift xmin\"".into());
        guard.conditions.push("stored.xmin = given.\"rowlift xmin\"".into());
        Ok(guard)
    }

    fn matching(index: &Index, values: Values, rows: usize) -> Guard {
        let (given, conditions) = key_match(index);
        Guard { values, rows, given, conditions, restated: Vec::new() }
    }

    /// Goes to the rows by their `ctid`, which must be the last of the columns. The key is still tested, as rewriting
    /// a table gives an address to another row, and each partition has the same addresses.
    pub fn through_address(mut self, table: &Table, key: &Index) -> Guard {
        // Fetched one by one, each row would cost a system call. The subquery spares the planner a look at each address.
        let addresses = format!("{}::tid[]", self.values.last_parameter());
        let (addresses, hashed) = match table.relation.partitioned {
            // Every partition goes through all of them, and only the key tells its rows from those of the others.
            true => (format!("ARRAY(SELECT DISTINCT unnest({addresses}))"), key.parts.len()),
            false => (format!("(SELECT {addresses})::tid[]"), 0),
        };
        // In this form a condition cannot lead the planner to an index.
        let tested = format!("({}) IS TRUE", all(self.conditions.split_off(hashed)));
        let by_address = [format!("stored.ctid = ANY ({addresses})"), "stored.ctid = given.\"rowlift ctid\"".into()];
        self.conditions.extend(by_address.into_iter().chain([tested]));
        self.given.push("ctid AS \"rowlift ctid\"".into());
        self
    }

    /// Has an update set these columns to what they hold.
    pub fn restating<'a>(self, columns: impl Iterator<Item = &'a Column>) -> Guard {
        Guard { restated: columns.map(|column| format!("{0} = stored.{0}", column.sql())).collect(), ..self }
    }

    /// By plain equality of `columns`, for rows that this transaction has locked or just read.
    pub fn new<'a, R>(columns: &[&Column], rows: &'a [R], cell: impl Fn(&'a R, usize) -> &'a str) -> Result<Guard> {
        let equality = Index::of_columns(columns.iter().map(|column| column.name.clone()).collect());
        Ok(Guard::matching(&equality, Values::of(columns, rows, cell)?, rows.len()))
    }

    fn source(&self, table: &Table) -> String {
        format!("(SELECT {} FROM {} given) given", commas(&self.given), self.values.sql_with_computed(table))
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
        let mut assignments = std::mem::take(&mut self.restated);
        for (n, column) in columns.iter().enumerate() {
            let name = format!("\"rowlift new {n}\"");
            self.values.add(name.clone(), column, rows.iter().map(|row| cell(row, n)))?;
            assignments.push(format!("{} = given.{name}", column.sql()));
            self.given.push(name);
        }
        if returning.is_empty() {
            self.values.drop_numbers();
        } else {
            self.given.push(N.into());
        }
        let (name, source, conditions) = (table.relation.only(), self.source(table), all(&self.conditions));
        let sql = format!("UPDATE {name} stored SET {} FROM {source} WHERE {conditions}", commas(assignments));
        if returning.is_empty() {
            return require_all(self.values.execute(tx, sql).await?, self.rows).map(|()| Vec::new());
        }
        let select = commas(returning.iter().map(|column| column.as_text(&format!("stored.{}", column.sql()))));
        let mut returned = self.values.fetch(tx, format!("{sql} RETURNING {N}, {select}")).await?;
        require_all(returned.len() as u64, self.rows)?;
        returned.sort_by_cached_key(|row| super::values::number(row).ok());
        returned.iter().map(|row| line_of(row, 1)).collect()
    }

    pub async fn delete(mut self, tx: &mut Tx, table: &Table) -> Result<()> {
        self.values.drop_numbers();
        let (name, source, conditions) = (table.relation.only(), self.source(table), all(&self.conditions));
        let sql = format!("DELETE FROM {name} stored USING {source} WHERE {conditions}");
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
    Guard::new(&at.iter().map(|&n| &columns[n]).collect::<Vec<_>>(), rows, |row, n| row[at[n]])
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
