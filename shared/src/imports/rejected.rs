//! An import's rejected rows, with their cells. Only the row numbers and reasons are kept; the cells are read again
//! from the file, so a clean import pays nothing for them.

use std::io::Write;
use std::ops::ControlFlow;

use anyhow::Result;
use rowlift_rows::problem::{Problem, Reject};
use rowlift_rows::rejects_file::{self, cells_of};
use rowlift_rows::sort::Sorter;
use rowlift_rows::source::{Record, Source};

use super::Import;
use super::plan::Layout;
use super::reading::{Depth, Reader, read_error, source_file};
use super::width::Width;
use crate::error::Refusal;
use crate::stored::{RecordFile, RecordWriter};
use crate::{App, stored};

/// The name in the store of the rejected rows of a file that held secrets.
pub(super) const SAVED: &str = "rejected";

const SORT_BYTES: usize = 16 << 20;

/// The rejected rows, in file order. Reading them blocks.
pub struct Rejected {
    pub headers: Vec<String>,
    rows: Rows,
}

enum Rows {
    None,
    Saved(RecordFile),
    Joined(Box<Join>),
}

struct Join {
    rejects: rowlift_rows::sort::Sorted,
    source: Source,
    record: Record,
    layout: Layout,
    _file: Reader,
}

impl Rejected {
    pub async fn open(app: &App, import: &Import) -> Result<Rejected> {
        import.require_files()?;
        import.require_reach(app).await?;
        let Some(plan) = import.plan.clone() else {
            if import.status.is_under_way() {
                return Err(Refusal::Conflict(format!("import {} has not read its file yet", import.id)).into());
            }
            return Ok(Rejected { headers: Vec::new(), rows: Rows::None });
        };
        if import.has_lost_secrets() {
            let mut saved = RecordFile::open(app.store.local(import.id, SAVED).await?)?;
            return Ok(Rejected { headers: saved.read()?.unwrap_or_default(), rows: Rows::Saved(saved) });
        }
        let mut sorter = of_chunks(app, import).await?;
        let planned = match &plan.rejects {
            Some(file) => Some((app.store.local(import.id, &file.name).await?, file.fingerprint)),
            None => None,
        };
        let file = source_file(app, import).await?;
        let mut reader = Reader::new(app, import, file, &plan.options, plan.layout.known_names.clone());
        reader.options.max_bytes = plan.layout.max_bytes;
        // A later release may guess otherwise.
        (reader.options.header_row, reader.options.delimiter) = (plan.read_as.header_row, plan.read_as.delimiter);
        let fingerprint = import.file;
        tokio::task::spawn_blocking(move || {
            if let Some((file, fingerprint)) = planned {
                file.verify(fingerprint)?;
                let mut file = RecordFile::open(file)?;
                while let Some(reject) = file.read()? {
                    push(&mut sorter, &reject)?;
                }
            }
            fingerprint.map(|fingerprint| reader.file.verify(fingerprint)).transpose()?;
            let source = reader.open(Depth::Whole)?;
            let headers = source.headers().to_vec();
            let join = Join {
                rejects: sorter.finish()?,
                source,
                record: Record::default(),
                layout: plan.layout,
                _file: reader,
            };
            Ok(Rejected { headers, rows: Rows::Joined(join.into()) })
        })
        .await?
    }

    /// Calls `visit` with each reject and its row's cells, until it breaks.
    pub fn visit(mut self, mut visit: impl FnMut(Reject, Vec<String>) -> Result<ControlFlow<()>>) -> Result<()> {
        loop {
            let next = match &mut self.rows {
                Rows::None => None,
                Rows::Saved(file) => file.read()?,
                Rows::Joined(join) => join.next()?,
            };
            let Some((reject, cells)) = next else { return Ok(()) };
            if visit(reject, cells)?.is_break() {
                return Ok(());
            }
        }
    }

    /// Writes the rejects file.
    pub fn write_csv(self, import: &Import, out: impl Write) -> Result<()> {
        let text_fields = import.plan.as_ref().map(|plan| plan.layout.text_fields()).unwrap_or_default();
        let mut writer = rejects_file::Writer::new(out, &import.id.to_string(), &self.headers, text_fields)?;
        self.visit(|reject, cells| Ok(ControlFlow::Continue(writer.write(&reject, &cells)?)))?;
        Ok(writer.finish()?.flush()?)
    }
}

impl Join {
    fn next(&mut self) -> Result<Option<(Reject, Vec<String>)>> {
        let Some((_, reject)) = self.rejects.advance()? else { return Ok(None) };
        let mut reject: Reject = stored::decode(reject)?;
        while self.record.row < reject.row && self.source.read(&mut self.record).map_err(read_error)? {}
        if self.record.row != reject.row {
            // An earlier release took a final Ctrl-Z for a row.
            return Ok(Some((reject, Vec::new())));
        }
        let mut cells = cells_of(&self.record, &self.layout.readings, &self.layout.json);
        if let Some(visible) = &self.layout.visible {
            let is_whole = !Width::of(&self.source).is_ragged(&self.record);
            let had_secret = |at: &usize| !visible.contains(at) && (!is_whole || !self.record.text(*at).is_empty());
            let secrets = self.layout.fields.iter().filter(|(at, _)| had_secret(at));
            let mut notes = Vec::from_iter(secrets.map(|(_, name)| Problem::of_column(name, rejects_file::WITHHELD)));
            notes.retain(|note| !reject.problems.contains(note));
            reject.problems.append(&mut notes);
            let hidden = cells.iter_mut().enumerate().filter(|(position, _)| !is_whole || !visible.contains(position));
            hidden.for_each(|(_, cell)| cell.clear());
        }
        Ok(Some((reject, cells)))
    }
}

/// Adds a reject to a sorter that gives them back in file order.
pub fn push(sorter: &mut Sorter, reject: &Reject) -> Result<()> {
    Ok(sorter.push(&reject.row.to_be_bytes(), &[&stored::encode(reject)?])?)
}

async fn of_chunks(app: &App, import: &Import) -> Result<Sorter> {
    let query = "SELECT chunk, rejects FROM rowlift.finished_chunks
        WHERE import_id = $1 AND chunk > $2 AND rejects IS NOT NULL ORDER BY chunk LIMIT 50";
    let (mut sorter, mut last) = (Sorter::new(SORT_BYTES), -1);
    let mut tx = app.db.begin().await?;
    loop {
        let page: Vec<(i32, Vec<u8>)> =
            sqlx::query_as(query).bind(import.id).bind(last).fetch_all(tx.ready().await?).await?;
        if page.is_empty() {
            tx.commit().await?;
            return Ok(sorter);
        }
        for (chunk, rejects) in page {
            stored::decode::<Vec<Reject>>(&rejects)?.iter().try_for_each(|reject| push(&mut sorter, reject))?;
            last = chunk;
        }
    }
}

/// Keeps the rejected rows in the store, so that the file itself can go.
pub(super) async fn save(app: &App, import: &Import) -> Result<()> {
    let rejected = Rejected::open(app, import).await?;
    let mut staged = app.store.stage(import.id)?;
    let staged = tokio::task::spawn_blocking(move || -> Result<_> {
        let mut out = RecordWriter::new(&mut staged);
        out.write(&stored::encode(&rejected.headers)?)?;
        rejected.visit(|reject, cells| Ok(ControlFlow::Continue(out.write(&stored::encode(&(reject, cells))?)?)))?;
        Ok(staged)
    });
    Ok(app.store.keep(staged.await??, import.id, SAVED).await?)
}
