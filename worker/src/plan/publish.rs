//! The end of the plan job: keeps its files, readies the table and records the plan, all or none of it.

use std::collections::BTreeMap;

use anyhow::{Context, Error, Result};
use rowlift_rows::kind::Kind;
use rowlift_rows::problem::{Reject, Tally};
use rowlift_shared::db::Tx;
use rowlift_shared::error::{Refusal, describe, is_contention, is_outage};
use rowlift_shared::imports::figures::Totals;
use rowlift_shared::imports::plan::{Failure, Layout, Plan, StoredFile, Work};
use rowlift_shared::imports::reading::Reader;
use rowlift_shared::imports::{Import, SOURCE};
use rowlift_shared::lookup::Lookup;
use rowlift_shared::recipe::{Field, Fill, Part, Recipe, Source};
use rowlift_shared::sql::literal;
use rowlift_shared::{App, stored};
use sqlx::types::Json;

use super::findings::Findings;
use super::kin::looked_up_field;
use super::{Prepared, before, goes_in_order};
use crate::lease::Lease;
use crate::run::begin;
use crate::whole;

/// More lanes keep more workers busy; fewer keep the queue shorter.
const LANES: u32 = 16;
/// For a process with more slots than that.
const MOST_LANES: u32 = 64;
/// Hashing uses every core for one chunk. A second lane covers the gaps.
const HASHING_LANES: u32 = 2;

/// Gives the number of chunks to send.
pub async fn publish(
    app: &App,
    import: &Import,
    recipe: Recipe,
    reader: &Reader,
    mut prepared: Prepared,
    lease: &Lease,
) -> Result<u32> {
    let (id, options) = (import.id, &recipe.options);
    let mut plan = draft(app, import, &recipe, reader, &prepared);
    let halt =
        |plan: &Plan, findings: &Findings| plan.halt(findings.figures.rows.rejected).filter(|_| !import.halt_lifted);
    let is_whole = options.is_check() || options.is_atomic();
    let mut written = None;
    if is_whole {
        written = whole::run(app, import, &recipe, &mut prepared, lease).await?;
    }
    let rejected = prepared.findings.figures.rows.rejected;
    plan.failure = match options.is_atomic() {
        true if rejected > 0 => {
            let rows = if rejected == 1 { "1 row is".into() } else { format!("{rejected} rows are") };
            let verb = if options.is_check() { "would be" } else { "was" };
            Some(Failure {
                reason: format!("{rows} rejected and the import is all or nothing, so nothing {verb} written"),
                is_halt: false,
            })
        }
        _ => halt(&plan, &prepared.findings),
    };
    if plan.failure.is_some() || options.is_check() {
        prepared.cut.chunks.clear();
    }
    plan.chunks = prepared.cut.chunks.len() as u32;
    let findings = std::mem::replace(&mut prepared.findings, Findings::new());
    keep_findings(app, import, &mut plan, findings, lease).await?;

    let to_send = if is_whole { 0 } else { plan.chunks.min(plan.lanes) };
    // A plan that lost its lease may still be running, so each writes under a name of its own.
    let name = format!("prepared-{}", lease.holder);
    if to_send > 0 {
        app.store.keep(prepared.cut.file, id, &name).await?;
    }
    let mut tx = match written {
        Some(tx) => tx,
        None => begin(app, id).await?,
    };
    let is_replanned = import.request.before_ran_in == Some(import.run);
    let is_fit = !is_whole && plan.failure.is_none() && plan.rows > rejected;
    if is_fit && !is_replanned && before::run(&mut tx, &recipe).await? {
        lease.fence(&mut tx, import).await?;
        let note =
            "UPDATE rowlift.imports SET request = request || jsonb_build_object('before_ran_in', run) WHERE id = $1";
        sqlx::query(note).bind(id).execute(tx.ready().await?).await?;
        tx.commit().await?;
        return Err(before::Outdated.into());
    }
    if to_send > 0 {
        advance_sequences(&mut tx, &recipe, &prepared.cut.highest_ids).await?;
    }
    lease.fence(&mut tx, import).await?;
    let work = Work { recipe, prepared: name, chunks: prepared.cut.chunks, table_was_empty: prepared.table_was_empty };
    let update =
        sqlx::query("UPDATE rowlift.imports SET plan = $2::jsonb, work = $3, dispatched_at = now() WHERE id = $1");
    let stored_work = (plan.chunks > 0).then_some(Json(&work));
    update.bind(id).bind(app.db.repertoire.report(&plan)?).bind(stored_work).execute(tx.ready().await?).await?;
    if import.run > 1 || is_replanned {
        let current: Vec<&str> =
            [SOURCE, &work.prepared].into_iter().chain(plan.rejects.as_ref().map(|file| file.name.as_str())).collect();
        app.store.remove_except(id, &current).await?;
    }
    tx.commit().await?;
    Ok(to_send)
}

fn draft(app: &App, import: &Import, recipe: &Recipe, reader: &Reader, prepared: &Prepared) -> Plan {
    let mut options = recipe.options.clone();
    options.readings.extend(prepared.readings.clone());
    let position = |field: &Field| match field.source {
        Source::File(position) => Some(position),
        _ => None,
    };
    let from_file = || recipe.given().filter_map(|field| Some((position(field)?, field)));
    let positions = |is: fn(&Kind) -> bool| {
        from_file().filter(|(_, field)| is(&field.kind)).map(|(position, _)| position).collect()
    };
    let layout = Layout {
        known_names: reader.known_names.clone(),
        max_bytes: reader.options.max_bytes,
        fields: from_file().map(|(position, field)| (position, field.name.clone())).collect(),
        readings: from_file()
            .filter_map(|(position, field)| Some((position, *options.readings.get(&field.name)?)))
            .collect(),
        json: positions(|kind| *kind == Kind::Json),
        text: positions(|kind| matches!(kind, Kind::Text { .. })),
        visible: recipe
            .target
            .has_secrets()
            .then(|| from_file().filter(|(_, field)| field.hash.is_none()).map(|(at, _)| at).collect()),
    };
    let lanes = match recipe.target.has_secrets() {
        _ if goes_in_order(recipe) || options.max_rate.is_some() => 1,
        _ if recipe.parts().any(|part| part.table.depends_on_order) => 1,
        true => HASHING_LANES,
        false => LANES.max(app.slots as u32).min(MOST_LANES),
    };
    Plan {
        run: import.run,
        rows: prepared.rows,
        settled: Totals::default(),
        chunks: 0,
        lanes,
        failure: None,
        has_documents: recipe.lines.is_some(),
        read_as: prepared.read_as.clone(),
        ignored_columns: recipe.ignored_columns.clone(),
        notes: recipe.notes.iter().cloned().chain(limits_of_a_check(recipe)).collect(),
        sample: Vec::new(),
        rejects: None,
        options,
        layout,
    }
}

fn limits_of_a_check(recipe: &Recipe) -> Option<String> {
    let any = |test: fn(&rowlift_shared::catalog::Table) -> bool| recipe.parts().any(|part| test(&part.table));
    let filters_the_file =
        |field: &Field| looked_up_field(recipe, field).is_some() && field.lookup.iter().any(Lookup::is_filtered);
    let untested = [
        (any(|table| table.has_triggers || table.has_rules), "the table's triggers"),
        (recipe.target.before.is_some() || recipe.target.after_create.is_some(), "the target's own SQL"),
        (recipe.main.given().iter().any(filters_the_file), "lookup_where on the file's own rows"),
        (any(|table| table.relation.row_security), "row security"),
        (any(|table| table.has_exclusions), "exclusion constraints"),
        (any(|table| table.has_partition_constraints), "the constraints of single partitions"),
        (recipe.parts().any(checks_a_default), "checks on columns that the database fills in"),
        (
            recipe.lines.iter().any(|lines| lines.unique_across_documents().next().is_some()),
            "unique indexes across the lines of different documents",
        ),
        (
            any(|table| table.foreign_keys.iter().any(|key| !key.other.is_fully_visible())),
            "foreign keys to tables that this role cannot see whole",
        ),
    ];
    let untested: Vec<&str> = untested.into_iter().filter(|(applies, _)| *applies).map(|(_, what)| what).collect();
    let note = format!(
        "a check cannot run {}, so some rows may fare differently in the import",
        rowlift_shared::wording::listed(&untested)
    );
    (recipe.options.is_check() && !untested.is_empty()).then_some(note)
}

fn checks_a_default(part: &Part) -> bool {
    let fields = part.table.checks.iter().filter_map(|check| part.positions(&check.condition.columns));
    fields.flatten().any(|n| part.fields[n].fill == Fill::Varying)
}

/// Puts the findings into the plan, and their rejects into the store.
async fn keep_findings(app: &App, import: &Import, plan: &mut Plan, findings: Findings, lease: &Lease) -> Result<()> {
    let Findings { figures, rejects, mut sample } = findings;
    sample.sort_by_key(|change| change.line);
    (plan.sample, plan.settled.figures) = (sample, figures);
    if plan.settled.figures.rows.rejected == 0 {
        return Ok(());
    }
    let mut file = app.store.stage(import.id)?;
    let (file, fingerprint, tally) = tokio::task::spawn_blocking(move || -> Result<_> {
        let (mut rejects, mut tally, mut out) =
            (rejects.finish()?, Tally::default(), stored::RecordWriter::new(&mut file));
        while let Some((_, bytes)) = rejects.advance()? {
            tally.add(&stored::decode::<Reject>(bytes)?);
            out.write(bytes)?;
        }
        let fingerprint = out.fingerprint();
        Ok((file, fingerprint, tally))
    })
    .await??;
    (plan.settled.problems, plan.settled.problems_truncated) = tally.finish();
    let name = format!("rejects-{}", lease.holder);
    app.store.keep(file, import.id, &name).await?;
    plan.rejects = Some(StoredFile { name, fingerprint });
    Ok(())
}

/// Moves sequences past the file's ids.
pub async fn advance_sequences(tx: &mut Tx, recipe: &Recipe, highest_ids: &BTreeMap<String, i64>) -> Result<()> {
    for (sequence, highest) in highest_ids {
        let name = format!("{}::regclass", literal(sequence));
        // A role that may not move the sequence can still import ids that the table has reached already.
        let reached = recipe.parts().flat_map(|part| {
            let columns = part.given().iter().map(|field| &field.column);
            let ids = columns.filter(|column| column.sequence.as_ref() == Some(sequence) && column.kind().is_number());
            ids.map(|id| format!("EXISTS (SELECT FROM {} WHERE {} >= {highest})", part.table.relation.sql, id.sql()))
        });
        let reached = reached.chain(["false".into()]).collect::<Vec<_>>().join(" OR ");
        let is_past = format!(
            "SELECT FROM pg_sequence WHERE seqrelid = {name} AND (seqincrement < 0
                OR NOT has_sequence_privilege(seqrelid, 'UPDATE') AND ({reached}) OR CASE
                WHEN has_sequence_privilege(seqrelid, 'USAGE, SELECT') THEN pg_sequence_last_value(seqrelid) >= {highest} END)"
        );
        if tx.script(&is_past).await?.is_empty() {
            let advance = format!("SELECT setval({name}, {highest}) FROM {sequence} WHERE last_value <= {highest}");
            let why = format!(
                "cannot move the sequence {sequence} past the file's ids (the role needs SELECT and UPDATE on it)"
            );
            tx.script(&advance).await.context(why).map_err(final_unless_passing)?;
        }
    }
    Ok(())
}

/// Reading the file again would not help.
pub fn final_unless_passing(error: Error) -> Error {
    if is_outage(&error) || is_contention(&error) { error } else { Refusal::Invalid(describe(&error)).into() }
}
