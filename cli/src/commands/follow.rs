//! Sees an import, a resume or an undo through to its end, and turns that end into a summary and an exit status.

use std::convert::Infallible;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Args;
use rowlift_shared::App;
use rowlift_shared::app::Settings;
use rowlift_shared::error::{NoAnswer, describe, is_outage};
use rowlift_shared::imports::summary::{self, Summary};
use rowlift_shared::imports::{admission, control, ending};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::roles::Capacity;
use crate::report;
use crate::terminal::progress::Meter;
use crate::terminal::{self, Format};

const BETWEEN_SUMMARIES: Duration = Duration::from_millis(250);

/// Who does the work, and how its result is printed.
#[derive(Args, Default)]
pub struct Handling {
    /// Hand the work to the workers, and print the summary at once
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    capacity: Capacity,
    #[command(flatten)]
    pub format: Format,
}

impl Handling {
    pub async fn connect(&self) -> Result<App> {
        App::start(Settings::from_env()?, self.capacity.slots()).await
    }

    pub fn works_here(&self) -> bool {
        !self.detach
    }

    /// Makes a `request` that sets the import going, and works on it or hands it over.
    pub async fn see_through(
        &self,
        app: &App,
        id: Uuid,
        request: impl Future<Output = Result<()>>,
        stop: &CancellationToken,
    ) -> Summary {
        if let Err(error) = request.await {
            return refused(app, id, error).await;
        }
        let seen_through = async {
            if !self.detach {
                work(app, id, stop).await?;
            }
            if !self.detach && stop.is_cancelled() {
                cancel_unless_ended(app, id).await?;
            }
            if self.detach || stop.is_cancelled() {
                admission::hand_over(app).await?;
            }
            if self.detach && !app.queue.is_shared() {
                tracing::info!("there is no REDIS_URL, so this waits for `rowlift up` or `rowlift recover-stuck`");
            }
            summary::of(app, id).await
        };
        or_failure(app, id, seen_through.await).await
    }

    pub fn conclude(&self, summary: &Summary) -> Result<ExitCode> {
        let status = conclude(summary, self.format)?;
        Ok(if self.detach && summary.error.is_none() { ExitCode::SUCCESS } else { status })
    }
}

pub fn conclude(summary: &Summary, format: Format) -> Result<ExitCode> {
    format.print(summary, report::page)?;
    // Whoever sends the summary elsewhere still needs to hear of a failure.
    if let Some(error) = summary.error.as_ref().filter(|_| !std::io::stdout().is_terminal()) {
        terminal::complain(error);
    }
    Ok(summary.exit_status().into())
}

/// A command that fails still prints the summary, with its own error in it.
pub async fn or_failure(app: &App, id: Uuid, result: Result<Summary>) -> Summary {
    let error = match result {
        Ok(summary) => return summary,
        Err(error) => describe(&error),
    };
    match summary::of(app, id).await {
        Ok(summary) => Summary { error: Some(error), ..summary },
        Err(_) => Summary::refused("", error),
    }
}

/// The summary of a command that has changed nothing.
pub async fn refused(app: &App, id: Uuid, error: anyhow::Error) -> Summary {
    Summary { is_refusal: true, ..or_failure(app, id, Err(error)).await }
}

pub async fn unless_stopped<T>(stop: &CancellationToken, work: impl Future<Output = Result<T>>) -> Result<T> {
    stop.run_until_cancelled(work).await.context("interrupted")?
}

/// Works on the import in this process, showing its progress, until it ends or `stop`.
pub async fn work(app: &App, id: Uuid, stop: &CancellationToken) -> Result<()> {
    tokio::select! {
        ended = rowlift_worker::drive(app, id, stop.clone()) => ended,
        never = show_progress(app, id) => match never {},
    }
}

async fn show_progress(app: &App, id: Uuid) -> Infallible {
    let mut meter = Meter::start("starting");
    loop {
        tokio::time::sleep(meter.rest()).await;
        // Trouble with the database is the work's to report.
        if let Ok(summary) = app.in_time(1, summary::of(app, id)).await {
            meter.show(&summary);
        }
    }
}

/// Shows the import's progress until it ends or `stop`, through outages too.
pub async fn watch(app: &App, id: Uuid, stop: &CancellationToken) -> Result<Summary> {
    let (mut meter, since, mut is_cut_off) = (Meter::start("starting"), Instant::now(), false);
    loop {
        match app.in_time(1, summary::of(app, id)).await {
            Ok(summary) if stop.is_cancelled() || !summary.status.is_under_way() => return Ok(summary),
            Ok(summary) => {
                meter.show(&summary);
                is_cut_off = false;
            }
            Err(error) if stop.is_cancelled() || !is_outage(&error) && !error.is::<NoAnswer>() => return Err(error),
            Err(_) if is_cut_off => {}
            Err(error) => {
                tracing::warn!("waiting for PostgreSQL: {}", describe(&error));
                is_cut_off = true;
            }
        }
        stop.run_until_cancelled(ending::rest_until_ended(app, id, since, BETWEEN_SUMMARIES)).await;
    }
}

async fn cancel_unless_ended(app: &App, id: Uuid) -> Result<()> {
    match control::cancel(app, id).await {
        Err(error) if summary::of(app, id).await?.status.is_under_way() => Err(error),
        _ => Ok(()),
    }
}
