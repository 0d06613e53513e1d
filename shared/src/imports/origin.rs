//! What a rejects file takes over from the import that it came from.

use std::collections::BTreeSet;

use anyhow::Result;
use rowlift_rows::convert::Reading;

use super::Import;
use super::plan::Plan;
use crate::error::Refusal;
use crate::options::Options;
use crate::{App, refuse};

/// The plan of the import with this `id`, if that was the same user's into the same target.
pub(super) async fn find(app: &App, import: &Import, id: Option<&str>) -> Result<Option<Plan>> {
    let Some(id) = id.and_then(|id| id.parse().ok()) else { return Ok(None) };
    let earlier = match Import::get(app, id).await {
        Err(error) if error.is::<Refusal>() => return Ok(None),
        earlier => earlier?,
    };
    let names = [import, &earlier].map(|import| &import.request.target.name);
    // A table can be spelt with or without its schema.
    let are_tables = !names.iter().any(|name| app.config.targets.contains_key(*name));
    let is_same_target = names[0] == names[1] || are_tables && import.turn_table == earlier.turn_table;
    let is_own = is_same_target && earlier.user_name == import.user_name;
    Ok(earlier.plan.filter(|_| is_own))
}

/// The options that it takes over. Its own options and presets are `given`.
pub(super) fn inherited(import: &Import, given: &Options, earlier: &Plan) -> Options {
    let (own, then) = (&import.request.options, earlier.options.clone());
    let keeps_mapping = own.map_only != Some(true);
    let left_open = |reading: Reading| Reading {
        decimal: reading.decimal.filter(|_| given.decimal.is_none()),
        date_order: reading.date_order.filter(|_| given.date_order.is_none()),
    };
    Options {
        map: if keeps_mapping { then.map } else { Default::default() },
        map_only: then.map_only.filter(|_| own.map.is_empty()),
        readings: then.readings.into_iter().map(|(field, reading)| (field, left_open(reading))).collect(),
        key: then.key,
        set: then.set,
        mode: then.mode,
        blank: then.blank,
        decimal: then.decimal,
        date_order: then.date_order,
        timezone: then.timezone,
        null: then.null,
        replace: then.replace,
        ..Options::default()
    }
}

/// The fields whose `inherited` decimal mark may be that of numbers which the first file held as such.
pub(super) fn assumed_marks(given: &Options, inherited: &Options, earlier: &Plan) -> BTreeSet<String> {
    let is_assumed = earlier.read_as.format != "csv" && inherited.decimal.is_none() && given.decimal.is_none();
    inherited.readings.keys().filter(|field| is_assumed && !given.readings.contains_key(*field)).cloned().collect()
}

/// Refuses a rejects file with rows of `others` that would not be read and written as their own import would have it.
pub async fn require_alike(app: &App, import: &Import, first: Option<&str>, others: &[String]) -> Result<()> {
    let Some(first) = find(app, import, first.filter(|_| !others.is_empty())).await? else { return Ok(()) };
    let given = import.request.options_with_presets()?;
    let options_of = |plan: &Plan| given.or(&inherited(import, &given, plan));
    let used = options_of(&first)?;
    for id in others {
        let Some(other) = find(app, import, Some(id)).await? else { continue };
        let wanted = options_of(&other)?;
        let reads_alike =
            wanted.readings.iter().all(|(field, own)| used.readings.get(field).is_none_or(|it| it == own));
        if !reads_alike || used != (Options { readings: used.readings.clone(), ..wanted }) {
            refuse!("the file also has rejected rows of import {id}, which had other options; import those apart");
        }
    }
    Ok(())
}
