//! The problems of a file, grouped by bad value, with their lines.

use rowlift_shared::imports::summary::Summary;
use rowlift_shared::wording::counted;

use super::{quoted, row_count};
use crate::terminal::Page;

/// After an import the rejects file has the rest. A check's report is passed on, so it shows all that is known.
const FEW: usize = 5;

/// What programs export for a missing value.
const NULLS: [&str; 7] = ["NULL", "\\N", "NA", "N/A", "NaN", "None", "-"];

pub fn list(page: &mut Page, summary: &Summary) {
    if summary.problems.is_empty() {
        return;
    }
    let most = if summary.check || summary.error.is_some() && !summary.halted { usize::MAX } else { FEW };
    page.heading("Problems, commonest first");
    for problem in summary.problems.iter().take(most) {
        let column = problem.column.as_ref().map(|column| format!("{column}: ")).unwrap_or_default();
        page.line(format!("  {column}{} ({})", problem.message, counted(problem.rows, "row")));
        let values = &problem.values[..problem.values.len().min(most)];
        let rows = values.iter().map(|value| {
            let cell = value.value.as_deref().map(quoted).unwrap_or_default();
            [cell, row_count(value.rows), lines(&value.lines, value.rows)]
        });
        page.table("    <><", rows);
        let others = problem.rows.saturating_sub(values.iter().map(|value| value.rows).sum());
        if others > 0 && !values.is_empty() {
            page.line(format!("    and {} with other values", counted(others, "row")));
        }
    }
    if summary.problems.len() > most || summary.problems_truncated {
        page.line("  There is more; the rejects file has every problem.");
    }
    let mut values = summary.problems.iter().flat_map(|problem| &problem.values).filter_map(|bad| bad.value.as_ref());
    if let Some(null) = values.find(|value| NULLS.iter().any(|null| null.eq_ignore_ascii_case(value))) {
        page.line(format!("  If {null} stands for a blank in this file, import it with --null '{null}'."));
    }
}

/// `line 4`, or `lines 4, 7, …`.
fn lines(lines: &[u64], rows: u64) -> String {
    let numbers: Vec<_> = lines.iter().map(u64::to_string).collect();
    let more = if rows > lines.len() as u64 { ", …" } else { "" };
    format!("line{} {}{more}", if rows == 1 { "" } else { "s" }, numbers.join(", "))
}
