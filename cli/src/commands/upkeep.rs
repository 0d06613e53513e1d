//! `recover-stuck` and `cleanup`: the scheduler's duties, run once.

use std::time::Duration;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::Args;
use rowlift_scheduler::expire::{self, Expired};
use rowlift_scheduler::{forget_secrets, redispatch, settle, unfreeze};
use rowlift_shared::App;
use rowlift_shared::imports::recovery::{self, Search};
use rowlift_shared::imports::status::Status;
use rowlift_shared::imports::summary::{self, Filter};
use rowlift_shared::imports::{Import, admission};
use rowlift_shared::wording::counted;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{connect, follow};
use crate::signals;
use crate::terminal::{Format, Page};

#[derive(Args)]
pub struct Recover {
    /// Change nothing, and say what is stuck
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct Cleanup {
    /// How long ago an import must have ended, in s, m, h or d [default: keep_files in rowlift.toml, or 7d]
    #[arg(long, value_name = "DURATION", value_parser = age)]
    older_than: Option<Duration>,
    /// Delete nothing, and say what would go
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Recovered {
    dry_run: bool,
    imports: Vec<Stuck>,
}

#[derive(Serialize)]
struct Stuck {
    id: Uuid,
    target: String,
    /// The plans and chunks that nobody was working on.
    jobs: u32,
    action: Action,
    /// After the action.
    status: Status,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    None,
    Dispatched,
    Finished,
    OutOfReach,
}

pub async fn recover(Recover { dry_run, format }: Recover) -> Result<()> {
    let app = connect().await?;
    recovery::outwait_leases(&app).await?;
    let mut found = Vec::new();
    if dry_run {
        found.extend(stuck(&app, true).await?.into_iter().map(|(id, jobs)| (id, jobs, Action::None)));
        found.extend(overdue(&app).await?.into_iter().map(|id| (id, 0, Action::None)));
    } else if app.queue.is_shared() {
        app.queue.waiting().await.context("cannot reach Redis; without REDIS_URL, this finishes the imports itself")?;
        found = clear_the_way(&app).await?;
        found.extend(stuck(&app, false).await?.into_iter().map(|(id, jobs)| (id, jobs, Action::Dispatched)));
    } else {
        found = finish_here(&app, &signals::stop_token()?).await?;
    }
    let mut imports = Vec::new();
    for (id, jobs, action) in found {
        let Import { request, status, .. } = Import::get(&app, id).await?;
        imports.push(Stuck { id, target: request.target.name, jobs, action, status });
    }
    format.print(&Recovered { dry_run, imports }, recovery_page)
}

/// Frees what frozen workers hold, ends the imports that have nothing left to do, and admits those next in turn.
async fn clear_the_way(app: &App) -> Result<Vec<(Uuid, u32, Action)>> {
    unfreeze::run_once(app).await?;
    let ended = settle::run_once(app).await?;
    admission::admit(app).await?;
    Ok(ended.into_iter().map(|id| (id, 0, Action::Finished)).collect())
}

async fn stuck(app: &App, dry_run: bool) -> Result<Vec<(Uuid, u32)>> {
    let search = Search { dry_run, ..Search::after(Duration::ZERO) };
    Ok(redispatch::run_once(app, search).await?.into_iter().collect())
}

/// Queued imports that wait for no other.
async fn overdue(app: &App) -> Result<Vec<Uuid>> {
    let mut overdue = Vec::new();
    let queued = Filter { status: Some(Status::Queued), limit: u32::MAX, ..Filter::default() };
    for id in summary::list(app, &queued).await?.iter().filter_map(|import| import.id) {
        overdue.extend(Import::get(app, id).await?.waits_on.is_none().then_some(id));
    }
    Ok(overdue)
}

/// Each import that ends may let another start, so this goes on until it finds none that it has not seen.
async fn finish_here(app: &App, stop: &CancellationToken) -> Result<Vec<(Uuid, u32, Action)>> {
    let mut found = Vec::new();
    while !stop.is_cancelled() {
        found.extend(clear_the_way(app).await?);
        let is_new = |(id, _): &(Uuid, u32)| found.iter().all(|(seen, ..)| seen != id);
        let Some((id, jobs)) = stuck(app, true).await?.into_iter().find(is_new) else { return Ok(found) };
        if Import::get(app, id).await?.require_means(app).await.is_ok() {
            follow::work(app, id, stop).await?;
            found.push((id, jobs, Action::Finished));
        } else {
            found.push((id, jobs, Action::OutOfReach));
        }
    }
    anyhow::bail!("interrupted; run `rowlift recover-stuck` again to go on")
}

fn recovery_page(Recovered { imports, .. }: &Recovered) -> Page {
    let mut page = Page::default();
    if imports.is_empty() {
        page.line("Nothing is stuck.");
    }
    let row = |import: &Stuck| {
        let action = match import.action {
            Action::None if import.jobs == 0 => "would be started".into(),
            Action::None => format!("nobody is working on {}", counted(u64::from(import.jobs), "job")),
            Action::Dispatched => format!("sent {} to the workers", counted(u64::from(import.jobs), "job")),
            Action::Finished => format!("finished here: {}", import.status),
            Action::OutOfReach => {
                "left alone: cannot reach its files; run this with that import's ROWLIFT_FILES, or cancel it".into()
            }
        };
        [import.id.to_string(), import.target.clone(), action]
    };
    page.table("<<<", imports.iter().map(row));
    page
}

#[derive(Serialize)]
struct Cleaned {
    dry_run: bool,
    #[serde(flatten)]
    files: Expired,
    /// Imports too young to expire, whose files held secrets.
    secrets: Vec<Uuid>,
}

pub async fn cleanup(Cleanup { older_than, dry_run, format }: Cleanup) -> Result<()> {
    let app = connect().await?;
    let files = expire::run_once(&app, older_than.unwrap_or(app.config.limits.keep_files), dry_run).await;
    // Secrets go even if some other file could not.
    let (mut secrets, files) = (forget_secrets::run_once(&app, dry_run).await?, files?);
    secrets.retain(|id| !files.expired.contains(id));
    format.print(&Cleaned { dry_run, files, secrets }, cleanup_page)
}

fn cleanup_page(Cleaned { dry_run, files, secrets }: &Cleaned) -> Page {
    let mut page = Page::default();
    page.line(format!(
        "{} the files of {} and {}: {}.",
        if *dry_run { "Would delete" } else { "Deleted" },
        counted(files.expired.len() as u64, "import"),
        counted(files.strays.len() as u64, "abandoned upload"),
        ByteSize::b(files.bytes)
    ));
    let kinds = [
        (&files.expired, "file, rejects and undo record"),
        (&files.strays, "abandoned upload"),
        (secrets, "the file, which holds secrets"),
        (&files.out_of_reach, "left alone: cannot reach its files, which are not in ROWLIFT_FILES"),
    ];
    page.table("  <<", kinds.into_iter().flat_map(|(ids, kind)| ids.iter().map(|id| [id.to_string(), kind.into()])));
    page
}

fn age(text: &str) -> Result<Duration, &'static str> {
    // More would be before the first date that PostgreSQL knows.
    const LONGEST: Duration = Duration::from_secs(1000 * 365 * 24 * 60 * 60);
    let age = humantime::parse_duration(text).map_err(|_| "expected a number and s, m, h or d, as in 7d")?;
    Ok(Duration::from_secs(age.min(LONGEST).as_secs()))
}
