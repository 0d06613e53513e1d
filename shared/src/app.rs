//! The services that every role works with, and the environment that names them.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::config::Config;
use crate::db::Db;
use crate::error::NoAnswer;
use crate::queue::Queue;
use crate::store::FileStore;

/// Connections beside those of the chunk slots: plans, leases, the scheduler and requests.
const SPARE_CONNECTIONS: usize = 6;

#[derive(Clone)]
pub struct Settings {
    pub database_url: String,
    pub redis_url: Option<String>,
    pub files: String,
    pub config: Option<PathBuf>,
    pub listen: String,
}

impl Settings {
    pub fn from_env() -> Result<Settings> {
        let database_url = variable("DATABASE_URL").context(
            "DATABASE_URL is not set; set it, or put it in ./.env, as in postgres://user@host/database. \
             To try rowlift without a database, run `rowlift demo`",
        )?;
        let files = match variable("ROWLIFT_FILES") {
            Some(files) => files,
            None => {
                let data = dirs::data_dir().context("there is no data folder for this user; set ROWLIFT_FILES")?;
                data.join("rowlift/files").to_string_lossy().into_owned()
            }
        };
        let nearby = Some(PathBuf::from("rowlift.toml")).filter(|path| path.exists());
        Ok(Settings {
            database_url,
            redis_url: variable("REDIS_URL"),
            files,
            config: variable("ROWLIFT_CONFIG").map(PathBuf::from).or(nearby),
            listen: Settings::listen_from_env(),
        })
    }

    pub fn listen_from_env() -> String {
        variable("ROWLIFT_LISTEN").unwrap_or_else(|| "127.0.0.1:8420".into())
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

#[derive(Clone)]
pub struct App {
    pub settings: Arc<Settings>,
    pub config: Arc<Config>,
    pub db: Db,
    pub store: FileStore,
    pub queue: Queue,
    /// How many chunks this process writes at once.
    pub slots: usize,
}

impl App {
    /// Without `slots`, their number follows the distance to PostgreSQL: far away, each mostly waits.
    pub async fn start(settings: Settings, slots: Option<usize>) -> Result<App> {
        const NEAR: usize = 6;
        const FAR: usize = 24;
        let config = settings.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let store = FileStore::open(&settings.files)?;
        let db = Db::connect(&settings.database_url, (slots.unwrap_or(FAR) + SPARE_CONNECTIONS) as u32).await?;
        // It grows ever more slowly, as the application needs connections too: 11 at 1 ms, and 17 at 4 ms.
        let by_distance = 5 + (6.0 * (db.round_trip.as_secs_f64() * 1000.0).sqrt()) as usize;
        let slots = slots.unwrap_or(by_distance.clamp(NEAR, FAR));
        let queue = match &settings.redis_url {
            Some(url) => Queue::on_redis(url, db.deployment)?,
            None => Queue::in_process(),
        };
        Ok(App { settings: settings.into(), config: config.into(), db, store, queue, slots })
    }

    /// Gives up on `work` once it has taken longer than the statements of this many chunks may. PostgreSQL's own
    /// time-outs are never heard of if its machine vanishes, and sqlx sets no TCP keepalive.
    pub async fn in_time<T>(&self, chunks: usize, work: impl Future<Output = Result<T>>) -> Result<T> {
        let allowed = match self.config.limits.statement_timeout {
            Duration::ZERO => Duration::MAX,
            limit => limit.saturating_mul(3 * chunks as u32).saturating_add(Duration::from_secs(10)),
        };
        tokio::time::timeout(allowed, work).await.map_err(|_| NoAnswer)?
    }
}
