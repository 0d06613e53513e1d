//! What a user can ask of an import. These only change its status: [`super::admission::dispatch`] then hands it to
//! the workers, or the caller works on it itself.

use anyhow::Result;
use uuid::Uuid;

use super::ending::{self, Ending};
use super::plan::Work;
use super::reading::Opened;
use super::status::{Event, Status};
use super::{Import, deliveries};
use crate::db::Tx;
use crate::error::Refusal;
use crate::options::Options;
use crate::sql::literal;
use crate::{App, catalog, refuse};

/// Tests that the file's header, the options and the table fit together, as the plan will.
pub async fn verify(app: &App, import: &Import) -> Result<()> {
    if import.request.options_with_presets()?.create == Some(true) && !import.request.restricted {
        let mut tx = app.db.begin().await?;
        let exists = catalog::exists(&mut tx, &import.request.target.table).await?;
        tx.commit().await?;
        if !exists {
            return Ok(());
        }
    }
    let mut opened = Opened::peek(app, import).await?;
    match opened.recipe(app, import).await {
        Err(error) if error.is::<Refusal>() && opened.source.may_have_more_columns() => {
            Opened::whole(app, import).await?.recipe(app, import).await.map(drop)
        }
        recipe => recipe.map(drop),
    }
}

/// Refuses a file that does not fit, unless [`configure`] has tested it. Other trouble is left to the job, which can
/// wait for it to pass.
pub async fn verify_unless_mapped(app: &App, id: Uuid) -> Result<()> {
    let mut import = Import::get(app, id).await?;
    if import.status != Status::Uploaded {
        return Ok(());
    }
    import.renew_target(app);
    match verify(app, &import).await {
        Err(error) if matches!(error.downcast_ref(), Some(Refusal::Invalid(_))) => Err(error),
        _ => Ok(()),
    }
}

/// Replaces the user's options, the mapping among them, if they fit the file and the table.
pub async fn configure(app: &App, id: Uuid, options: Options) -> Result<()> {
    let mut import = Import::get(app, id).await?;
    import.after(Event::Map)?;
    import.renew_target(app);
    import.request.options = options;
    import.request.options.verify(&app.db.repertoire)?;
    verify(app, &import).await?;
    let mut tx = app.db.begin().await?;
    let mut locked = Import::lock(&mut tx, id).await?;
    let status = locked.after(Event::Map)?;
    locked.renew_target(app);
    locked.request.options = import.request.options;
    if has_chunks(&mut tx, id).await? {
        return Err(conflict(format!("import {id} has written rows, so its mapping cannot change")));
    }
    save_request(&mut tx, &locked)?;
    tx.later(&format!(
        "UPDATE rowlift.imports SET status = '{status}', plan = NULL, work = NULL, totals = NULL, error = NULL,
         question = NULL, halted = false, halt_lifted = false, ended_at = NULL WHERE id = '{id}'"
    ));
    tx.commit().await
}

pub async fn check(app: &App, id: Uuid) -> Result<()> {
    launch(app, id, Event::Check, true).await
}

pub async fn start(app: &App, id: Uuid) -> Result<()> {
    launch(app, id, Event::Start, true).await
}

/// Checks the import if its options say `check`, and otherwise starts it.
pub async fn start_as_asked(app: &App, import: &Import) -> Result<()> {
    let is_check = import.request.options_with_presets()?.is_check();
    launch(app, import.id, if is_check { Event::Check } else { Event::Start }, import.request.restricted).await
}

/// `presets_hold` for a request over HTTP, wherever the import came from.
async fn launch(app: &App, id: Uuid, event: Event, presets_hold: bool) -> Result<()> {
    let mut tx = app.db.begin_later().await?;
    let mut import = Import::lock(&mut tx, id).await?;
    let status = import.after(event)?;
    if import.file.is_none() {
        return Err(conflict("the file has not been uploaded and confirmed yet".into()));
    }
    import.renew_target(app);
    if event == Event::Start && presets_hold && import.request.target.presets.is_check() {
        refuse!("the target {} only checks files, and imports none", import.request.target.name);
    }
    import.request.options.check = Some(event == Event::Check);
    save_request(&mut tx, &import)?;
    tx.later(&format!("UPDATE rowlift.imports SET plan = NULL, work = NULL, started_at = now() WHERE id = '{id}'"));
    begin_run(tx, &import, status).await
}

/// Once this has returned, no more rows are written.
pub async fn cancel(app: &App, id: Uuid) -> Result<()> {
    // An import that has nothing left to do is complete, however recently.
    ending::settle(app, id).await?;
    ending::end(app, id, None, Ending::Cancelled).await?;
    Ok(())
}

/// Continues a cancelled or failed import, and lifts its halt.
pub async fn resume(app: &App, id: Uuid, force: bool) -> Result<()> {
    let mut tx = app.db.begin().await?;
    let mut import = Import::lock(&mut tx, id).await?;
    let undone = sqlx::query_scalar("SELECT EXISTS (SELECT FROM rowlift.undone_chunks WHERE import_id = $1)").bind(id);
    let is_undoing = matches!(import.status, Status::Undoing | Status::Undone);
    if !is_undoing && undone.fetch_one(tx.ready().await?).await? {
        return Err(conflict(format!(
            "import {id} is partly undone; finish that with undo, and import the file again"
        )));
    }
    let mut status = import.after(Event::Resume)?;
    if import.run == 0 {
        return Err(conflict(format!("import {id} never started; map it and start it")));
    }
    let (is_written, has_chunks) = (import.has_only_deliveries_left(), has_chunks(&mut tx, id).await?);
    // A wrong URL, statement or rule is mended in `rowlift.toml`.
    let today = import.request.target_today(app);
    if !is_written && !has_chunks {
        import.renew_target(app);
    } else if let Some(notify) = import.request.target.notify.as_mut() {
        *notify = today.and_then(|today| today.notify.as_ref()).unwrap_or(notify).clone();
    }
    save_request(&mut tx, &import)?;
    if import.request.notify().is_some() {
        deliveries::renew(&mut tx, id).await?;
    }
    if is_written {
        return begin_run(tx, &import, status).await;
    } else if import.request.options.is_check() {
        status = Status::Checking;
    } else if !force && let Some(later) = later_writer(&mut tx, &import).await? {
        return Err(conflict(format!(
            "a later import ({later}) has written to the table, and resuming may overwrite its rows; \
             to do so all the same, add --force"
        )));
    }
    if has_chunks {
        let mut work = Work::read(&mut tx, id).await?;
        work.recipe.refresh(&mut tx).await?;
        work.recipe.renew_hooks(today);
        work.save(&mut tx, id).await?;
    } else {
        // With nothing written, a new plan sees the table as it is now.
        let update = sqlx::query("UPDATE rowlift.imports SET plan = NULL, work = NULL WHERE id = $1");
        update.bind(id).execute(tx.ready().await?).await?;
    }
    begin_run(tx, &import, status).await
}

fn save_request(tx: &mut Tx, Import { id, request, holds_secrets, .. }: &Import) -> Result<()> {
    let request = literal(&serde_json::to_string(request)?);
    tx.later(&format!(
        "UPDATE rowlift.imports SET request = {request}, holds_secrets = {holds_secrets} WHERE id = '{id}'"
    ));
    Ok(())
}

/// Queues the undo. Asked again while it is under way, this changes nothing.
pub async fn undo(app: &App, id: Uuid) -> Result<()> {
    let mut tx = app.db.begin().await?;
    let import = Import::lock(&mut tx, id).await?;
    let status = may_undo(&import)?;
    if import.status == status {
        return tx.commit().await;
    }
    let today = import.request.target_today(app);
    if today.is_some() && has_chunks(&mut tx, id).await? {
        let mut work = Work::read(&mut tx, id).await?;
        work.recipe.renew_hooks(today);
        work.save(&mut tx, id).await?;
    }
    sqlx::query("UPDATE rowlift.imports SET undo_from = status WHERE id = $1")
        .bind(id)
        .execute(tx.ready().await?)
        .await?;
    begin_run(tx, &import, status).await
}

pub fn may_undo(import: &Import) -> Result<Status> {
    if import.request.options.is_check() && import.status != Status::Undone {
        return Err(conflict(format!("import {} was only a check, so there is nothing to undo", import.id)));
    }
    Ok(import.after(Event::Undo)?)
}

async fn begin_run(tx: Tx, Import { id, .. }: &Import, status: Status) -> Result<()> {
    // A check writes nothing, so it waits for no turn.
    let (admitted, keeps_totals) = (status == Status::Checking, status == Status::Undoing);
    let script = format!(
        "DELETE FROM rowlift.troubles WHERE import_id = '{id}';
         DELETE FROM rowlift.leases WHERE import_id = '{id}' AND task <> 'deliver';
         UPDATE rowlift.imports SET status = '{status}', run = run + 1, turn = nextval('rowlift.turns'),
             admitted = {admitted}, totals = CASE WHEN {keeps_totals} THEN totals END, halt_lifted = halt_lifted OR halted,
             halted = false, error = NULL, question = NULL, run_began_at = now(), dispatched_at = NULL, ended_at = NULL
         WHERE id = '{id}'"
    );
    tx.commit_after(&script).await.map(drop)
}

async fn has_chunks(tx: &mut Tx, id: Uuid) -> Result<bool> {
    let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM rowlift.finished_chunks WHERE import_id = $1)");
    Ok(query.bind(id).fetch_one(tx.ready().await?).await?)
}

/// One that is still under way counts too: it would write before the resumed import does.
pub async fn later_writer(tx: &mut Tx, import: &Import) -> Result<Option<Uuid>> {
    // An undo that stopped has taken a new turn, so then whatever ran since the import's start counts as later.
    let since = import.started_at.filter(|_| import.undo_from.is_some());
    let query = "SELECT id FROM rowlift.imports i WHERE turn_table = $1 AND id <> $2 AND status <> 'undone'
        AND (turn > $3 OR coalesce(ended_at, now()) > $4)
        AND (status IN ('queued', 'processing')
             OR EXISTS (SELECT FROM rowlift.finished_chunks WHERE import_id = i.id AND created + updated > 0))
        ORDER BY turn DESC LIMIT 1";
    let query = sqlx::query_scalar(query).bind(&import.turn_table).bind(import.id).bind(import.turn).bind(since);
    Ok(query.fetch_optional(tx.ready().await?).await?)
}

fn conflict(reason: String) -> anyhow::Error {
    Refusal::Conflict(reason).into()
}
