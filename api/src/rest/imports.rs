//! Looking at imports, and moving them on.

use std::collections::BTreeMap;
use std::path::Path;

use axum::Json;
use axum::extract::{Query, State};
use axum::response::Response;
use axum::response::sse::Event;
use rowlift_shared::imports::deliveries::Owed;
use rowlift_shared::imports::preview::Preview;
use rowlift_shared::imports::rejected::Rejected;
use rowlift_shared::imports::status::Status;
use rowlift_shared::imports::summary::{self, Filter, Summary};
use rowlift_shared::options::Options;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::parameters::{Exactly, Nothing};
use super::uploads::{Previewed, previewed};
use crate::access::{self, Caller, Visible};
use crate::actions::Action;
use crate::messages::reworded;
use crate::problem::{Problem, Result};
use crate::{Web, download};

const USUAL_LIMIT: u32 = 50;
const HIGHEST_LIMIT: u32 = 500;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    target: Option<String>,
    status: Option<Status>,
    /// For an admin; others see only their own
    user: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// 50 unless given, and at most 500
    limit: Option<u32>,
    offset: Option<u32>,
}

impl Paging {
    fn offset_and_limit(&self) -> (u32, u32) {
        (self.offset.unwrap_or(0), self.limit.unwrap_or(USUAL_LIMIT).min(HIGHEST_LIMIT))
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MappingChange {
    /// The whole mapping, from a header or `#3` to a field. Without it, the mapping stays as it is.
    mapping: Option<BTreeMap<String, Option<String>>>,
    /// Each one that is named replaces the import's; null takes one back.
    #[serde(default)]
    #[schema(value_type = Options)]
    options: serde_json::Map<String, serde_json::Value>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Resuming {
    /// Also if a later import has written to the table
    force: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Undoing {
    /// Change nothing, and say in `undo` what would be deleted, restored and kept
    check: Option<bool>,
}

/// List imports, newest first
#[utoipa::path(get, path = "/api/imports", tag = "imports", operation_id = "list_imports", params(Listing, Paging),
    responses((status = 200, description = "Their summaries", body = Vec<Summary>)),
)]
pub async fn list(
    State(web): State<Web>,
    Caller(user): Caller,
    Query(asked): Query<Listing>,
    Query(paging): Query<Paging>,
) -> Result<Json<Vec<Summary>>> {
    let (offset, limit) = paging.offset_and_limit();
    let filter = Filter {
        user: access::listed_user(&user, asked.user),
        target: asked.target,
        status: asked.status,
        offset,
        limit,
    };
    Ok(Json(summary::list(&web.app, &filter).await?.into_iter().map(reworded).collect()))
}

/// Get an import's summary
#[utoipa::path(get, path = "/api/imports/{id}", tag = "imports", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The summary", body = Summary)),
)]
pub async fn show(State(web): State<Web>, visible: Visible) -> Result<Json<Summary>> {
    Ok(Json(reworded(summary::of(&web.app, visible.import.id).await?)))
}

/// Get the first rows and the mapping again
#[utoipa::path(get, path = "/api/imports/{id}/preview", tag = "imports", params(("id" = Uuid, Path)),
    responses((status = 200, description = "As the import's options read the file now", body = Previewed)),
)]
pub async fn preview(State(web): State<Web>, visible: Visible) -> Result<Json<Previewed>> {
    visible.may_map(&web.app)?;
    let preview = Preview::of(&web.app, &visible.import).await?;
    Ok(Json(previewed(&web.app, visible.import.id, Some(preview)).await?))
}

/// Say which column fills which field, and change options
#[utoipa::path(put, path = "/api/imports/{id}/mapping", tag = "imports", params(("id" = Uuid, Path)),
    request_body = MappingChange,
    responses((status = 200, description = "The summary", body = Summary)),
)]
pub async fn map(
    State(web): State<Web>,
    visible: Visible,
    _: Exactly<Nothing>,
    body: axum::body::Bytes,
) -> Result<Json<Summary>> {
    // Not axum's extractor, which would insist on a Content-Type that curl does not send by itself.
    let invalid = |error: serde_json::Error| Problem::invalid(format!("the body is not a mapping: {error}"));
    let change: MappingChange = serde_json::from_slice(&body).map_err(invalid)?;
    let mut given = visible.import.request.options.given()?;
    given.extend(change.options);
    given.retain(|_, value| !value.is_null());
    let mut options: Options = serde_json::from_value(given.into()).map_err(invalid)?;
    if let Some(mapping) = change.mapping {
        options.map = mapping.into_iter().map(|(column, field)| (column, field.unwrap_or_default())).collect();
        options.map_only = Some(true);
    }
    web.configure(&visible, options).await?;
    show(State(web), visible).await
}

/// Find out what the import would do
#[utoipa::path(post, path = "/api/imports/{id}/check", tag = "imports", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The check is under way", body = Summary)),
)]
pub async fn check(State(web): State<Web>, visible: Visible, _: Exactly<Nothing>) -> Result<Json<Summary>> {
    act(web, visible, Action::Check).await
}

/// Start the import
#[utoipa::path(post, path = "/api/imports/{id}/start", tag = "imports", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The import is under way", body = Summary)),
)]
pub async fn start(State(web): State<Web>, visible: Visible, _: Exactly<Nothing>) -> Result<Json<Summary>> {
    act(web, visible, Action::Start).await
}

/// Stop the import
#[utoipa::path(post, path = "/api/imports/{id}/cancel", tag = "imports", params(("id" = Uuid, Path)),
    responses((status = 200, description = "No more rows are written", body = Summary)),
)]
pub async fn cancel(State(web): State<Web>, visible: Visible, _: Exactly<Nothing>) -> Result<Json<Summary>> {
    act(web, visible, Action::Cancel).await
}

/// Continue a cancelled, failed or halted import
#[utoipa::path(post, path = "/api/imports/{id}/resume", tag = "imports", params(("id" = Uuid, Path), Resuming),
    responses((status = 200, description = "The import is under way again", body = Summary)),
)]
pub async fn resume(
    State(web): State<Web>,
    visible: Visible,
    Exactly(asked): Exactly<Resuming>,
) -> Result<Json<Summary>> {
    act(web, visible, Action::Resume { force: asked.force == Some(true) }).await
}

/// Take the import back
#[utoipa::path(post, path = "/api/imports/{id}/undo", tag = "imports", params(("id" = Uuid, Path), Undoing),
    responses((status = 200, description = "The undo is under way", body = Summary)),
)]
pub async fn undo(State(web): State<Web>, visible: Visible, Exactly(asked): Exactly<Undoing>) -> Result<Json<Summary>> {
    if asked.check != Some(true) {
        return act(web, visible, Action::Undo).await;
    }
    let undo = Some(web.preview_undo(&visible).await?);
    Ok(Json(Summary { undo, ..reworded(summary::of(&web.app, visible.import.id).await?) }))
}

async fn act(web: Web, visible: Visible, action: Action) -> Result<Json<Summary>> {
    web.act(&visible, action).await?;
    show(State(web), visible).await
}

/// Follow the import
#[utoipa::path(get, path = "/api/imports/{id}/events", tag = "imports", params(("id" = Uuid, Path)),
    responses((
        status = 200, content_type = "text/event-stream",
        description = "The summary as each event's data: now, and at each change until the import or its check ends",
    )),
)]
pub async fn events(State(web): State<Web>, visible: Visible) -> Result<Response> {
    Ok(web.events(visible.import.id, |snapshot| Ok(Event::default().data(&snapshot.json))).await?)
}

/// Download the rejected rows
#[utoipa::path(get, path = "/api/imports/{id}/rejects.csv", tag = "imports", params(("id" = Uuid, Path)),
    responses((status = 200, description = "To fix and upload as it is", body = String, content_type = "text/csv")),
)]
pub async fn rejects(State(web): State<Web>, Visible { import, .. }: Visible) -> Result<Response> {
    let rejected = Rejected::open(&web.app, &import).await?;
    let stem = Path::new(&import.file_name).file_stem().unwrap_or_default().to_string_lossy();
    let name = format!("{}-rejects.csv", stem.trim_end_matches("-rejects"));
    Ok(download::csv(&name, download::written_by(move |out| rejected.write_csv(&import, out))))
}

/// List the notifications that are still owed
#[utoipa::path(get, path = "/api/imports/{id}/deliveries", tag = "imports", params(("id" = Uuid, Path), Paging),
    responses((status = 200, description = "The refused ones first; `resume` sends them again", body = Vec<Owed>)),
)]
pub async fn deliveries(
    State(web): State<Web>,
    visible: Visible,
    Query(paging): Query<Paging>,
) -> Result<Json<Vec<Owed>>> {
    let (offset, limit) = paging.offset_and_limit();
    Ok(Json(web.owed(&visible, offset, limit).await?))
}
