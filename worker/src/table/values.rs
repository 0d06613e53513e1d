//! Rows of cells as a relation that a statement can select from.

use anyhow::{Context, Result, anyhow};
use rowlift_rows::line;
use rowlift_shared::catalog::{Column, Table};
use rowlift_shared::db::Tx;
use rowlift_shared::sql::commas;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::{Arguments, AssertSqlSafe, Row};

use super::binary::{Array, Form};
use crate::unit::is_known;

/// The column that numbers the rows from 0. No table has one of this name.
pub const N: &str = "\"rowlift n\"";

/// Built column by column. A cell that is not known becomes NULL.
pub struct Values {
    /// How many rows [`N`] counts, if it is wanted.
    numbered: Option<usize>,
    /// The name of each column, and its typed value.
    columns: Vec<(String, String)>,
    arguments: PgArguments,
}

impl Values {
    pub fn new(rows: usize) -> Values {
        Values { numbered: Some(rows), columns: Vec::new(), arguments: PgArguments::default() }
    }

    /// `cell(row, n)` is the cell of the `n`th of `columns`.
    pub fn of<'a, R>(columns: &[&Column], rows: &'a [R], cell: impl Fn(&'a R, usize) -> &'a str) -> Result<Values> {
        let mut values = Values::new(rows.len());
        for (n, column) in columns.iter().enumerate() {
            values.add(column.sql(), column, rows.iter().map(|row| cell(row, n)))?;
        }
        Ok(values)
    }

    pub fn add<'a>(&mut self, name: String, column: &Column, cells: impl Iterator<Item = &'a str>) -> Result<()> {
        let cells = Vec::from_iter(cells.map(|cell| if is_known(cell) { cell } else { line::NULL }));
        let array = Form::of(column).and_then(|form| Array::of(form, &cells)).or_else(|| Array::of(Form::Text, &cells));
        self.arguments.add(array.context("a cell is too long")?).map_err(|error| anyhow!(error))?;
        self.columns.push((name, column.typed(&format!("c{}", self.columns.len() + 1))));
        Ok(())
    }

    /// Leaves [`N`] out. PostgreSQL would make it whether or not a statement uses it.
    pub fn drop_numbers(&mut self) {
        self.numbered = None;
    }

    /// The array that was added last.
    pub fn last_parameter(&self) -> String {
        format!("${}", self.columns.len())
    }

    /// In parentheses, for a `FROM` clause.
    pub fn sql(&self) -> String {
        // `unnest` in the select list streams, where one in `FROM` would copy each array first.
        let arrays = (1..=self.columns.len()).map(|n| format!("unnest(${n}) AS c{n}"));
        let numbers = self.numbered.map(|rows| format!("generate_series(0, {}) AS {N}", rows as i64 - 1));
        let typed = self.columns.iter().map(|(name, value)| format!("{value} AS {name}"));
        let select = commas(self.numbered.map(|_| N.to_owned()).into_iter().chain(typed));
        format!("(SELECT {select} FROM (SELECT {}) cells)", commas(numbers.into_iter().chain(arrays)))
    }

    /// The same, with each computed column of `table` whose inputs are here.
    pub fn sql_with_computed(&self, table: &Table) -> String {
        let has =
            |input: &String| table.column(input).is_some_and(|input| self.columns.iter().any(|c| c.0 == input.sql()));
        let computed = table.columns.iter().filter_map(|column| {
            let computed = column.computed.as_ref().filter(|computed| computed.columns.iter().all(has))?;
            Some(format!("{} AS {}", column.typed(&computed.sql), column.sql()))
        });
        match commas(computed) {
            none if none.is_empty() => self.sql(),
            computed => format!("(SELECT *, {computed} FROM {} given)", self.sql()),
        }
    }

    // Not persistent: only then does sqlx parse the statement again after it has looked up `tid` or `xid`.
    pub async fn fetch(self, tx: &mut Tx, sql: String) -> Result<Vec<PgRow>> {
        Ok(sqlx::query_with(AssertSqlSafe(sql), self.arguments).persistent(false).fetch_all(tx.ready().await?).await?)
    }

    /// Gives the number of rows affected.
    pub async fn execute(self, tx: &mut Tx, sql: String) -> Result<u64> {
        Ok(sqlx::query_with(AssertSqlSafe(sql), self.arguments)
            .persistent(false)
            .execute(tx.ready().await?)
            .await?
            .rows_affected())
    }
}

/// The number of the given row that a result row starts with.
pub fn number(row: &PgRow) -> Result<usize> {
    Ok(row.try_get::<i32, _>(0)? as usize)
}

/// A result row's text columns, from the one at `start`, as a line.
pub fn line_of(row: &PgRow, start: usize) -> Result<String> {
    let mut cells = String::with_capacity(128);
    for column in start..row.len() {
        line::push(&mut cells, &line::cell(row.try_get_unchecked(column)?));
    }
    Ok(cells)
}
