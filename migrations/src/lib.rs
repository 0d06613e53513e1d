//! The `rowlift` schema. A released migration is never edited; a change is a new file in `sql/`.

use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{Executor, PgConnection};

fn migrator() -> Migrator {
    let mut migrator = sqlx::migrate!("./sql");
    // Apart from the ledger of an application that uses sqlx itself.
    migrator.dangerous_set_table_name("rowlift.migrations");
    // Its lock belongs to the session, which a pooler does not keep.
    migrator.set_locking(false);
    migrator
}

/// The version of the newest migration.
pub fn latest() -> i64 {
    migrator().iter().map(|migration| migration.version).max().unwrap_or_default()
}

/// Brings the schema up to date, inside a transaction that the caller began with sqlx.
pub async fn run(transaction: &mut PgConnection) -> Result<(), MigrateError> {
    // Creating the schema only if it is missing lets an ordinary role own it and no more.
    let prepare = "SELECT pg_advisory_xact_lock(1380712448, 0);
        DO $$ BEGIN
            IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'rowlift') THEN CREATE SCHEMA rowlift; END IF;
        END $$";
    transaction.execute(prepare).await?;
    migrator().run_direct(None, transaction, false).await
}
