//! Bytes that are equal when a unique index says that two rows are, and that sort much as the index does.

use anyhow::Result;
use rowlift_rows::kind::Kind;
use rowlift_rows::line;
use rowlift_shared::catalog::{Column, Index, IndexPart};
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::Part;
use rowlift_shared::sql::commas;
use xxhash_rust::xxh3::xxh3_128;

use crate::table::attempt::{self, Halving};
use crate::table::values::{N, line_of};
use crate::unit::UNKNOWN;
use crate::write::probe::index_values;
use crate::write::same::{has_decimals, plain, with_plain_numbers};

/// A sort holds a key for each of its runs, so a digest stands for the rest of a longer one. An index holds none that
/// long, unless it compresses well.
const LONGEST_KEY: usize = 4 << 10;

#[derive(Clone)]
pub struct Keys {
    pieces: Vec<Piece>,
    /// The parts whose equality only PostgreSQL knows, as text. Rust's lower-casing is not `lower()`.
    pub asked: Vec<String>,
    columns: Vec<String>,
}

#[derive(Clone)]
enum Piece {
    Integer(usize),
    Text(usize),
    Decimal(usize, Box<Column>),
    /// The next of `asked`.
    Asked,
    AskedJson,
}

impl Keys {
    pub fn new(part: &Part, index: &Index) -> Keys {
        let mut keys = Keys { pieces: Vec::new(), asked: Vec::new(), columns: index.columns.clone() };
        for index_part in &index.parts {
            let field = index_part.column.as_ref().and_then(|column| part.position(column));
            let is_citext = index_part.type_name == "citext"
                || index_part.type_name == "anyarray"
                    && field.is_some_and(|n| part.fields[n].column.type_name() == "citext");
            let is_bytewise = index_part.deterministic && !is_citext;
            let piece = match field
                .map(|n| (n, &part.fields[n].column))
                .filter(|(_, column)| is_bytewise && (column.is_native() || has_decimals(column)))
            {
                Some((n, column)) if matches!(column.kind(), Kind::Integer { .. }) => Piece::Integer(n),
                Some((n, column)) if has_decimals(column) => Piece::Decimal(n, column.clone().into()),
                Some((n, _)) => Piece::Text(n),
                None => {
                    keys.asked.push(comparable(index_part, is_citext));
                    if index_part.type_name == "jsonb" { Piece::AskedJson } else { Piece::Asked }
                }
            };
            keys.pieces.push(piece);
        }
        keys
    }

    /// A row outside a partial index's condition then has a NULL in its key.
    pub fn within_condition(mut self, index: &Index) -> Keys {
        if let Some(condition) = &index.condition {
            self.asked.push(format!("CASE WHEN {} THEN '' END", condition.sql));
            self.pieces.push(Piece::Asked);
            self.columns = index.all_columns();
        }
        self
    }

    /// For each row, a line of the `asked` parts, or [`UNKNOWN`] if one of them fails on it, as `code::integer` may.
    pub async fn ask(&self, tx: &mut Tx, part: &Part, rows: &[&str]) -> Result<Vec<String>> {
        let (mut halving, mut answers) = (Halving::of(rows.len()), Vec::with_capacity(rows.len()));
        while let Some(stretch) = halving.take() {
            attempt::begin_plain(tx);
            let answer = self.ask_together(tx, part, &rows[stretch.clone()]).await;
            match attempt::abandon(tx, answer)? {
                Ok(lines) => answers.extend(lines),
                Err(_) => answers.extend(halving.blame(stretch).map(|_| UNKNOWN.into())),
            }
        }
        Ok(answers)
    }

    async fn ask_together(&self, tx: &mut Tx, part: &Part, rows: &[&str]) -> Result<Vec<String>> {
        let given = index_values(part, &self.columns, rows, |row, n| line::nth(row, n))?;
        let sql =
            format!("SELECT {} FROM {} given ORDER BY {N}", commas(&self.asked), given.sql_with_computed(&part.table));
        given.fetch(tx, sql).await?.iter().map(|row| line_of(row, 0)).collect()
    }

    /// Replaces `key` by that of `row`, and says whether it has a NULL in it.
    pub fn write(&self, row: &str, asked: &str, key: &mut Vec<u8>) -> bool {
        key.clear();
        let (mut asked, mut has_null) = (line::cells(asked), false);
        for piece in &self.pieces {
            let cell = match piece {
                Piece::Integer(n) | Piece::Text(n) | Piece::Decimal(n, _) => line::cells(row).nth(*n),
                Piece::Asked | Piece::AskedJson => asked.next(),
            };
            let cell = cell.unwrap_or(line::NULL);
            has_null |= cell == line::NULL;
            match piece {
                Piece::Integer(_) if let Ok(number) = cell.parse::<i64>() => {
                    key.extend_from_slice(&(number ^ i64::MIN).to_be_bytes());
                }
                Piece::Decimal(_, column) => key.extend_from_slice(plain(column, cell).as_bytes()),
                Piece::AskedJson => key.extend_from_slice(with_plain_numbers(cell).as_bytes()),
                _ => key.extend_from_slice(cell.as_bytes()),
            }
            key.push(0);
        }
        if key.len() > LONGEST_KEY {
            let digest = xxh3_128(key);
            key.truncate(LONGEST_KEY);
            key.extend_from_slice(&digest.to_be_bytes());
        }
        has_null
    }
}

fn comparable(part: &IndexPart, is_citext: bool) -> String {
    let value = part.collated();
    match part.type_name.as_str() {
        _ if is_citext => format!("lower({value}::text COLLATE \"default\")"),
        // Such a collation has no canonical spelling, but equal texts have equal hashes.
        _ if !part.deterministic => {
            format!("hashtextextended({value}::text, 1) || ' ' || hashtextextended({value}::text, 2)")
        }
        "numeric" => format!("trim_scale({value})::text"),
        "interval" => format!("justify_interval({value})::text"),
        _ => format!("{value}::text"),
    }
}
