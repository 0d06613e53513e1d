//! The rejected rows, with their bad cells marked. They are read from the file, which takes a while for a large
//! one, so other pages load them afterwards.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Response;
use rowlift_rows::problem::Reject;
use rowlift_rows::rejects_file::WITHHELD;
use rowlift_rows::wording::shortened;
use rowlift_shared::imports::preview::CELL_CHARACTERS;
use rowlift_shared::imports::rejected::Rejected;

use super::import::Shown;
use super::{Pairs, page_number, render, words};
use crate::Web;
use crate::access::Visible;
use crate::problem::Result;

const PAGE: usize = 25;

#[derive(Template)]
#[template(path = "rejects.html")]
struct Page<'a> {
    shown: &'a Shown,
    headers: Vec<String>,
    rows: Vec<Row>,
    page: u32,
    pages: u64,
}

struct Row {
    number: u64,
    reasons: Vec<String>,
    /// Each with whether it is at fault.
    cells: Vec<(String, bool)>,
}

pub async fn page(State(web): State<Web>, visible: Visible, Query(query): Query<Pairs>) -> Result<Response> {
    let page = page_number(&query);
    let rejected = Rejected::open(&web.app, &visible.import).await?;
    let mut headers = rejected.headers.clone();
    let reading = tokio::task::spawn_blocking(move || {
        let (mut passed, mut found) = (0, Vec::new());
        let visited = rejected.visit(|mut reject, cells| {
            passed += 1;
            // Beside another problem it is only a note for the download.
            if reject.problems.iter().any(|problem| problem.message != WITHHELD) {
                reject.problems.retain(|problem| problem.message != WITHHELD);
            }
            if passed > (page as usize - 1) * PAGE {
                found.push((reject, cells.iter().map(|cell| shortened(cell, CELL_CHARACTERS)).collect::<Vec<_>>()));
            }
            Ok(if found.len() == PAGE { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        });
        visited.map(|()| found)
    });
    let found = reading.await??;
    // A row that is too long has cells beyond the header.
    headers.resize(found.iter().map(|(_, cells)| cells.len()).fold(headers.len(), usize::max), String::new());
    let shown = &Shown::read(&web, visible).await?;
    let fields = shown.import.plan.as_ref().map(|plan| plan.layout.fields.clone()).unwrap_or_default();
    let rows = found.into_iter().map(|(reject, cells)| row(shown, &fields, &reject, cells, headers.len())).collect();
    render(&Page { shown, headers, rows, page, pages: shown.summary.rows.counts.rejected.div_ceil(PAGE as u64) })
}

fn row(shown: &Shown, fields: &BTreeMap<usize, String>, reject: &Reject, mut cells: Vec<String>, width: usize) -> Row {
    // A rule over several columns names them all.
    let blamed: Vec<&str> =
        reject.problems.iter().flat_map(|it| &it.column).flat_map(|names| names.split(", ")).collect();
    let is_bad = |position| fields.get(&position).is_some_and(|field| blamed.contains(&field.as_str()));
    cells.resize(width, String::new());
    let reasons = reject.problems.iter().map(|problem| {
        let mut problem = problem.clone();
        (problem.column, problem.value) = (problem.column.map(|column| shown.field(&column)), None);
        problem.message = words::rule(&problem.message);
        words::capitalised(&problem.to_string())
    });
    Row {
        number: reject.row,
        reasons: reasons.collect(),
        cells: cells.into_iter().enumerate().map(|(position, cell)| (cell, is_bad(position))).collect(),
    }
}
