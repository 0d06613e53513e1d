//! The recipe: a target's rules, a file's columns and an import's options, frozen into what the jobs follow.

mod build;
mod key;
pub mod mapping;

use std::collections::HashMap;

use anyhow::Result;
use rowlift_rows::kind::Kind;
use rowlift_rows::rules::Rules;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, Row};

pub(crate) use self::build::read_set;
pub use self::build::{Occurrence, build};
use crate::catalog::{self, Column, Index, Reference, Relation, Table};
use crate::db::Tx;
use crate::lookup::Lookup;
use crate::options::{Blank, Mode, Options};
use crate::refuse;
use crate::sql::literal;
use crate::target::{Hash, Target};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub target: Target,
    /// The user's, then the target's presets, then what a rejects file inherits.
    pub options: Options,
    /// The table, or a document's header.
    pub main: Part,
    pub lines: Option<Lines>,
    /// None in an append of plain rows.
    pub key: Option<Index>,
    /// How an undo finds a row again.
    pub identity: Index,
    /// The time zone in which the table's defaults and triggers run.
    pub zone: String,
    /// They are also used to reading `01/02/2024` as 1 February.
    #[serde(default)]
    pub puts_day_first: bool,
    /// This and `notes` are stored with the plan.
    #[serde(skip)]
    pub ignored_columns: Vec<String>,
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lines {
    pub part: Part,
    /// From the lines to the header.
    pub link: Reference,
}

/// One table's share of a row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub table: Table,
    /// First the `given` ones, then those that rowlift supplies or needs to see.
    pub fields: Vec<Field>,
    /// How many fields the file or `--set` fills. A file's row has these cells; a stored row has one for each field.
    pub given: usize,
    /// See [`Table::shape_query`].
    pub shape: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Its name in messages and options.
    pub name: String,
    pub column: Column,
    pub source: Source,
    /// How the file's cells are read.
    pub kind: Kind,
    pub rules: Rules,
    pub lookup: Option<Lookup>,
    pub hash: Option<Hash>,
    /// A blank is rejected even where there is a stored value to keep.
    pub always_required: bool,
    /// What a new row gets for a blank.
    pub fill: Fill,
    /// `fill` is also written whenever the row changes.
    pub stamps_changes: bool,
    pub is_key: bool,
    /// The key is made from a part of it, such as a member of its JSON or the day of its time.
    #[serde(default)]
    pub exceeds_key: bool,
    /// A row that would change it is rejected.
    pub frozen: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    /// The file's column at this position.
    File(usize),
    /// This cell, from `--set`.
    Set(String),
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fill {
    /// The row is rejected.
    Required,
    /// The cell that the table would fill in: its constant default, or NULL.
    Known(String),
    /// A default that only the database can work out.
    Varying,
    /// A cell that rowlift supplies.
    Supplied(String),
    NewUuid,
    LineNumber,
}

impl Field {
    /// A column that is only read.
    pub fn observing(column: &Column) -> Field {
        Field {
            name: column.name.clone(),
            column: column.clone(),
            source: Source::None,
            kind: column.kind(),
            rules: Rules::default(),
            lookup: None,
            hash: None,
            always_required: false,
            fill: build::default_of(column),
            stamps_changes: false,
            is_key: false,
            exceeds_key: false,
            frozen: false,
        }
    }

    /// In rows with equal keys, it differs at most in spelling.
    pub fn is_only_key(&self) -> bool {
        self.is_key && !self.exceeds_key
    }

    pub fn is_supplied(&self) -> bool {
        matches!(self.fill, Fill::Supplied(_) | Fill::NewUuid | Fill::LineNumber)
    }

    /// It has the empty text in place of NULL.
    pub fn is_empty_when_blank(&self) -> bool {
        matches!(&self.fill, Fill::Supplied(cell) if cell.is_empty())
    }
}

impl Part {
    pub fn given(&self) -> &[Field] {
        &self.fields[..self.given]
    }

    pub fn position(&self, column: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.column.name == column)
    }

    /// The fields behind these columns, computed ones included, if all of them are fields.
    pub fn positions(&self, columns: &[String]) -> Option<Vec<usize>> {
        self.table.inputs_of(columns).iter().map(|column| self.position(column)).collect()
    }

    /// The file and `--set` give all that `index` is made from.
    pub fn gives(&self, index: &Index) -> bool {
        self.positions(&index.columns).is_some_and(|fields| fields.iter().all(|&n| n < self.given))
    }

    pub fn shape_query(&self) -> String {
        self.table.shape_query(self.fields.iter().map(|field| field.column.name.as_str()))
    }

    /// The table was described without a lock, so the shape, which takes one, may be that of other types.
    async fn read_shape(&mut self, tx: &mut Tx) -> Result<()> {
        let Relation { sql, name, .. } = &self.table.relation;
        let script = format!(
            "{}; SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = to_regclass({})",
            self.shape_query(),
            literal(sql)
        );
        let rows = tx.script(&script).await?;
        let types = rows[1..].iter().map(FromRow::from_row).collect::<Result<HashMap<String, String>, _>>()?;
        let mut used = self.fields.iter().filter_map(|field| self.table.column(&field.column.name));
        if used.any(|column| types.get(&column.name) != Some(&column.declared_type)) {
            refuse!("the table {name} was altered just as the import began; try again");
        }
        self.shape = rows[0].try_get(0)?;
        Ok(())
    }

    /// Takes a new shape if the table is as it was described, and says whether it is. A concurrent `REINDEX` changes
    /// only the shape.
    pub async fn renew_shape(&mut self, tx: &mut Tx) -> Result<bool> {
        let shape: String = tx.value(&self.shape_query()).await?;
        let described = |mut table: Table| {
            table.indexes.sort_by(|a, b| a.names.cmp(&b.names));
            serde_json::to_value(table)
        };
        let name = &self.table.relation.name;
        let is_same = catalog::exists(tx, name).await?
            && described(Table::named(tx, name).await?)? == described(self.table.clone())?;
        if is_same {
            self.shape = shape;
        }
        Ok(is_same)
    }

    /// Takes in constraints and triggers as they are now. The columns must be as they were, as the prepared rows
    /// were made for them.
    async fn refresh(&mut self, tx: &mut Tx) -> Result<()> {
        let table = Table::named(tx, &self.table.relation.name).await?;
        let name = &table.relation.name;
        for Column { name: column, sql_type, .. } in self.fields.iter().map(|field| &field.column) {
            if self.table.column(column).is_some() && table.column(column).is_none_or(|now| now.sql_type != *sql_type) {
                refuse!(
                    "{name} was altered: its column {column} is no longer {sql_type}; \
                     restore that and resume, or import the file again"
                );
            }
        }
        self.table = table;
        self.read_shape(tx).await
    }
}

impl Lines {
    /// The unique indexes in which a line of the file can clash with one of another document.
    pub fn unique_across_documents(&self) -> impl Iterator<Item = &Index> {
        let is_given = |column: &String| self.part.position(column).is_some_and(|n| n < self.part.given);
        let indexes = self.part.table.indexes.iter();
        indexes.filter(move |index| index.columns.iter().any(is_given) && !self.link.is_within(index))
    }
}

impl Recipe {
    pub fn mode(&self) -> Mode {
        self.options.mode.unwrap_or_default()
    }

    /// Statements that give the table's own SQL the settings that it is used to. Dates are printed as before.
    pub fn usual_settings(&self) -> String {
        let order = if self.puts_day_first { "; SET LOCAL DateStyle = 'ISO, DMY'" } else { "" };
        format!("SET LOCAL TimeZone = {}{order}", literal(&self.zone))
    }

    pub fn clears_blanks(&self) -> bool {
        self.options.blank == Some(Blank::Clear)
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        [&self.main].into_iter().chain(self.lines.as_ref().map(|lines| &lines.part))
    }

    pub fn writes_to(&self, table: &Relation) -> bool {
        self.parts().any(|part| part.table.relation.sql == table.sql)
    }

    /// The fields that a row of the file fills: the header's, then the line's.
    pub fn given(&self) -> impl Iterator<Item = &Field> {
        self.parts().flat_map(Part::given)
    }

    /// The index by which rows are matched with stored ones.
    pub fn matching_key(&self) -> Option<&Index> {
        self.key.as_ref().filter(|_| self.mode() != Mode::Append)
    }

    /// The table has no key that every row has, so an undo looks for a row where it was put.
    pub fn finds_rows_by_address(&self) -> bool {
        self.identity.names.is_empty()
    }

    /// The stored columns behind [`Recipe::identity`].
    pub fn identity_columns(&self) -> Vec<String> {
        self.main.table.inputs_of(&self.identity.columns)
    }

    /// Something other than rowlift may change a row as it is written.
    pub fn has_side_effects(&self) -> bool {
        self.parts().any(|part| part.table.has_triggers || part.table.has_rules) || self.target.after_create.is_some()
    }

    /// Created rows go into the outbox. Stored ones must reach a chunk too, which takes over what is owed for them.
    pub fn notifies(&self) -> bool {
        self.target.notify.is_some() && !self.options.is_check()
    }

    /// Takes the target's own SQL as it is `today`, if it still has any. An `after_create` can only be mended: all rows have it or none.
    pub fn renew_hooks(&mut self, today: Option<&Target>) {
        if let Some(today) = today {
            self.target.before_undo = today.before_undo.clone().or(self.target.before_undo.take());
            let after_create = self.target.after_create.as_mut().zip(today.after_create.as_ref());
            after_create.into_iter().for_each(|(own, today)| own.clone_from(today));
        }
    }

    /// For a resume, after whatever stopped the import has been mended.
    pub async fn refresh(&mut self, tx: &mut Tx) -> Result<()> {
        self.main.refresh(tx).await?;
        if let Some(lines) = &mut self.lines {
            lines.part.refresh(tx).await?;
        }
        let table = &self.main.table;
        let stands =
            |key: &Index| table.indexes.iter().any(|now| now.parts == key.parts && now.condition == key.condition);
        if let Some(key) = self.matching_key().filter(|key| !stands(key)) {
            let (name, key) = (&table.relation.name, key.columns.join(", "));
            refuse!("{name} was altered: its unique index on {key} is gone; restore it and resume");
        }
        Ok(())
    }
}
