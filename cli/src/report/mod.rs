//! An import's summary in words: what happened, what was wrong, and what to do next.

mod problems;
pub mod undo;

use console::Style;
use indicatif::HumanCount;
use rowlift_rows::wording::shortened;
use rowlift_shared::imports::deliveries::Deliveries;
use rowlift_shared::imports::status::Status;
use rowlift_shared::imports::summary::{Readings, Summary, Tallied};
use rowlift_shared::wording::counted;
use serde_json::Value;

use crate::terminal::Page;

/// A quoted cell is cut to this many characters.
const LONGEST_VALUE: usize = 60;

pub fn page(summary: &Summary) -> Page {
    let mut page = Page::default();
    headline(&mut page, summary);
    if let Some(figures) = summary.undo.as_ref().filter(|_| !summary.is_refusal) {
        undo::figures(&mut page, figures, false);
    }
    if !summary.is_refusal && !matches!(summary.status, Status::Undoing | Status::Undone) {
        counts(&mut page, summary);
        changes(&mut page, summary);
        problems::list(&mut page, summary);
        remarks(&mut page, summary);
    }
    page.section("Next", "  <<", next_steps(summary));
    page
}

fn headline(page: &mut Page, summary: &Summary) {
    let (file, target) = (summary.file.as_deref().unwrap_or("the file"), &summary.target);
    let what = format!("The {} of {file} into {target}", if summary.check { "check" } else { "import" });
    let text = match summary.status {
        _ if summary.is_refusal => "Nothing was done.".into(),
        _ if summary.is_partly_undone() => format!("{what} is only partly undone."),
        _ if undo_stopped(summary) => format!("{what} was not undone."),
        Status::Completed => format!("Imported {file} into {target}{}.", time_taken(summary)),
        Status::Checked => format!("Checked {file} against {target}. Nothing was written."),
        Status::Uploaded | Status::Mapped => format!("{what} has not been started."),
        Status::Queued => format!("{what} is queued."),
        Status::Checking | Status::Processing => format!("{what} is under way."),
        Status::Failed => format!("{what} failed."),
        Status::Cancelled => format!("{what} was cancelled."),
        Status::Undoing => format!("{what} is being undone."),
        Status::Undone => format!("{what} is undone."),
    };
    let style = match summary.exit_status() {
        0 => Style::new().green(),
        1 if summary.status.is_under_way() => Style::new(),
        1 => Style::new().red(),
        _ => Style::new().yellow(),
    };
    page.styled(text, style.bold());
    summary.error.iter().flat_map(|error| error.lines()).for_each(|line| page.line(line));
    if let Some(obstacle) = &summary.waiting_for {
        page.line(format!("It waits for {obstacle}."));
    }
    if let Some(progress) = summary.progress {
        page.line(format!(
            "It is {}: {} of {}.",
            progress.phase,
            HumanCount(progress.done),
            counted(progress.total, "row")
        ));
    }
    summary.delivery_setback.iter().for_each(|setback| page.line(format!("Note: {setback}.")));
    if let Some(id) = summary.id {
        let expiry = if summary.expired { " (expired: its file, rejects and undo record are deleted)" } else { "" };
        page.styled(format!("Import {id}{expiry}"), Style::new().dim());
    }
}

/// An undo that stops gives the import its earlier status back, so only the error tells of it.
fn undo_stopped(summary: &Summary) -> bool {
    summary.error.as_ref().is_some_and(|error| error.starts_with("the undo stopped"))
}

fn time_taken(summary: &Summary) -> String {
    match summary.started_at.zip(summary.ended_at).map(|(start, end)| (end - start).as_seconds_f64()) {
        Some(seconds @ ..100.0) => format!(" in {:.1} s", seconds.max(0.1)),
        Some(seconds) => format!(" in {:.0} min", seconds / 60.0),
        None => String::new(),
    }
}

fn counts(page: &mut Page, summary: &Summary) {
    // A file that was never read has no counts, not even zeros.
    if summary.read_as.is_some() {
        tally(page, summary, "row", summary.rows, summary.differing);
    }
    if let Some(documents) = summary.documents {
        tally(page, summary, "document", documents, 0);
    }
    if let Some(Deliveries { delivered, pending, failed }) = summary.deliveries.filter(|_| summary.read_as.is_some()) {
        page.heading(counted(delivered + pending + failed, "notification"));
        let outcomes = [(delivered, "delivered"), (pending, "pending"), (failed, "refused")];
        let occurring = outcomes.into_iter().filter(|(count, _)| *count > 0);
        page.table("  ><", occurring.map(|(count, outcome)| [HumanCount(count).to_string(), outcome.into()]));
    }
}

fn tally(page: &mut Page, summary: &Summary, noun: &str, Tallied { total, counts }: Tallied, differing: u64) {
    let would = if summary.check { "would be " } else { "" };
    let differing = match differing {
        0 => String::new(),
        rows => format!(", of which {} not the same as what is stored", HumanCount(rows)),
    };
    let outcomes = [
        (counts.created, format!("{would}created")),
        (counts.updated, format!("{would}updated")),
        (counts.unchanged, "unchanged".into()),
        (counts.skipped, format!("{would}skipped{differing}")),
        (counts.rejected, format!("{would}rejected")),
        (total.saturating_sub(counts.sum()), "not written".into()),
    ];
    page.heading(counted(total, noun));
    let occurring = outcomes.into_iter().filter(|(count, _)| *count > 0);
    page.table("  ><", occurring.map(|(count, outcome)| [HumanCount(count).to_string(), outcome]));
}

fn changes(page: &mut Page, summary: &Summary) {
    let mut changes: Vec<_> = summary.changes.iter().collect();
    changes.sort_by_key(|(_, rows)| std::cmp::Reverse(**rows));
    let heading = if summary.check { "Columns that would change" } else { "Changed columns" };
    page.section(heading, "  <>", changes.iter().map(|(column, rows)| [column.to_string(), row_count(**rows)]));

    let shown = |cell: &Option<String>| cell.as_deref().map_or("blank".into(), quoted);
    let sample = summary.sample.iter().map(|change| {
        let difference = format!("{} → {}", shown(&change.old), shown(&change.new));
        [format!("line {}", change.line), shortened(&change.key, LONGEST_VALUE), change.column.clone(), difference]
    });
    page.section("For example", "  <<<<", sample);
}

fn remarks(page: &mut Page, summary: &Summary) {
    page.gap();
    if !summary.ignored_columns.is_empty() {
        let columns: Vec<_> = summary.ignored_columns.iter().map(|column| quoted(column)).collect();
        page.line(format!("Ignored columns: {}", columns.join(", ")));
    }
    if let Some(readings) = &summary.read_as {
        page.line(format!("Read as: {}", read_as(readings)));
    }
    summary.notes.iter().for_each(|note| page.line(format!("Note: {note}")));
}

/// `format csv, delimiter ";", price (decimal comma)`: whatever the summary's JSON holds.
fn read_as(readings: &Readings) -> String {
    fn in_words(value: &Value) -> String {
        match value {
            Value::Object(members) => {
                let member = |(name, value): (&String, &Value)| match value {
                    Value::Object(_) => format!("{name} ({})", in_words(value)),
                    Value::Bool(_) => name.replace('_', " "),
                    _ => format!("{} {}", name.replace('_', " "), in_words(value)),
                };
                let given = members.iter().filter(|(_, value)| !value.is_null() && **value != false);
                given.map(member).collect::<Vec<_>>().join(", ")
            }
            Value::String(word) if word.starts_with(char::is_alphanumeric) => word.clone(),
            other => other.to_string(),
        }
    }
    let parts = [serde_json::json!(readings.file), serde_json::json!(readings.columns)].map(|part| in_words(&part));
    parts.join("; ").trim_end_matches("; ").into()
}

fn next_steps(summary: &Summary) -> Vec<[String; 2]> {
    let (status, counts) = (summary.status, summary.rows.counts);
    // A refusal names its own way out, and the steps of an import at rest may be the very one that was refused.
    let has_steps = !summary.expired && (!summary.is_refusal || status.is_under_way());
    let Some(id) = summary.id.filter(|_| has_steps) else { return Vec::new() };
    let can_undo = !summary.check && counts.created + counts.updated > 0;
    let undo_got_nowhere = undo_stopped(summary) && summary.undo.is_none();
    let is_at_rest = matches!(status, Status::Completed | Status::Checked | Status::Failed | Status::Cancelled);
    // Most other failures before the first chunk lie in the file or the options, which resuming does not change.
    let can_go_on = status == Status::Cancelled
        || status == Status::Failed && (summary.halted || summary.chunks.finished < summary.chunks.total);
    let owes = status == Status::Failed && summary.deliveries.is_some_and(|owed| owed.pending + owed.failed > 0);
    let steps = [
        (status.is_under_way(), "wait", "", "follow it to its end"),
        (status.is_under_way(), "cancel", "", "stop it"),
        (is_at_rest && counts.rejected > 0, "rejects", " > rejects.csv", "get the bad rows, to fix and import"),
        (can_go_on && summary.undo.is_none(), "resume", "", "go on from where it stopped"),
        (owes && !can_go_on && summary.undo.is_none(), "resume", "", "send what is still owed"),
        (is_at_rest && can_undo && !undo_got_nowhere, "undo", "", "take it back"),
        (undo_got_nowhere, "undo", " --check", "see what an undo would do now"),
    ];
    let offered = steps.into_iter().filter(|(applies, ..)| *applies);
    offered
        .map(|(_, command, rest, purpose)| [format!("rowlift {command} {id}{rest}"), format!("# {purpose}")])
        .collect()
}

/// For a column that is aligned on the right: `1 row` takes the room of an `s`, so that the digits line up.
fn row_count(rows: u64) -> String {
    counted(rows, "row") + if rows == 1 { " " } else { "" }
}

fn quoted(value: &str) -> String {
    format!("\"{}\"", shortened(value, LONGEST_VALUE))
}
