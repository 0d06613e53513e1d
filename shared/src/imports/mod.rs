//! The life of an import. The command line, the API, the dashboard, the workers and the scheduler all call these
//! functions, and PostgreSQL holds all of the state.
//!
//! [`upload`] → [`control::configure`] → [`control::start`] → [`admission`] → a worker's plan and chunks →
//! [`ending`] → [`expiry`], with [`recovery`] for whatever gets lost on the way.

pub mod admission;
pub mod control;
pub mod deliveries;
pub mod ending;
pub mod expiry;
pub mod figures;
mod guard;
pub mod origin;
pub mod plan;
pub mod preview;
pub mod reading;
pub mod recovery;
pub mod rejected;
pub mod status;
pub mod summary;
pub mod upload;
pub mod upload_link;
pub mod width;

use anyhow::Result;
use chrono::{DateTime, Utc};
use rowlift_rows::convert::Ambiguity;
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgRow;
use uuid::Uuid;

use self::figures::Totals;
use self::plan::Plan;
use self::status::{Event, Status};
use crate::db::Tx;
use crate::destination::Destination;
use crate::error::Refusal;
use crate::options::Options;
use crate::store::Fingerprint;
use crate::target::{Notify, Target};
use crate::{App, refuse};

/// The uploaded file's name in the store.
pub const SOURCE: &str = "source";

/// What was asked for. It holds the whole target, so that a worker needs no `rowlift.toml`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub target: Target,
    /// The user's own.
    pub options: Options,
    /// It came over HTTP, where only what the target names can be reached.
    pub restricted: bool,
    /// With an idempotency key, the options as they were first sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    first_options: Option<Box<Options>>,
    /// The run in which the target's `before` has changed the table and committed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before_ran_in: Option<i32>,
}

/// A row of `rowlift.imports`.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Import {
    pub id: Uuid,
    pub lock_id: i32,
    #[sqlx(try_from = "String")]
    pub status: Status,
    pub turn_table: String,
    pub user_name: Option<String>,
    pub file_name: String,
    #[sqlx(json(nullable))]
    pub file: Option<Fingerprint>,
    pub store: String,
    pub holds_secrets: bool,
    #[sqlx(json)]
    pub request: Request,
    pub run: i32,
    pub turn: Option<i64>,
    pub admitted: bool,
    pub waits_on: Option<Uuid>,
    pub waiting_for: Option<String>,
    #[sqlx(json(nullable))]
    pub plan: Option<Plan>,
    #[sqlx(json(nullable))]
    pub totals: Option<Totals>,
    pub error: Option<String>,
    #[sqlx(json(nullable))]
    pub question: Option<Ambiguity>,
    pub halted: bool,
    pub halt_lifted: bool,
    pub undo_from: Option<String>,
    pub created_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    pub expired_at: Option<DateTime<Utc>>,
}

impl Request {
    pub fn new(target: Target, options: Options, restricted: bool) -> Request {
        Request { target, options, restricted, first_options: None, before_ran_in: None }
    }

    /// The user's options, and the target's presets where these give none.
    pub fn options_with_presets(&self) -> Result<Options> {
        self.options.or(&self.target.presets)
    }

    /// The same with each field of `set` under one name, if the request's way in allows them.
    fn options_for(&self, destination: &Destination) -> Result<Options> {
        let options = destination.respell(&self.options)?.or(&destination.target.presets)?;
        if self.restricted {
            guard::vet_options(destination, &options)?;
        }
        Ok(options)
    }

    /// Its target as `rowlift.toml` has it today, if that is still one for the same table.
    pub fn target_today<'a>(&self, app: &'a App) -> Option<&'a Target> {
        app.config.targets.get(&self.target.name).filter(|today| today.table == self.target.table)
    }

    /// The service that is told of created rows. A check tells none.
    pub fn notify(&self) -> Option<&Notify> {
        self.target.notify.as_ref().filter(|_| !self.options.is_check())
    }
}

impl Import {
    /// For an import that has written nothing, which goes by today's rules unless these would bare its secrets.
    pub fn renew_target(&mut self, app: &App) {
        let own = &self.request.target;
        let keeps_secrets = |today: &&Target| {
            let is_hashed = |name| today.fields.get(name).is_some_and(|field| field.hash.is_some());
            own.fields.iter().all(|(name, field)| field.hash.is_none() || is_hashed(name))
        };
        if let Some(today) = self.request.target_today(app).filter(keeps_secrets) {
            self.holds_secrets |= today.has_secrets() && !own.has_secrets();
            self.request.target = today.clone();
        }
    }

    /// The select list of an `Import`. It leaves out `work`, which is large.
    pub const COLUMNS: &str = "id, lock_id, status, turn_table, user_name, file_name, file, store, holds_secrets,
        request, run, turn, admitted, waits_on, waiting_for, plan, totals, error, question, halted, halt_lifted,
        undo_from, created_at, started_at, ended_at, expired_at";

    pub async fn get(app: &App, id: Uuid) -> Result<Import> {
        Import::found(id, app.db.run(&Import::query(id)).await?.first())
    }

    pub async fn read(tx: &mut Tx, id: Uuid) -> Result<Import> {
        Import::found(id, tx.script(&Import::query(id)).await?.first())
    }

    /// Reads it, and holds off every other change to it until the transaction ends.
    pub async fn lock(tx: &mut Tx, id: Uuid) -> Result<Import> {
        Import::found(id, tx.script(&(Import::query(id) + " FOR NO KEY UPDATE")).await?.first())
    }

    fn query(id: Uuid) -> String {
        format!("SELECT {} FROM rowlift.imports WHERE id = '{id}'", Import::COLUMNS)
    }

    fn found(id: Uuid, row: Option<&PgRow>) -> Result<Import> {
        Ok(sqlx::FromRow::from_row(row.ok_or_else(|| Refusal::NotFound(format!("there is no import {id}")))?)?)
    }

    /// The status that `event` leads to, or the refusal to give.
    pub fn after(&self, event: Event) -> Result<Status, Refusal> {
        let id = self.id;
        match self.status.after(event) {
            None if self.status == Status::Undone => Err(Refusal::Conflict(format!("import {id} is already undone"))),
            None => {
                let advice = match (event, self.status) {
                    (Event::Resume, status) if status.is_under_way() => {
                        "; if its process was killed, `rowlift recover-stuck` goes on"
                    }
                    (Event::Resume, Status::Checked) => {
                        "; it was only a check. To import the file, run `rowlift import` without --check"
                    }
                    (Event::Resume, Status::Completed) => "; it has nothing left to do",
                    (Event::Undo, status) if status.is_under_way() => "; wait for its end, or cancel it first",
                    _ => "",
                };
                Err(Refusal::Conflict(format!("cannot {event} import {id}: its status is {}{advice}", self.status)))
            }
            Some(status) => {
                let reads_file = match event {
                    Event::Resume => !self.has_only_deliveries_left(),
                    _ => matches!(event, Event::Map | Event::Check | Event::Start),
                };
                if reads_file { self.require_source() } else { self.require_files() }.map(|()| status)
            }
        }
    }

    /// Such an import needs neither its file nor the table to go on.
    pub fn has_only_deliveries_left(&self) -> bool {
        let sizes = self.plan.as_ref().zip(self.totals.as_ref());
        self.request.notify().is_some()
            && sizes.is_some_and(|(plan, totals)| plan.chunks > 0 && plan.chunks == totals.finished_chunks)
    }

    /// The uploaded file held secrets, and has been deleted for that.
    pub fn has_lost_secrets(&self) -> bool {
        self.request.target.has_secrets() && !self.holds_secrets
    }

    pub fn require_source(&self) -> Result<(), Refusal> {
        self.require_files()?;
        if self.has_lost_secrets() {
            let reason =
                format!("import {} has expired: its file held secrets and was deleted; import it again", self.id);
            return Err(Refusal::Expired(reason));
        }
        Ok(())
    }

    pub fn require_files(&self) -> Result<(), Refusal> {
        let Some(time) = self.expired_at else { return Ok(()) };
        Err(Refusal::Expired(format!(
            "import {} has expired: its file, rejects and undo record were deleted on {}",
            self.id,
            time.format("%Y-%m-%d")
        )))
    }

    /// Whether this process looks in the place where the import's files were put. If it does not, a missing file
    /// says nothing about the import.
    pub async fn is_within_reach(&self, app: &App) -> bool {
        self.store == app.store.label() || app.store.has_folder_of(self.id).await
    }

    /// Refuses if this process cannot do the import's present work. An undo needs no files.
    pub async fn require_means(&self, app: &App) -> Result<(), Refusal> {
        if self.status == Status::Undoing { Ok(()) } else { self.require_reach(app).await }
    }

    /// Why this process cannot do the import's present work, if so, and how it can still come to an end.
    pub async fn why_stranded(&self, app: &App) -> Option<String> {
        let refusal = self.require_means(app).await.err()?;
        let command = if app.queue.is_shared() { "worker" } else { "recover-stuck" };
        Some(format!(
            "{refusal}; unless another process is working on it, run `rowlift {command}` with that import's \
             ROWLIFT_FILES, or `rowlift cancel {}`",
            self.id
        ))
    }

    pub async fn require_reach(&self, app: &App) -> Result<(), Refusal> {
        if self.is_within_reach(app).await {
            return Ok(());
        }
        Err(Refusal::Conflict(format!(
            "cannot reach the files of import {} [at {}, and ROWLIFT_FILES here is {}]",
            self.id,
            self.store,
            app.store.label()
        )))
    }
}

/// The import that `text` names: a whole id, or a start that only one has.
pub async fn find_id(app: &App, text: &str) -> Result<Uuid> {
    if let Ok(id) = text.parse() {
        return Ok(id);
    }
    if text.chars().count() < 4 {
        refuse!("\"{text}\" is too short for an import's id; give at least its first four characters");
    }
    let mut tx = app.db.begin().await?;
    let query = sqlx::query_scalar("SELECT id FROM rowlift.imports WHERE starts_with(id::text, lower($1)) LIMIT 2");
    let ids: Vec<Uuid> = query.bind(text).fetch_all(tx.ready().await?).await?;
    tx.commit().await?;
    match ids[..] {
        [id] => Ok(id),
        [_, _, ..] => refuse!("several imports' ids start with {text}; give more characters"),
        [] => Err(Refusal::NotFound(format!("there is no import {text}; `rowlift list` shows the recent ones")).into()),
    }
}
