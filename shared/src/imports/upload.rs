//! Takes a file in and makes an import of it, with the status `uploaded`.

use anyhow::Result;
use sqlx::types::Json;
use tokio::io::AsyncRead;
use uuid::Uuid;

use super::status::Status;
use super::{Import, Request, SOURCE, expiry};
use crate::catalog::{self, Table};
use crate::destination::Destination;
use crate::error::Refusal;
use crate::store::{Fingerprint, StoreError};
use crate::wording::did_you_mean;
use crate::{App, refuse};

pub struct Upload {
    pub request: Request,
    pub user: Option<String>,
    /// For people to read. Nothing is stored under it.
    pub file_name: String,
    /// A user's second upload with the same key is answered with the first.
    pub idempotency_key: Option<String>,
}

pub enum Received {
    New(Import),
    /// The import that this idempotency key made before.
    Repeated(Import),
}

impl Received {
    pub fn import(&self) -> &Import {
        let (Received::New(import) | Received::Repeated(import)) = self;
        import
    }
}

/// Streams `file` into the store. A failure leaves nothing behind.
pub async fn receive(app: &App, upload: &Upload, file: impl AsyncRead + Send + Unpin) -> Result<Received> {
    let turn_table = vet(app, upload).await?;
    let id = expiry::new_id(app);
    let fingerprint = app.store.receive(id, SOURCE, file, app.config.limits.file_size.as_u64()).await?;
    let received = record(app, id, upload, &turn_table, Some(fingerprint)).await;
    if !matches!(received, Ok(Received::New(_))) {
        app.store.remove_all(id).await?;
    }
    received
}

/// The first of two steps: an import whose file is yet to be put into the store as [`SOURCE`].
pub async fn announce(app: &App, upload: &Upload) -> Result<Received> {
    let turn_table = vet(app, upload).await?;
    record(app, expiry::new_id(app), upload, &turn_table, None).await
}

/// The second step. It notes only the file's size, as a download would hold the preview up; the first plan adds the
/// checksum. From then on the file must stay as it is, or the import fails. It may be repeated until the
/// import moves on, as whatever follows it may have been cut off.
pub async fn confirm(app: &App, id: Uuid) -> Result<()> {
    let import = Import::get(app, id).await?;
    import.require_source()?;
    if import.file.is_some() && import.status == Status::Uploaded {
        return Ok(());
    } else if import.file.is_some() {
        return Err(Refusal::Conflict(format!("the file of import {id} is already confirmed")).into());
    }
    let limit = app.config.limits.file_size.as_u64();
    let size = match app.store.size(id, SOURCE).await {
        Err(StoreError::Missing { .. }) => return Err(Refusal::Conflict("no file has been uploaded yet".into()).into()),
        Ok(size) if size > limit => {
            app.store.remove_all(id).await?;
            return Err(StoreError::TooLarge { limit }.into());
        }
        other => other?,
    };
    note_fingerprint(app, id, Fingerprint::unread(size)).await
}

pub async fn note_fingerprint(app: &App, id: Uuid, fingerprint: Fingerprint) -> Result<()> {
    let mut tx = app.db.begin().await?;
    let update = sqlx::query("UPDATE rowlift.imports SET file = $2 WHERE id = $1");
    update.bind(id).bind(Json(fingerprint)).execute(tx.ready().await?).await?;
    tx.commit().await
}

/// Forgets an import that never started, and deletes its file.
pub async fn discard(app: &App, id: Uuid) -> Result<()> {
    let mut tx = app.db.begin().await?;
    let deleted = sqlx::query("DELETE FROM rowlift.imports WHERE id = $1 AND run = 0")
        .bind(id)
        .execute(tx.ready().await?)
        .await?;
    tx.commit().await?;
    if deleted.rows_affected() > 0 {
        app.store.remove_all(id).await?;
    }
    Ok(())
}

/// Refuses what can be refused before a byte is read, and names the table on which the import takes its turn.
async fn vet(app: &App, upload: &Upload) -> Result<String> {
    upload.request.options.verify(&app.db.repertoire)?;
    let mut tx = app.db.begin_later().await?;
    if let Some(user) = &upload.user {
        let known = sqlx::query_scalar("SELECT EXISTS (SELECT FROM rowlift.users WHERE name = $1)").bind(user);
        if !known.fetch_one(tx.ready().await?).await? {
            refuse!("there is no user {user}; add one with `rowlift user add`");
        }
    }
    if upload.request.restricted {
        upload.request.options_for(&Destination::load(&mut tx, &upload.request.target, true).await?)?;
    }
    let name = &upload.request.target.table;
    let creates = upload.request.options_with_presets()?.create == Some(true);
    let near_target = did_you_mean(name, app.config.targets.keys().map(String::as_str).filter(|other| other != name));
    let may_be_misspelt = !near_target.is_empty() && upload.request.target.name == *name;
    let turn_table = match (creates || may_be_misspelt) && !catalog::exists(&mut tx, name).await? {
        true if creates => catalog::name_for_new(&mut tx, name).await?,
        true => {
            return Err(Refusal::NotFound(format!("there is no target or table named {name}{near_target}")).into());
        }
        false => Table::root_of(&mut tx, name).await.map_err(|error| upload.request.target.blame(name, error))?,
    };
    tx.commit().await?;
    Ok(turn_table)
}

async fn record(app: &App, id: Uuid, upload: &Upload, turn_table: &str, file: Option<Fingerprint>) -> Result<Received> {
    let options = &upload.request.options;
    let first_options = upload.idempotency_key.is_some().then(|| options.clone().into());
    let mut tx = app.db.begin().await?;
    let insert = "INSERT INTO rowlift.imports
            (id, status, target, turn_table, user_name, idempotency_key, file_name, file, store, holds_secrets, request)
        VALUES ($1, 'uploaded', $2, $3, $4, $5, $6, $7, $8, $9, $10)
        ON CONFLICT (user_name, idempotency_key) WHERE idempotency_key IS NOT NULL
        DO UPDATE SET idempotency_key = excluded.idempotency_key RETURNING id";
    let recorded: Uuid = sqlx::query_scalar(insert)
        .bind(id)
        .bind(&upload.request.target.name)
        .bind(turn_table)
        .bind(&upload.user)
        .bind(&upload.idempotency_key)
        .bind(app.db.repertoire.shown(upload.file_name.clone()))
        .bind(file.map(Json))
        .bind(app.store.label())
        .bind(upload.request.target.has_secrets())
        .bind(Json(Request { first_options, ..upload.request.clone() }))
        .fetch_one(tx.ready().await?)
        .await?;
    let import = Import::found(recorded, tx.commit_after(&Import::query(recorded)).await?.first())?;
    if recorded == id {
        return Ok(Received::New(import));
    }
    let checksum = |file: Option<Fingerprint>| file.map(|file| file.checksum);
    // An earlier release kept only the options in effect.
    let unchanged = (import.status == Status::Uploaded).then_some(&import.request.options);
    let first_options = import.request.first_options.as_deref().or(unchanged);
    if import.request.target.name != upload.request.target.name
        || file.is_some() && checksum(file) != checksum(import.file)
        || first_options.is_some_and(|first| first != options)
    {
        refuse!(
            "this Idempotency-Key was used for another file or target, or with other options (import {recorded}); use a new one"
        );
    }
    Ok(Received::Repeated(import))
}
