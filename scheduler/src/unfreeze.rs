//! Takes chunks away from frozen workers, by ending their sessions.

use anyhow::Result;
use rowlift_shared::App;
use rowlift_shared::imports::recovery;
use uuid::Uuid;

use crate::Duty;

pub const DUTY: Duty =
    Duty { name: "unfreeze", schedule: "*/2 * * * * *", pass: |app| Box::pin(async { run_once(app).await.map(drop) }) };

/// Gives the import of each session that it ended.
pub async fn run_once(app: &App) -> Result<Vec<Uuid>> {
    let held_up = recovery::end_stalled_sessions(app).await?;
    for import in &held_up {
        tracing::warn!(%import, "ended the session of a worker that has stopped answering");
    }
    Ok(held_up)
}
