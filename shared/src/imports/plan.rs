//! What the plan job leaves behind.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Context, Result};
use rowlift_rows::convert::Reading;
use rowlift_rows::source::ReadAs;
use serde::{Deserialize, Serialize};
use sqlx::Row;
use sqlx::types::Json;
use utoipa::ToSchema;
use uuid::Uuid;

use super::Import;
use super::figures::Totals;
use crate::App;
use crate::db::Tx;
use crate::options::Options;
use crate::recipe::Recipe;
use crate::store::Fingerprint;

/// A smaller number of rejected rows never halts an import.
const FEWEST_TO_HALT: u64 = 100;

/// What the summary, the scheduler and the rejects file need. It outlives the import's files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The run that made it. In a later one, what it saw of the table is out of date.
    pub run: i32,
    pub rows: u64,
    /// The rows that need no chunk.
    pub settled: Totals,
    pub chunks: u32,
    /// How many chunks are under way at once. Chunk `n` sends chunk `n + lanes`.
    pub lanes: u32,
    /// Why the import ends without writing.
    pub failure: Option<Failure>,
    pub has_documents: bool,
    /// As they were applied, with each column's settled reading.
    pub options: Options,
    pub read_as: ReadAs,
    pub ignored_columns: Vec<String>,
    pub notes: Vec<String>,
    pub sample: Vec<SampleChange>,
    pub rejects: Option<StoredFile>,
    pub layout: Layout,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub reason: String,
    pub is_halt: bool,
}

/// One cell that a check found would change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SampleChange {
    pub line: u64,
    pub key: String,
    pub column: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredFile {
    pub name: String,
    pub fingerprint: Fingerprint,
}

/// What it takes to read the file again as the plan did, and to show its cells.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    pub known_names: BTreeSet<String>,
    pub max_bytes: u64,
    /// By position in the file, the field that it fills.
    pub fields: BTreeMap<usize, String>,
    pub readings: BTreeMap<usize, Reading>,
    /// The positions that fill a JSON column.
    #[serde(default)]
    pub json: BTreeSet<usize>,
    /// The positions that are read as text.
    #[serde(default)]
    pub text: BTreeSet<usize>,
    /// In a target with secrets, the only positions that may be shown.
    pub visible: Option<BTreeSet<usize>>,
}

impl Layout {
    pub fn text_fields(&self) -> BTreeMap<usize, String> {
        self.fields.clone().into_iter().filter(|(position, _)| self.text.contains(position)).collect()
    }
}

/// What chunk jobs need.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub recipe: Recipe,
    /// The prepared file's name in the store.
    pub prepared: String,
    pub chunks: Vec<ChunkRange>,
    /// The table had no rows when the plan looked.
    pub table_was_empty: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChunkRange {
    pub bytes: Range<u64>,
    pub rows: u32,
    pub checksum: u64,
}

impl Work {
    pub async fn read(tx: &mut Tx, id: Uuid) -> Result<Work> {
        let rows = tx.script(&format!("SELECT work FROM rowlift.imports WHERE id = '{id}'")).await?;
        let work: Option<Json<Work>> = rows.first().map_or(Ok(None), |row| row.try_get(0))?;
        Ok(work.context("the import has no plan")?.0)
    }

    /// Lets the import go on if its tables only seem altered, and says whether they do.
    pub async fn renew_shapes(app: &App, id: Uuid) -> Result<bool> {
        let mut tx = app.db.begin().await?;
        Import::lock(&mut tx, id).await?;
        let mut work = Work::read(&mut tx, id).await?;
        let Recipe { main, lines, .. } = &mut work.recipe;
        for part in [main].into_iter().chain(lines.as_mut().map(|lines| &mut lines.part)) {
            if !part.renew_shape(&mut tx).await? {
                return tx.rollback().await.map(|()| false);
            }
        }
        work.save(&mut tx, id).await?;
        tx.commit().await.map(|()| true)
    }

    pub(super) async fn save(&self, tx: &mut Tx, id: Uuid) -> Result<()> {
        let update = sqlx::query("UPDATE rowlift.imports SET work = $2 WHERE id = $1");
        update.bind(id).bind(Json(self)).execute(tx.ready().await?).await?;
        Ok(())
    }
}

impl Plan {
    /// The halt, if `rejected` rows are enough for one.
    pub fn halt(&self, rejected: u64) -> Option<Failure> {
        let limit = self.options.halt_above.map_or(50.0, |percent| percent.0);
        let reason = format!(
            "halted: {rejected} of {} rows are rejected, more than {limit}%, so this is probably the wrong file or \
             mapping. To import the other rows all the same, resume the import or raise --halt-above",
            self.rows
        );
        let halts = rejected >= FEWEST_TO_HALT && rejected as f64 * 100.0 > limit * self.rows as f64;
        halts.then_some(Failure { reason, is_halt: true })
    }
}
