//! Opens an import's file against its target: the first step of a preview, of a mapping and of the plan.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use chrono::Utc;
use rowlift_rows::names::fold;
use rowlift_rows::source::{self, ReadError, ReadOptions, Source};

use super::{Import, SOURCE, guard, origin};
use crate::App;
use crate::destination::Destination;
use crate::error::Refusal;
use crate::options::Options;
use crate::recipe::mapping::{Mapping, columns_called, known_names};
use crate::recipe::{self, Occurrence, Recipe};
use crate::store::LocalFile;

/// What a peek fetches of a file that is not on this machine: more than the readers look at to find the header.
const PEEKED_BYTES: u64 = 6 << 20;

/// An import's file, and how to read it.
#[derive(Clone)]
pub struct Reader {
    pub file: Arc<LocalFile>,
    pub options: ReadOptions,
    /// The folded names that mark the header row.
    pub known_names: BTreeSet<String>,
    /// See [`origin::assumed_marks`].
    pub assumed_marks: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Quick on any file, but it may miss a member that only late JSON objects have.
    Peek,
    Whole,
}

pub struct Opened {
    pub reader: Reader,
    pub source: Source,
    pub destination: Destination,
    /// The user's, then the target's presets, then what a rejects file inherits.
    pub options: Options,
}

/// The import's file, on this machine's disk.
pub async fn source_file(app: &App, import: &Import) -> Result<Arc<LocalFile>> {
    source_start(app, import, u64::MAX).await
}

async fn source_start(app: &App, import: &Import, bytes: u64) -> Result<Arc<LocalFile>> {
    import.require_source()?;
    import.require_reach(app).await?;
    if import.file.is_none() {
        return Err(Refusal::Conflict("the file has not been uploaded and confirmed yet".into()).into());
    }
    Ok(app.store.local_start(import.id, SOURCE, bytes).await?.into())
}

impl Reader {
    pub fn new(
        app: &App,
        import: &Import,
        file: Arc<LocalFile>,
        options: &Options,
        known_names: BTreeSet<String>,
    ) -> Reader {
        let options = ReadOptions {
            delimiter: options.delimiter.map(|delimiter| delimiter.0),
            encoding: options.encoding.clone(),
            header_row: options.header_row,
            sheet: options.sheet.clone(),
            strip_quotes: import.request.target.strip_quotes,
            max_bytes: app.config.limits.file_size.as_u64(),
        };
        Reader { file, options, known_names, assumed_marks: BTreeSet::new() }
    }

    /// Blocks.
    pub fn open(&self, depth: Depth) -> Result<Source> {
        let open = if depth == Depth::Peek { source::peek } else { source::open };
        open(self.file.path(), &self.options, &|header| self.known_names.contains(&fold(header))).map_err(read_error)
    }
}

/// A fault in the file's content is a refusal; one of the disk is not.
pub fn read_error(error: ReadError) -> anyhow::Error {
    match error {
        ReadError::Io(cause) => anyhow::Error::from(cause).context("cannot read the stored file"),
        other => {
            let refusal = Refusal::Invalid(other.to_string());
            anyhow::Error::from(other).context(refusal)
        }
    }
}

impl Opened {
    /// Looks at the file's start, unless the mapping names a column that only the rest can have.
    pub async fn peek(app: &App, import: &Import) -> Result<Opened> {
        let opened = Opened::at_start(app, import).await?;
        let is_unseen = |name: &String| columns_called(opened.source.headers(), name).is_empty();
        if opened.source.may_have_more_columns() && import.request.options.map.keys().any(is_unseen) {
            return Opened::whole(app, import).await;
        }
        Ok(opened)
    }

    pub async fn whole(app: &App, import: &Import) -> Result<Opened> {
        Opened::of_file(app, import, source_file(app, import).await?, Depth::Whole).await
    }

    async fn at_start(app: &App, import: &Import) -> Result<Opened> {
        if import.file.is_some_and(|file| file.bytes > PEEKED_BYTES) {
            match Opened::of_file(app, import, source_start(app, import, PEEKED_BYTES).await?, Depth::Peek).await {
                // A workbook cannot be read without its end.
                Err(error) if error.is::<Refusal>() => {}
                opened => return opened,
            }
        }
        Opened::of_file(app, import, source_file(app, import).await?, Depth::Peek).await
    }

    pub async fn of_file(app: &App, import: &Import, file: Arc<LocalFile>, depth: Depth) -> Result<Opened> {
        let mut tx = app.db.begin_later().await?;
        let destination = Destination::load(&mut tx, &import.request.target, import.request.restricted).await?;
        tx.commit().await?;
        let mut options = import.request.options_for(&destination)?;
        let mut reader = Reader::new(app, import, file, &options, known_names(&destination, &options));
        let opener = reader.clone();
        let source = tokio::task::spawn_blocking(move || opener.open(depth)).await??;
        let is_restricted = import.request.restricted;
        if let Some(earlier) = origin::find(app, import, source.rejects_of()).await? {
            let inherited = destination.respell(&origin::inherited(import, &options, &earlier))?;
            let joined = options.or(&inherited)?;
            // Options that began on the command line may go beyond what HTTP allows.
            if !is_restricted || guard::vet_options(&destination, &joined).is_ok() {
                reader.assumed_marks = origin::assumed_marks(&options, &inherited, &earlier);
                options = joined;
            }
        }
        let trusted = if is_restricted { &destination.target.presets } else { &options };
        guard::vet_header(&destination, &source, trusted)?;
        Ok(Opened { reader, source, destination, options })
    }

    /// Takes `&mut self` only because a `Source` cannot be shared between threads.
    pub async fn recipe(&mut self, app: &App, import: &Import) -> Result<Recipe> {
        let headers = self.source.headers().to_vec();
        let mapping = Mapping::new(&self.destination, &headers, &self.options, &import.request.options)?;
        if import.request.restricted {
            guard::vet_mapping(&self.destination, &headers, &mapping)?;
        }
        let occurrence = Occurrence {
            id: import.id,
            file: &import.file_name,
            user: import.user_name.as_deref(),
            time: import.started_at.unwrap_or_else(Utc::now),
        };
        let mut tx = app.db.begin_later().await?;
        let recipe = recipe::build(&mut tx, &self.destination, &mapping, self.options.clone(), &occurrence).await;
        tx.rollback().await?;
        let recipe = recipe.map_err(|error| match error.downcast_ref() {
            // With no column matched, the table is more likely somewhere else in the file.
            Some(Refusal::Invalid(why)) if mapping.slots.iter().all(Option::is_none) => {
                Refusal::Invalid(format!("{why}\n{}", self.source.describe_header())).into()
            }
            _ => error,
        })?;
        self.source.require_header().map_err(read_error)?;
        Ok(recipe)
    }
}
