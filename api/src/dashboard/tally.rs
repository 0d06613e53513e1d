//! An import's counts, as a bar and its legend.

use rowlift_shared::imports::summary::Summary;

/// In percent. A single bad row among a million should still show.
const THINNEST: f64 = 0.8;

pub struct Share {
    /// Also its class.
    pub outcome: &'static str,
    pub label: &'static str,
    pub rows: u64,
    pub start: f64,
    pub width: f64,
}

/// Under `keeps_stored`, a skipped row is one that the table has.
pub fn shares(summary: &Summary, keeps_stored: bool) -> Vec<Share> {
    let counts = summary.rows.counts;
    let outcomes = [
        ("created", if summary.check { "New" } else { "Added" }, counts.created),
        ("updated", "Changed", counts.updated),
        ("unchanged", "Unchanged", counts.unchanged),
        ("skipped", if keeps_stored { "Already there" } else { "Skipped" }, counts.skipped),
        ("rejected", if summary.check { "With problems" } else { "Rejected" }, counts.rejected),
    ];
    let left = summary.rows.total.saturating_sub(counts.sum());
    let rest =
        (left > 0).then_some(("left", if summary.status.is_under_way() { "To go" } else { "Not written" }, left));
    let outcomes: Vec<_> = outcomes.into_iter().chain(rest).collect();
    let weight = |rows: u64| {
        if rows == 0 { 0.0 } else { (100.0 * rows as f64 / summary.rows.total.max(1) as f64).max(THINNEST) }
    };
    let whole = outcomes.iter().map(|&(.., rows)| weight(rows)).sum::<f64>().max(THINNEST);
    let mut end = 0.0;
    let share = |(outcome, label, rows)| {
        let (start, width) = (end, 100.0 * weight(rows) / whole);
        end += width;
        Share { outcome, label, rows, start, width }
    };
    outcomes.into_iter().map(share).collect()
}
