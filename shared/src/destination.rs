//! A target joined with its tables: the fields that a file can fill, before any file is known.

use std::collections::BTreeMap;

use anyhow::Result;
use rowlift_rows::convert;
use rowlift_rows::kind::Kind;
use rowlift_rows::names::fold;
use serde::Serialize;
use utoipa::ToSchema;

use crate::catalog::{Column, Reference, Table};
use crate::db::Tx;
use crate::lookup::Lookup;
use crate::options::{Options, each_once};
use crate::refuse;
use crate::target::{FieldSettings, Hash, Occasion, Origin, Target};
use crate::wording::{did_you_mean, listed};

pub struct Destination {
    pub target: Target,
    pub table: Table,
    /// A document's lines, and their foreign key to its header.
    pub lines: Option<(Table, Reference)>,
    /// In table order, the header's before the lines'.
    pub slots: Vec<Slot>,
    /// As over HTTP, where the user is not the one who set the target up.
    pub is_restricted: bool,
}

/// A column that an import can write.
#[derive(Clone, Debug)]
pub struct Slot {
    /// The column's name; `lines.` comes before it where the header has a column of that name too.
    pub name: String,
    pub column: Column,
    pub in_lines: bool,
    pub settings: FieldSettings,
    pub lookup: Option<Lookup>,
    /// The target names it in `columns`, `fields` or `key`.
    pub listed: bool,
    /// This import's file may fill it.
    pub open: bool,
    /// The target's `set` gives it a value.
    pub preset: bool,
    /// What rowlift supplies where the file does not: the field's `from`, or what a web framework would.
    pub supplied: Option<(Origin, Occasion)>,
    /// Optional text that may not be NULL, as Django makes it.
    pub is_empty_when_blank: bool,
}

/// A field in words, for `rowlift targets`, the API and the dashboard.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FieldInfo {
    pub name: String,
    pub description: Option<String>,
    #[serde(rename = "type")]
    pub kind: String,
    pub required: bool,
    /// Part of the key that the target presets.
    pub key: bool,
    /// Chosen once per import, not read from the file.
    pub ask: bool,
    pub secret: bool,
    pub aliases: Vec<String>,
    pub rules: Vec<String>,
}

impl Destination {
    /// `restricted` opens only the columns that the target names, as over HTTP.
    pub async fn load(tx: &mut Tx, target: &Target, restricted: bool) -> Result<Destination> {
        let table = Table::named(tx, &target.table).await.map_err(|error| target.blame(&target.table, error))?;
        let listed_columns = [target.columns.as_slice(), &target.presets.key].concat();
        let mut slots = load_slots(tx, target, &table, &listed_columns, &target.fields).await?;
        let mut lines = None;
        if let Some(settings) = &target.lines {
            let lines_table =
                Table::named(tx, &settings.table).await.map_err(|error| target.blame(&settings.table, error))?;
            let link = link_between(&lines_table, &table)?;
            let amounts = settings.balance.iter().flatten().chain(&settings.skip_zero);
            let listed_columns: Vec<String> = settings.columns.iter().chain(amounts.clone()).cloned().collect();
            for mut slot in load_slots(tx, target, &lines_table, &listed_columns, &settings.fields).await? {
                let is_number = matches!(slot.column.kind(), Kind::Integer { .. } | Kind::Decimal { .. });
                if amounts.clone().any(|name| *name == slot.name) && !is_number {
                    refuse!("target {}: balance and skip_zero need numbers, and {} is none", target.name, slot.name);
                }
                if table.column(&slot.name).is_some() {
                    slot.name = format!("lines.{}", slot.name);
                }
                if !link.columns.contains(&slot.column.name) {
                    slots.push(Slot { in_lines: true, ..slot });
                }
            }
            lines = Some((lines_table, link));
        }
        if target.after_create.is_some() || target.before_undo.is_some() {
            let Some([_]) = table.primary_key().map(|key| key.columns.as_slice()) else {
                refuse!("target {}: after_create and before_undo need a one-column primary key", target.name);
            };
        }
        for slot in &mut slots {
            slot.open = (slot.listed || !restricted) && !slot.settings.ask && slot.settings.from.is_none();
        }
        let mut destination = Destination { target: target.clone(), table, lines, slots, is_restricted: restricted };
        destination.target.presets = destination.respell(&target.presets)?;
        for slot in &mut destination.slots {
            slot.preset = destination.target.presets.set.contains_key(&slot.name);
        }
        Ok(destination)
    }

    /// `options`, with `set` under the slots' own names, so that two spellings of one field meet.
    pub fn respell(&self, options: &Options) -> Result<Options> {
        let spelt = |name: &String| self.slot_named(name).map_or(name, |slot| &self.slots[slot].name).clone();
        match each_once(options.set.iter().map(|(name, value)| (spelt(name), value.clone()))) {
            Ok(set) => Ok(Options { set, ..options.clone() }),
            Err(name) => refuse!("{name} is given two values for all rows (--set); keep one"),
        }
    }

    /// The slot that `name` spells, exactly or else loosely.
    pub fn slot_named(&self, name: &str) -> Option<usize> {
        let loosely = |spelling: &str| fold(spelling) == fold(name);
        self.slots.iter().position(|slot| slot.name == name).or_else(|| {
            self.slots.iter().position(|slot| {
                loosely(&slot.name) || slot.in_lines && loosely(&format!("lines.{}", slot.column.name))
            })
        })
    }

    /// The fields that a file or a user can fill on the command line, where presets give way.
    pub fn fields(&self) -> Vec<FieldInfo> {
        self.fields_that(|slot| slot.open || slot.settings.ask)
    }

    pub fn fields_that(&self, wanted: impl Fn(&Slot) -> bool) -> Vec<FieldInfo> {
        self.slots.iter().filter(|slot| wanted(slot)).map(|slot| self.describe(slot)).collect()
    }

    fn describe(&self, slot: &Slot) -> FieldInfo {
        let table = self.lines.as_ref().filter(|_| slot.in_lines).map_or(&self.table, |(table, _)| table);
        let alone = |columns: &[String]| columns == std::slice::from_ref(&slot.column.name);
        let mut rules = slot.settings.rules.describe();
        if table.indexes.iter().any(|index| alone(&index.columns)) {
            rules.push("unique".into());
        }
        match (&slot.lookup, table.foreign_keys.iter().find(|key| alone(&key.columns))) {
            (Some(lookup), _) => rules.push(format!("must be in {}", lookup.label())),
            (None, Some(key)) => rules.push(format!("must be in {}.{}", key.other.name, key.other_columns[0])),
            (None, None) => {}
        }
        let checks = table.checks.iter().filter(|check| check.condition.columns.contains(&slot.column.name));
        rules.extend(checks.map(|check| format!("must meet {}", crate::wording::condition(&check.condition.sql))));
        let key = !slot.in_lines && self.target.presets.key.contains(&slot.name);
        FieldInfo {
            name: slot.name.clone(),
            description: slot.settings.description.clone(),
            kind: if slot.kind() == Kind::Other { slot.column.sql_type.clone() } else { slot.kind().describe() },
            required: key || slot.is_required(),
            key,
            ask: slot.settings.ask,
            secret: slot.settings.hash.is_some(),
            aliases: slot.settings.aliases.clone(),
            rules,
        }
    }
}

impl Slot {
    /// For reading one value outside a file.
    pub fn lone_column(&self) -> convert::Column {
        convert::Column { rules: self.settings.rules.clone(), ..convert::Column::new(&self.name, 0, self.kind()) }
    }

    /// It is the file's to fill.
    pub fn is_from_file(&self) -> bool {
        self.open && !self.preset
    }

    /// It is the user's to choose, once for all rows.
    pub fn is_asked(&self) -> bool {
        self.settings.ask && !self.preset
    }

    /// How its cells are read.
    pub fn kind(&self) -> Kind {
        match (&self.lookup, self.settings.hash) {
            (Some(lookup), _) => lookup.kind(),
            (None, Some(_)) => Kind::Text { max_chars: None, padded: false },
            (None, None) => self.column.kind(),
        }
    }

    /// A new row cannot do without it.
    pub fn is_required(&self) -> bool {
        let by_table = self.column.not_null && self.column.default.is_none() && self.supplied.is_none();
        self.settings.required.unwrap_or(by_table || self.settings.ask)
    }
}

async fn load_slots(
    tx: &mut Tx,
    target: &Target,
    table: &Table,
    listed: &[String],
    fields: &BTreeMap<String, FieldSettings>,
) -> Result<Vec<Slot>> {
    if let Some(unknown) = listed.iter().chain(fields.keys()).find(|name| table.column(name).is_none()) {
        let hint = did_you_mean(unknown, table.columns.iter().map(|column| column.name.as_str()));
        refuse!("target {}: {} has no column {unknown}{hint}", target.name, table.relation.name);
    }
    let mut slots = Vec::new();
    for column in table.columns.iter().filter(|column| column.computed.is_none()) {
        let name = &column.name;
        let settings = fields.get(name).cloned().unwrap_or_default();
        let lookup = match &settings.lookup {
            Some(setting) => {
                let lookup = Lookup::load(tx, table, name, setting, settings.lookup_where.as_deref()).await;
                Some(lookup.map_err(|error| target.blame(setting, error))?)
            }
            None => None,
        };
        let is_plain = lookup.is_none() && settings.hash.is_none() && settings.from.is_none();
        let slot = Slot {
            name: name.clone(),
            column: column.clone(),
            in_lines: false,
            listed: listed.contains(name) || fields.contains_key(name),
            open: false,
            preset: false,
            supplied: settings.from.map(|origin| (origin, settings.on)).or_else(|| as_a_framework_would(table, column)),
            is_empty_when_blank: settings.required == Some(false) && is_plain && needs_text(table, column),
            lookup,
            settings,
        };
        if let Err(reason) = slot.settings.rules.verify(&slot.kind()).and_then(|()| hash_fits(&slot)) {
            refuse!("target {}, field {name}: {reason}", target.name);
        }
        slots.push(slot);
    }
    Ok(slots)
}

fn hash_fits(slot: &Slot) -> Result<(), String> {
    let length = match slot.settings.hash {
        None => return Ok(()),
        Some(Hash::Argon2) => 97,
        Some(Hash::Bcrypt) => 60,
    };
    match slot.column.kind() {
        Kind::Text { max_chars, .. } if max_chars.is_none_or(|most| most >= length) => Ok(()),
        _ => Err(format!("its hash needs a text column of at least {length} characters")),
    }
}

/// Rails, Django and Prisma fill these columns in the application, so the table has no default for them.
fn as_a_framework_would(table: &Table, column: &Column) -> Option<(Origin, Occasion)> {
    let is_primary = table.primary_key().is_some_and(|key| key.columns == [column.name.as_str()]);
    let is_foreign = table.foreign_keys.iter().any(|key| key.columns.contains(&column.name));
    match (column.kind(), fold(&column.name).as_str()) {
        _ if column.is_updated_at() => Some((Origin::Time, Occasion::Write)),
        _ if column.default.is_some() => None,
        (Kind::Timestamp { .. } | Kind::Date, "createdat") => Some((Origin::Time, Occasion::Create)),
        (Kind::Uuid, _) if is_primary && !is_foreign => Some((Origin::Uuid, Occasion::Create)),
        _ => None,
    }
}

/// A row without text in this column would be refused.
fn needs_text(table: &Table, column: &Column) -> bool {
    let is_filled = column.default.is_some() || !table.keeps_defaults();
    column.not_null && !is_filled && matches!(column.kind(), Kind::Text { padded: false, .. })
}

fn link_between(lines: &Table, header: &Table) -> Result<Reference> {
    let links: Vec<_> = lines.foreign_keys.iter().filter(|key| key.other.sql == header.relation.sql).collect();
    let (lines, header) = (&lines.relation.name, &header.relation.name);
    match links.as_slice() {
        [link] => Ok((*link).clone()),
        [] => refuse!("{lines} needs a foreign key to {header} to hold its lines"),
        _ => refuse!(
            "{lines} has several foreign keys to {header} ({}), so it is unclear which joins a line to its header",
            listed(links.iter().map(|link| &link.name))
        ),
    }
}
