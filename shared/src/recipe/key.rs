//! The unique index by which a file's rows find their stored ones.

use anyhow::Result;

use super::mapping::Mapping;
use crate::catalog::{Index, Table};
use crate::destination::Destination;
use crate::options::{Mode, Options};
use crate::refuse;
use crate::wording::{self, did_you_mean, listed};

/// `set` are the columns that `--set` fills.
pub fn choose(
    destination: &Destination,
    mapping: &Mapping,
    set: &[String],
    options: &Options,
) -> Result<Option<Index>> {
    let table = &destination.table;
    let name = &table.relation.name;
    let is_append = options.mode == Some(Mode::Append);
    if is_append && destination.lines.is_none() {
        return Ok(None);
    }
    let slot_of = |column: &String| destination.slots.iter().position(|slot| !slot.in_lines && slot.name == *column);
    let in_file = |column: &String| slot_of(column).is_some_and(|slot| mapping.position_of(slot).is_some());
    let is_given = |column: &String| in_file(column) || set.contains(column);
    let candidates = distinct_indexes(table);
    if options.key.is_empty() {
        let covered: Vec<_> = candidates
            .iter()
            .filter(|(columns, _)| columns.iter().all(is_given) && columns.iter().any(in_file))
            .collect();
        return match covered[..] {
            [(_, index)] => require_no_sibling(table, index, is_given).map(|()| Some((*index).clone())),
            [_, _, ..] => refuse!(
                "the file has several keys by which rows could be matched in {name}; choose one: {}",
                covered
                    .iter()
                    .map(|(columns, _)| format!("--key {}", columns.join(",")))
                    .collect::<Vec<_>>()
                    .join(" or ")
            ),
            [] if candidates.is_empty() => refuse!(
                "{name} has no primary key or unique index to match rows by; \
                 add one, or use --mode append to add every row as a new one"
            ),
            [] => {
                let missing = candidates.iter().flat_map(|(columns, _)| columns).filter(|column| !is_given(column));
                let near = missing.filter_map(slot_of).find(|&slot| mapping.near_miss(slot).is_some());
                refuse!(
                    "the file has no key to match rows by: {name} needs {}. Use --mode append to add every row as \
                     a new one; otherwise {}",
                    candidates.iter().map(|(columns, _)| listed(columns)).collect::<Vec<_>>().join(", or "),
                    near.map_or("name the key's column with --map 'HEADER=column'".into(), |slot| mapping.advice(slot))
                )
            }
        };
    }
    let mut wanted = Vec::new();
    for key in &options.key {
        let slot = destination.slot_named(key).map(|slot| &destination.slots[slot]).filter(|slot| !slot.in_lines);
        let Some(column) = table.column(key).or(slot.map(|slot| &slot.column)) else {
            let hint = did_you_mean(key, table.columns.iter().map(|column| column.name.as_str()));
            refuse!("the key (--key) names {key}, which is not a column of {name}{hint}");
        };
        wanted.push(column.name.clone());
    }
    let wanted = table.inputs_of(&wanted);
    let index = match candidates.iter().find(|(columns, _)| same_set(columns, &wanted)) {
        Some((_, index)) => (*index).clone(),
        // Appended documents need their key only to find their own rows.
        None if is_append => Index::of_columns(wanted.clone()),
        None => refuse!(
            "{name} has no unique index on {}, and a key needs one; {}create it, or use --mode append",
            listed(&wanted),
            candidates.iter().map(|(columns, _)| format!("use --key {}, ", columns.join(","))).collect::<String>()
        ),
    };
    if let Some(slot) = wanted.iter().filter(|column| !is_given(column)).find_map(slot_of) {
        refuse!(
            "the file has no column for {}, which is the key; {}",
            destination.slots[slot].name,
            mapping.advice(slot)
        );
    }
    if !is_append {
        require_no_sibling(table, &index, is_given)?;
    }
    Ok(Some(index))
}

/// With a partial index for each kind of row, one of them would match a row with a stored one of another kind.
fn require_no_sibling(table: &Table, key: &Index, is_given: impl Fn(&String) -> bool) -> Result<()> {
    let Some(own) = &key.condition else { return Ok(()) };
    let siblings = table.indexes.iter().filter(|index| same_set(&index.columns, &key.columns));
    let mut conditions = siblings.filter_map(|index| index.condition.as_ref());
    if let Some(other) = conditions.find(|other| *other != own && other.columns.iter().any(&is_given)) {
        refuse!(
            "{} has one unique index on {} where {}, and another where {}, so that is no key here; \
             add a unique index that includes {}, or use --mode append",
            table.relation.name,
            listed(&key.columns),
            wording::condition(&own.sql),
            wording::condition(&other.sql),
            listed(&other.columns)
        );
    }
    Ok(())
}

/// One index for each set of columns: a whole one before a partial one, then the one that finds most keys equal.
fn distinct_indexes(table: &Table) -> Vec<(Vec<String>, &Index)> {
    let mut indexes: Vec<&Index> = table.indexes.iter().collect();
    indexes.sort_by_key(|index| {
        (index.condition.is_some(), index.parts.iter().all(|part| part.column.is_some() && part.deterministic))
    });
    let mut distinct: Vec<(Vec<String>, &Index)> = Vec::new();
    for index in indexes {
        let columns = table.inputs_of(&index.columns);
        if !columns.is_empty() && !distinct.iter().any(|(seen, _)| same_set(seen, &columns)) {
            distinct.push((columns, index));
        }
    }
    distinct
}

fn same_set(a: &[String], b: &[String]) -> bool {
    a.len() == b.len() && a.iter().all(|column| b.contains(column))
}
