//! Matching the file's columns with the target's fields, and saying how the file is read.

use std::collections::BTreeMap;

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use rowlift_rows::names::fold;
use rowlift_rows::source::{NO_HEADER, ReadAs};
use rowlift_shared::destination::{FieldInfo, Slot};
use rowlift_shared::imports::Import;
use rowlift_shared::imports::preview::{Basis, Preview, PreviewColumn};
use rowlift_shared::imports::status::Event;
use rowlift_shared::options::{Mode, Options};
use rowlift_shared::wording::listed;

use super::import::{self, Shown, Step};
use super::menus::{self, Menu, SEPARATORS};
use super::{Pairs, render, value, words};
use crate::Web;
use crate::access::Visible;
use crate::actions::Action;
use crate::problem::{Problem, Result};

/// The options that change what the columns are.
const READING: [&str; 4] = ["sheet", "header_row", "delimiter", "encoding"];
const HANDLING: [&str; 5] = ["mode", "blank", "duplicates", "all_or_nothing", "timezone"];

#[derive(Template)]
#[template(path = "columns.html")]
struct Page<'a> {
    shown: &'a Shown,
    refusal: Option<String>,
    read_as: String,
    may_lack_header: bool,
    reading: Vec<Menu>,
    /// None if the file cannot be read with these settings.
    matching: Option<Matching>,
}

struct Matching {
    preview: Preview,
    fields: Vec<FieldInfo>,
    asks: Vec<Menu>,
    handling: Vec<Menu>,
}

pub async fn page(State(web): State<Web>, mut visible: Visible, Query(query): Query<Pairs>) -> Result<Response> {
    visible.may_map(&web.app)?;
    if visible.import.after(Event::Map).is_err() {
        return Ok(Redirect::to(&format!("/imports/{}", visible.import.id)).into_response());
    }
    let preview = read(&web, &mut visible.import, &query).await;
    show(&web, visible, preview, None).await
}

pub async fn save(State(web): State<Web>, mut visible: Visible, Form(form): Form<Pairs>) -> Result<Response> {
    visible.may_map(&web.app)?;
    let mut preview = read(&web, &mut visible.import, &form).await?;
    let mut options = changed(&visible.import.request.options, &HANDLING, &form)?;
    // Columns that the page could not show are matched by their names.
    options.map_only = (!preview.may_have_more_columns).then_some(true);
    (options.set, options.map) = (menus::answers(&form), BTreeMap::new());
    for (position, column) in preview.columns.iter_mut().enumerate().filter(|(_, it)| it.basis != Basis::Preset) {
        (column.field, column.basis) = (value(&form, &format!("column.{position}")).map(str::to_owned), Basis::Chosen);
        options.map.insert(column.name.clone(), column.field.clone().unwrap_or_default());
    }
    preview.options = options.or(&visible.import.request.target.presets)?;
    let saved = match objection(&preview) {
        Some(objection) => Err(Problem::invalid(objection)),
        None => web.configure(&visible, options).await,
    };
    match saved {
        Ok(()) => import::act(&web, &visible, Action::Check).await,
        Err(problem) if problem.is_invalid() => show(&web, visible, Ok(preview), Some(problem)).await,
        Err(problem) => Err(problem),
    }
}

/// The preview with the reading settings of `form`, which are not saved yet.
async fn read(web: &Web, import: &mut Import, form: &Pairs) -> Result<Preview> {
    let options = changed(&import.request.options, &READING, form)?;
    if options != import.request.options {
        // What was chosen for the old columns says nothing about the new ones.
        import.request.options = Options { map: BTreeMap::new(), map_only: None, readings: BTreeMap::new(), ..options };
    }
    Ok(Preview::of(&web.app, import).await?)
}

/// `options`, with those of `names` that the form holds. An empty one is taken back.
fn changed(options: &Options, names: &[&str], form: &Pairs) -> Result<Options> {
    let mut given = options.given()?;
    for (name, text) in form.iter().filter(|(name, _)| names.contains(&name.as_str())) {
        match (name.as_str(), text.as_str()) {
            (_, "") => given.remove(name),
            ("all_or_nothing", _) => given.insert(name.clone(), (text == "true").into()),
            _ => given.insert(name.clone(), text.as_str().into()),
        };
    }
    serde_json::from_value(given.into()).map_err(|error| Problem::invalid(format!("a setting is not valid: {error}")))
}

/// The two usual slips, in this page's words. The engine refuses them too.
fn objection(preview: &Preview) -> Option<String> {
    let (target, mut missing) = (&preview.destination.target, Vec::new());
    for field in preview.destination.fields_that(Slot::is_from_file) {
        let label = words::field(target, &field.name);
        let columns: Vec<_> = preview.columns.iter().filter(|it| it.field.as_ref() == Some(&field.name)).collect();
        let is_needed = match preview.options.mode {
            Some(Mode::Update) => field.key,
            Some(Mode::Append) => field.required && !field.key,
            _ => field.required,
        };
        match columns[..] {
            [] if is_needed && !preview.may_have_more_columns => missing.push(label),
            [_, _, ..] => {
                let headers = listed(columns.iter().map(|column| format!("“{}”", heading(column))));
                return Some(format!("{headers} are matched with the same field, {label}; keep one of them"));
            }
            _ => {}
        }
    }
    let advice = if missing.len() == 1 {
        "is required; choose the column that holds it"
    } else {
        "are required; choose the columns that hold them"
    };
    (!missing.is_empty()).then(|| format!("{} {advice}", listed(missing)))
}

async fn show(web: &Web, visible: Visible, preview: Result<Preview>, refusal: Option<Problem>) -> Result<Response> {
    let (preview, refusal) = match preview {
        Ok(preview) => (Some(preview), refusal),
        Err(problem) if problem.is_invalid() => (None, Some(problem)),
        Err(problem) => return Err(problem),
    };
    let request = &visible.import.request;
    let presets = request.target.presets.given()?;
    let reading = menus::settle(menus::reading(preview.as_ref()), &request.options_with_presets()?, &presets)?;
    let read_as = preview.as_ref().map(|preview| describe(&preview.read_as)).unwrap_or_default();
    let may_lack_header = preview.as_ref().is_some_and(|preview| preview.may_lack_header);
    let matching = match preview {
        None => None,
        Some(preview) => Some(Matching {
            fields: preview.destination.fields_that(Slot::is_from_file),
            asks: menus::asks(&web.app, &preview.destination, &preview.options.set).await?,
            handling: menus::settle(menus::handling(&preview), &preview.options, &presets)?,
            preview,
        }),
    };
    let status = if refusal.is_some() { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK };
    let (shown, refusal) = (&Shown::read(web, visible).await?, refusal.map(|problem| words::plain(&problem.detail)));
    Ok((status, render(&Page { shown, refusal, read_as, may_lack_header, reading, matching })?).into_response())
}

/// `CSV · semicolon · UTF-8 · column names in row 3`
fn describe(read_as: &ReadAs) -> String {
    let separator = read_as.delimiter.map(|delimiter| {
        let known = SEPARATORS.iter().find(|(own, _)| own.starts_with(delimiter));
        known.map_or(format!("separated by “{delimiter}”"), |(_, name)| format!("{}s", name.to_lowercase()))
    });
    let parts = [
        Some(read_as.format.to_uppercase()),
        read_as.sheet.as_ref().map(|sheet| format!("sheet “{sheet}”")),
        separator,
        read_as.encoding.clone(),
        read_as.header_row.map(|row| match row {
            NO_HEADER => "no column names".into(),
            row => format!("column names in row {row}"),
        }),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn heading(column: &PreviewColumn) -> String {
    if column.header.is_empty() { column.name.replace('#', "Column ") } else { column.header.clone() }
}

/// What to say under a column's menu, and the class that colours it.
fn remark(column: &PreviewColumn, fields: &[FieldInfo]) -> (&'static str, &'static str) {
    let names_another =
        |own: &String| fields.iter().any(|it| it.name != *own && fold(&it.name) == fold(&column.header));
    match (column.basis, &column.field) {
        (Basis::Preset, _) => ("Always so", "calm"),
        (Basis::Remembered, None) => ("Left out, as last time", "calm"),
        (_, None) => ("Not imported", "calm"),
        (Basis::Similar, _) => ("A guess: is it right?", "warn"),
        (Basis::Remembered, Some(own)) if names_another(own) => {
            ("As last time, despite its name: is it right?", "warn")
        }
        (Basis::Remembered, _) => ("As last time", "good"),
        _ => ("Matched", "good"),
    }
}
