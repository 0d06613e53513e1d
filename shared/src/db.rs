//! Connections to PostgreSQL. The pool is private and hands out only transactions, because behind a pooler a
//! statement outside one can get another statement's result.

mod pool;
mod repertoire;
mod tx;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bb8::ManageConnection;
use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::{ConnectOptions, Connection, PgConnection, Row};
use uuid::Uuid;

use self::pool::{Connector, Pool};
pub use self::repertoire::Repertoire;
pub use self::tx::Tx;

/// How long a session may wait on a frozen rowlift process while it holds locks.
pub const STALL: Duration = Duration::from_secs(30);

const FAR: Duration = Duration::from_micros(500);
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

#[derive(Clone)]
pub struct Db {
    pool: Pool,
    /// Names this installation. A copy of its database is another one.
    pub deployment: Uuid,
    /// The time that an empty statement took at start-up.
    pub round_trip: Duration,
    /// A guess: it answers at once, over loopback or a socket.
    pub is_on_this_machine: bool,
    /// Other systems may refuse `client_connection_check_interval`.
    pub is_on_linux: bool,
    pub repertoire: Repertoire,
    /// By its settings, `{NULL}` would be an array that holds a word.
    lacks_array_nulls: bool,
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
        let host = options.get_host();
        let is_local = options.get_socket().is_some()
            || host.starts_with('/')
            || host == "localhost"
            || host.trim_matches(['[', ']']).parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
        // Not through the pool, which would keep trying.
        let connector = Connector::new(options);
        let mut first = connector.connect().await?;
        let facts = facts(&mut first.connection).await?;
        let mut round_trip = Duration::MAX;
        for _ in 0..2 {
            let start = Instant::now();
            first.connection.ping().await?;
            round_trip = round_trip.min(start.elapsed());
        }
        let repertoire = match facts.try_get("has_code_page")? {
            true => Repertoire::of_code_page(&mut first.connection).await?,
            false => Repertoire::default(),
        };
        let allowed = facts.try_get::<Option<i32>, _>("allowed")?.map_or(u32::MAX, |allowed| allowed as u32);
        Ok(Db {
            pool: Pool::new(connector, connections.min(allowed), first),
            deployment: facts.try_get("id")?,
            round_trip,
            is_on_this_machine: is_local && round_trip <= FAR,
            is_on_linux: facts.try_get("is_on_linux")?,
            repertoire,
            lacks_array_nulls: facts.try_get("lacks_array_nulls")?,
        })
    }

    /// Round trips take more of a chunk's time than its work does.
    pub fn is_far(&self) -> bool {
        self.round_trip > FAR
    }

    /// A transaction that begins with its first round trip.
    pub async fn begin_later(&self) -> Result<Tx> {
        // Stored values are compared as text, so how they are printed must not depend on the database's settings.
        let begin = format!(
            "{BEGIN}; SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex; SET LOCAL jit = off;
             SET LOCAL idle_in_transaction_session_timeout = {}{}",
            STALL.as_millis(),
            if self.lacks_array_nulls { "; SET LOCAL array_nulls = on" } else { "" }
        );
        Ok(Tx::begin(self.pool.lend().await?, &begin))
    }

    pub async fn begin(&self) -> Result<Tx> {
        Ok(self.begin_with("").await?.0)
    }

    /// Begins a transaction and runs `script` in the same round trip.
    pub async fn begin_with(&self, script: &str) -> Result<(Tx, Vec<PgRow>)> {
        let mut tx = self.begin_later().await?;
        let rows = tx.script(script).await?;
        Ok((tx, rows))
    }

    /// Runs `script` as a transaction, in one round trip.
    pub async fn run(&self, script: &str) -> Result<Vec<PgRow>> {
        self.begin_later().await?.commit_after(script).await
    }
}

/// What rowlift needs to know of the installation, once its schema is up to date.
async fn facts(connection: &mut PgConnection) -> Result<PgRow> {
    const FACTS: &str = "SELECT (SELECT max(version) FROM rowlift.migrations) AS version,
            (SELECT encode(substr(sha256(concat(id, oid, ' ', deployment.tableoid)::bytea), 1, 16), 'hex')::uuid
             FROM pg_database WHERE datname = current_database()) AS id,
            (SELECT rolconnlimit FROM pg_roles WHERE rolname = session_user AND rolconnlimit > 0 AND NOT rolsuper) AS allowed,
            getdatabaseencoding() !~ 'UTF8|SQL_ASCII|EUC' AS has_code_page,
            strpos(version(), 'linux') > 0 AS is_on_linux, NOT current_setting('array_nulls')::boolean AS lacks_array_nulls
        FROM rowlift.deployment";
    let mut tx = connection.begin_with(BEGIN).await?;
    let is_there = sqlx::raw_sql("SELECT to_regclass('rowlift.migrations') IS NOT NULL").fetch_all(&mut *tx).await?;
    let mut facts = Vec::new();
    if is_there[0].try_get(0)? {
        facts = sqlx::raw_sql(FACTS).fetch_all(&mut *tx).await?;
    }
    let version = facts.first().map_or(Ok(0), |facts| facts.try_get("version"))?;
    if version > rowlift_migrations::latest() {
        bail!("the rowlift schema in this database is newer than this program; upgrade rowlift");
    } else if version < rowlift_migrations::latest() {
        let migrated = rowlift_migrations::run(&mut tx).await.map_err(|error| match error {
            sqlx::migrate::MigrateError::Execute(cause) => anyhow::Error::from(cause),
            other => other.into(),
        });
        migrated.context("cannot set up the schema rowlift (the role must own it, or have CREATE on the database)")?;
        facts = sqlx::raw_sql(FACTS).fetch_all(&mut *tx).await?;
    }
    tx.commit().await?;
    facts.pop().context("the table rowlift.deployment has lost its row")
}
