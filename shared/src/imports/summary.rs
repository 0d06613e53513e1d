//! The summary of an import: the one answer that the command line, the API and the dashboard give.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use rowlift_rows::convert::{Ambiguity, Reading};
use rowlift_rows::problem::ProblemGroup;
use rowlift_rows::source::ReadAs;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, FromRow};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Import;
use super::deliveries::{Deliveries, Standing};
use super::figures::Counts;
use super::plan::SampleChange;
use super::status::Status;
use crate::App;
use crate::error::Refusal;

/// How many kept rows a summary lists, and a chunk of an undo records.
pub const MOST_KEPT_ROWS: usize = 1000;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Summary {
    /// None for a request that was refused before it became an import.
    pub id: Option<Uuid>,
    pub status: Status,
    pub target: String,
    pub error: Option<String>,
    /// `error` is why a request was not carried out, and says nothing about the import.
    #[serde(skip)]
    pub is_refusal: bool,
    pub rows: Tallied,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub documents: Option<Tallied>,
    /// Of the rows that `--mode insert` skipped, those that differ from what is stored.
    pub differing: u64,
    pub chunks: Chunks,
    pub changes: BTreeMap<String, u64>,
    pub problems: Vec<ProblemGroup>,
    pub problems_truncated: bool,
    pub ignored_columns: Vec<String>,
    pub read_as: Option<Readings>,
    /// What else the user should know, such as what a check could not test.
    pub notes: Vec<String>,
    /// Of a check: some cells that would change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sample: Vec<SampleChange>,
    /// The choice that a file with two readings needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Ambiguity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<UndoFigures>,
    /// Of a target with `notify`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deliveries: Option<Deliveries>,
    /// While it is under way: why deliveries are being tried again, and for how long they will be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery_setback: Option<String>,
    /// While it is under way.
    pub progress: Option<Progress>,
    pub waiting_for: Option<String>,
    /// The counts say what would happen; nothing was written.
    pub check: bool,
    pub halted: bool,
    pub expired: bool,
    pub file: Option<String>,
    pub user: Option<String>,
    pub created_at: Option<DateTime<Utc>>,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
pub struct Tallied {
    pub total: u64,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
pub struct Chunks {
    pub total: u32,
    pub finished: u32,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Readings {
    #[serde(flatten)]
    pub file: ReadAs,
    /// By field, the decimal mark or date order, where it mattered.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: BTreeMap<String, Reading>,
}

/// In rows of the file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct UndoFigures {
    pub deleted: u64,
    pub restored: u64,
    pub kept: u64,
    /// Created rows that were no longer there.
    pub gone: u64,
    pub kept_rows: Vec<KeptRow>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KeptRow {
    pub line: u64,
    pub key: String,
    pub reason: String,
}

/// How far the present phase has come. While the file is being read, `total` is an estimate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub phase: Phase,
    pub done: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Reading,
    Comparing,
    Checking,
    Writing,
    Delivering,
    Undoing,
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub user: Option<String>,
    pub target: Option<String>,
    pub status: Option<Status>,
    pub offset: u32,
    pub limit: u32,
}

/// An import with the sums over its chunks.
#[derive(FromRow)]
struct Live {
    #[sqlx(flatten)]
    import: Import,
    written: Option<Json<Written>>,
    undone: Option<Json<UndoFigures>>,
    standing: Option<Json<Standing>>,
    leased: Json<Vec<Progress>>,
}

#[derive(Default, Deserialize)]
struct Written {
    chunks: u32,
    #[serde(flatten)]
    rows: Counts,
}

fn select(rest: &str) -> String {
    format!(include_str!("summary.sql"), columns = Import::COLUMNS, most_kept = MOST_KEPT_ROWS, rest = rest)
}

pub async fn of(app: &App, id: Uuid) -> Result<Summary> {
    let rows = app.db.run(&select(&format!("WHERE id = '{id}'"))).await?;
    let row = rows.first().ok_or_else(|| Refusal::NotFound(format!("there is no import {id}")))?;
    Ok(Live::from_row(row)?.into())
}

/// Newest first.
pub async fn list(app: &App, filter: &Filter) -> Result<Vec<Summary>> {
    let query = select(
        "WHERE ($1::text IS NULL OR user_name = $1) AND target = coalesce($2, target) AND status = coalesce($3, status)
         ORDER BY created_at DESC OFFSET $4 LIMIT $5",
    );
    let mut tx = app.db.begin().await?;
    let query = sqlx::query_as::<_, Live>(AssertSqlSafe(query)).bind(&filter.user).bind(&filter.target);
    let query = query.bind(filter.status.map(|status| status.to_string()));
    let imports =
        query.bind(i64::from(filter.offset)).bind(i64::from(filter.limit)).fetch_all(tx.ready().await?).await?;
    tx.commit().await?;
    Ok(imports.into_iter().map(Summary::from).collect())
}

impl Summary {
    /// For a request that was refused before it became an import.
    pub fn refused(target: &str, error: String) -> Summary {
        Summary {
            id: None,
            status: Status::Failed,
            target: target.into(),
            error: Some(error),
            is_refusal: true,
            rows: Tallied::default(),
            documents: None,
            differing: 0,
            chunks: Chunks::default(),
            changes: BTreeMap::new(),
            problems: Vec::new(),
            problems_truncated: false,
            ignored_columns: Vec::new(),
            read_as: None,
            notes: Vec::new(),
            sample: Vec::new(),
            question: None,
            undo: None,
            deliveries: None,
            delivery_setback: None,
            progress: None,
            waiting_for: None,
            check: false,
            halted: false,
            expired: false,
            file: None,
            user: None,
            created_at: None,
            started_at: None,
            ended_at: None,
        }
    }

    /// An undo that stops gives the import its earlier status back, however far it got.
    pub fn is_partly_undone(&self) -> bool {
        self.undo.is_some() && !matches!(self.status, Status::Undoing | Status::Undone)
    }

    /// 0 done; 3 done, with rejected rows or, after an undo, kept ones; 1 anything else.
    pub fn exit_status(&self) -> u8 {
        let left_out = match self.status {
            _ if self.error.is_some() => return 1,
            Status::Completed | Status::Checked => self.rows.counts.rejected,
            Status::Undone => self.undo.as_ref().map_or(0, |undo| undo.kept),
            _ => return 1,
        };
        if left_out > 0 { 3 } else { 0 }
    }
}

impl From<Live> for Summary {
    fn from(Live { import, written, undone, standing, leased }: Live) -> Summary {
        let standing = standing.filter(|_| import.request.notify().is_some());
        let delivery_setback = standing.as_ref().and_then(|standing| standing.note(&import));
        let deliveries = standing.map(|standing| standing.counts);
        let Import { plan, totals, status, .. } = import;
        let totals = totals.unwrap_or_else(|| {
            let written = written.map(|written| written.0).unwrap_or_default();
            let mut totals = plan.as_ref().map(|plan| plan.settled.clone()).unwrap_or_default();
            totals.figures.rows += written.rows;
            totals.finished_chunks += written.chunks;
            totals
        });
        let figures = totals.figures;
        let undo = undone.map(|undone| undone.0).filter(|undone| {
            matches!(status, Status::Undoing | Status::Undone) || undone.deleted + undone.restored + undone.kept > 0
        });
        let progress = match (status, &plan, &undo) {
            _ if !import.admitted => None,
            (Status::Undoing, _, Some(undo)) => Some(leased.first().copied().unwrap_or(Progress {
                phase: Phase::Undoing,
                done: undo.deleted + undo.restored + undo.kept + undo.gone,
                total: figures.rows.created + figures.rows.updated,
            })),
            (_, None, _) => leased.first().copied(),
            (_, Some(plan), _) if totals.finished_chunks == plan.chunks && deliveries.is_some() => {
                deliveries.map(|Deliveries { delivered, pending, failed }| Progress {
                    phase: Phase::Delivering,
                    done: delivered + failed,
                    total: delivered + failed + pending,
                })
            }
            (_, Some(plan), _) => {
                // A chunk that is hashing reports the rows that it has got through.
                let hashed: u64 = leased.iter().filter(|part| part.phase == Phase::Writing).map(|part| part.done).sum();
                let settled = plan.settled.figures.rows.sum();
                let total = plan.rows.saturating_sub(settled);
                Some(Progress {
                    phase: Phase::Writing,
                    done: (figures.rows.sum() - settled + hashed).min(total),
                    total,
                })
            }
        };
        let waiting_for = match status {
            Status::Queued => import.waiting_for.or(Some("a worker".into())),
            _ => import.waiting_for,
        };
        let mut summary = Summary {
            id: Some(import.id),
            status,
            error: import.error,
            is_refusal: false,
            rows: Tallied { total: 0, counts: figures.rows },
            differing: figures.differing,
            chunks: Chunks { total: 0, finished: totals.finished_chunks },
            changes: figures.changes,
            problems: totals.problems,
            problems_truncated: totals.problems_truncated,
            question: import.question,
            undo,
            deliveries,
            delivery_setback,
            progress,
            waiting_for,
            check: import.request.options.is_check(),
            halted: import.halted,
            expired: import.expired_at.is_some(),
            file: Some(import.file_name),
            user: import.user_name,
            created_at: Some(import.created_at),
            started_at: import.started_at,
            ended_at: import.ended_at,
            ..Summary::refused(&import.request.target.name, String::new())
        };
        if let Some(plan) = plan {
            summary.rows.total = plan.rows;
            summary.documents =
                plan.has_documents.then(|| Tallied { total: figures.documents.sum(), counts: figures.documents });
            summary.chunks.total = plan.chunks;
            summary.ignored_columns = plan.ignored_columns;
            summary.read_as = Some(Readings { file: plan.read_as, columns: plan.options.readings });
            summary.notes = plan.notes;
            summary.sample = plan.sample;
        }
        summary
    }
}
