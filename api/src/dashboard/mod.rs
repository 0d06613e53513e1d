//! The dashboard: pages rendered on the server from `templates/`, one module a step.
//!
//! [`list`] → [`targets`] → [`columns`] → [`review`] → [`progress`] → [`result`]. An import has one address, and
//! [`import`] shows the step that its status calls for.

mod assets;
mod columns;
mod deliveries;
mod import;
mod list;
mod menus;
mod progress;
mod rejects;
mod result;
mod review;
mod session;
mod tally;
mod targets;
mod words;

use askama::Template;
use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};

use crate::Web;
use crate::download::encoded;
use crate::problem::{Problem, Result};

pub fn routes() -> Router<Web> {
    Router::new()
        .route("/", get(list::page))
        .route("/sign-in", get(session::page).post(session::sign_in))
        .route("/sign-out", post(session::sign_out))
        .route("/new", get(targets::choice).post(targets::upload))
        .route("/new/{target}", get(targets::page))
        .route("/new/{target}/example", get(targets::example))
        .route("/imports/{id}", get(import::page))
        .route("/imports/{id}/columns", get(columns::page).post(columns::save))
        .route("/imports/{id}/answer", post(review::answer))
        .route("/imports/{id}/ask-again", post(review::ask_again))
        .route("/imports/{id}/replace", post(review::replace))
        .route("/imports/{id}/start", post(review::start))
        .route("/imports/{id}/progress", get(progress::events))
        .route("/imports/{id}/cancel", post(import::cancel))
        .route("/imports/{id}/resume", post(result::resume))
        .route("/imports/{id}/undo", get(result::undo_page).post(result::undo))
        .route("/imports/{id}/rejects", get(rejects::page))
        .route("/imports/{id}/deliveries", get(deliveries::page))
        .route("/assets/{name}", get(assets::get))
}

/// A form or a query whose names are not known in advance.
type Pairs = Vec<(String, String)>;

fn value<'a>(pairs: &'a Pairs, name: &str) -> Option<&'a str> {
    pairs.iter().find(|(own, value)| own == name && !value.is_empty()).map(|(_, value)| value.as_str())
}

/// The filled pairs whose names start with `prefix`, without it.
fn prefixed<'a>(pairs: &'a Pairs, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let filled = pairs.iter().filter(|(_, value)| !value.is_empty());
    filled.filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
}

/// From 1.
fn page_number(query: &Pairs) -> u32 {
    value(query, "page").and_then(|page| page.parse().ok()).unwrap_or(1).max(1)
}

fn render(page: &impl Template) -> Result<Response> {
    Ok(Html(page.render()?).into_response())
}

#[derive(Template)]
#[template(path = "trouble.html")]
struct Trouble {
    title: &'static str,
    detail: String,
    back: Option<String>,
}

pub fn trouble(problem: &Problem, method: &Method, uri: &Uri) -> Response {
    // From `/imports/ID/start`, the way back is `/imports/ID`.
    let parent = uri.path().rsplit_once('/').map(|(parent, _)| parent.trim_start_matches("/api"));
    let import = parent.filter(|parent| parent.starts_with("/imports/"));
    let title = match problem.status() {
        StatusCode::UNAUTHORIZED => {
            // A download would leave the browser on the sign-in page.
            let is_page = |here: &&str| method == Method::GET && *here != "/" && !here.starts_with("/api/imports/");
            let here = uri.path_and_query().map(|here| here.as_str()).filter(is_page);
            let query = here.or(import).map(|next| format!("?next={}", encoded(next))).unwrap_or_default();
            return Redirect::to(&format!("/sign-in{query}")).into_response();
        }
        StatusCode::NOT_FOUND => "Nothing here",
        StatusCode::GONE => "No longer available",
        status if status.is_server_error() => "Something went wrong",
        _ => "That did not work",
    };
    let back = import.filter(|_| problem.status() != StatusCode::NOT_FOUND).map(str::to_owned);
    (problem.status(), render(&Trouble { title, detail: words::plain(&problem.detail), back })).into_response()
}
