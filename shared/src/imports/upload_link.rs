//! Where the file of a two-step upload is put. S3 signs a URL itself; for a folder, a key stands in for the signature.

use std::time::Duration;

use anyhow::Result;
use tokio::io::AsyncRead;
use uuid::Uuid;

use super::status::Status;
use super::{Import, SOURCE};
use crate::App;
use crate::accounts::{digest, new_secret};
use crate::db::Tx;
use crate::error::Refusal;

/// The upload must start within this time.
pub const VALID_FOR: Duration = Duration::from_secs(60 * 60);

pub enum Link {
    Presigned(String),
    /// For [`receive`].
    Key(String),
}

pub async fn issue(app: &App, id: Uuid) -> Result<Link> {
    if let Some(url) = app.store.presign_put(id, SOURCE, VALID_FOR).await? {
        return Ok(Link::Presigned(url));
    }
    let key = new_secret()?;
    let mut tx = app.db.begin().await?;
    let update = sqlx::query("UPDATE rowlift.imports SET upload_key = $2, upload_key_until = now() + $3 WHERE id = $1");
    update.bind(id).bind(digest(&key)).bind(VALID_FOR).execute(tx.ready().await?).await?;
    tx.commit().await?;
    Ok(Link::Key(key))
}

pub async fn receive(app: &App, id: Uuid, key: &str, file: impl AsyncRead + Send + Unpin) -> Result<()> {
    let query = "SELECT FROM rowlift.imports WHERE id = $1 AND upload_key = $2 AND upload_key_until > now()";
    let mut tx = app.db.begin().await?;
    let is_valid = sqlx::query(query).bind(id).bind(digest(key)).fetch_optional(tx.ready().await?).await?.is_some();
    if !is_valid {
        return Err(Refusal::NotFound("this upload URL is wrong or has expired; ask for a new one".into()).into());
    }
    require_awaited(&mut tx, id).await?;
    tx.commit().await?;
    let mut staged = app.store.stage(id)?;
    staged.fill(file, app.config.limits.file_size.as_u64()).await?;
    // Another file may have been put and confirmed meanwhile.
    let mut tx = app.db.begin().await?;
    require_awaited(&mut tx, id).await?;
    tx.commit().await?;
    Ok(app.store.keep(staged, id, SOURCE).await?)
}

async fn require_awaited(tx: &mut Tx, id: Uuid) -> Result<()> {
    let import = Import::read(tx, id).await?;
    if import.file.is_some() || import.status != Status::Uploaded {
        return Err(Refusal::Conflict(format!("import {id} no longer waits for its file")).into());
    }
    Ok(())
}
