//! Works out a recipe, or says why the file, the options and the table do not fit.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use rowlift_rows::convert::{Conventions, convert_one};
use rowlift_rows::kind::Kind;
use rowlift_rows::line;
use rowlift_rows::problem::Problem;
use sqlx::{AssertSqlSafe, FromRow};
use uuid::Uuid;

use super::mapping::Mapping;
use super::{Field, Fill, Lines, Part, Recipe, Source, key};
use crate::catalog::{Column, ColumnDefault, Index, Table};
use crate::db::Tx;
use crate::destination::{Destination, Slot};
use crate::lookup::Found;
use crate::options::{Mode, Options};
use crate::refuse;
use crate::target::{Occasion, Origin};
use crate::wording::{did_you_mean, listed};

/// The facts of one import that a field can take its value `from`.
pub struct Occurrence<'a> {
    pub id: Uuid,
    pub file: &'a str,
    pub user: Option<&'a str>,
    pub time: DateTime<Utc>,
}

pub async fn build(
    tx: &mut Tx,
    destination: &Destination,
    mapping: &Mapping<'_>,
    options: Options,
    occurrence: &Occurrence<'_>,
) -> Result<Recipe> {
    mapping.verify()?;
    let conventions = options.conventions(occurrence.time.date_naive());
    let set = read_set(tx, destination, &options, &conventions).await?;
    let set_names: Vec<String> = set.keys().cloned().collect();
    require_columns(destination, mapping, &set_names, &options)?;
    let key = key::choose(destination, mapping, &set_names, &options)?;
    // initdb sets both zones alike.
    let usual = "SELECT coalesce(rowlift.usual_setting('TimeZone'), current_setting('log_timezone')),
        coalesce(rowlift.usual_setting('DateStyle') ~* 'dmy|euro|german', false)";
    let (zone, puts_day_first): (String, bool) = FromRow::from_row(&tx.script(usual).await?[0])?;

    let table = &destination.table;
    let key_columns = key.as_ref().map(|key| table.inputs_of(&key.columns)).unwrap_or_default();
    let (mut main, mut lines) = (Vec::new(), Vec::new());
    for (number, slot) in destination.slots.iter().enumerate() {
        let source = match (set.get(&slot.name), mapping.position_of(number)) {
            (Some(value), _) => Source::Set(line::cell(Some(value)).into()),
            (None, Some(position)) => Source::File(position),
            (None, None) if slot.supplied.is_some() || slot.is_empty_when_blank => Source::None,
            (None, None) => continue,
        };
        let mut lookup = slot.lookup.clone().filter(|_| matches!(source, Source::File(_)));
        if let Some(lookup) = &mut lookup {
            lookup.bind(&set)?;
        }
        let is_key = !slot.in_lines && key_columns.contains(&slot.name);
        if is_key && slot.settings.hash.is_some() {
            refuse!("{} is hashed, so it cannot be part of the key", slot.name);
        }
        let is_key_part = key.iter().flat_map(|key| &key.parts).any(|part| part.column.as_ref() == Some(&slot.name));
        let is_primary = table.primary_key().is_some_and(|key| key.columns.contains(&slot.name));
        let is_foreign = slot.lookup.is_some() || table.foreign_keys.iter().any(|key| key.columns.contains(&slot.name));
        let field = Field {
            name: slot.name.clone(),
            column: slot.column.clone(),
            kind: slot.kind(),
            rules: slot.settings.rules.clone(),
            hash: slot.settings.hash,
            // A line is never merged with a stored one.
            always_required: slot.settings.required == Some(true) || slot.in_lines && slot.is_required(),
            fill: fill_of(tx, slot, occurrence, &zone, &conventions).await?,
            stamps_changes: matches!(slot.supplied, Some((_, Occasion::Write))),
            frozen: is_primary || slot.column.always_identity || is_foreign && matches!(source, Source::Set(_)),
            is_key,
            exceeds_key: is_key && !is_key_part && !matches!(slot.column.kind(), Kind::Text { .. }),
            lookup,
            source,
        };
        if slot.in_lines { &mut lines } else { &mut main }.push(field);
    }
    if !main.iter().chain(&lines).any(|field| matches!(field.source, Source::File(_))) {
        let fields = listed(destination.slots.iter().filter(|slot| slot.open).map(|slot| &slot.name));
        refuse!("none of the file's columns is a field of {} ({fields}); match them with --map", table.relation.name);
    }

    let mut main = part_of(table, main, &options);
    let identity = identity_of(&main, key.as_ref().filter(|_| options.mode != Some(Mode::Append)));
    main.observe(&identity.columns);
    if destination.target.after_create.is_some() || destination.target.notify.is_some() {
        main.observe(table.primary_key().map_or(&[], |key| &key.columns));
    }
    let mut lines = destination
        .lines
        .as_ref()
        .map(|(table, link)| Lines { part: part_of(table, lines, &options), link: link.clone() });
    if let Some(Lines { part, link }) = &mut lines {
        main.observe(&link.other_columns);
        // Lines that get replaced are kept whole for the undo.
        part.observe(&part.table.whole_row().into_iter().map(|column| column.name).collect::<Vec<_>>());
        part.read_shape(tx).await?;
    }
    main.observe(&["xmin".into(), "ctid".into()]);
    main.read_shape(tx).await?;

    let near_misses = (0..destination.slots.len()).filter(|slot| !set.contains_key(&destination.slots[*slot].name));
    let notes = near_misses
        .filter_map(|slot| {
            let header = mapping.near_miss(slot).filter(|header| !mapping.is_left_out(header, &options))?;
            Some(format!("\"{header}\" was ignored; {}", mapping.advice(slot)))
        })
        .filter(|_| options.map_only != Some(true))
        .collect();
    let ignored_columns = mapping.ignored().map(str::to_owned).collect();
    Ok(Recipe {
        target: destination.target.clone(),
        options,
        main,
        lines,
        key,
        identity,
        zone,
        puts_day_first,
        ignored_columns,
        notes,
    })
}

fn require_columns(destination: &Destination, mapping: &Mapping, set: &[String], options: &Options) -> Result<()> {
    let mut missing = Vec::new();
    for (number, slot) in destination.slots.iter().enumerate() {
        let name = &slot.name;
        if !slot.is_required() || set.contains(name) || mapping.position_of(number).is_some() {
            continue;
        } else if slot.settings.ask {
            missing.push(format!("{name} must be chosen for this import; give it with --set {name}=VALUE"));
        } else if options.mode != Some(Mode::Update) && slot.supplied.is_none() {
            missing.push(format!("the file has no column for {name}, which is required; {}", mapping.advice(number)));
        }
    }
    let is_mapped = |number: &usize| mapping.position_of(*number).is_some();
    let lines = || (0..destination.slots.len()).filter(|&number| destination.slots[number].in_lines);
    let balance = Vec::from_iter(destination.target.lines.iter().flat_map(|lines| lines.balance.iter().flatten()));
    let amounts = Vec::from_iter(lines().filter(|&number| balance.contains(&&destination.slots[number].column.name)));
    // Lines without amounts would always balance.
    if let Some(&first) = amounts.first().filter(|_| missing.is_empty())
        && lines().any(|number| is_mapped(&number))
        && !amounts.iter().any(|number| is_mapped(number) || set.contains(&destination.slots[*number].name))
    {
        missing.push(format!(
            "the file has columns of lines, but none for {}; {}",
            listed(balance),
            mapping.advice(first)
        ));
    }
    if !missing.is_empty() {
        refuse!("{}", missing.join("\n"));
    }
    Ok(())
}

/// The values of `--set` by field, read and looked up as a file's cells would be.
pub(crate) async fn read_set(
    tx: &mut Tx,
    destination: &Destination,
    options: &Options,
    conventions: &Conventions,
) -> Result<BTreeMap<String, String>> {
    let mut given = Vec::new();
    for (name, text) in &options.set {
        let Some(slot) = destination.slot_named(name).map(|slot| &destination.slots[slot]) else {
            let hint = did_you_mean(name, destination.slots.iter().map(|slot| slot.name.as_str()));
            refuse!(
                "a value for all rows (--set) is given to {name}, which is not a field of {}{hint}",
                destination.target.name
            );
        };
        if slot.settings.hash.is_some() {
            refuse!("{name} is a secret, and a value for all rows (--set) would be recorded; give it in the file");
        }
        given.push((slot, text));
    }
    // One lookup may be scoped by another's result.
    given.sort_by_key(|(slot, _)| slot.lookup.as_ref().map(|lookup| lookup.parameters().len()));
    let mut set = BTreeMap::new();
    for (slot, text) in given {
        // How a request's file is written must not change what a preset means.
        let own = destination.target.presets.conventions(conventions.today);
        let is_settled =
            destination.is_restricted && slot.preset && convert_one(&slot.lone_column(), &own, text).is_ok();
        let value = match read_value(tx, slot, text, if is_settled { &own } else { conventions }, &set).await? {
            Ok(value) => value,
            Err(problem) => refuse!("{problem} (--set)"),
        };
        set.insert(slot.name.clone(), value);
    }
    Ok(set)
}

async fn read_value(
    tx: &mut Tx,
    slot: &Slot,
    text: &str,
    conventions: &Conventions,
    set: &BTreeMap<String, String>,
) -> Result<Result<String, Problem>> {
    let value = match convert_one(&slot.lone_column(), conventions, text) {
        Ok(Some(value)) => value,
        Ok(None) => return Ok(Err(Problem::of_column(&slot.name, "blank"))),
        Err(problem) => return Ok(Err(problem)),
    };
    let read = match slot.lookup.clone() {
        Some(mut lookup) => {
            lookup.bind(set)?;
            match lookup.find(tx, &[&value]).await?.remove(0) {
                Found::One(key) => Ok(key),
                other => Err(lookup.complaint(&other)),
            }
        }
        None if slot.column.needs_postgres() => {
            slot.column.read_cells(tx, &[&value], conventions.timezone).await?.remove(0)
        }
        None => Ok(value),
    };
    Ok(read.map_err(|message| Problem::of_cell(&slot.name, text, message)))
}

async fn fill_of(
    tx: &mut Tx,
    slot: &Slot,
    occurrence: &Occurrence<'_>,
    zone: &str,
    conventions: &Conventions,
) -> Result<Fill> {
    let column = &slot.column;
    let text = match slot.supplied {
        None if slot.is_required() => return Ok(Fill::Required),
        None if slot.is_empty_when_blank => return Ok(Fill::Supplied(String::new())),
        None => return Ok(default_of(column)),
        Some((Origin::Uuid, _)) => return Ok(Fill::NewUuid),
        Some((Origin::Line, _)) => return Ok(Fill::LineNumber),
        Some((Origin::File, _)) => occurrence.file.to_owned(),
        Some((Origin::Id, _)) => occurrence.id.to_string(),
        Some((Origin::User, _)) => match occurrence.user {
            Some(user) => user.to_owned(),
            None if column.not_null && column.default.is_none() => {
                refuse!("{} records who imported a row; say who with --user NAME", slot.name)
            }
            None => return Ok(default_of(column)),
        },
        Some((Origin::Time, _)) => {
            // Frameworks keep UTC in a column without a zone; one with a default of its own keeps local time.
            let is_local = column.default.is_some() && !matches!(column.kind(), Kind::Timestamp { zoned: true, .. });
            let time = if is_local { "$1 AT TIME ZONE $2" } else { "$1" };
            let select = format!("SELECT {}", column.as_text(&column.typed(time)));
            let select = sqlx::query_scalar(AssertSqlSafe(select)).bind(occurrence.time).bind(zone);
            return Ok(Fill::Supplied(select.fetch_one(tx.ready().await?).await?));
        }
    };
    match read_value(tx, slot, &text, conventions, &BTreeMap::new()).await? {
        Ok(value) => Ok(Fill::Supplied(line::cell(Some(&value)).into())),
        Err(problem) => refuse!("the value that the target gives to {problem}"),
    }
}

pub(super) fn default_of(column: &Column) -> Fill {
    match &column.default {
        Some(ColumnDefault::Varying) => Fill::Varying,
        Some(ColumnDefault::Constant(cell)) => Fill::Known(cell.clone()),
        None => Fill::Known(line::NULL.into()),
    }
}

/// The key will do, unless a row can leave it or have it rewritten.
fn identity_of(main: &Part, key: Option<&Index>) -> Index {
    let table = &main.table;
    let steady_key = key.filter(|key| key.condition.is_none() && !table.has_triggers);
    let index = steady_key.or(table.indexes.iter().find(|index| table.identifies_rows(index))).or(key);
    index.cloned().unwrap_or_else(|| {
        // What a chunk's rows share comes first, so that the undo record need not repeat it.
        let mut address = Index::of_columns(Column::address().into_iter().rev().map(|column| column.name).collect());
        // A row that has moved can still be found by a unique value, if it has one.
        address.columns.extend(table.indexes.iter().filter(|own| main.gives(own)).flat_map(|own| own.columns.clone()));
        address
    })
}

fn part_of(table: &Table, mut fields: Vec<Field>, options: &Options) -> Part {
    fields.sort_by_key(|field| field.source == Source::None);
    let given = fields.iter().filter(|field| field.source != Source::None).count();
    let mut part = Part { table: table.clone(), fields, given, shape: String::new() };
    // A constraint that concerns the file's columns can only be tested with all of its columns at hand.
    // A check also tests the others, which defaults may break.
    let conditions = table.checks.iter().map(|check| &check.condition).chain(&table.partitioning);
    let constraints = (conditions.map(|condition| condition.columns.clone()))
        .chain(table.foreign_keys.iter().map(|key| key.columns.clone()))
        .chain(table.indexes.iter().map(Index::all_columns));
    for columns in constraints {
        if options.is_check()
            || table.inputs_of(&columns).iter().any(|column| part.position(column).is_some_and(|at| at < given))
        {
            part.observe(&columns);
        }
    }
    part
}

impl Part {
    fn observe(&mut self, columns: &[String]) {
        for name in self.table.inputs_of(columns) {
            let system = Column::address().into_iter().find(|column| column.name == name);
            let column = self.table.column(&name).cloned().or(system);
            if let Some(column) = column.filter(|column| column.readable && self.position(&name).is_none()) {
                self.fields.push(Field::observing(&column));
            }
        }
    }
}
