//! What the check found, and mending it without a new upload.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::response::Response;
use chrono::Utc;
use rowlift_rows::convert::{Ambiguity, Column, Reading, convert_one};
use rowlift_rows::names::closest;
use rowlift_rows::problem::ProblemGroup;
use rowlift_rows::source::trim;
use rowlift_shared::choices::{self, Choices};
use rowlift_shared::destination::Slot;
use rowlift_shared::imports::Import;
use rowlift_shared::imports::rejected::Rejected;
use rowlift_shared::imports::status::{Event, Status};
use rowlift_shared::options::{Options, Percent};

use super::import::{self, Shown, Step};
use super::{Pairs, prefixed, render, value, words};
use crate::Web;
use crate::access::{self, Visible};
use crate::actions::Action;
use crate::problem::{Problem, Result};

#[derive(Template)]
#[template(path = "review.html")]
struct Page<'a> {
    shown: &'a Shown,
    /// By field, for those whose bad values can be replaced.
    mendable: BTreeMap<String, Mendable>,
    replaced: Vec<(&'a str, &'a str, &'a str)>,
    halts: bool,
}

#[derive(Template)]
#[template(path = "question.html")]
struct Question<'a> {
    shown: &'a Shown,
    question: &'a Ambiguity,
}

struct Mendable {
    choices: Vec<String>,
    /// Of a unique field: how its cells are read.
    unique: Option<Column>,
}

/// The controls beside one bad value.
struct Mend {
    /// See [`cell_name`].
    name: String,
    suggestion: Option<String>,
}

pub async fn page(web: &Web, shown: &Shown) -> Result<Response> {
    let (import, mut mendable) = (&shown.import, BTreeMap::new());
    if let Some(plan) = import.plan.as_ref().filter(|_| shown.may_map && !shown.summary.problems.is_empty()) {
        let destination = access::destination(&web.app, &import.request.target).await?;
        let has_problems = |slot: &Slot| shown.summary.problems.iter().any(|it| it.column.as_ref() == Some(&slot.name));
        let of_fields =
            choices::of_fields(&web.app, &destination, &plan.options.set, |slot| slot.open && has_problems(slot));
        let mut choices = of_fields.await?;
        for slot in &destination.slots {
            let Some(choices) = choices.remove(&slot.name) else { continue };
            let choices = if let Choices::These(values) = choices { values } else { Vec::new() };
            let is_unique = destination.table.indexes.iter().any(|index| index.columns == [slot.name.as_str()]);
            let unique = is_unique.then(|| slot.lone_column());
            mendable.insert(slot.name.clone(), Mendable { choices, unique });
        }
    }
    let replaced = import.request.options.replace.iter();
    let replaced =
        replaced.flat_map(|(field, cells)| cells.iter().map(move |(from, to)| (&**field, &**from, &**to))).collect();
    render(&Page { shown, mendable, replaced, halts: halts(import) })
}

impl Page<'_> {
    fn mend(&self, problem: &ProblemGroup, value: &Option<String>) -> Option<Mend> {
        let (field, value) = (problem.column.as_ref()?, value.as_ref()?);
        let Mendable { choices, unique } = self.mendable.get(field)?;
        // A sound value in a unique field is a repeat. Replacing it would change the good row too.
        let conventions = self.shown.import.request.options.conventions(Utc::now().date_naive());
        if unique.as_ref().is_some_and(|column| convert_one(column, &conventions, value).is_ok()) {
            return None;
        }
        let suggestion = closest(value, choices.iter().map(String::as_str)).filter(|near| near != value);
        Some(Mend { name: cell_name(field, value), suggestion: suggestion.map(str::to_owned) })
    }

    /// The user's answers to questions, each with its field.
    fn answers(&self) -> Vec<(&str, String)> {
        let in_words = |reading: &Reading| {
            let mark = reading.decimal.map(|mark| format!("a decimal {mark}"));
            mark.or(reading.date_order.map(|order| format!("the {}", order.describe())))
        };
        let readings = self.shown.import.request.options.readings.iter();
        readings.filter_map(|(field, reading)| Some((field.as_str(), in_words(reading)?))).collect()
    }

    fn can_mend(&self) -> bool {
        let problems = &self.shown.summary.problems;
        problems.iter().any(|problem| problem.values.iter().any(|bad| self.mend(problem, &bad.value).is_some()))
    }

    fn list_of(&self, problem: &ProblemGroup) -> usize {
        self.mendable.keys().position(|field| Some(field) == problem.column.as_ref()).unwrap_or_default()
    }

    fn good_rows(&self) -> u64 {
        self.shown.summary.rows.total - self.shown.summary.rows.counts.rejected
    }

    /// An all-or-nothing import with problems would only fail.
    fn can_start(&self) -> bool {
        self.good_rows() > 0 && (self.shown.summary.error.is_none() || self.halts) && !self.only_checks()
    }

    fn only_checks(&self) -> bool {
        self.shown.import.request.target.presets.is_check()
    }
}

/// A field and a cell as a control's name. As JSON, the cell's line ends survive the form.
fn cell_name(field: &str, cell: &str) -> String {
    serde_json::json!([field, cell]).to_string()
}

fn cell_named(name: &str) -> Result<(String, String)> {
    serde_json::from_str(name).map_err(|_| Problem::invalid("the form is not the one that the page holds"))
}

/// The check found so many problems that the import would halt.
fn halts(import: &Import) -> bool {
    let rejected = import.totals.as_ref().map_or(0, |totals| totals.figures.rows.rejected);
    import.plan.as_ref().is_some_and(|plan| !plan.options.is_atomic() && plan.halt(rejected).is_some())
}

pub fn question(shown: &Shown) -> Result<Response> {
    let question = shown.summary.question.as_ref().ok_or_else(|| Problem::conflict("there is no open question"))?;
    render(&Question { shown, question })
}

pub async fn answer(State(web): State<Web>, visible: Visible, Form(form): Form<Pairs>) -> Result<Response> {
    let question = visible.import.question.as_ref().filter(|question| value(&form, "column") == Some(&question.column));
    let choice = value(&form, "choice").and_then(|choice| choice.parse::<usize>().ok());
    let answer =
        question.zip(choice).and_then(|(question, choice)| Some((&question.column, question.choices.get(choice)?)));
    let (column, choice) = answer.ok_or_else(|| Problem::conflict("this question is no longer open"))?;
    let mut options = visible.import.request.options.clone();
    options.readings.insert(column.clone(), choice.reading);
    check_again(&web, &visible, options).await
}

pub async fn ask_again(State(web): State<Web>, visible: Visible, Form(form): Form<Pairs>) -> Result<Response> {
    let mut options = visible.import.request.options.clone();
    options.readings.remove(value(&form, "column").unwrap_or_default());
    check_again(&web, &visible, options).await
}

pub async fn replace(State(web): State<Web>, visible: Visible, Form(form): Form<Pairs>) -> Result<Response> {
    visible.may_map(&web.app)?;
    let blanked = prefixed(&form, "blank.").map(|(name, _)| (name, ""));
    let wishes =
        prefixed(&form, "replace.").chain(blanked).map(|(name, new)| Ok((cell_named(name)?, trim(new).to_owned())));
    let mut options = with_replacements(&web, &visible.import, wishes.collect::<Result<_>>()?).await?;
    if let Some(name) = value(&form, "forget") {
        let (field, from) = cell_named(name)?;
        options.replace.entry(field).or_default().remove(&from);
    }
    options.replace.retain(|_, cells| !cells.is_empty());
    check_again(&web, &visible, options).await
}

/// A problem quotes a value as it was read, and a replacement needs the cell as it was typed: `-5.00` may have been
/// `-5,00 €`, or itself a replacement. So the cells are taken from the rejected rows.
async fn with_replacements(web: &Web, import: &Import, wishes: BTreeMap<(String, String), String>) -> Result<Options> {
    const MOST_CELLS: usize = 2000;
    let mut options = import.request.options.clone();
    let Some(plan) = import.plan.as_ref().filter(|_| !wishes.is_empty()) else { return Ok(options) };
    let positions: BTreeMap<_, _> =
        plan.layout.fields.iter().map(|(position, field)| (field.clone(), *position)).collect();
    let rejected = Rejected::open(&web.app, import).await?;
    let collect = move || {
        rejected.visit(|reject, cells| {
            for bad in reject.problems.into_iter().filter_map(|problem| problem.column.zip(problem.value)) {
                let cell = positions.get(&bad.0).and_then(|&position| cells.get(position)).map(|cell| trim(cell));
                if let Some((cell, new)) = cell.filter(|cell| !cell.is_empty()).zip(wishes.get(&bad)) {
                    options.replace.entry(bad.0).or_default().insert(cell.into(), new.clone());
                }
            }
            let is_full = options.replace.values().map(BTreeMap::len).sum::<usize>() >= MOST_CELLS;
            Ok(if is_full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(options)
    };
    tokio::task::spawn_blocking(collect).await?
}

async fn check_again(web: &Web, visible: &Visible, options: Options) -> Result<Response> {
    web.configure(visible, options).await?;
    import::act(web, visible, Action::Check).await
}

pub async fn start(State(web): State<Web>, visible: Visible, Query(query): Query<Pairs>) -> Result<Response> {
    let Import { request, status, run, .. } = &visible.import;
    let is_stale = value(&query, "check").is_some_and(|shown| shown != run.to_string() || *status != Status::Checked);
    if is_stale && visible.import.after(Event::Start).is_ok() {
        return Err(Problem::conflict("this import has been changed since that page was shown; review it again"));
    }
    // The user has seen the warning that a halt would give, and goes on.
    if *status == Status::Checked
        && halts(&visible.import)
        && request.restricted
        && request.target.presets.halt_above.is_none()
    {
        web.configure(&visible, Options { halt_above: Some(Percent(100.0)), ..request.options.clone() }).await?;
    }
    import::act(&web, &visible, Action::Start).await
}
