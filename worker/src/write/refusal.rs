//! The database's refusals in plain words. A message quotes only what the file gave.

use anyhow::{Error, Result};
use rowlift_rows::line;
use rowlift_rows::problem::Problem;
use rowlift_shared::catalog::{Check, Column, Index, Reference, Table};
use rowlift_shared::error::from_postgres;
use rowlift_shared::recipe::{Part, Recipe};
use rowlift_shared::sql::literal;
use rowlift_shared::{refuse, wording};

use super::judge::Write;
use crate::unit::is_known;

/// A rule of the table that a row can break.
#[derive(Clone, Copy)]
pub enum Constraint<'a> {
    Check(&'a Check),
    Partitioning,
    ForeignKey(&'a Reference),
    /// Another table's foreign key, which keeps a stored value from being changed.
    Referrer(&'a Reference),
    /// A computed column, whose expression may fail.
    Computed(&'a Column),
    Unique(&'a Index),
    /// An index of lines that has their link to the header among its columns.
    UniqueInDocument(&'a Index),
}

impl Constraint<'_> {
    pub fn columns(self, part: &Part) -> Vec<String> {
        match self {
            Constraint::Check(check) => check.condition.columns.clone(),
            Constraint::Partitioning => part.table.partitioning.iter().flat_map(|by| by.columns.clone()).collect(),
            Constraint::ForeignKey(key) | Constraint::Referrer(key) => key.columns.clone(),
            Constraint::Computed(column) => vec![column.name.clone()],
            Constraint::Unique(index) | Constraint::UniqueInDocument(index) => index.all_columns(),
        }
    }

    /// For a row of `part` with these cells.
    pub fn problem(self, part: &Part, cells: &[impl AsRef<str>]) -> Problem {
        let (columns, message) = match self {
            Constraint::Check(check) => {
                (self.columns(part), format!("against the rule {}", wording::condition(&check.condition.sql)))
            }
            Constraint::Partitioning => {
                (self.columns(part), format!("outside the partitions of {}", part.table.relation.name))
            }
            Constraint::ForeignKey(key) => {
                (self.columns(part), format!("not in {}.{}", key.other.name, key.other_columns.join(", ")))
            }
            Constraint::Referrer(key) => {
                (self.columns(part), format!("not the stored value, to which rows of {} refer", key.other.name))
            }
            Constraint::Computed(column) => (self.columns(part), format!("not enough to work out {}", column.name)),
            Constraint::Unique(index) => (index.columns.clone(), "already used by another row".into()),
            Constraint::UniqueInDocument(index) => (index.columns.clone(), "in its document twice".into()),
        };
        about_columns(part, &columns, cells, &message)
    }
}

fn about_columns(part: &Part, columns: &[String], cells: &[impl AsRef<str>], message: &str) -> Problem {
    let fields: Vec<usize> = part.table.inputs_of(columns).iter().filter_map(|column| part.position(column)).collect();
    if fields.iter().all(|&n| n >= part.given) && !columns.is_empty() {
        return Problem::of_column(&columns.join(", "), message);
    }
    about(part, &fields, cells, message)
}

/// A problem with those of `fields` that the file gives.
pub fn about(part: &Part, fields: &[usize], cells: &[impl AsRef<str>], message: &str) -> Problem {
    let given: Vec<usize> = fields.iter().copied().filter(|&n| n < part.given).collect();
    if given.is_empty() {
        return Problem::of_row(format!("the row is {message}"));
    }
    let names = given.iter().map(|&n| part.fields[n].name.as_str()).collect::<Vec<_>>().join(", ");
    // Of a cell that was looked up, only the key that it led to is left.
    let value = |&n: &usize| {
        let (field, cell) = (&part.fields[n], cells.get(n)?.as_ref());
        (is_known(cell) && field.hash.is_none() && field.lookup.is_none())
            .then(|| line::value(cell).unwrap_or_default())
    };
    let values: Vec<_> = given.iter().map(value).collect();
    if values.iter().all(Option::is_none) {
        return Problem::of_column(&names, message);
    }
    let values: Vec<_> = values.iter().map(|value| value.as_deref().unwrap_or("…")).collect();
    Problem::of_cell(&names, &values.join(", "), message)
}

/// A clash of ids that the table itself hands out is no row's fault, and would reject row after row.
pub fn require_fresh_ids(recipe: &Recipe, error: &Error) -> Result<()> {
    let clash =
        from_postgres(error).filter(|refusal| refusal.code() == "23505").and_then(|refusal| refusal.constraint());
    for part in recipe.parts() {
        let Table { indexes, relation, partitioning, .. } = &part.table;
        let Some(index) = indexes.iter().find(|index| index.names.iter().any(|name| Some(&**name) == clash)) else {
            continue;
        };
        let divides = |name: &&String| partitioning.iter().any(|by| by.columns.contains(name));
        let [name] = Vec::from_iter(index.columns.iter().filter(|name| !divides(name)))[..] else { continue };
        let is_supplied = part.position(name).is_some_and(|n| n < part.given)
            || part.table.foreign_keys.iter().any(|key| key.columns.contains(name));
        if let Some(id @ Column { sequence: Some(sequence), serial_max: Some(_), .. }) = part.table.column(name)
            && !is_supplied
        {
            refuse!(
                "the sequence {sequence} gives ids that {} has already; run SELECT setval({}, max({})) FROM {}, \
                 and resume",
                relation.name,
                literal(sequence),
                id.sql(),
                relation.sql
            );
        }
    }
    Ok(())
}

/// Why `write`, tried alone, failed with `error`.
pub fn explain(recipe: &Recipe, write: &Write, error: &Error) -> Problem {
    let Some(refusal) = from_postgres(error) else {
        return match error.downcast_ref::<super::lines::ReferredTo>() {
            Some(reason) => Problem::of_row(reason.to_string()),
            None => {
                Problem::of_row("the database did not take the row: a trigger dropped it, or row security hides it")
            }
        };
    };
    let name = refusal.constraint().unwrap_or_default();
    // The error may come from another table, which a trigger or the target's own SQL wrote to.
    let is_elsewhere = refusal.r#where().is_some_and(|context| context.contains("SQL statement"));
    for (number, part) in recipe.parts().enumerate().filter(|_| !is_elsewhere) {
        let table = &part.table;
        let is_table =
            refusal.table().is_some_and(|failed| table.relation.partitioned || table.relation.name.ends_with(failed));
        // Of a document with several lines, it is not known which one was refused.
        let cells = match (number, write.lines.as_deref()) {
            (0, _) => write.after.as_slice(),
            (_, Some([line])) => line,
            _ => &[],
        };
        let constraint = match refusal.code() {
            "23503" if let Some(key) = table.referrers.iter().find(|key| key.name == name && !is_table) => {
                let is_link = recipe.lines.iter().any(|lines| lines.part.table.relation.sql == key.other.sql);
                (!is_link).then_some(Constraint::Referrer(key))
            }
            _ if !is_table => None,
            "23502" if let Some(column) = refusal.column().filter(|column| table.column(column).is_some()) => {
                return Problem::of_column(column, "required");
            }
            "23503" => table.foreign_keys.iter().find(|key| key.name == name).map(Constraint::ForeignKey),
            "23505" => {
                table.indexes.iter().find(|index| index.names.iter().any(|own| own == name)).map(Constraint::Unique)
            }
            "23514" if name.is_empty() => Some(Constraint::Partitioning),
            "23514" => table.checks.iter().find(|check| check.name == name).map(Constraint::Check),
            _ => None,
        };
        if let Some(constraint) = constraint {
            return constraint.problem(part, cells);
        }
    }
    match refusal.code() {
        "54000" => Problem::of_row("the row is too large for the table or for one of its indexes"),
        "42501" => Problem::of_row("row security does not allow this row"),
        "23P01" => Problem::of_row(format!("the row overlaps another one, which the rule {name} forbids")),
        _ => Problem::of_row(format!("refused by the database: {}", refusal.message())),
    }
}
