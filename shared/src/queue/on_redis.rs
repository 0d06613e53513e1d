//! The queue that several processes share.

use std::{sync::LazyLock, time::Duration};

use anyhow::{Context, Result};
use apalis::prelude::*;
use apalis_core::backend::Vacuum;
use apalis_redis::{Config, RedisStorage};
use futures::FutureExt;
use redis::{
    AsyncCommands, Script,
    aio::{ConnectionManager, ConnectionManagerConfig},
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{Job, MOST_WAITING, Runner, Working, ticker};

/// Raise it when [`Job`] changes shape: a payload that it cannot decode ends an apalis worker.
const FORMAT_VERSION: u32 = 1;

/// Finished jobs stay in Redis until then, and Redis stands still while a great many are deleted.
const TIDY_EVERY: Duration = Duration::from_secs(5);

/// A chunk's worker waits this long, at most, to send the next chunk.
const PUSH_TIMEOUT: Duration = Duration::from_secs(1);

const REPLY_TIMEOUT: Duration = Duration::from_secs(2);
const HEARTBEAT: Duration = Duration::from_secs(2);

/// Recovery takes over a dead worker's jobs in seconds. apalis needs only to clear up after it, and a worker whose
/// slots are all busy sends no heartbeat, so it is given five minutes.
const MISSED_HEARTBEATS: usize = 150;

static DROP_OLDEST: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("drop_oldest.lua")));

pub struct OnRedis {
    connection: ConnectionManager,
    config: Config,
    /// The longest that a new job waits for an idle worker. Shorter costs idle processor time.
    tick: Duration,
}

pub fn connect(url: &str) -> Result<ConnectionManager> {
    // The URL may hold a password, so the message does not quote it.
    let client = redis::Client::open(url).context("REDIS_URL is not of the form redis[s]://host:6379")?;
    let patience = ConnectionManagerConfig::new()
        .set_number_of_retries(0)
        .set_connection_timeout(Some(REPLY_TIMEOUT))
        .set_response_timeout(Some(REPLY_TIMEOUT));
    Ok(ConnectionManager::new_lazy_with_config(client, patience)?)
}

impl OnRedis {
    pub fn new(connection: ConnectionManager, deployment: Uuid, name: &str, tick: Duration) -> OnRedis {
        let config = Config::default()
            .queue(format!("rowlift-{deployment}-v{FORMAT_VERSION}-{name}"))
            // A job fetched ahead would wait behind a long plan while other workers are idle.
            .batch_size(1)
            .heartbeat_interval(HEARTBEAT)
            .missed_heartbeats(MISSED_HEARTBEATS)
            .lock_tasks(false)
            .emit_events(false);
        OnRedis { connection, config, tick }
    }

    fn storage(&self) -> RedisStorage<Job> {
        RedisStorage::new(self.connection.clone()).with_config(self.config.clone())
    }

    pub async fn push(&self, jobs: Vec<Job>) -> Result<()> {
        let pushed = async {
            // A connection that Redis has closed fails one command, and is then opened again.
            if self.push_batches(&jobs).await.is_err() {
                self.push_batches(&jobs).await?;
            }
            Ok(())
        };
        tokio::time::timeout(PUSH_TIMEOUT, pushed).await.context("Redis does not answer")?
    }

    async fn push_batches(&self, jobs: &[Job]) -> Result<()> {
        for batch in jobs.chunks(MOST_WAITING) {
            let add = async { Ok(self.storage().push_bulk(batch.to_vec()).await?) };
            tokio::try_join!(self.drop_oldest(MOST_WAITING - batch.len()), add)?;
        }
        Ok(())
    }

    /// The oldest jobs are the likeliest to be stale, so they make room for new ones.
    async fn drop_oldest(&self, keep: usize) -> Result<()> {
        let config = &self.config;
        let mut call = DROP_OLDEST.key(config.active_jobs_list());
        call.key(config.scheduled_jobs_set()).key(config.job_data_hash()).key(config.job_meta_hash()).arg(keep);
        Ok(call.invoke_async(&mut self.connection.clone()).await?)
    }

    pub async fn waiting(&self) -> Result<u64> {
        let mut count = redis::pipe();
        count.llen(self.config.active_jobs_list()).zcard(self.config.scheduled_jobs_set());
        let (due, scheduled): (u64, u64) = count.query_async(&mut self.connection.clone()).await?;
        Ok(due + scheduled)
    }

    pub async fn workers(&self) -> Result<u64> {
        let lately = chrono::Utc::now() - HEARTBEAT * 15;
        Ok(self.connection.clone().zcount(self.config.workers_set(), lately.timestamp(), "+inf").await?)
    }

    pub async fn probe(&self) -> Result<()> {
        Ok(self.connection.clone().set_ex(format!("{}:probe", self.config.workers_set()), "", 1).await?)
    }

    pub async fn tidy(&self) -> Result<()> {
        self.storage().vacuum().await?;
        let (config, mut connection) = (&self.config, self.connection.clone());
        // apalis describes each worker in a key that nothing here reads and that it never deletes.
        let workers: Vec<String> = connection.zrange(config.workers_set(), 0, -1).await?;
        let mut litter = vec![config.done_jobs_set(), config.dead_jobs_set()];
        litter.extend(workers.iter().map(|name| format!("{}:metadata:{name}", config.workers_set())));
        Ok(connection.unlink(litter).await?)
    }

    pub async fn work(&self, slots: usize, runner: Runner, stop: CancellationToken) -> Result<()> {
        self.tidy().await?;
        tokio::select! {
            ended = self.worker(slots, runner, stop) => Ok(ended?),
            never = self.keep_tidy() => match never {},
        }
    }

    fn worker(&self, slots: usize, runner: Runner, stop: CancellationToken) -> Working {
        // apalis refuses a name that was in use lately, even after a clean exit.
        WorkerBuilder::new(Uuid::new_v4().simple().to_string())
            .backend(self.storage().poll_with_stream(ticker(self.tick)))
            .concurrency(slots)
            .parallelize(tokio::spawn)
            .build(move |job: Job| runner(job))
            .run_until(stop.cancelled_owned().map(Ok::<(), WorkerError>))
            .boxed()
    }

    async fn keep_tidy(&self) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(TIDY_EVERY).await;
            if let Err(error) = self.tidy().await {
                tracing::debug!("could not tidy the queue: {error}");
            }
        }
    }
}
