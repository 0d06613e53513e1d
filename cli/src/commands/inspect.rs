//! `list`, `status` and `rejects`.

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Result;
use chrono::Local;
use clap::Args;
use indicatif::HumanCount;
use rowlift_shared::App;
use rowlift_shared::imports::Import;
use rowlift_shared::imports::rejected::Rejected;
use rowlift_shared::imports::status::Status;
use rowlift_shared::imports::summary::{self, Filter, Summary};
use strum::VariantNames;
use uuid::Uuid;

use super::import_options::one_of;
use super::{Id, OneImport, connect};
use crate::report;
use crate::terminal::{self, Format, Page};

#[derive(Args)]
pub struct List {
    /// Only imports into this target
    #[arg(long)]
    target: Option<String>,
    /// Only this user's imports
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only imports with this status
    #[arg(long, value_parser = one_of::<Status>(Status::VARIANTS))]
    status: Option<Status>,
    /// How many to show
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: u32,
    #[command(flatten)]
    format: Format,
}

pub async fn list(List { target, user, status, limit, format }: List) -> Result<()> {
    let imports = summary::list(&connect().await?, &Filter { target, user, status, limit, offset: 0 }).await?;
    format.print(&imports[..], table)
}

fn table(imports: &[Summary]) -> Page {
    let mut page = Page::default();
    if imports.is_empty() {
        page.line("No imports. Start one with `rowlift import FILE --into TABLE`.");
        return page;
    }
    let row = |import: &Summary| {
        let (rows, count) = (import.rows, |count| HumanCount(count).to_string());
        [
            import.id.unwrap_or_default().to_string()[..8].into(),
            import.created_at.unwrap_or_default().with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string(),
            if import.is_partly_undone() { "partly undone".into() } else { import.status.to_string() },
            import.target.clone(),
            count(rows.total),
            count(rows.counts.created),
            count(rows.counts.updated),
            count(rows.counts.rejected),
            import.user.clone().unwrap_or_default(),
            import.file.clone().unwrap_or_default(),
        ]
    };
    let header = ["ID", "WHEN", "STATUS", "TARGET", "ROWS", "CREATED", "UPDATED", "REJECTED", "USER", "FILE"];
    page.table("<<<<>>>><<", [header.map(String::from)].into_iter().chain(imports.iter().map(row)));
    page
}

pub async fn status(OneImport { id, format }: OneImport) -> Result<()> {
    let (app, id) = id.find().await?;
    format.print(&summary::of(&app, id).await?, report::page)
}

pub async fn rejects(id: Id) -> Result<()> {
    let (app, id) = id.find().await?;
    terminal::unless_reader_left(match io::stdout().is_terminal() {
        true => write_rejects(&app, id, OnTerminal::default()).await,
        false => write_rejects(&app, id, io::stdout()).await,
    })
}

pub async fn write_rejects(app: &App, id: Uuid, out: impl Write + Send + 'static) -> Result<()> {
    let import = Import::get(app, id).await?;
    let rejected = Rejected::open(app, &import).await?;
    tokio::task::spawn_blocking(move || rejected.write_csv(&import, BufWriter::new(out))).await?
}

/// Standard output, line by line and without control characters. It holds the line that is not yet whole.
#[derive(Default)]
struct OnTerminal(Vec<u8>);

impl Write for OnTerminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(last) = bytes.iter().rposition(|&byte| byte == b'\n') {
            let lines = [&std::mem::replace(&mut self.0, bytes[last + 1..].into()), &bytes[..=last]].concat();
            io::stdout().write_all(terminal::printable_lines(&String::from_utf8_lossy(&lines)).as_bytes())?;
        } else {
            self.0.extend(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
