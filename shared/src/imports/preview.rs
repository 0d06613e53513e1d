//! A file's first rows, with a suggestion for what each column fills.

use std::collections::BTreeMap;

use anyhow::Result;
use rowlift_rows::names::fold;
use rowlift_rows::source::{ReadAs, Record, Source};
use rowlift_rows::wording::shortened;
use serde::Serialize;
use utoipa::ToSchema;

use super::reading::Opened;
use super::width::Width;
use super::{Import, guard};
use crate::App;
use crate::accounts::digest;
use crate::db::Repertoire;
use crate::destination::Destination;
use crate::options::Options;
use crate::recipe::mapping::{Mapping, columns_called, position_in};

const ROWS: usize = 10;
/// As much of a cell as a page has room for.
pub const CELL_CHARACTERS: usize = 200;

pub struct Preview {
    pub columns: Vec<PreviewColumn>,
    /// JSON objects further down may have other members.
    pub may_have_more_columns: bool,
    /// What was taken for the header looks like a row.
    pub may_lack_header: bool,
    pub rows: Vec<PreviewRow>,
    pub read_as: ReadAs,
    pub sheets: Vec<String>,
    pub destination: Destination,
    /// With the target's presets, and what a rejects file inherits.
    pub options: Options,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PreviewColumn {
    pub header: String,
    /// What a mapping calls it: its header, or `#3` where that is blank, not the only one or beyond the database's encoding.
    pub name: String,
    pub field: Option<String>,
    pub basis: Basis,
    /// Its cells may be secrets, so they are left blank.
    pub hidden: bool,
}

/// Why a column has its field, or none. `remembered` and `similar` take effect only once the mapping is saved.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Preset,
    Chosen,
    Remembered,
    Name,
    Similar,
    None,
}

pub struct PreviewRow {
    /// As a spreadsheet numbers it.
    pub number: u64,
    /// One for each column.
    pub cells: Vec<String>,
    pub fault: Option<String>,
}

impl Preview {
    pub async fn of(app: &App, import: &Import) -> Result<Preview> {
        let Opened { reader, mut source, destination, options } = Opened::peek(app, import).await?;
        let headers = source.headers().to_vec();
        let mapping = Mapping::new(&destination, &headers, &options, &import.request.options)?;
        let remembered = remembered(app, import, &headers).await?;
        let columns = suggest(&destination, &headers, &options, mapping, &remembered, &app.db.repertoire);
        let has_secrets = destination.target.has_secrets();
        tokio::task::spawn_blocking(move || {
            let rows = first_rows(&mut source, &columns, has_secrets);
            // A download lasts only as long as its reader.
            drop(reader);
            let (read_as, sheets) = (source.read_as().clone(), source.sheets().to_vec());
            let (may_have_more_columns, may_lack_header) =
                (source.may_have_more_columns(), source.require_header().is_err());
            Ok(Preview { columns, may_have_more_columns, may_lack_header, rows, read_as, sheets, destination, options })
        })
        .await?
    }

    /// From column to field, as [`Options::map`] takes it.
    pub fn mapping(&self) -> BTreeMap<String, String> {
        self.columns.iter().filter_map(|column| Some((column.name.clone(), column.field.clone()?))).collect()
    }
}

fn suggest(
    destination: &Destination,
    headers: &[String],
    options: &Options,
    mut mapping: Mapping,
    remembered: &[Option<String>],
    repertoire: &Repertoire,
) -> Vec<PreviewColumn> {
    let in_effect = mapping.slots.clone();
    let mut bases: Vec<Basis> = in_effect.iter().map(|slot| slot.map_or(Basis::None, |_| Basis::Name)).collect();
    for (map, basis) in [(&options.map, Basis::Chosen), (&destination.target.presets.map, Basis::Preset)] {
        map.keys().flat_map(|name| columns_called(headers, name)).for_each(|position| bases[position] = basis);
    }
    if options.map_only != Some(true) {
        let slot_of = |field: &str| destination.slots.iter().position(|slot| slot.open && slot.name == field);
        let recalled = remembered.iter().enumerate().filter_map(|(position, field)| {
            let field = field.as_deref().filter(|_| matches!(bases[position], Basis::Name | Basis::None))?;
            let slot = slot_of(field);
            let is_news = slot.is_none() || slot != in_effect[position];
            (is_news && slot.is_some() != field.is_empty()).then_some((position, slot))
        });
        let recalled: Vec<_> = recalled.collect();
        // All let go of their fields first, as two columns may have swapped theirs.
        recalled.iter().for_each(|&(position, _)| (mapping.slots[position], bases[position]) = (None, Basis::None));
        for (position, slot) in recalled {
            if slot.is_none_or(|slot| mapping.position_of(slot).is_none()) {
                (mapping.slots[position], bases[position]) = (slot, Basis::Remembered);
            }
        }
        for slot in
            (0..destination.slots.len()).filter(|&slot| !options.set.contains_key(&destination.slots[slot].name))
        {
            let near = mapping.near_miss(slot).and_then(|near| headers.iter().position(|header| header == near));
            if let Some(position) = near.filter(|&position| bases[position] == Basis::None) {
                (mapping.slots[position], bases[position]) = (Some(slot), Basis::Similar);
            }
        }
    }
    let is_open_text = |slot: Option<usize>| slot.is_some_and(|slot| destination.slots[slot].settings.hash.is_none());
    let column = |(position, header): (usize, &String)| {
        let is_own_name = !header.is_empty()
            && columns_called(headers, header) == [position]
            && position_in(header).is_none()
            && repertoire.lacking(header).is_none();
        // A guess is no reason to show a cell.
        let is_safe = is_open_text(in_effect[position])
            && is_open_text(mapping.slots[position])
            && !guard::seems_secret(destination, header);
        PreviewColumn {
            header: header.clone(),
            name: if is_own_name { header.clone() } else { format!("#{}", position + 1) },
            field: mapping.slots[position].map(|slot| destination.slots[slot].name.clone()),
            basis: bases[position],
            hidden: destination.target.has_secrets() && !is_safe,
        }
    };
    headers.iter().enumerate().map(column).collect()
}

/// A fault further down the file is the check's to report, so this only stops at one.
fn first_rows(source: &mut Source, columns: &[PreviewColumn], has_secrets: bool) -> Vec<PreviewRow> {
    let (mut record, mut rows, width) = (Record::default(), Vec::new(), Width::of(source));
    while rows.len() < ROWS && source.read(&mut record).unwrap_or(false) {
        let is_hidden = has_secrets && width.is_ragged(&record);
        let cell = |(position, column): (usize, &PreviewColumn)| {
            if is_hidden || column.hidden { String::new() } else { shortened(record.text(position), CELL_CHARACTERS) }
        };
        let fault = record.fault().cloned().or(width.row_in_a_cell(&record).filter(|_| has_secrets));
        let fault = fault.map(|fault| fault.message);
        let fault = fault.or(is_hidden.then(|| "the row has not as many cells as the header".into()));
        rows.push(PreviewRow { number: record.row, cells: columns.iter().enumerate().map(cell).collect(), fault });
    }
    rows
}

/// For each header, the field that the import's user last chose for it.
async fn remembered(app: &App, import: &Import, headers: &[String]) -> Result<Vec<Option<String>>> {
    let query = "SELECT field FROM unnest($3::bytea[]) WITH ORDINALITY file (header, position)
        LEFT JOIN rowlift.remembered_mappings m ON (user_name, target, m.header) = ($1, $2, file.header)
        ORDER BY position";
    let headers: Vec<_> = headers.iter().map(|header| digest(&fold(header))).collect();
    let mut tx = app.db.begin().await?;
    let query = sqlx::query_scalar(query).bind(&import.user_name).bind(&import.request.target.name).bind(headers);
    let fields = query.fetch_all(tx.ready().await?).await?;
    tx.commit().await?;
    Ok(fields)
}

/// Keeps a mapping, to suggest it for the next file with these headers.
pub async fn remember(app: &App, import: &Import, map: &BTreeMap<String, String>) -> Result<()> {
    let named = map.iter().filter(|(header, _)| position_in(header).is_none());
    let by_header: BTreeMap<_, _> = named.map(|(header, field)| (digest(&fold(header)), field.as_str())).collect();
    let (headers, fields): (Vec<_>, Vec<_>) = by_header.into_iter().unzip();
    let insert = "INSERT INTO rowlift.remembered_mappings
        SELECT name, $2, chosen.* FROM rowlift.users, unnest($3::bytea[], $4::text[]) chosen WHERE name = $1
        ON CONFLICT (user_name, target, header) DO UPDATE SET field = excluded.field";
    let mut tx = app.db.begin().await?;
    let insert = sqlx::query(insert).bind(&import.user_name).bind(&import.request.target.name);
    insert.bind(headers).bind(fields).execute(tx.ready().await?).await?;
    tx.commit().await
}
