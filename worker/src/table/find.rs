//! Reads stored rows.

use anyhow::Result;
use rowlift_shared::catalog::{Column, Index, Reference, Table};
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::Part;
use rowlift_shared::sql::{all, commas, ident};

use super::values::{N, Values, line_of, number};

#[derive(Clone, Copy, PartialEq)]
pub enum Lock {
    None,
    ToUpdate,
    ToDelete,
}

impl Lock {
    fn sql(self) -> &'static str {
        match self {
            Lock::None => "",
            Lock::ToUpdate => "FOR NO KEY UPDATE",
            Lock::ToDelete => "FOR UPDATE",
        }
    }
}

/// A select list that prints `columns` as `COPY` would.
pub fn printed<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Vec<String> {
    columns.into_iter().map(|column| column.as_text(&column.sql())).collect()
}

/// The same for a stored row of `part`.
pub fn printed_fields(part: &Part) -> Vec<String> {
    part.fields.iter().zip(copied_fields(part)).map(|(field, value)| field.column.as_text(&value)).collect()
}

/// The select list of a stored row of `part`, for `COPY` to print. A hash is never read.
pub fn copied_fields(part: &Part) -> Vec<String> {
    part.fields
        .iter()
        .map(|field| if field.hash.is_some() { "NULL::text".into() } else { field.column.sql() })
        .collect()
}

/// A select list for the given rows, and the conditions under which `index` finds a stored row equal to one of
/// `given`. An index's expressions name columns without a table, so each side needs a scope of its own.
pub fn key_match(index: &Index) -> (Vec<String>, Vec<String>) {
    let parts = || index.parts.iter().enumerate();
    let keys = parts().map(|(n, part)| format!("{} AS \"rowlift {n}\"", part.collated()));
    let equal = parts().map(|(n, part)| format!("{} {} given.\"rowlift {n}\"", part.collated(), part.equals));
    (keys.collect(), equal.chain(index.condition.iter().map(|condition| condition.sql.clone())).collect())
}

pub struct ByIndex<'a> {
    pub table: &'a Table,
    pub index: &'a Index,
    pub select: &'a [String],
    pub lock: Lock,
    /// The given rows are yet to enter the index: they must meet a partial one's condition, and may clash by NULLs.
    pub given_inside: bool,
}

impl ByIndex<'_> {
    /// The stored row that the index finds equal to each of `given`, by the given row's number.
    pub async fn find(&self, tx: &mut Tx, given: Values) -> Result<Vec<(usize, String)>> {
        let (keys, equal) = key_match(self.index);
        let condition = self.index.condition.as_ref().map(|condition| &condition.sql);
        let (select, table, lock) = (commas(self.select), self.table.relation.only(), self.lock.sql());
        // `OFFSET 0` keeps the planner from reading the whole table, whatever its statistics say.
        let search = |equal| format!("(SELECT {select} FROM {table} stored WHERE {} OFFSET 0 {lock})", all(equal));
        let sql = format!(
            "SELECT {N}, stored.* FROM (SELECT {N}, {keys} FROM {values} given WHERE {inside}) given,
             LATERAL ({searches}) stored",
            values = given.sql_with_computed(self.table),
            inside = all(condition.iter().filter(|_| self.given_inside)),
            searches = Vec::from_iter(self.with_nulls(equal).into_iter().map(search)).join(" UNION ALL "),
            keys = commas(keys),
        );
        given.fetch(tx, sql).await?.iter().map(|row| Ok((number(row)?, line_of(row, 1)?))).collect()
    }

    /// Under `NULLS NOT DISTINCT`, the conditions for each way in which parts can be NULL. With `OR` in their place,
    /// only the index's first part would be searched.
    fn with_nulls(&self, equal: Vec<String>) -> Vec<Vec<String>> {
        const MOST_PARTS: usize = 4;
        let is_filled = |name: &String| self.table.column(name).is_some_and(|column| column.not_null);
        let parts = self.index.parts.iter().enumerate().filter(|_| self.given_inside && self.index.nulls_equal);
        let mut ways = vec![equal];
        for (n, part) in parts.filter(|(_, part)| !part.column.as_ref().is_some_and(is_filled)).take(MOST_PARTS) {
            for mut way in ways.clone() {
                way[n] = format!("{} IS NULL AND given.\"rowlift {n}\" IS NULL", part.collated());
                ways.push(way);
            }
        }
        ways
    }
}

/// The rows of `table` whose `columns` equal those of each of `given`, in the order stored. The columns need no index.
/// Each is compared by its operator in `equals`, or else by `=`.
pub async fn by_columns(
    tx: &mut Tx,
    table: &Table,
    (columns, equals): (&[String], &[String]),
    select: &[Column],
    given: Values,
    lock: Lock,
) -> Result<Vec<(usize, String)>> {
    let equals = equals.iter().map(String::as_str).chain(std::iter::repeat("="));
    let equal = columns.iter().zip(equals).map(|(name, equals)| format!("stored.{0} {equals} given.{0}", ident(name)));
    let sql = format!(
        "SELECT {N}, {select} FROM {values} given JOIN {table} stored ON {equal} ORDER BY 1, stored.ctid {lock}",
        equal = all(equal),
        select = commas(select.iter().map(|column| column.as_text(&format!("stored.{}", column.sql())))),
        values = given.sql(),
        table = table.relation.only(),
        lock = if lock == Lock::None { "" } else { "FOR UPDATE OF stored" },
    );
    given.fetch(tx, sql).await?.iter().map(|row| Ok((number(row)?, line_of(row, 1)?))).collect()
}

/// Which of `rows` another row refers to, and why that keeps them. `rows` are whole rows with the cells of
/// `columns`. Only the foreign keys that `counts` picks do, and no reference among the rows.
pub async fn referred_to(
    tx: &mut Tx,
    table: &Table,
    columns: &[Column],
    rows: &[&[&str]],
    counts: impl Fn(&Reference) -> bool,
) -> Result<Vec<(usize, String)>> {
    let mut referred = Vec::new();
    for key in table.referrers.iter().filter(|key| counts(key) && !rows.is_empty()) {
        let other = &key.other.name;
        if key.cascades && !key.other.is_fully_visible() {
            let reason = format!("rows of {other} that this role cannot see may refer to it");
            return Ok((0..rows.len()).map(|n| (n, reason.clone())).collect());
        } else if !key.other.readable {
            // PostgreSQL will refuse to delete what is referred to.
            continue;
        }
        let is_own = key.other.sql == table.relation.sql;
        let mut needed = table.inputs_of(&key.columns);
        needed.extend(["ctid", "tableoid"].map(String::from).into_iter().filter(|_| is_own));
        let at: Vec<usize> = (0..columns.len()).filter(|&n| needed.contains(&columns[n].name)).collect();
        let given = Values::of(&at.iter().map(|&n| &columns[n]).collect::<Vec<_>>(), rows, |row, n| row[at[n]])?;
        let is_staying =
            "NOT EXISTS (SELECT FROM given g WHERE g.ctid = referring.ctid AND g.tableoid = referring.tableoid)";
        let sql = format!(
            "WITH given AS {} SELECT {N} FROM given referred WHERE {}",
            given.sql_with_computed(table),
            key.is_referred_to(if is_own { is_staying } else { "true" }),
        );
        for row in given.fetch(tx, sql).await? {
            referred.push((number(&row)?, format!("a row of {other} refers to it")));
        }
    }
    referred.sort_by_key(|(n, _)| *n);
    referred.dedup_by_key(|(n, _)| *n);
    Ok(referred)
}
