//! The undo job. It takes an import's finished chunks back, last to first, each in one transaction.
//!
//! A chunk leaves a `record`, which `read_back` corrects where there are triggers. To `revert` it, its rows are
//! found (`locate`), compared with it (`traces`), given a `step` each, and changed (`apply`).

mod apply;
mod locate;
pub mod packed;
pub mod read_back;
pub mod record;
mod revert;
mod rows;
mod step;
mod traces;

use std::sync::Arc;

use anyhow::{Context, Result};
use rowlift_shared::catalog::{self, Table};
use rowlift_shared::db::Tx;
use rowlift_shared::error::Refusal;
use rowlift_shared::imports::ending::{self, Ending};
use rowlift_shared::imports::plan::Work;
use rowlift_shared::imports::summary::{MOST_KEPT_ROWS, Phase, UndoFigures};
use rowlift_shared::imports::{Import, control};
use rowlift_shared::recipe::{Part, Recipe};
use rowlift_shared::{App, refuse};
use sqlx::types::Json;
use uuid::Uuid;

use self::revert::{Reverted, revert};
use self::rows::WholeRows;
use crate::lease::Lease;
use crate::run::Run;

/// What every step of one undo needs.
pub struct Undoing {
    tables: Tables,
    /// The finished chunks, last first. A step is a place in this list.
    pub chunks: Vec<i32>,
}

/// The import's tables as they are now.
struct Tables {
    main: WholeRows,
    lines: Option<WholeRows>,
    /// Columns of `main` that triggers changed for later imports, which have been undone.
    stamped: Vec<String>,
}

async fn as_it_is_now(tx: &mut Tx, part: &Part) -> Result<WholeRows> {
    let name = &part.table.relation.name;
    if !catalog::exists(tx, name).await? {
        refuse!("the table {name} has been dropped or renamed since the import");
    }
    Ok(WholeRows::of(Table::named(tx, name).await?))
}

impl Undoing {
    pub async fn load(tx: &mut Tx, import: &Import, recipe: &Recipe) -> Result<Undoing> {
        let main = as_it_is_now(tx, &recipe.main).await?;
        let lines = match &recipe.lines {
            Some(lines) => Some(as_it_is_now(tx, &lines.part).await?),
            None => None,
        };
        let query = "SELECT ARRAY(SELECT chunk FROM rowlift.finished_chunks WHERE import_id = $1 ORDER BY chunk DESC),
            ARRAY(SELECT DISTINCT unnest(stamped) FROM rowlift.undone_chunks JOIN rowlift.imports i ON i.id = import_id
                  WHERE turn_table = $2 AND i.id <> $1
                    AND i.ended_at > (SELECT min(started_at) FROM rowlift.finished_chunks WHERE import_id = $1))";
        let (chunks, stamped) =
            sqlx::query_as(query).bind(import.id).bind(&import.turn_table).fetch_one(tx.ready().await?).await?;
        Ok(Undoing { tables: Tables { main, lines, stamped }, chunks })
    }

    async fn revert(&self, tx: &mut Tx, id: Uuid, recipe: &Recipe, step: u32, is_dry: bool) -> Result<Reverted> {
        let chunk = self.chunks.get(step as usize).context("the import has no such chunk")?;
        let query = sqlx::query_scalar("SELECT undo FROM rowlift.finished_chunks WHERE import_id = $1 AND chunk = $2");
        let record: Option<Vec<u8>> = query.bind(id).bind(chunk).fetch_one(tx.ready().await?).await?;
        match record {
            Some(record) => revert(tx, recipe, &self.tables, &packed::decode(&record)?, is_dry).await,
            None => Ok(Reverted::default()),
        }
    }
}

/// Takes back one chunk.
pub async fn step(app: &App, run: &Arc<Run>, undoing: &Undoing, step: u32) -> Result<()> {
    let mut tx = run.claim(app, step).await?;
    let reverted = undoing.revert(&mut tx, run.import.id, &run.work.recipe, step, false).await?;
    save(&mut tx, run.import.id, step, &reverted).await?;
    tx.commit().await
}

/// Takes back an all-or-nothing import in one transaction, or not at all.
pub async fn whole(app: &App, run: &Run, undoing: &Undoing, lease: &Lease) -> Result<()> {
    let (id, recipe) = (run.import.id, &run.work.recipe);
    let mut tx = crate::whole::begin(app, &run.import).await?;
    let mut figures = UndoFigures::default();
    let total =
        run.import.totals.as_ref().map_or(0, |totals| totals.figures.rows.created + totals.figures.rows.updated);
    for step in 0..undoing.chunks.len() as u32 {
        lease.report(Phase::Undoing, figures.deleted + figures.restored + figures.kept + figures.gone, total)?;
        let reverted = app.in_time(1, undoing.revert(&mut tx, id, recipe, step, false)).await?;
        app.in_time(1, save(&mut tx, id, step, &reverted)).await?;
        add(&mut figures, reverted.figures);
    }
    if let Some(reason) = whole_refusal(&figures) {
        tx.rollback().await?;
        return ending::end(app, id, Some(run.import.run), Ending::Failed(reason)).await.map(drop);
    }
    lease.fence(&mut tx, &run.import).await?;
    tx.commit().await
}

fn whole_refusal(figures: &UndoFigures) -> Option<String> {
    let first = figures.kept_rows.iter().min_by_key(|row| row.line)?;
    Some(format!(
        "an all-or-nothing import is undone whole or not at all, and {} of its rows would have to be kept \
         (line {}: {}); nothing was changed. `undo --check` lists them",
        figures.kept, first.line, first.reason
    ))
}

/// What an undo would delete, restore and keep. Nothing is changed.
pub async fn preview(app: &App, id: Uuid) -> Result<UndoFigures> {
    let import = Import::get(app, id).await?;
    control::may_undo(&import)?;
    let mut figures = UndoFigures::default();
    if import.totals.as_ref().is_none_or(|totals| totals.finished_chunks == 0) {
        return Ok(figures);
    }
    if import.status.is_under_way() {
        return Err(Refusal::Conflict(format!("import {id} is being undone")).into());
    }
    let mut tx = crate::run::begin(app, id).await?;
    let mut recipe = Work::read(&mut tx, id).await?.recipe;
    recipe.renew_hooks(import.request.target_today(app));
    let undoing = Undoing::load(&mut tx, &import, &recipe).await?;
    let query = sqlx::query_scalar("SELECT chunk FROM rowlift.undone_chunks WHERE import_id = $1").bind(id);
    let undone: Vec<i32> = query.fetch_all(tx.ready().await?).await?;
    // Where one step clears the way for the next, the only way to know is to take them and roll back.
    let is_dry = !crate::plan::goes_in_order(&recipe) && recipe.target.before_undo.is_none();
    for step in (0..undoing.chunks.len() as u32).filter(|step| !undone.contains(&(*step as i32))) {
        add(&mut figures, undoing.revert(&mut tx, id, &recipe, step, is_dry).await?.figures);
    }
    tx.rollback().await?;
    figures.kept_rows.sort_by_key(|row| row.line);
    Ok(figures)
}

fn add(sum: &mut UndoFigures, more: UndoFigures) {
    sum.deleted += more.deleted;
    sum.restored += more.restored;
    sum.kept += more.kept;
    sum.gone += more.gone;
    sum.kept_rows.extend(more.kept_rows);
    sum.kept_rows.truncate(MOST_KEPT_ROWS);
}

async fn save(tx: &mut Tx, id: Uuid, step: u32, Reverted { figures, stamped }: &Reverted) -> Result<()> {
    let insert =
        "INSERT INTO rowlift.undone_chunks (import_id, chunk, deleted, restored, kept, gone, kept_rows, stamped)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    let mut insert = sqlx::query(insert).bind(id).bind(step as i32);
    for count in [figures.deleted, figures.restored, figures.kept, figures.gone] {
        insert = insert.bind(count as i32);
    }
    insert.bind(Json(&figures.kept_rows)).bind(Vec::from_iter(stamped)).execute(tx.ready().await?).await?;
    Ok(())
}
