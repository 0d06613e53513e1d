//! Starts the queued imports whose turn has come.

use anyhow::Result;
use rowlift_shared::App;
use rowlift_shared::imports::admission;
use uuid::Uuid;

use crate::Duty;

pub const DUTY: Duty =
    Duty { name: "admit", schedule: "* * * * * *", pass: |app| Box::pin(async { run_once(app).await.map(drop) }) };

pub async fn run_once(app: &App) -> Result<Vec<Uuid>> {
    if app.queue.reaches_workers().await? { admission::dispatch(app).await } else { admission::admit(app).await }
}
