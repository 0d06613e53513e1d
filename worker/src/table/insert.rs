//! Adds rows in the quickest way that the table allows. It fails with [`super::change::Missed`] unless all are added.

use anyhow::Result;
use rowlift_shared::catalog::{Column, Table};
use rowlift_shared::db::Tx;
use rowlift_shared::sql::commas;

use super::binary;
use super::change::require_all;
use super::find::printed;
use super::values::{Values, line_of};
use crate::cores::Cores;

/// Rows this short fill `COPY`'s buffer by number, and it then costs more than it saves.
const SHORT_ROW_BYTES: usize = 80;

pub struct Insert<'a> {
    pub table: &'a Table,
    pub columns: &'a [&'a Column],
    pub returning: &'a [&'a Column],
    /// The transaction has made sure that the columns still have these types.
    pub types_are_verified: bool,
    pub cores: &'a Cores,
}

impl Insert<'_> {
    /// Gives a line of the `returning` columns for each row, if there are any.
    pub async fn run<'a, R>(
        &self,
        tx: &mut Tx,
        rows: &'a [R],
        cell: impl Fn(&'a R, usize) -> &'a str,
    ) -> Result<Vec<String>> {
        let Insert { table, columns, returning, .. } = *self;
        let (name, names) = (&table.relation.sql, commas(columns.iter().map(|column| column.sql())));
        // `COPY` is faster, but returns nothing.
        if returning.is_empty() && !columns.is_empty() && table.takes_copy() {
            let (options, data) = self.to_copy(rows, cell);
            let mut copy =
                tx.ready().await?.copy_in_raw(&format!("COPY {name} ({names}) FROM STDIN {options}")).await?;
            let _core = self.cores.take().await;
            copy.send(data).await?;
            return require_all(copy.finish().await?, rows.len()).map(|()| Vec::new());
        }
        let mut values = Values::of(columns, rows, cell)?;
        if !columns.is_empty() {
            values.drop_numbers();
        }
        let list = if columns.is_empty() { String::new() } else { format!("({names}) OVERRIDING SYSTEM VALUE") };
        // Rows are inserted, and returned, in the order in which the arrays hold them.
        let sql = format!("INSERT INTO {name} {list} SELECT {names} FROM {} given", values.sql());
        tx.ready().await?;
        let _core = self.cores.take().await;
        if returning.is_empty() {
            return require_all(values.execute(tx, sql).await?, rows.len()).map(|()| Vec::new());
        }
        let select = commas(printed(returning.iter().copied()));
        let returned = values.fetch(tx, format!("{sql} RETURNING {select}")).await?;
        require_all(returned.len() as u64, rows.len())?;
        returned.iter().map(|row| line_of(row, 0)).collect()
    }

    /// The end of the `COPY` statement, and its data.
    fn to_copy<'a, R>(&self, rows: &'a [R], cell: impl Fn(&'a R, usize) -> &'a str) -> (String, Vec<u8>) {
        // `COPY` buffers up to 1,000 rows or 64 KB of text, at a cost that grows with the square of their number and
        // comes again with every check of a foreign key. It does without for a volatile condition.
        const UNBUFFERED: &str = "WHERE pg_catalog.random() < 2";
        if self.types_are_verified
            && self.table.takes_binary
            && let Some(data) = binary::copy_data(self.columns, rows, &cell)
        {
            return (format!("(FORMAT binary) {UNBUFFERED}"), data);
        }
        let width = self.columns.len();
        let mut data = Vec::with_capacity(rows.len() * width * 16);
        for row in rows {
            for n in 0..width {
                data.extend_from_slice(cell(row, n).as_bytes());
                data.push(if n + 1 < width { b'\t' } else { b'\n' });
            }
        }
        let is_buffered = self.table.foreign_keys.is_empty() && data.len() >= rows.len() * SHORT_ROW_BYTES;
        (if is_buffered { String::new() } else { UNBUFFERED.into() }, data)
    }
}
