//! A check, an import or an undo that is under way.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use axum::response::sse::Event;
use rowlift_shared::imports::status::Status;
use rowlift_shared::imports::summary::{Phase, Progress, Summary};

use super::import::{Shown, Step};
use super::tally::{self, Share};
use super::{render, words};
use crate::Web;
use crate::access::Visible;
use crate::problem::Result;
use crate::watch::Snapshot;

#[derive(Template)]
#[template(path = "progress.html")]
struct Page<'a> {
    shown: &'a Shown,
    meter: Meter<'a>,
}

/// The part of the page that the events replace.
#[derive(Template)]
#[template(path = "parts/meter.html")]
struct Meter<'a> {
    summary: &'a Summary,
    rate: Option<f64>,
}

pub fn page(shown: &Shown, snapshot: &Snapshot) -> Result<Response> {
    render(&Page { shown, meter: Meter { summary: &snapshot.summary, rate: None } })
}

pub async fn events(State(web): State<Web>, visible: Visible) -> Result<Response> {
    let event = |snapshot: &Snapshot| {
        if !snapshot.summary.status.is_under_way() {
            return Ok(Event::default().event("ended").data(snapshot.summary.status.to_string()));
        }
        if snapshot.html.get().is_none() {
            let html = Meter { summary: &snapshot.summary, rate: snapshot.rate }.render()?;
            snapshot.html.get_or_init(|| html.replace('\r', ""));
        }
        Ok(Event::default().data(snapshot.html.get().map_or("", String::as_str)))
    };
    Ok(web.events(visible.import.id, event).await?)
}

impl Meter<'_> {
    fn doing(&self) -> &'static str {
        match self.summary.progress.map(|progress| progress.phase) {
            None if self.summary.waiting_for.is_some() => "Waiting its turn",
            None => "Getting ready",
            Some(Phase::Reading) => "Reading the file",
            Some(Phase::Comparing) => "Comparing with what is stored",
            Some(Phase::Checking) => "Checking the rows",
            Some(Phase::Writing) => "Writing the rows",
            Some(Phase::Delivering) => "Telling the other service",
            Some(Phase::Undoing) => "Undoing",
        }
    }

    /// Without a total there is no percentage.
    fn measured(&self) -> Option<Progress> {
        self.summary.progress.filter(|progress| progress.total > 0)
    }

    fn percent(&self) -> u64 {
        self.measured().map_or(0, |progress| (100 * progress.done / progress.total).min(100))
    }

    fn pace(&self) -> Option<String> {
        let (progress, rate) = self.measured().zip(self.rate)?;
        let left = words::duration(progress.total.saturating_sub(progress.done) as f64 / rate);
        Some(format!("{} a second · about {left} left", words::rows(rate.ceil() as u64)))
    }

    fn shares(&self) -> Option<Vec<Share>> {
        let is_counting = self.summary.status == Status::Processing && self.summary.rows.total > 0;
        is_counting.then(|| tally::shares(self.summary, false))
    }
}
