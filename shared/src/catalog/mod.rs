//! What PostgreSQL's catalog says about a table.

mod column;
mod grants;
mod names;

use anyhow::Result;
use rowlift_rows::line;
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use sqlx::types::Json;

pub use self::column::{Column, ColumnDefault};
pub use self::grants::Grant;
pub use self::names::{exists, importable_tables, name_for_new};
use crate::db::Tx;
use crate::sql::{all, commas, ident, literal};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub relation: Relation,
    /// Tells it from another table that has taken its name.
    #[serde(default)]
    pub oid: u32,
    pub has_rules: bool,
    pub has_triggers: bool,
    pub triggers_before_insert: bool,
    pub triggers_before_update: bool,
    pub has_exclusions: bool,
    /// What becomes of a row may depend on the rows before it, in a way that the plan cannot settle: a trigger or a
    /// default reads the table or updates rows, or a partition has a unique index of its own.
    #[serde(default)]
    pub depends_on_order: bool,
    /// A partition has constraints beyond the table's.
    #[serde(default)]
    pub has_partition_constraints: bool,
    /// A binary `COPY` needs every column's type to have a binary form, even if it writes none of them.
    #[serde(default)]
    pub takes_binary: bool,
    pub has_deferrables: bool,
    pub columns: Vec<Column>,
    /// The unique ones, the primary key first.
    pub indexes: Vec<Index>,
    pub checks: Vec<Check>,
    /// Holds for a row that some partition takes.
    pub partitioning: Option<Expression>,
    pub foreign_keys: Vec<Reference>,
    pub referrers: Vec<Reference>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relation {
    /// Qualified and quoted.
    pub sql: String,
    /// As a user would spell it.
    pub name: String,
    pub partitioned: bool,
    pub row_security: bool,
    pub readable: bool,
}

#[derive(Clone, Copy)]
pub struct Size {
    /// An estimate, and zero only if the table has no pages.
    pub rows: u64,
    /// Of its largest partition.
    pub pages: u32,
}

/// SQL over a row's columns, which it names without a qualifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expression {
    pub sql: String,
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    /// `NOT VALID`: a stored row may break it, and can then not be updated in any column.
    #[serde(default)]
    pub spares_older_rows: bool,
    #[serde(flatten)]
    pub condition: Expression,
}

/// A foreign key, seen from the table that holds `columns`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reference {
    pub name: String,
    pub columns: Vec<String>,
    pub other: Relation,
    pub other_columns: Vec<String>,
    /// Deleting a row that is referred to deletes or changes the rows that refer to it.
    pub cascades: bool,
    /// Changing a value that is referred to changes the rows that refer to it.
    pub follows: bool,
    /// It does so by taking their reference away.
    #[serde(default)]
    pub clears: bool,
    /// `MATCH FULL`: its columns are blank all together or not at all.
    #[serde(default)]
    pub matches_fully: bool,
    /// `NOT ENFORCED`: it refuses nothing.
    #[serde(default)]
    pub is_unenforced: bool,
    /// Of one of `foreign_keys`: the operators by which two rows refer to the same, where they are known.
    #[serde(default)]
    pub equals: Vec<String>,
    /// SQL that holds where the row `referring` refers to the row `referred`.
    #[serde(default)]
    comparison: Option<String>,
    pub deferrable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// Its own name and those of its partitions.
    pub names: Vec<String>,
    pub primary: bool,
    pub nulls_equal: bool,
    /// The columns that its parts are made from.
    pub columns: Vec<String>,
    pub parts: Vec<IndexPart>,
    pub condition: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexPart {
    pub sql: String,
    /// None for an expression.
    pub column: Option<String>,
    pub type_name: String,
    pub collation: Option<String>,
    pub deterministic: bool,
    pub equals: String,
}

impl Relation {
    /// For a `FROM` clause. Unique indexes and foreign keys do not reach the tables that inherit from one.
    pub fn only(&self) -> String {
        if self.partitioned { self.sql.clone() } else { format!("ONLY {}", self.sql) }
    }

    pub fn is_fully_visible(&self) -> bool {
        self.readable && !self.row_security
    }
}

impl Reference {
    /// For one of `foreign_keys`: SQL that holds where the row `referring` has a row to refer to.
    pub fn finds_its_row(&self) -> String {
        let comparison = self.comparison(&self.columns, &self.other_columns);
        format!("EXISTS (SELECT FROM {} referred WHERE {comparison})", self.other.only())
    }

    /// For one of `referrers`: SQL that holds where a row `referring` that meets `condition` refers to `referred`.
    pub fn is_referred_to(&self, condition: &str) -> String {
        let comparison = self.comparison(&self.other_columns, &self.columns);
        format!("EXISTS (SELECT FROM {} referring WHERE {comparison} AND {condition})", self.other.only())
    }

    /// A recipe that an earlier release stored has only the columns.
    fn comparison(&self, referring: &[String], referred: &[String]) -> String {
        let equal = |(a, b): (&String, &String)| format!("referring.{} = referred.{}", ident(a), ident(b));
        self.comparison.clone().unwrap_or_else(|| all(referring.iter().zip(referred).map(equal)))
    }

    /// `index` has this key's columns as plain parts, so it compares only rows that refer to the same row.
    pub fn is_within(&self, index: &Index) -> bool {
        self.columns.iter().all(|column| index.parts.iter().any(|part| part.column.as_ref() == Some(column)))
    }
}

impl Index {
    /// Plain equality of these columns, with no index behind it.
    pub fn of_columns(columns: Vec<String>) -> Index {
        let part = |name: &String| IndexPart {
            sql: ident(name),
            column: Some(name.clone()),
            type_name: String::new(),
            collation: None,
            deterministic: true,
            equals: "=".into(),
        };
        Index { parts: columns.iter().map(part).collect(), columns, ..Index::default() }
    }

    /// Its columns and those of its condition.
    pub fn all_columns(&self) -> Vec<String> {
        self.columns.iter().chain(self.condition.iter().flat_map(|condition| &condition.columns)).cloned().collect()
    }
}

impl IndexPart {
    /// The part as the index compares it.
    pub fn collated(&self) -> String {
        match &self.collation {
            Some(collation) => format!("(({}) COLLATE {collation})", self.sql),
            None => format!("({})", self.sql),
        }
    }
}

impl Table {
    /// `name` is `[schema.]table`, as spelt and without quotes.
    pub async fn named(tx: &mut Tx, name: &str) -> Result<Table> {
        let oid = names::find(tx, name).await?;
        let query = include_str!("table.sql").replace("$1", &format!("'{}'::oid", oid.0));
        let Json(mut table): Json<Table> = tx.value(&query).await?;
        table.evaluate_defaults(tx).await?;
        Ok(table)
    }

    /// The table `name`, or the one that it is a partition of, qualified and quoted.
    pub async fn root_of(tx: &mut Tx, name: &str) -> Result<String> {
        let oid = names::find(tx, name).await?.0;
        let query = format!(
            "SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class
             WHERE oid = coalesce(pg_partition_root('{oid}'), '{oid}')"
        );
        tx.value(&query).await
    }

    /// Turns each constant default from an expression into its cell.
    async fn evaluate_defaults(&mut self, tx: &mut Tx) -> Result<()> {
        let mut constants = Vec::new();
        for column in &mut self.columns {
            if let Some(ColumnDefault::Constant(sql)) = &column.default {
                constants.push((column.as_text(&format!("({sql})::{}", column.sql_type)), column));
            }
        }
        if constants.is_empty() {
            return Ok(());
        }
        let select = format!("SELECT to_json(ARRAY[{}])", commas(constants.iter().map(|(sql, _)| sql)));
        let Json::<Vec<Option<String>>>(values) = tx.value(&select).await?;
        for ((_, column), value) in constants.into_iter().zip(values) {
            column.default = value.map(|value| ColumnDefault::Constant(line::cell(Some(&value)).into()));
        }
        Ok(())
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// Every column that a row stores and the role may read, then the row's address.
    pub fn whole_row(&self) -> Vec<Column> {
        let stored = self.columns.iter().filter(|column| column.readable && column.computed.is_none());
        stored.cloned().chain(Column::address()).collect()
    }

    pub fn primary_key(&self) -> Option<&Index> {
        self.indexes.first().filter(|index| index.primary)
    }

    /// `COPY` ignores rules, and is not allowed under row security.
    pub fn takes_copy(&self) -> bool {
        !self.has_rules && !self.relation.row_security
    }

    /// A column that an insert leaves out holds its default.
    pub fn keeps_defaults(&self) -> bool {
        !self.triggers_before_insert && !self.has_rules
    }

    pub fn is_indexed(&self, column: &Column) -> bool {
        column.in_plain_index || self.is_unique(column)
    }

    /// A unique index is made from it, alone or not.
    pub fn is_unique(&self, column: &Column) -> bool {
        self.indexes.iter().any(|index| index.columns.contains(&column.name))
    }

    /// How many it has, if it has a unique index.
    pub fn partitions(&self) -> usize {
        self.indexes.first().map_or(0, |index| index.names.len().saturating_sub(1))
    }

    /// Every row is in `index`, under a value of its own.
    pub fn identifies_rows(&self, index: &Index) -> bool {
        let is_filled = |name: &String| self.column(name).is_some_and(|column| column.not_null && column.readable);
        index.condition.is_none() && !index.columns.is_empty() && index.columns.iter().all(is_filled)
    }

    /// These columns, each computed one replaced by those that it is computed from.
    pub fn inputs_of(&self, names: &[String]) -> Vec<String> {
        let mut inputs = Vec::new();
        for name in names {
            let computed = self.column(name).and_then(|column| column.computed.as_ref());
            for input in computed.map_or(std::slice::from_ref(name), |computed| &computed.columns) {
                if !inputs.contains(input) {
                    inputs.push(input.clone());
                }
            }
        }
        inputs
    }

    /// A query whose one value changes when the table is altered in a way that concerns `columns`.
    pub fn shape_query<'a>(&self, columns: impl Iterator<Item = &'a str>) -> String {
        format!(
            "SELECT rowlift.shape({}, ARRAY[{}]::text[])",
            literal(&self.relation.sql),
            commas(columns.map(literal))
        )
    }

    pub async fn size(&self, tx: &mut Tx) -> Result<Size> {
        let table = format!("{}::regclass", literal(&self.relation.sql));
        let estimate = format!(
            "SELECT coalesce(sum(ceil(pages * CASE WHEN reltuples > 0 AND relpages > 0 THEN reltuples / relpages ELSE 60 END)), 0)::bigint,
                coalesce(max(pages), 0)
            FROM (SELECT pg_relation_size(oid) / 8192 AS pages, reltuples, relpages FROM pg_class
                  WHERE oid IN (SELECT {table} UNION SELECT relid FROM pg_partition_tree({table})) OFFSET 0) parts"
        );
        let (rows, pages): (i64, i64) = FromRow::from_row(&tx.script(&estimate).await?[0])?;
        Ok(Size { rows: rows as u64, pages: pages as u32 })
    }
}
