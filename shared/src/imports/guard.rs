//! What options and a mapping must keep to over HTTP, where the user is not the one who set the target up, and what
//! keeps secrets out of sight.

use anyhow::Result;
use rowlift_rows::convert::Reading;
use rowlift_rows::names::fold;
use rowlift_rows::rules::Format;
use rowlift_rows::source::{NO_HEADER, Source};
use serde_json::Value;

use crate::destination::{Destination, Slot};
use crate::options::Options;
use crate::recipe::mapping::{Mapping, by_name, columns_called, known_names};
use crate::refuse;

/// `options` are those in effect, wherever they came from, as [`Destination::respell`] gives them.
pub fn vet_options(destination: &Destination, options: &Options) -> Result<()> {
    let (target, presets) = (&destination.target.name, &destination.target.presets);
    let decided = presets.given()?;
    let goes_against_presets = |(field, reading): (&String, &Reading)| {
        let (decimal, order) = (reading.decimal.zip(presets.decimal), reading.date_order.zip(presets.date_order));
        !presets.readings.contains_key(field)
            && (decimal.is_some_and(|(own, preset)| own != preset) || order.is_some_and(|(own, preset)| own != preset))
    };
    for (name, value) in options.given()? {
        let overrides = match (decided.get(&name), &value) {
            _ if name == "readings" && options.readings.iter().any(goes_against_presets) => true,
            _ if name == "check" => presets.is_check() && !options.is_check(),
            (Some(Value::Object(preset)), Value::Object(own)) => {
                own.iter().any(|(entry, own)| preset.get(entry).is_some_and(|preset| preset != own))
            }
            (Some(preset), own) => preset != own,
            (None, _) => name == "key" || name == "create",
        };
        if overrides && name == "create" {
            refuse!("the option create is only for the command line; leave it out");
        } else if overrides {
            refuse!("the option {name} is decided by the target {target} and cannot be given here");
        }
    }
    let slot = |name: &String| destination.slot_named(name).map(|slot| &destination.slots[slot]);
    let mut set = options.set.keys().filter(|name| !presets.set.contains_key(*name));
    if let Some(name) = set.find(|name| !slot(name).is_some_and(Slot::is_asked)) {
        refuse!("{name} cannot be set: it is not a field that the target {target} asks for");
    }
    let mut replaced = options.replace.keys().filter(|name| !presets.replace.contains_key(*name));
    if let Some(name) = replaced.find(|name| slot(name).is_some_and(|slot| slot.settings.hash.is_some())) {
        refuse!("{name} is a secret, which replace would record; change it in the file");
    }
    Ok(())
}

/// A header is shown to the user and kept in the summary, so a row of secrets must not pass for one. The headers that
/// the mapping in `trusted` names count as known.
pub fn vet_header(destination: &Destination, source: &Source, trusted: &Options) -> Result<()> {
    let headers = source.headers();
    let known = known_names(destination, trusted);
    let is_known = |header: &String| known.contains(&fold(header));
    // A cell of a row may happen to be a field's name, but a header is no email address. JSON names its own columns.
    let is_data = source.read_as().header_row.is_some()
        && headers.iter().any(|header| !is_known(header) && Format::Email.matches(header));
    let is_header = headers.iter().any(is_known) && !is_data;
    let is_guessed = !headers.is_empty() && trusted.header_row != Some(NO_HEADER);
    if destination.target.has_secrets() && is_guessed && !is_header {
        refuse!(
            "the file seems to have no header with the fields of {}, and a file that may hold passwords is not read \
             on a guess; give it a header row with the fields' names",
            destination.target.name
        );
    }
    Ok(())
}

pub fn vet_mapping(destination: &Destination, headers: &[String], mapping: &Mapping) -> Result<()> {
    for (position, header) in headers.iter().enumerate() {
        let slot = mapping.slots[position].map(|slot| &destination.slots[slot]);
        if let Some(slot) = slot.filter(|slot| slot.settings.hash.is_none() && seems_secret(destination, header)) {
            refuse!(
                "\"{header}\" seems to hold secrets, which {} would keep in clear; leave it out or rename it",
                slot.name
            );
        }
    }
    let presets = &destination.target.presets;
    let preset = Mapping::new(destination, headers, presets, &Options::default())?;
    let others = (0..headers.len()).filter(|_| presets.map_only == Some(true));
    let mut decided = presets.map.keys().flat_map(|header| columns_called(headers, header)).chain(others);
    if let Some(position) = decided.find(|&position| preset.slots[position] != mapping.slots[position]) {
        refuse!("the target {} decides what \"{}\" fills", destination.target.name, headers[position]);
    }
    Ok(())
}

/// The header is named like a hashed field. A line that was split at the wrong separator is one long such header.
pub fn seems_secret(destination: &Destination, header: &str) -> bool {
    const SHORTEST_PART: usize = 4;
    if let Some(slot) = by_name(&destination.slots, header) {
        return destination.slots[slot].settings.hash.is_some();
    }
    let header = fold(header);
    let secrets = destination.slots.iter().filter(|slot| slot.settings.hash.is_some());
    let mut names = secrets.flat_map(|slot| slot.settings.aliases.iter().chain([&slot.name])).map(|name| fold(name));
    names.any(|name| header.contains(&name) || header.len() >= SHORTEST_PART && name.contains(&header))
}
