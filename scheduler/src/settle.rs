//! Completes or halts the imports whose worker died between its last chunk and saying so.

use anyhow::Result;
use rowlift_shared::App;
use rowlift_shared::imports::{ending, recovery};
use uuid::Uuid;

use crate::Duty;

pub const DUTY: Duty =
    Duty { name: "settle", schedule: "*/2 * * * * *", pass: |app| Box::pin(async { run_once(app).await.map(drop) }) };

/// Gives the imports that it ended. One that cannot be ended does not keep the others from it.
pub async fn run_once(app: &App) -> Result<Vec<Uuid>> {
    let (mut ended, mut trouble) = (Vec::new(), None);
    for import in recovery::running(app).await? {
        match ending::settle(app, import).await {
            Ok(has_ended) => ended.extend(has_ended.then_some(import)),
            Err(error) => trouble = Some(error.context(format!("cannot end import {import}"))),
        }
    }
    trouble.map_or(Ok(ended), Err)
}
