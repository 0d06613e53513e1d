//! Signing in and out.

use std::net::SocketAddr;

use askama::Template;
use axum::Form;
use axum::extract::{ConnectInfo, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};
use rowlift_shared::accounts;
use rowlift_shared::accounts::sessions::{self, SignIn};
use serde::Deserialize;

use super::{render, words};
use crate::access::SESSION_COOKIE;
use crate::problem::Result;
use crate::{Web, incoming};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attempt {
    name: String,
    password: String,
    next: String,
}

#[derive(Template)]
#[template(path = "sign-in.html")]
struct Page<'a> {
    name: &'a str,
    next: &'a str,
    refusal: Option<String>,
    has_no_users: bool,
}

pub async fn page(State(web): State<Web>, Query(Attempt { next, .. }): Query<Attempt>) -> Result<Response> {
    render(&Page { name: "", next: &next, refusal: None, has_no_users: accounts::list(&web.app).await?.is_empty() })
}

pub async fn sign_in(
    State(web): State<Web>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Form(Attempt { name, password, next }): Form<Attempt>,
) -> Result<Response> {
    let (status, refusal) = match sessions::sign_in(&web.app, name.trim(), &password, peer.ip()).await? {
        SignIn::Accepted(secret) => {
            let cookie = Cookie::build((SESSION_COOKIE, secret)).path("/").max_age(sessions::LIFETIME.try_into()?);
            let cookie = cookie.http_only(true).same_site(SameSite::Lax).secure(incoming::is_over_tls(&headers));
            let next = if is_own_page(&next) { &next } else { "/" };
            return Ok((CookieJar::new().add(cookie), Redirect::to(next)).into_response());
        }
        SignIn::Wrong => (StatusCode::UNPROCESSABLE_ENTITY, "The name or the password is wrong.".into()),
        SignIn::TooManyAttempts => {
            let wait = words::duration(sessions::ATTEMPT_WINDOW.as_secs_f64());
            (StatusCode::TOO_MANY_REQUESTS, format!("Too many attempts. Try again in {wait}."))
        }
    };
    let page = Page { name: &name, next: &next, refusal: Some(refusal), has_no_users: false };
    Ok((status, render(&page)?).into_response())
}

/// Browsers read `//host` and `/\host` as another site, and pass over tabs and line ends on the way.
fn is_own_page(path: &str) -> bool {
    path.starts_with('/') && !path.starts_with("//") && path.chars().all(|c| c.is_ascii_graphic() && c != '\\')
}

pub async fn sign_out(State(web): State<Web>, cookies: CookieJar) -> Result<impl IntoResponse> {
    if let Some(session) = cookies.get(SESSION_COOKIE) {
        sessions::sign_out(&web.app, session.value()).await?;
    }
    Ok((cookies.remove(Cookie::build(SESSION_COOKIE).path("/")), Redirect::to("/sign-in")))
}
