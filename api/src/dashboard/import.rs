//! An import's own address, and what all of its pages share.

use std::pin::pin;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use futures::StreamExt;
use rowlift_shared::accounts::User;
use rowlift_shared::imports::Import;
use rowlift_shared::imports::status::Status;
use rowlift_shared::imports::summary::Summary;
use rowlift_shared::options::Mode;

use super::tally::{self, Share};
use super::{progress, result, review, words};
use crate::Web;
use crate::access::Visible;
use crate::actions::Action;
use crate::problem::Result;
use crate::watch::Snapshot;

/// An action that ends this soon goes straight to its result, with no flash of a progress bar.
const SHORT_WAIT: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, PartialEq, PartialOrd, strum::Display, strum::VariantArray)]
pub enum Step {
    Upload,
    Match,
    Review,
    Import,
    Done,
}

impl Step {
    pub fn all() -> &'static [Step] {
        strum::VariantArray::VARIANTS
    }
}

/// An import as a page shows it.
pub struct Shown {
    pub user: User,
    pub import: Import,
    pub summary: Summary,
    pub may_write: bool,
    pub may_map: bool,
}

impl Shown {
    pub fn new(web: &Web, visible: Visible, summary: Summary) -> Shown {
        let (may_write, may_map) = (visible.may_write(&web.app).is_ok(), visible.may_map(&web.app).is_ok());
        let Visible { user, import } = visible;
        let (may_write, may_map) = (may_write && !summary.expired, may_map && import.require_source().is_ok());
        Shown { user, import, summary, may_write, may_map }
    }

    pub async fn read(web: &Web, visible: Visible) -> Result<Shown> {
        let summary = rowlift_shared::imports::summary::of(&web.app, visible.import.id).await?;
        Ok(Shown::new(web, visible, summary))
    }

    /// Its file was deleted for its secrets before all rows were written.
    pub fn is_too_late(&self) -> bool {
        let is_over = matches!(self.summary.status, Status::Completed | Status::Undone);
        self.import.has_lost_secrets() && !is_over && !self.import.has_only_deliveries_left()
    }

    pub fn url(&self) -> String {
        format!("/imports/{}", self.import.id)
    }

    pub fn field(&self, name: &str) -> String {
        name.split(", ").map(|name| words::field(&self.import.request.target, name)).collect::<Vec<_>>().join(", ")
    }

    pub fn shares(&self) -> Vec<Share> {
        let mode = self.import.plan.as_ref().and_then(|plan| plan.options.mode);
        let target = &self.import.request.target;
        let skips_others = target.skip_rows_without_key || target.lines.iter().any(|lines| !lines.skip_zero.is_empty());
        tally::shares(&self.summary, mode == Some(Mode::Insert) && !skips_others)
    }

    /// Notifications that are pending or refused.
    pub fn owed(&self) -> u64 {
        self.summary.deliveries.map_or(0, |deliveries| deliveries.pending + deliveries.failed)
    }

    pub fn written(&self) -> u64 {
        self.summary.rows.counts.created + self.summary.rows.counts.updated
    }
}

pub async fn page(State(web): State<Web>, visible: Visible) -> Result<Response> {
    let snapshot = Snapshot::take(&web.app, visible.import.id).await?;
    // The import may have moved on between the two reads.
    let visible = if snapshot.summary.status == visible.import.status {
        visible
    } else {
        Visible { import: Import::get(&web.app, visible.import.id).await?, ..visible }
    };
    let shown = Shown::new(&web, visible, snapshot.summary.clone());
    match shown.summary.status {
        Status::Uploaded | Status::Mapped if shown.may_map && shown.import.file.is_some() => {
            Ok(Redirect::to(&format!("{}/columns", shown.url())).into_response())
        }
        status if status.is_under_way() => progress::page(&shown, &snapshot),
        Status::Checked => review::page(&web, &shown).await,
        Status::Failed if shown.may_map && shown.summary.question.is_some() => review::question(&shown),
        _ => result::page(&web, &shown).await,
    }
}

pub async fn cancel(State(web): State<Web>, visible: Visible) -> Result<Response> {
    act(&web, &visible, Action::Cancel).await
}

/// Acts, and leads to the import's page.
pub async fn act(web: &Web, visible: &Visible, action: Action) -> Result<Response> {
    match web.act(visible, action).await {
        // Pressed twice, or too late. The page says where things stand.
        Err(problem)
            if problem.status() == StatusCode::CONFLICT && matches!(action, Action::Start | Action::Cancel) => {}
        done => done?,
    }
    let mut changes = pin!(web.follow(visible.import.id).await?.take_until(tokio::time::sleep(SHORT_WAIT)));
    while changes.next().await.is_some() {}
    Ok(Redirect::to(&format!("/imports/{}", visible.import.id)).into_response())
}
