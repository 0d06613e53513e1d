//! How an import ended, and the ways on from there.

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::response::Response;
use rowlift_shared::imports::control;
use rowlift_shared::imports::status::{Event, Status};
use rowlift_shared::imports::summary::UndoFigures;

use super::import::{self, Shown, Step};
use super::{Pairs, render, value, words};
use crate::Web;
use crate::access::Visible;
use crate::actions::Action;
use crate::download::encoded;
use crate::problem::Result;

#[derive(Template)]
#[template(path = "result.html")]
struct Page<'a> {
    shown: &'a Shown,
    verdict: Verdict,
    can_resume: bool,
    /// A later import has written to the table.
    is_overtaken: bool,
    limit: u64,
}

#[derive(Template)]
#[template(path = "undo.html")]
struct UndoPage<'a> {
    shown: &'a Shown,
    undo: UndoFigures,
}

struct Verdict {
    tone: &'static str,
    icon: &'static str,
    title: String,
    detail: String,
}

pub async fn page(web: &Web, shown: &Shown) -> Result<Response> {
    let Shown { import, summary, .. } = shown;
    let can_resume = shown.may_write && import.after(Event::Resume).is_ok() && import.run > 0 && summary.undo.is_none();
    let mut is_overtaken = false;
    if can_resume && !summary.check && !import.has_only_deliveries_left() {
        let mut tx = web.app.db.begin().await?;
        is_overtaken = control::later_writer(&mut tx, import).await?.is_some();
        tx.commit().await?;
    }
    let limit = web.app.config.limits.file_size.as_u64();
    render(&Page { shown, verdict: verdict(shown), can_resume, is_overtaken, limit })
}

fn verdict(shown: &Shown) -> Verdict {
    let (summary, written) = (&shown.summary, shown.written());
    let (total, rejected) = (summary.rows.total, summary.rows.counts.rejected);
    let verdict = |tone, icon, title: &str, detail: String| Verdict { tone, icon, title: title.into(), detail };
    let so_far = match written {
        1.. if !summary.check => format!("What was written until then stays: {}.", words::rows(written)),
        _ => "Nothing was changed.".into(),
    };
    let took = summary.started_at.zip(summary.ended_at).map(|(start, end)| (end - start).as_seconds_f64());
    let took = took.map(|seconds| format!("It took {}.", words::duration(seconds))).unwrap_or_default();
    match summary.status {
        _ if summary.is_partly_undone() => {
            verdict("warn", "undo", "The import is only partly undone", "Undo it again to take back the rest.".into())
        }
        Status::Completed if rejected > 0 => {
            let title = format!("{} of {} imported", words::number(total - rejected), words::rows(total));
            verdict(
                "warn",
                "alert",
                &title,
                format!("{} could not be imported; see below for why.", words::rows(rejected)),
            )
        }
        Status::Completed if total == 0 => verdict("calm", "info", "The file has no rows", so_far),
        Status::Completed if written == 0 && summary.differing > 0 => verdict("calm", "info", "No row was new", so_far),
        Status::Completed if written == 0 => verdict("good", "check", "Everything was up to date", so_far),
        Status::Completed => verdict("good", "check", &format!("{} imported", words::rows(total)), took),
        Status::Undone => {
            let detail = match summary.undo.as_ref().map_or(0, |undo| undo.kept) {
                0 => "What it added is removed, and what it changed is as before.".into(),
                kept => format!("It is taken back, except for {} that others have built on.", words::rows(kept)),
            };
            verdict("good", "undo", "The import is undone", detail)
        }
        Status::Failed | Status::Cancelled if shown.import.has_only_deliveries_left() && shown.owed() > 0 => {
            let detail = format!("The other service has not accepted {} yet.", words::rows(shown.owed()));
            verdict("warn", "alert", "Imported, but not everything is delivered", detail)
        }
        Status::Cancelled => verdict(
            "calm",
            "stop",
            if summary.check { "The check was cancelled" } else { "The import was cancelled" },
            so_far,
        ),
        Status::Failed if summary.halted => verdict("bad", "alert", "Stopped: too many rows have problems", so_far),
        Status::Failed => {
            verdict("bad", "alert", if summary.check { "The check failed" } else { "The import failed" }, so_far)
        }
        _ if shown.import.file.is_none() => {
            verdict("calm", "info", "Waiting for the file", "Its upload is not complete.".into())
        }
        _ => verdict("calm", "info", "Not started", so_far),
    }
}

impl Page<'_> {
    fn can_undo(&self) -> bool {
        self.shown.may_write && self.shown.written() > 0 && control::may_undo(&self.shown.import).is_ok()
    }

    fn can_remap(&self) -> bool {
        let Shown { import, summary, may_map, .. } = self.shown;
        *may_map && import.after(Event::Map).is_ok() && import.file.is_some() && summary.chunks.finished == 0
    }
}

pub async fn resume(State(web): State<Web>, visible: Visible, Form(form): Form<Pairs>) -> Result<Response> {
    import::act(&web, &visible, Action::Resume { force: value(&form, "force").is_some() }).await
}

pub async fn undo_page(State(web): State<Web>, visible: Visible) -> Result<Response> {
    let undo = web.preview_undo(&visible).await?;
    render(&UndoPage { shown: &Shown::read(&web, visible).await?, undo })
}

pub async fn undo(State(web): State<Web>, visible: Visible) -> Result<Response> {
    import::act(&web, &visible, Action::Undo).await
}

impl UndoPage<'_> {
    /// It would only use up the import's one undo.
    fn is_in_vain(&self) -> bool {
        self.undo.kept > 0 && self.undo.deleted + self.undo.restored == 0
    }

    /// An all-or-nothing import is undone whole or not at all.
    fn is_blocked(&self) -> bool {
        self.undo.kept > 0 && self.shown.import.plan.as_ref().is_some_and(|plan| plan.options.is_atomic())
    }
}
