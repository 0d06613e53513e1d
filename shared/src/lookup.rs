//! From the names that files hold to the keys that tables hold.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};
use rowlift_rows::kind::Kind;
use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;

use crate::catalog::{self, Column, Relation, Table};
use crate::db::Tx;
use crate::error::{describe, from_postgres};
use crate::refuse;
use crate::sql::literal;

/// A `:name`, or a string, quoted name or cast in which a colon means something else.
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"'[^']*'|"[^"]*"|::|:([\p{L}_]\w*)"#).expect("the pattern is valid"));

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lookup {
    pub relation: Relation,
    /// What a cell is compared with.
    pub by: Column,
    /// What is stored.
    pub key: Column,
    filter: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    One(String),
    None,
    Several,
}

impl Lookup {
    /// `setting` is `[schema.]table.column`, for the column `owner.column`.
    pub async fn load(tx: &mut Tx, owner: &Table, column: &str, setting: &str, filter: Option<&str>) -> Result<Lookup> {
        let Some((table, by)) = setting.rsplit_once('.') else {
            refuse!("the lookup of {column} must be table.column, not {setting}");
        };
        if !catalog::exists(tx, table).await? {
            refuse!("the lookup of {column} names the table {table}, which does not exist");
        }
        let table = Table::named(tx, table).await?;
        let Some(by) = table.column(by) else {
            refuse!("the lookup of {column} names {by}, which is not a column of {}", table.relation.name);
        };
        let referred = owner.foreign_keys.iter().filter(|key| key.other.sql == table.relation.sql).find_map(|key| {
            key.columns.iter().zip(&key.other_columns).find(|(own, _)| *own == column).map(|(_, other)| other)
        });
        let primary = table.primary_key().filter(|key| key.columns.len() == 1).map(|key| &key.columns[0]);
        let Some(key) = referred.or(primary).and_then(|name| table.column(name)) else {
            refuse!(
                "the lookup of {column} needs a foreign key to {}, or a one-column primary key",
                table.relation.name
            );
        };
        let is_unique_alone = table.indexes.iter().any(|index| index.columns == [key.name.as_str()]);
        if filter.is_none() && !is_unique_alone {
            refuse!(
                "the lookup of {column} would store {}, which alone does not identify a row of {}; \
                 narrow it to the foreign key's other columns with lookup_where",
                key.name,
                table.relation.name
            );
        }
        Ok(Lookup { by: by.clone(), key: key.clone(), relation: table.relation, filter: filter.map(str::to_owned) })
    }

    /// The `--set` columns that its filter names.
    pub fn parameters(&self) -> Vec<String> {
        let found = PARAMETER.captures_iter(self.filter.as_deref().unwrap_or_default());
        found.filter_map(|found| Some(found.get(1)?.as_str().to_owned())).collect()
    }

    /// Puts the values of `--set` into its filter.
    pub fn bind(&mut self, set: &BTreeMap<String, String>) -> Result<()> {
        if let Some(missing) = self.parameters().iter().find(|name| !set.contains_key(*name)) {
            refuse!("the lookup in {} depends on {missing}; give it with --set {missing}=VALUE", self.label());
        }
        let bound = |found: &Captures| found.get(1).map_or(found[0].to_owned(), |name| literal(&set[name.as_str()]));
        self.filter = self.filter.as_ref().map(|filter| PARAMETER.replace_all(filter, bound).into_owned());
        Ok(())
    }

    pub fn is_filtered(&self) -> bool {
        self.filter.is_some()
    }

    pub fn label(&self) -> String {
        format!("{}.{}", self.relation.name, self.by.name)
    }

    /// How a cell is read before it is looked up.
    pub fn kind(&self) -> Kind {
        if self.is_by_text() { Kind::Text { max_chars: None, padded: false } } else { self.by.kind() }
    }

    fn is_by_text(&self) -> bool {
        !self.by.is_native() || matches!(self.by.kind(), Kind::Text { .. })
    }

    /// The message for a cell that found no one row.
    pub fn complaint(&self, found: &Found) -> String {
        match found {
            Found::Several => format!("in {} more than once", self.label()),
            _ if self.filter.is_some() => format!("not in {}, or not allowed here", self.label()),
            _ => format!("not in {}", self.label()),
        }
    }

    fn candidates(&self) -> String {
        // The line break ends a comment that the filter may end in.
        let filter = self.filter.as_deref().unwrap_or("true");
        let (by, key) = (self.by.sql(), self.key.as_text(&self.key.sql()));
        format!("(SELECT {by} AS name, {key} AS key FROM {} WHERE {filter}\n) other", self.relation.sql)
    }

    /// For each of `names`, the row that has it exactly, or else ignoring case.
    pub async fn find(&self, tx: &mut Tx, names: &[&str]) -> Result<Vec<Found>> {
        let mut found = self.find_exactly(tx, names).await?;
        let missing: Vec<usize> = (0..names.len()).filter(|&n| found[n] == Found::None).collect();
        if self.is_by_text() && !missing.is_empty() {
            let names: Vec<&str> = missing.iter().map(|&n| names[n]).collect();
            // A cast adds the mask to an `inet`, where printing leaves it out.
            let name = if self.by.is_native() { "name::text".into() } else { self.by.as_text("name") };
            let loosely = self.join(tx, &names, &format!("lower(({name}) COLLATE \"default\") = lower(cell)")).await?;
            missing.into_iter().zip(loosely).for_each(|(n, loosely)| found[n] = loosely);
        }
        Ok(found)
    }

    pub async fn find_exactly(&self, tx: &mut Tx, names: &[&str]) -> Result<Vec<Found>> {
        match self.by.is_native() {
            true => self.join(tx, names, &format!("name = cell::{}", self.by.bare_type)).await,
            false => self.join(tx, names, "name::text = cell").await,
        }
    }

    async fn join(&self, tx: &mut Tx, names: &[&str], condition: &str) -> Result<Vec<Found>> {
        let query = format!(
            "SELECT n, count(*), min(key COLLATE \"C\") FROM unnest($1::text[]) WITH ORDINALITY cells (cell, n)
             JOIN {} ON {condition} GROUP BY n",
            self.candidates()
        );
        let matches = sqlx::query_as(AssertSqlSafe(query)).bind(names).fetch_all(tx.ready().await?).await;
        let matches: Vec<(i64, i64, Option<String>)> = match matches.map_err(anyhow::Error::from) {
            // A mistake in the filter, or a missing grant.
            Err(error) if from_postgres(&error).is_some_and(|error| matches!(&error.code()[..2], "22" | "42")) => {
                refuse!("the lookup in {} failed: {}", self.label(), describe(&error))
            }
            other => other?,
        };
        let mut found = vec![Found::None; names.len()];
        for (n, count, key) in matches {
            found[n as usize - 1] = if count > 1 { Found::Several } else { key.map_or(Found::None, Found::One) };
        }
        Ok(found)
    }

    /// The first `most` names, for a menu.
    pub async fn choices(&self, tx: &mut Tx, most: i64) -> Result<Vec<String>> {
        let candidates = self.candidates();
        let query = format!("SELECT DISTINCT name::text FROM {candidates} WHERE name IS NOT NULL ORDER BY 1 LIMIT $1");
        Ok(sqlx::query_scalar(AssertSqlSafe(query)).bind(most).fetch_all(tx.ready().await?).await?)
    }
}
