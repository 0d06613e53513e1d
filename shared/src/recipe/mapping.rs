//! Which of the file's columns fills which field.

use std::collections::BTreeSet;

use anyhow::Result;
use rowlift_rows::names::{closest, fold};

use crate::destination::{Destination, Slot};
use crate::options::Options;
use crate::refuse;
use crate::wording::{did_you_mean, listed};

/// For each of the file's columns, its slot in the destination.
pub struct Mapping<'a> {
    destination: &'a Destination,
    headers: &'a [String],
    pub slots: Vec<Option<usize>>,
}

/// The folded names by which a header row can be recognised.
pub fn known_names(destination: &Destination, options: &Options) -> BTreeSet<String> {
    let slots = destination.slots.iter().flat_map(|slot| slot.settings.aliases.iter().chain([&slot.column.name]));
    let mapped = options.map.keys().filter(|header| position_in(header).is_none());
    slots.chain(mapped).map(|name| fold(name)).filter(|name| !name.is_empty()).collect()
}

pub fn position_in(header: &str) -> Option<usize> {
    header.strip_prefix('#')?.parse().ok()
}

/// The positions that the left side of a `--map` names.
pub fn columns_called(headers: &[String], name: &str) -> Vec<usize> {
    let matching = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..headers.len()).filter(|&position| is_match(&headers[position])).collect()
    };
    if let Some(number) = position_in(name) {
        return number.checked_sub(1).filter(|&position| position < headers.len()).into_iter().collect();
    }
    let exactly = matching(&|header| header == name.trim());
    if exactly.is_empty() { matching(&|header| !fold(name).is_empty() && fold(header) == fold(name)) } else { exactly }
}

/// The same, where the entries of `insisted` must find their column.
pub fn columns_mapped(headers: &[String], name: &str, insisted: &Options) -> Result<Vec<usize>> {
    let positions = columns_called(headers, name);
    if positions.is_empty() && insisted.map.contains_key(name) {
        let hint = did_you_mean(name, headers.iter().map(String::as_str));
        refuse!("the mapping (--map) names the column \"{name}\", which the file does not have{hint}");
    }
    Ok(positions)
}

impl<'a> Mapping<'a> {
    /// By names and aliases, and by `--map`. Two columns may still share a field: see [`Mapping::verify`].
    /// `insisted` are the entries of `--map` that must find their column; a preset one may miss.
    pub fn new(
        destination: &'a Destination,
        headers: &'a [String],
        options: &Options,
        insisted: &Options,
    ) -> Result<Mapping<'a>> {
        let mut mapping = Mapping { destination, headers, slots: vec![None; headers.len()] };
        if options.map_only != Some(true) {
            mapping.slots = headers.iter().map(|header| by_name(&destination.slots, header)).collect();
        }
        // Later entries win: the user's own over presets, and positions over names.
        let mut entries: Vec<_> = options.map.iter().collect();
        entries.sort_by_key(|(header, _)| (insisted.map.contains_key(*header), position_in(header).is_some()));
        for (header, field) in entries {
            let positions = columns_mapped(headers, header, insisted)?;
            let slot = if field.is_empty() { None } else { Some(open_slot(destination, field)?) };
            positions.into_iter().for_each(|position| mapping.slots[position] = slot);
        }
        // A value chosen for the whole import is not the file's to change.
        let set: Vec<_> = options.set.keys().filter_map(|name| destination.slot_named(name)).collect();
        mapping.slots.iter_mut().for_each(|slot| *slot = slot.filter(|slot| !set.contains(slot)));
        Ok(mapping)
    }

    /// Refuses two columns for one field.
    pub fn verify(&self) -> Result<()> {
        for (number, slot) in self.destination.slots.iter().enumerate() {
            let columns: Vec<usize> = (0..self.slots.len()).filter(|&n| self.slots[n] == Some(number)).collect();
            if let [_, .., last] = columns[..] {
                let names = listed(columns.iter().map(|&n| format!("\"{}\" (column {})", self.headers[n], n + 1)));
                refuse!("{names} would each fill {}; leave one out, as with --map '#{}='", slot.name, last + 1);
            }
        }
        Ok(())
    }

    pub fn position_of(&self, slot: usize) -> Option<usize> {
        self.slots.iter().position(|mapped| *mapped == Some(slot))
    }

    pub fn ignored(&self) -> impl Iterator<Item = &'a str> {
        let unmapped = self.headers.iter().zip(&self.slots).filter(|(_, slot)| slot.is_none());
        unmapped.map(|(header, _)| header.as_str()).filter(|header| !header.is_empty())
    }

    /// `--map` asks for this header to be ignored.
    pub fn is_left_out(&self, header: &str, options: &Options) -> bool {
        let left_out = options.map.iter().filter(|(_, field)| field.is_empty());
        left_out.flat_map(|(name, _)| columns_called(self.headers, name)).any(|at| self.headers[at] == header)
    }

    /// The ignored header that looks most like this unfilled slot.
    pub fn near_miss(&self, slot: usize) -> Option<&'a str> {
        let Slot { column, settings, open, .. } = &self.destination.slots[slot];
        let mut names = [&column.name].into_iter().chain(&settings.aliases);
        names.find_map(|name| closest(name, self.ignored())).filter(|_| *open && self.position_of(slot).is_none())
    }

    /// How to give an unfilled slot its column.
    pub fn advice(&self, slot: usize) -> String {
        let name = &self.destination.slots[slot].name;
        match self.near_miss(slot) {
            Some(header) => format!("did you mean --map '{}={name}'?", header.replace('\'', "'\\''")),
            None => format!("name its column with --map 'HEADER={name}', or give all rows one with --set {name}=VALUE"),
        }
    }
}

/// An alias comes before a name, what the target lists before what it does not, the very spelling before a loose
/// one, and a header's column before that of its lines.
pub fn by_name(slots: &[Slot], header: &str) -> Option<usize> {
    let folded = fold(header);
    let is_match = |name: &String| name == header || !folded.is_empty() && fold(name) == folded;
    let rank = |slot: &Slot| {
        let by_alias = slot.settings.aliases.iter().any(is_match);
        let matches = by_alias || is_match(&slot.column.name) || is_match(&slot.name);
        (slot.open && matches).then(|| (!by_alias, !slot.listed, slot.column.name != header))
    };
    slots.iter().enumerate().filter_map(|(number, slot)| Some((rank(slot)?, number))).min().map(|(_, number)| number)
}

fn open_slot(destination: &Destination, field: &str) -> Result<usize> {
    match destination.slot_named(field) {
        Some(slot) if destination.slots[slot].open => Ok(slot),
        _ => {
            let open = destination.slots.iter().filter(|slot| slot.open).map(|slot| slot.name.as_str());
            let hint = did_you_mean(field, open);
            refuse!("{field} is not a field of {} that a file can fill{hint}", destination.target.name)
        }
    }
}
