//! Connections to PostgreSQL. The pool is private and hands out only transactions, because behind a pooler a
//! statement outside one can get another statement's result.

use std::ops::{Deref, DerefMut};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool, Postgres};
use uuid::Uuid;

/// How long a session may wait on a frozen rowlift process while it holds locks.
pub const STALL: Duration = Duration::from_secs(30);

/// A connection that was used this recently is not tested first, which saves a round trip per chunk.
const TRUSTED_FOR: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Db {
    pool: PgPool,
    /// Names this installation.
    pub deployment: Uuid,
    /// The time that an empty statement took at start-up.
    pub round_trip: Duration,
}

impl Db {
    /// Connects, and brings the `rowlift` schema up to date.
    pub async fn connect(url: &str, connections: u32) -> Result<Db> {
        let options = url.parse::<PgConnectOptions>().context("DATABASE_URL is not a PostgreSQL URL")?;
        let options = options
            .application_name("rowlift")
            .statement_cache_capacity(0)
            .extra_float_digits(None)
            .disable_statement_logging();
        // The pool would hide the reason for a refused connection behind its time-out.
        let place = format!("cannot connect to PostgreSQL at {}:{}", options.get_host(), options.get_port());
        let first = tokio::time::timeout(Duration::from_secs(15), options.connect()).await;
        let mut first = first.context("no answer").context(place.clone())?.context(place)?;
        let (deployment, allowed) = migrate(&mut first).await?;
        let mut round_trip = Duration::MAX;
        for _ in 0..2 {
            let start = Instant::now();
            first.ping().await?;
            round_trip = round_trip.min(start.elapsed());
        }
        first.close().await?;
        let pool = PgPoolOptions::new()
            // A task that is refused a new connection keeps asking for one, and passes over those that fall free.
            .max_connections(allowed.map_or(connections, |allowed| connections.min(allowed as u32)))
            .acquire_timeout(Duration::from_secs(5))
            .idle_timeout(Duration::from_secs(60))
            .test_before_acquire(false)
            .before_acquire(|connection, usage| {
                Box::pin(async move { Ok(usage.idle_for < TRUSTED_FOR || connection.ping().await.is_ok()) })
            })
            .connect_lazy_with(options);
        Ok(Db { pool, deployment, round_trip })
    }

    /// Round trips take more of a chunk's time than its work does.
    pub fn is_far(&self) -> bool {
        self.round_trip > Duration::from_micros(500)
    }

    pub async fn begin(&self) -> Result<Tx> {
        Ok(self.begin_with("").await?.0)
    }

    /// Begins a transaction and runs `script` in the same round trip.
    pub async fn begin_with(&self, script: &str) -> Result<(Tx, Vec<PgRow>)> {
        let mut tx = Tx { connection: self.pool.acquire().await?, open: true, waiting: String::new() };
        // Stored values are compared as text, so how they are printed must not depend on the database's settings.
        let begin = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex;
             SET LOCAL jit = off; SET LOCAL idle_in_transaction_session_timeout = {}; {script}",
            STALL.as_millis()
        );
        let rows = tx.script(&begin).await?;
        Ok((tx, rows))
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

/// Gives the installation's id, and the role's `CONNECTION LIMIT`.
async fn migrate(connection: &mut PgConnection) -> Result<(Uuid, Option<i32>)> {
    let mut tx = connection.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
    let mut version = 0;
    if sqlx::query_scalar("SELECT to_regclass('rowlift.migrations') IS NOT NULL").fetch_one(&mut *tx).await? {
        version = sqlx::query_scalar("SELECT max(version) FROM rowlift.migrations").fetch_one(&mut *tx).await?;
    }
    if version > rowlift_migrations::latest() {
        bail!("the rowlift schema in this database is newer than this program; upgrade rowlift");
    } else if version < rowlift_migrations::latest() {
        let migrated = rowlift_migrations::run(&mut tx).await.map_err(|error| match error {
            sqlx::migrate::MigrateError::Execute(cause) => anyhow::Error::from(cause),
            other => other.into(),
        });
        migrated.context("cannot set up the schema rowlift (the role must own it, or have CREATE on the database)")?;
    }
    let query = "SELECT id, (SELECT rolconnlimit FROM pg_roles WHERE rolname = session_user AND rolconnlimit > 0
        AND NOT rolsuper) FROM rowlift.deployment";
    let facts = sqlx::query_as(query).fetch_one(&mut *tx).await?;
    tx.commit().await?;
    Ok(facts)
}

/// A transaction. One that is dropped unfinished closes its connection: it may be in the middle of a `COPY`,
/// from which sqlx does not recover.
pub struct Tx {
    connection: PoolConnection<Postgres>,
    open: bool,
    waiting: String,
}

impl Tx {
    /// Runs statements without parameters in one round trip, and gives the rows of all of them.
    pub async fn script(&mut self, script: &str) -> Result<Vec<PgRow>> {
        let script = std::mem::take(&mut self.waiting) + script;
        Ok(sqlx::raw_sql(AssertSqlSafe(script)).fetch_all(&mut *self.connection).await?)
    }

    /// Puts off statements that give no rows until the next [`Tx::script`] or [`Tx::ready`], to save a round trip.
    pub fn later(&mut self, script: &str) {
        self.waiting.extend([script, "; "]);
    }

    /// The connection, once the statements that were put off have run.
    pub async fn ready(&mut self) -> Result<&mut PgConnection> {
        if !self.waiting.is_empty() {
            self.script("").await?;
        }
        Ok(&mut self.connection)
    }

    pub async fn commit(self) -> Result<()> {
        self.end("COMMIT").await
    }

    /// Runs `script` and commits, in one round trip.
    pub async fn commit_after(self, script: &str) -> Result<()> {
        self.end(&format!("{script}; COMMIT")).await
    }

    pub async fn rollback(self) -> Result<()> {
        self.end("ROLLBACK").await
    }

    async fn end(mut self, script: &str) -> Result<()> {
        self.script(script).await?;
        self.open = false;
        Ok(())
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        if self.open {
            self.connection.close_on_drop();
        }
    }
}

impl Deref for Tx {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        &self.connection
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut PgConnection {
        assert!(self.waiting.is_empty(), "statements that were put off must run first; see Tx::ready");
        &mut self.connection
    }
}
