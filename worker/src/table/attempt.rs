//! Tries writes under a savepoint, and finds the rows that the database refuses by halving.

use std::ops::Range;

use anyhow::{Error, Result};
use rowlift_shared::db::Tx;
use rowlift_shared::error::from_postgres;
use rowlift_shared::recipe::Recipe;

use super::change::Missed;
use super::planner::can_plan_without_values;

/// The classes of PostgreSQL's own error codes. Any other is one that an application's trigger made up.
const POSTGRES_CLASSES: &str = "00 01 02 03 08 09 0A 0B 0F 0L 0P 0Z 10 20 21 22 23 24 25 26 27 28 2B 2D 2F 34 38 39 \
    3B 3D 3F 40 42 44 53 54 55 57 58 72 F0 HV P0 XX";

/// Some row is to blame for this error, not the chunk.
pub fn blames_a_row(error: &Error) -> bool {
    let Some(refusal) = from_postgres(error) else { return error.is::<Missed>() };
    match refusal.code() {
        // A sequence has run out.
        "2200H" => false,
        // A value too large for an index.
        "54000" => true,
        // One row's trigger changed another row of the same statement. Apart, both can be written.
        "27000" => true,
        // Row security, as opposed to a missing grant.
        "42501" => refusal.routine() == Some("ExecWithCheckOptions"),
        code => ["22", "23", "P0"].contains(&&code[..2]) || !POSTGRES_CLASSES.split(' ').any(|own| own == &code[..2]),
    }
}

/// Starts an attempt that stays in UTC, in which stored rows are printed.
pub fn begin_plain(tx: &mut Tx) {
    tx.later("SAVEPOINT attempt");
}

/// Starts an attempt in the zone that the table's own defaults, checks and triggers are used to.
pub fn begin_in_usual_zone(tx: &mut Tx, recipe: &Recipe) {
    tx.later(&format!("SAVEPOINT attempt; {}", recipe.usual_settings()));
}

/// The same for an import's writes, whose deferrable constraints are tested at the [`end`].
pub fn begin(tx: &mut Tx, recipe: &Recipe) {
    begin_in_usual_zone(tx, recipe);
    if can_plan_without_values(recipe) {
        tx.later("SET LOCAL plan_cache_mode = force_generic_plan");
    }
    if may_defer(recipe) {
        tx.later("SET CONSTRAINTS ALL DEFERRED");
    }
}

/// Keeps what the attempt wrote if deferred constraints hold too. The inner error blames a row, and the attempt is
/// then rolled back; the outer one is the chunk's.
pub async fn end<T>(tx: &mut Tx, recipe: &Recipe, mut result: Result<T>) -> Result<Result<T>> {
    if result.is_ok() && may_defer(recipe) {
        result = tx.script("SET CONSTRAINTS ALL IMMEDIATE").await.and(result);
    }
    if result.is_err() {
        return abandon(tx, result);
    }
    tx.at_leisure("SET LOCAL TimeZone = 'UTC'; SET LOCAL plan_cache_mode TO DEFAULT; RELEASE attempt");
    Ok(result)
}

fn may_defer(recipe: &Recipe) -> bool {
    recipe.has_side_effects()
        || recipe.target.before_undo.is_some()
        || recipe.parts().any(|part| part.table.has_deferrables)
}

/// Rolls the attempt back whatever its result.
pub fn abandon<T>(tx: &mut Tx, result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if !blames_a_row(&error) => Err(error),
        result => {
            tx.later("ROLLBACK TO attempt; RELEASE attempt");
            Ok(result)
        }
    }
}

/// The stretches of rows that are still to be tried, in order.
pub struct Halving(Vec<Range<usize>>);

impl Halving {
    pub fn of(rows: usize) -> Halving {
        Halving(std::iter::once(0..rows).filter(|rows| !rows.is_empty()).collect())
    }

    pub fn take(&mut self) -> Option<Range<usize>> {
        self.0.pop()
    }

    /// Tries both halves of a stretch that failed, or gives its one row.
    pub fn blame(&mut self, failed: Range<usize>) -> Option<usize> {
        if failed.len() == 1 {
            return Some(failed.start);
        }
        let middle = failed.start + failed.len() / 2;
        self.0.extend([middle..failed.end, failed.start..middle]);
        None
    }
}
