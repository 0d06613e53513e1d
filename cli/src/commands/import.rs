//! `rowlift import`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueHint};
use futures::io::AllowStdIo;
use rowlift_shared::App;
use rowlift_shared::error::describe;
use rowlift_shared::imports::summary::Summary;
use rowlift_shared::imports::upload::{self, Upload};
use rowlift_shared::imports::{Import, Request, control};
use rowlift_shared::options::Options;
use tokio::io::AsyncRead;
use tokio_util::compat::FuturesAsyncReadCompatExt;
use tokio_util::sync::CancellationToken;

use super::follow::{self, Handling};
use super::{import_options, inspect};
use crate::signals;
use crate::terminal::progress::Meter;

const EXAMPLES: &str = "\
Examples:
  rowlift import prices.xlsx --into products --check
  rowlift import prices.xlsx --into products --map 'Item no=sku' --rejects rejects.csv
  gunzip -c events.jsonl.gz | rowlift import - --into audit.events --mode append

Exit status: 0 done; 3 done, with rejected rows; 1 failed, cancelled or refused; 2 wrong usage.
Ctrl-C cancels the import, and `rowlift resume` continues it.";

type Content = Box<dyn AsyncRead + Send + Unpin>;

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// CSV, TSV, xlsx, xls, ods, JSON Lines or a JSON array, gzipped or not; - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// A target in rowlift.toml, or any [schema.]table
    #[arg(long, value_name = "TARGET")]
    into: String,
    /// Write the rejected rows to this file
    #[arg(long, value_name = "PATH", conflicts_with = "detach", value_hint = ValueHint::FilePath)]
    rejects: Option<PathBuf>,
    /// The user whose import this is, for the dashboard and for imports_per_user
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    #[command(flatten)]
    handling: Handling,
    #[command(flatten)]
    options: import_options::Flags,
}

pub async fn run(Arguments { file, into, rejects, user, handling, options }: Arguments) -> Result<ExitCode> {
    let options = Options::try_from(options).unwrap_or_else(|usage| usage.exit());
    let stop = signals::stop_token()?;
    let started = follow::unless_stopped(&stop, async {
        rejects.as_deref().map(|path| vet_rejects_path(path, &file)).transpose()?;
        let app = handling.connect().await?;
        let import = receive(&app, &file, &into, options, user).await?;
        // Nobody would be watching when a worker found that the file does not fit.
        if !handling.works_here()
            && let Err(error) = control::verify(&app, &import).await
        {
            upload::discard(&app, import.id).await?;
            return Err(error);
        }
        Ok((app, import))
    });
    let (app, import) = match started.await {
        Ok(started) => started,
        Err(error) => return handling.conclude(&Summary::refused(&into, describe(&error))),
    };
    let summary = start(&app, &import, &handling, &stop).await;
    let status = handling.conclude(&summary)?;
    if let Some(path) = rejects.filter(|_| summary.read_as.is_some()) {
        let out = fs::File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        inspect::write_rejects(&app, import.id, out).await?;
    }
    Ok(status)
}

/// Puts the file into the store, so that the import no longer depends on it.
pub async fn receive(app: &App, file: &Path, into: &str, options: Options, user: Option<String>) -> Result<Import> {
    let (file_name, content): (_, Content) = if file == Path::new("-") {
        ("standard input".into(), Box::new(tokio::io::stdin()))
    } else {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        (name, open(app, file).await.with_context(|| format!("cannot read {}", file.display()))?)
    };
    let _meter = Meter::start(&format!("storing {file_name}"));
    let request = Request::new(app.config.target_or_table(into), options, false);
    let upload = Upload { request, user, file_name, idempotency_key: None };
    Ok(upload::receive(app, &upload, content).await?.import().clone())
}

pub async fn start(app: &App, import: &Import, handling: &Handling, stop: &CancellationToken) -> Summary {
    handling.see_through(app, import.id, control::start_as_asked(app, import), stop).await
}

async fn open(app: &App, path: &Path) -> Result<Content> {
    let file = tokio::fs::File::open(path).await?;
    let (details, limit) = (file.metadata().await?, app.config.limits.file_size);
    ensure!(!details.is_dir(), "it is a folder; name one file in it");
    ensure!(details.len() <= limit.as_u64(), rowlift_shared::store::StoreError::TooLarge { limit: limit.as_u64() });
    // A pipe may keep its reader waiting. A file does not, and reading it on another thread would double the time.
    Ok(if details.is_file() { Box::new(AllowStdIo::new(file.into_std().await).compat()) } else { Box::new(file) })
}

/// Finds out before the import, and without losing what is there, whether the rejects can be written.
fn vet_rejects_path(path: &Path, input: &Path) -> Result<()> {
    let existing = path.canonicalize().ok();
    let is_input = existing.is_some() && existing == input.canonicalize().ok();
    ensure!(!is_input, "--rejects would overwrite the file that is being imported; name another");
    let writable = match existing {
        // Opening a named pipe would tell its reader that there is nothing to come.
        Some(path) if !path.is_file() && !path.is_dir() => Ok(()),
        None if path.is_symlink() => Ok(()),
        Some(path) => fs::File::options().append(true).open(path).map(drop),
        None => fs::File::create_new(path).and_then(|_| fs::remove_file(path)),
    };
    writable.with_context(|| format!("cannot write {} (--rejects)", path.display()))
}
