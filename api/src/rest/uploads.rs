//! A file comes in: as a request's body, or in two steps.

use std::collections::BTreeMap;

use anyhow::Error;
use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use rowlift_shared::App;
use rowlift_shared::error::Refusal;
use rowlift_shared::imports::preview::{Preview, PreviewColumn};
use rowlift_shared::imports::status::Status;
use rowlift_shared::imports::summary::{self, Readings, Summary};
use rowlift_shared::imports::upload::{self, Received, Upload};
use rowlift_shared::imports::upload_link::{self, Link};
use rowlift_shared::imports::{Import, Request, control};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::parameters::{self, Exactly, OptionParameters, UploadParameters};
use crate::access::{self, Caller, Visible};
use crate::messages::reworded;
use crate::problem::{Problem, Result};
use crate::{Web, incoming};

const LONGEST_NAME: usize = 255;

/// The summary, with the file's first rows.
#[derive(Serialize, ToSchema)]
pub struct Previewed {
    #[serde(flatten)]
    summary: Summary,
    columns: Vec<PreviewColumn>,
    /// Up to 10 rows, with a cell for each of `columns`.
    preview: Vec<Vec<String>>,
    /// The suggestion, from column to field.
    mapping: BTreeMap<String, String>,
    /// Of a workbook.
    sheets: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Announced {
    #[serde(flatten)]
    summary: Summary,
    /// PUT the file here within an hour, with no `Authorization` header. Null once the file is confirmed.
    url: Option<String>,
}

/// Any file that rowlift reads.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a body that is streamed")]
struct File(Vec<u8>);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// Start at once
    start: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Key {
    key: String,
}

/// All that a request says about its file.
pub struct Asked {
    pub upload: Upload,
    start: bool,
}

impl FromRequestParts<Web> for Asked {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, web: &Web) -> Result<Asked> {
        let Caller(user) = Caller::from_request_parts(request, web).await?;
        let own: UploadParameters = parameters::query(request)?;
        let all: Vec<(String, String)> = parameters::query(request)?;
        let target = access::target(&web.app, &user, &own.target)?.clone();
        let options = parameters::options(&all)?;
        let key =
            request.headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
        if key.as_ref().is_some_and(|key| key.is_empty() || key.len() > LONGEST_NAME) {
            return Err(Problem::invalid(format!("an Idempotency-Key has 1 to {LONGEST_NAME} bytes")));
        }
        let name = own.file_name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| "upload".into());
        let start = own.start.unwrap_or(options.is_check());
        let upload = Upload {
            request: Request::new(target, options, true),
            user: Some(user.name),
            file_name: name.replace(char::is_control, " ").chars().take(LONGEST_NAME).collect(),
            idempotency_key: key,
        };
        Ok(Asked { upload, start })
    }
}

/// Upload a file
///
/// The body is the file; JSON rows are a file too. A file that is refused leaves no import behind.
#[utoipa::path(post, path = "/api/imports", tag = "uploads",
    params(
        UploadParameters, OptionParameters,
        ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes the request safe to repeat"),
    ),
    request_body(content = File, content_type = "application/octet-stream"),
    responses(
        (status = 201, description = "A new import", body = Previewed),
        (status = 200, description = "The import that this Idempotency-Key made before", body = Previewed),
    ),
)]
pub async fn upload(State(web): State<Web>, asked: Asked, headers: HeaderMap, body: Body) -> Result<Response> {
    let received = upload::receive(&web.app, &asked.upload, incoming::file(&web.app, &headers, body)?).await?;
    let previewed = match &received {
        // An error does not tell the import's id, so nobody would come back for the file.
        Received::New(import) => take_in(&web, import, asked.start, |_| true).await?,
        Received::Repeated(import) => {
            // The first request may have been cut off before it could start the import.
            if asked.start && import.status == Status::Uploaded {
                control::verify_unless_mapped(&web.app, import.id).await?;
                start_once(&web, import).await?;
            }
            // By now the file may be gone.
            previewed(&web.app, import.id, Preview::of(&web.app, import).await.ok()).await?
        }
    };
    Ok(answer(&received, previewed))
}

/// Announce a file
///
/// The first of two steps for a big file. On S3 the `url` is presigned, so the file does not pass through rowlift.
#[utoipa::path(post, path = "/api/uploads", tag = "uploads",
    params(
        UploadParameters, OptionParameters,
        ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes the request safe to repeat"),
    ),
    responses(
        (status = 201, description = "A new import, which waits for its file", body = Announced),
        (status = 200, description = "The import that this Idempotency-Key made before", body = Announced),
    ),
)]
pub async fn announce(State(web): State<Web>, asked: Asked, headers: HeaderMap) -> Result<Response> {
    if asked.start && !asked.upload.request.options.is_check() {
        return Err(Problem::invalid("there is no file to start yet; give start=true with the confirmation"));
    }
    let received = upload::announce(&web.app, &asked.upload).await?;
    let Import { id, file, .. } = *received.import();
    let url = match file {
        Some(_) => None,
        None => Some(match upload_link::issue(&web.app, id).await? {
            Link::Presigned(url) => url,
            Link::Key(key) => {
                let scheme = if incoming::is_over_tls(&headers) { "https" } else { "http" };
                let host = incoming::text(&headers, "host").unwrap_or(&web.app.settings.listen);
                format!("{scheme}://{host}/api/uploads/{id}?key={key}")
            }
        }),
    };
    Ok(answer(&received, Announced { summary: reworded(summary::of(&web.app, id).await?), url }))
}

/// Put an announced file
///
/// Where an announcement's `url` leads if the files are kept in a folder.
#[utoipa::path(put, path = "/api/uploads/{id}", tag = "uploads", security(()), params(("id" = Uuid, Path), Key),
    request_body(content = File, content_type = "application/octet-stream"),
    responses((status = 200, description = "The file is stored, and waits for its confirmation")),
)]
pub async fn put(
    State(web): State<Web>,
    Path(id): Path<Uuid>,
    Query(Key { key }): Query<Key>,
    headers: HeaderMap,
    body: Body,
) -> Result<()> {
    Ok(upload_link::receive(&web.app, id, &key, incoming::file(&web.app, &headers, body)?).await?)
}

/// Confirm an announced file
#[utoipa::path(post, path = "/api/imports/{id}/uploaded", tag = "uploads", params(("id" = Uuid, Path), Start),
    responses((status = 200, description = "As after an upload in one step", body = Previewed)),
)]
pub async fn confirm(
    State(web): State<Web>,
    visible: Visible,
    Exactly(asked): Exactly<Start>,
) -> Result<Json<Previewed>> {
    visible.may_map(&web.app)?;
    upload::confirm(&web.app, visible.import.id).await?;
    let import = Import::get(&web.app, visible.import.id).await?;
    let does_not_fit = |error: &Error| matches!(error.downcast_ref(), Some(Refusal::Invalid(_)));
    Ok(Json(take_in(&web, &import, asked.start.unwrap_or(import.request.options.is_check()), does_not_fit).await?))
}

/// Looks at a file that has just arrived, and forgets the import after an error that is `is_final`.
async fn take_in(web: &Web, import: &Import, start: bool, is_final: fn(&Error) -> bool) -> Result<Previewed> {
    let look = async {
        if start {
            control::verify(&web.app, import).await?;
        }
        Preview::of(&web.app, import).await
    };
    let preview = look.await;
    match &preview {
        Ok(_) if start => start_once(web, import).await?,
        Err(error) if is_final(error) => upload::discard(&web.app, import.id).await?,
        _ => {}
    }
    previewed(&web.app, import.id, Some(preview?)).await
}

async fn start_once(web: &Web, import: &Import) -> Result<()> {
    match control::start_as_asked(&web.app, import).await {
        // A copy of this request was quicker.
        Err(error) if matches!(error.downcast_ref(), Some(Refusal::Conflict(_))) => {}
        started => started?,
    }
    web.dispatch().await;
    Ok(())
}

pub async fn previewed(app: &App, id: Uuid, preview: Option<Preview>) -> Result<Previewed> {
    let mut summary = reworded(summary::of(app, id).await?);
    let mapping = preview.as_ref().map(Preview::mapping).unwrap_or_default();
    let (columns, rows, sheets) = preview.map_or_else(Default::default, |preview| {
        summary.read_as.get_or_insert(Readings { file: preview.read_as, columns: BTreeMap::new() });
        (preview.columns, preview.rows, preview.sheets)
    });
    Ok(Previewed { summary, columns, preview: rows.into_iter().map(|row| row.cells).collect(), mapping, sheets })
}

fn answer(received: &Received, body: impl Serialize) -> Response {
    let status = if matches!(received, Received::New(_)) { StatusCode::CREATED } else { StatusCode::OK };
    (status, [(header::LOCATION, format!("/api/imports/{}", received.import().id))], Json(body)).into_response()
}
