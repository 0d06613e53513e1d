//! What the check found, and mending it without a new upload.

use std::collections::BTreeMap;

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::response::Response;
use rowlift_rows::convert::Ambiguity;
use rowlift_rows::names::closest;
use rowlift_rows::problem::ProblemGroup;
use rowlift_shared::choices::{self, Choices};
use rowlift_shared::destination::Slot;
use rowlift_shared::imports::Import;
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
    choices: BTreeMap<String, Vec<String>>,
    replaced: Vec<(&'a str, &'a str, &'a str)>,
    halts: bool,
}

#[derive(Template)]
#[template(path = "question.html")]
struct Question<'a> {
    shown: &'a Shown,
    question: &'a Ambiguity,
}

/// The controls beside one bad value.
struct Mend {
    /// See [`cell_name`].
    name: String,
    suggestion: Option<String>,
}

pub async fn page(web: &Web, shown: &Shown) -> Result<Response> {
    let (import, mut choices) = (&shown.import, BTreeMap::new());
    if let Some(plan) = import.plan.as_ref().filter(|_| shown.may_map && !shown.summary.problems.is_empty()) {
        let destination = access::destination(&web.app, &import.request.target).await?;
        let has_problems = |slot: &Slot| shown.summary.problems.iter().any(|it| it.column.as_ref() == Some(&slot.name));
        let of_fields =
            choices::of_fields(&web.app, &destination, &plan.options.set, |slot| slot.open && has_problems(slot));
        let listed = |choices| if let Choices::These(values) = choices { values } else { Vec::new() };
        choices = of_fields.await?.into_iter().map(|(field, choices)| (field, listed(choices))).collect();
    }
    let replaced = import.request.options.replace.iter();
    let replaced =
        replaced.flat_map(|(field, cells)| cells.iter().map(move |(from, to)| (&**field, &**from, &**to))).collect();
    render(&Page { shown, choices, replaced, halts: halts(import) })
}

impl Page<'_> {
    fn mend(&self, problem: &ProblemGroup, value: &Option<String>) -> Option<Mend> {
        // Of a long cell the summary has only the start, which would match nothing.
        let (field, value) = (problem.column.as_ref()?, value.as_ref().filter(|value| !value.ends_with('…'))?);
        let suggestion =
            closest(value, self.choices.get(field)?.iter().map(String::as_str)).filter(|near| near != value);
        Some(Mend { name: cell_name(field, value), suggestion: suggestion.map(str::to_owned) })
    }

    fn can_mend(&self) -> bool {
        let problems = &self.shown.summary.problems;
        problems.iter().any(|problem| problem.values.iter().any(|bad| self.mend(problem, &bad.value).is_some()))
    }

    fn list_of(&self, problem: &ProblemGroup) -> usize {
        self.choices.keys().position(|field| Some(field) == problem.column.as_ref()).unwrap_or_default()
    }

    /// An all-or-nothing import with problems would only fail.
    fn can_start(&self) -> bool {
        self.shown.may_write && (self.shown.summary.error.is_none() || self.halts)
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

pub async fn replace(State(web): State<Web>, visible: Visible, Form(form): Form<Pairs>) -> Result<Response> {
    let mut options = visible.import.request.options.clone();
    let blanked = prefixed(&form, "blank.").map(|(name, _)| (name, ""));
    for (name, new) in prefixed(&form, "replace.").chain(blanked) {
        let (field, bad) = cell_named(name)?;
        let cells = options.replace.entry(field).or_default();
        // The bad value may itself be an earlier replacement.
        let earlier: Vec<_> = cells.iter().filter(|(_, to)| **to == bad).map(|(from, _)| from.clone()).collect();
        let froms = if earlier.is_empty() { vec![bad] } else { earlier };
        cells.extend(froms.into_iter().map(|from| (from, new.trim().to_owned())));
    }
    if let Some(name) = value(&form, "forget") {
        let (field, from) = cell_named(name)?;
        options.replace.entry(field).or_default().remove(&from);
    }
    options.replace.retain(|_, cells| !cells.is_empty());
    check_again(&web, &visible, options).await
}

async fn check_again(web: &Web, visible: &Visible, options: Options) -> Result<Response> {
    web.configure(visible, options).await?;
    import::act(web, visible, Action::Check).await
}

pub async fn start(State(web): State<Web>, visible: Visible) -> Result<Response> {
    let request = &visible.import.request;
    // The user has seen the warning that a halt would give, and goes on.
    if visible.import.status == rowlift_shared::imports::status::Status::Checked
        && halts(&visible.import)
        && request.restricted
        && request.target.presets.halt_above.is_none()
    {
        web.configure(&visible, Options { halt_above: Some(Percent(100.0)), ..request.options.clone() }).await?;
    }
    import::act(&web, &visible, Action::Start).await
}
