//! Who is asking, and what they may reach. What they may not reach does not exist for them.

use axum::extract::{FromRequestParts, Path};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum_extra::extract::CookieJar;
use rowlift_shared::App;
use rowlift_shared::accounts::{User, sessions, tokens};
use rowlift_shared::destination::Destination;
use rowlift_shared::imports::Import;
use rowlift_shared::imports::status::Event;
use rowlift_shared::target::Target;

use crate::problem::{Problem, Result};
use crate::{Web, incoming};

pub const SESSION_COOKIE: &str = "rowlift_session";

/// The user of the request's token, or else of its session.
pub struct Caller(pub User);

/// The import that the path names, if the caller may see it.
pub struct Visible {
    pub user: User,
    pub import: Import,
}

impl FromRequestParts<Web> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, web: &Web) -> Result<Caller> {
        let authorization = incoming::text(&request.headers, "authorization").and_then(|value| value.split_once(' '));
        let token = authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let cookies = CookieJar::from_headers(&request.headers);
        let user = match (token, cookies.get(SESSION_COOKIE)) {
            (Some((_, token)), _) => tokens::user_of(&web.app, token.trim()).await?,
            (None, Some(session)) => sessions::user_of(&web.app, session.value()).await?,
            (None, None) => None,
        };
        let advice = "sign in, or send `Authorization: Bearer TOKEN` with a token from `rowlift token create`";
        user.map(Caller).ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, advice))
    }
}

impl FromRequestParts<Web> for Visible {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, web: &Web) -> Result<Visible> {
        let Caller(user) = Caller::from_request_parts(request, web).await?;
        let Ok(Path(id)) = Path::from_request_parts(request, web).await else {
            return Err(Problem::not_found("there is no such import"));
        };
        let mut import = Import::get(&web.app, id).await?;
        if !user.may_see(import.user_name.as_deref()) {
            return Err(Problem::not_found(format!("there is no import {id}")));
        }
        if import.after(Event::Start).is_ok() {
            import.renew_target(&web.app);
        }
        Ok(Visible { user, import })
    }
}

impl Visible {
    /// Whatever leads to a write needs a target that is open to the caller today.
    pub fn may_write(&self, app: &App) -> Result<()> {
        target(app, &self.user, &self.import.request.target.name).map(drop)
    }

    /// An import from the command line can reach every column, so it keeps the mapping that it was given there.
    pub fn may_map(&self, app: &App) -> Result<()> {
        self.may_write(app)?;
        if !self.import.request.restricted {
            return Err(Problem::conflict("this import came from the command line; upload its file to map it here"));
        }
        Ok(())
    }
}

pub fn targets<'a>(app: &'a App, user: &User) -> Vec<&'a Target> {
    app.config.targets.values().filter(|target| target.is_open_to(&user.name)).collect()
}

pub fn target<'a>(app: &'a App, user: &User, name: &str) -> Result<&'a Target> {
    let target = app.config.targets.get(name).filter(|target| target.is_open_to(&user.name));
    target.ok_or_else(|| Problem::not_found(format!("there is no target {name} that you can import into")))
}

/// With only the fields that the target opens.
pub async fn destination(app: &App, target: &Target) -> Result<Destination> {
    let mut tx = app.db.begin().await?;
    let destination = Destination::load(&mut tx, target, true).await;
    tx.rollback().await?;
    Ok(destination?)
}

/// The user whose imports a list may show: for an admin, whoever was `asked` for.
pub fn listed_user(user: &User, asked: Option<String>) -> Option<String> {
    if user.admin { asked } else { Some(user.name.clone()) }
}
