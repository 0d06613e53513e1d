//! Starts the queued imports whose turn has come.

use anyhow::Result;
use rowlift_shared::App;
use rowlift_shared::imports::admission;
use uuid::Uuid;

use crate::{Duty, reaches_workers};

pub const DUTY: Duty =
    Duty { name: "admit", every_seconds: 1, pass: |app| Box::pin(async { run_once(app).await.map(drop) }) };

pub async fn run_once(app: &App) -> Result<Vec<Uuid>> {
    if reaches_workers(app).await? { admission::dispatch(app).await } else { admission::admit(app).await }
}
