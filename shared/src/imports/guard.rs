//! What a header and a mapping must keep to over HTTP, where the user is not the one who set the target up.

use anyhow::Result;
use rowlift_rows::names::fold;

use crate::destination::Destination;
use crate::options::Options;
use crate::recipe::mapping::{Mapping, by_name, columns_called, known_names};
use crate::refuse;

/// A header is shown to the user and kept in the summary, so a row of secrets must not pass for one.
pub fn vet_header(destination: &Destination, headers: &[String]) -> Result<()> {
    let known = known_names(destination, &destination.target.presets);
    if destination.target.has_secrets() && !headers.is_empty() && !headers.iter().any(|h| known.contains(&fold(h))) {
        refuse!(
            "no column is named like a field of {}, and a file that may hold passwords is not shown on a guess; \
             give it a header row like that of the template",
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
    let mut decided = presets.map.keys().flat_map(|header| columns_called(headers, header));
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
