//! One run of an import, as its chunk jobs need it. A worker reads it once and keeps it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use rowlift_shared::App;
use rowlift_shared::db::Tx;
use rowlift_shared::imports::Import;
use rowlift_shared::imports::plan::Work;
use rowlift_shared::imports::status::Status;
use rowlift_shared::recipe::Recipe;
use sqlx::Row;
use sqlx::postgres::PgRow;
use uuid::Uuid;

use crate::cores::Cores;
use crate::undo::Undoing;

/// A chunk that waits on the application's locks makes others wait on its own. It lets go and tries again.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Run {
    pub import: Import,
    pub work: Work,
    pub lanes: u32,
    pub undoing: Option<Undoing>,
    /// Passed on from chunk to chunk; see the member of `Writer`.
    pub expects_refusals: AtomicBool,
    pub cores: Cores,
}

/// Why a job leaves its chunk alone.
#[derive(Debug, thiserror::Error)]
pub enum Unclaimed {
    #[error("the import has been resumed or undone since this run was read")]
    Stale,
    #[error("another job has the chunk or has finished it, or the import has stopped")]
    Gone,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the table {0} was altered, dropped or restored from a dump while the import ran; \
     resume it once the columns that it writes are as they were"
)]
pub struct Altered(String);

/// A transaction that touches a user's table. It begins with its first round trip.
pub async fn begin(app: &App, id: Uuid) -> Result<Tx> {
    let mut tx = app.db.begin_later().await?;
    tx.later(&format!(
        "SET LOCAL rowlift.import_id = '{id}'; SET LOCAL lock_timeout = {}; SET LOCAL statement_timeout = {}",
        LOCK_TIMEOUT.as_millis(),
        app.config.limits.statement_timeout.as_millis(),
    ));
    if app.db.is_on_linux {
        // Without this, a killed worker's statement runs to its end and keeps the chunk locked.
        tx.later("SET LOCAL client_connection_check_interval = 1000");
    }
    Ok(tx)
}

pub fn shape_queries(recipe: &Recipe) -> String {
    recipe.parts().map(|part| part.shape_query() + ";").collect()
}

/// `shapes` are the answers to [`shape_queries`].
pub fn require_shapes(recipe: &Recipe, shapes: &[PgRow]) -> Result<()> {
    for (part, shape) in recipe.parts().zip(shapes) {
        if shape.try_get::<&str, _>(0)? != part.shape {
            return Err(Altered(part.table.relation.name.clone()).into());
        }
    }
    Ok(())
}

impl Run {
    /// None unless the import has its turn and a plan.
    pub async fn load(app: &App, id: Uuid) -> Result<Option<Run>> {
        let mut tx = app.db.begin_later().await?;
        let import = Import::read(&mut tx, id).await?;
        let is_running = import.admitted && matches!(import.status, Status::Processing | Status::Undoing);
        let lanes = import.plan.as_ref().filter(|plan| is_running && plan.chunks > 0).map(|plan| plan.lanes);
        let Some(lanes) = lanes else { return tx.commit().await.map(|()| None) };
        let work = Work::read(&mut tx, id).await?;
        let undoing = match import.status {
            Status::Undoing => Some(Undoing::load(&mut tx, &import, &work.recipe).await?),
            _ => None,
        };
        tx.commit().await?;
        let cores = if work.recipe.key.is_some() { Cores::of(&app.db) } else { Cores::default() };
        Ok(Some(Run { import, work, lanes, undoing, expects_refusals: AtomicBool::new(false), cores }))
    }

    pub fn steps(&self) -> u32 {
        self.undoing.as_ref().map_or(self.work.chunks.len(), |undoing| undoing.chunks.len()) as u32
    }

    /// The transaction of a chunk, or of a step of the undo. Its first round trip may fail with [`Unclaimed`].
    pub async fn claim(self: &Arc<Self>, app: &App, number: u32) -> Result<Tx> {
        let Import { id, lock_id, run, .. } = self.import;
        let (recipe, is_undo) = (&self.work.recipe, self.undoing.is_some());
        let (shapes, parts) =
            if is_undo { (String::new(), 0) } else { (shape_queries(recipe), recipe.parts().count()) };
        let script = format!("SELECT rowlift.claim_chunk('{id}', {lock_id}, {run}, {number}, {is_undo}); {shapes}");
        let (mut tx, run) = (begin(app, id).await?, self.clone());
        tx.provided(&script, 1 + parts, move |rows| match rows[0].try_get(0)? {
            "claimed" => require_shapes(&run.work.recipe, &rows[1..]),
            "stale" => Err(Unclaimed::Stale.into()),
            _ => Err(Unclaimed::Gone.into()),
        });
        Ok(tx)
    }
}
