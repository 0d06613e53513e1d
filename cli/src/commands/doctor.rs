//! `rowlift doctor`: tries each part of the set-up, and goes on past those that fail.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rowlift_shared::App;
use rowlift_shared::app::Settings;
use rowlift_shared::config::Config;
use rowlift_shared::error::describe;
use rowlift_shared::imports::Import;
use rowlift_shared::imports::recovery;
use rowlift_shared::queue::Queue;
use rowlift_shared::store::FileStore;
use rowlift_shared::wording::{counted, listed};
use serde::Serialize;
use uuid::Uuid;

use super::targets;
use crate::terminal::{Format, Page};

/// With a scheduler and a worker, no job is left lying for this long.
const NEGLECTED: Duration = Duration::from_secs(30);

#[derive(Serialize)]
struct Finding {
    subject: String,
    verdict: Verdict,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Verdict {
    Ok,
    /// Imports work, but somebody should look.
    Warning,
    Problem,
}

/// An error is a [`Verdict::Problem`].
type Examined = Result<(Verdict, String)>;

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    /// Says whether the subject works.
    fn note(&mut self, subject: &str, examined: Examined) -> bool {
        let (verdict, detail) = examined.unwrap_or_else(|error| (Verdict::Problem, describe(&error)));
        self.0.push(Finding { subject: subject.into(), verdict, detail });
        verdict != Verdict::Problem
    }
}

pub async fn run(format: Format) -> Result<ExitCode> {
    let mut findings = Findings::default();
    if let Err(error) = examine(&mut findings).await {
        findings.note("PostgreSQL", Err(error));
    }
    format.print(&findings.0[..], page)?;
    let has_problem = findings.0.iter().any(|finding| finding.verdict == Verdict::Problem);
    Ok(if has_problem { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn page(findings: &[Finding]) -> Page {
    let mut page = Page::default();
    let rows = findings.iter().flat_map(|Finding { subject, verdict, detail }| {
        let labels = [[verdict.to_string(), subject.clone()]].into_iter().chain(std::iter::repeat(Default::default()));
        labels.zip(detail.lines()).map(|([verdict, subject], line)| [verdict, subject, line.into()])
    });
    page.table("<<<", rows);
    page
}

/// What fails is taken out of the settings, so that the rest can still be examined.
async fn examine(findings: &mut Findings) -> Result<()> {
    let mut settings = Settings::from_env()?;
    if !findings.note("rowlift.toml", configuration(settings.config.as_deref())) {
        settings.config = None;
    }
    if !findings.note("file store", file_store(&settings.files).await) && FileStore::open(&settings.files).is_err() {
        settings.files = ".".into();
    }
    findings.note("temporary files", temporary_files());
    let mut has_queue = true;
    if let Some(url) = &settings.redis_url
        && !findings.note("Redis", redis(url).await)
    {
        (settings.redis_url, has_queue) = (None, false);
    }
    let app = App::start(settings, None).await?;
    findings.note("PostgreSQL", postgres(&app).await);
    if has_queue {
        findings.note("workers", workers(&app).await);
    }
    for name in app.config.targets.keys() {
        findings.note(&format!("target {name}"), target(&app, name).await);
    }
    findings.note("imports", imports(&app).await);
    Ok(())
}

fn configuration(path: Option<&Path>) -> Examined {
    let Some(path) = path else {
        return Ok((Verdict::Ok, "none; `rowlift import` reaches any table, and the dashboard none".into()));
    };
    let targets = Config::read(path)?.targets.len() as u64;
    Ok((Verdict::Ok, format!("{} has {}", path.display(), counted(targets, "target"))))
}

async fn file_store(location: &str) -> Examined {
    const CONTENT: &[u8] = b"written by rowlift doctor";
    let (store, id, length) = (FileStore::open(location)?, Uuid::new_v4(), CONTENT.len() as u64);
    store.receive(id, "probe", CONTENT, length).await?;
    let read = store.range(id, "probe", 0..length).await;
    store.remove_all(id).await?;
    ensure!(read? == CONTENT, "{} gave back something else than it was given", store.label());
    Ok((Verdict::Ok, format!("{} can be written, read and cleared", store.label())))
}

fn temporary_files() -> Examined {
    let folder = std::env::temp_dir();
    tempfile::tempfile().with_context(|| format!("cannot write to {}; set TMPDIR", folder.display()))?;
    let disk = nix::sys::statvfs::statvfs(&folder)?;
    let free = bytesize::ByteSize::b(disk.blocks_available() as u64 * disk.fragment_size() as u64);
    let verdict = if free < bytesize::ByteSize::gib(1) { Verdict::Warning } else { Verdict::Ok };
    Ok((verdict, format!("{} (TMPDIR), where large files are sorted, has {free} free", folder.display())))
}

async fn redis(url: &str) -> Examined {
    Queue::on_redis(url, Uuid::nil())?.probe().await.context("cannot use the server in REDIS_URL")?;
    Ok((Verdict::Ok, "takes writes, and runs scripts".into()))
}

async fn postgres(app: &App) -> Examined {
    let query = "SELECT current_setting('server_version_num')::integer, current_setting('server_version'),
            current_user::text, current_database()::text, current_setting('server_encoding'),
            current_setting('transaction_read_only')::boolean,
            coalesce((SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()), false),
            (SELECT bool_and(has_table_privilege('rowlift.imports', privilege))
             FROM unnest(ARRAY['INSERT', 'UPDATE', 'DELETE']) privilege)";
    let mut tx = app.db.begin().await?;
    let (number, version, role, database, encoding, read_only, tls, may_write): (
        i32,
        String,
        String,
        String,
        String,
        bool,
        bool,
        bool,
    ) = sqlx::query_as(query).fetch_one(tx.ready().await?).await?;
    tx.commit().await?;
    ensure!(number >= 14_00_00, "this is version {version}, and rowlift needs 14 or later");
    ensure!(!read_only, "the database is read-only; point DATABASE_URL at the primary");
    ensure!(may_write, "{role} cannot write to the tables in the schema rowlift; let it own them");
    let (tls, distance) = (if tls { "with" } else { "without" }, app.db.round_trip.as_secs_f64() * 1000.0);
    let detail = format!("version {version}, database {database} as {role}, {tls} TLS, {distance:.1} ms away");
    Ok(match encoding.as_str() {
        "UTF8" => (Verdict::Ok, detail),
        _ => (Verdict::Warning, format!("{detail}\nits encoding is {encoding}, which cannot hold every character")),
    })
}

async fn workers(app: &App) -> Examined {
    if !app.queue.is_shared() {
        return Ok((Verdict::Ok, "no Redis, so `rowlift import` and `rowlift up` do their own work".into()));
    }
    let waiting = counted(app.queue.waiting().await?, "job");
    Ok(match app.queue.workers().await? {
        0 => (Verdict::Warning, format!("none seen lately, {waiting} waiting; start `rowlift worker`")),
        workers => (Verdict::Ok, format!("{workers} seen lately, {waiting} waiting")),
    })
}

async fn target(app: &App, name: &str) -> Examined {
    let destination = targets::load(app, name).await?;
    destination.target.notify.as_ref().map(rowlift_worker::verify_notify).transpose()?;
    let (mut tx, mut lacking) = (app.db.begin().await?, Vec::new());
    for table in [&destination.table].into_iter().chain(destination.lines.iter().map(|(lines, _)| lines)) {
        lacking.extend(table.relation.lacking_grants(&mut tx).await?);
    }
    tx.commit().await?;
    if !lacking.is_empty() {
        let verdict = if lacking.iter().any(|grant| grant.is_vital) { Verdict::Problem } else { Verdict::Warning };
        return Ok((verdict, format!("the role lacks {}", listed(lacking.iter().map(|grant| &grant.sql)))));
    }
    let fields = counted(destination.fields().len() as u64, "field");
    Ok((Verdict::Ok, format!("{fields} in {}", destination.table.relation.name)))
}

async fn imports(app: &App) -> Examined {
    let mut worries = BTreeMap::new();
    for id in recovery::idle(app, NEGLECTED).await? {
        worries.insert(id, format!("nobody is working on import {id}; run `rowlift recover-stuck`"));
    }
    let running = recovery::running(app).await?;
    // This replaces the advice above, which would not help.
    for &id in &running {
        worries.extend(Import::get(app, id).await?.why_stranded(app).await.map(|reason| (id, reason)));
    }
    Ok(match worries.is_empty() {
        true => (Verdict::Ok, format!("{} running, none stuck", running.len())),
        false => (Verdict::Warning, Vec::from_iter(worries.into_values()).join("\n")),
    })
}
