//! The deliver job: sends an import's outbox to its target's service, while chunks are still filling it.
//!
//! An import has one such job, under a lease, and the imports of a table take turns. So `in_flight` holds over all
//! workers without their counting together.

mod ledger;
pub mod outbox;
mod service;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rowlift_shared::imports::Import;
use rowlift_shared::imports::deliveries::{Deliveries, FIRST_TO_JUDGE_BY, Standing};
use rowlift_shared::target::Notify;
use rowlift_shared::{App, refuse};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout_at};
use uuid::Uuid;

use self::ledger::{Due, Ledger, Tried};
use self::service::Answer;
use self::service::Service;
use crate::lease::{CalledOff, Lease};

/// How often it looks for what has been written or has become due.
const POLL: Duration = Duration::from_millis(100);

/// A try that fails keeps its place for this long, or a closed port would get the whole outbox in a moment.
const SHORTEST_SETBACK: Duration = Duration::from_millis(250);

/// How long a job that is called off waits for its last answers. It must end within what is left of its lease.
const DRAIN: Duration = Duration::from_secs(3);

struct Sender<'a> {
    settings: &'a Notify,
    service: Arc<Service>,
    ledger: Ledger<'a>,
    requests: JoinSet<Tried>,
    in_flight: HashSet<Uuid>,
    /// Answers that are not recorded yet.
    answered: Vec<Tried>,
    /// Only `delivered` and `failed` are kept up.
    counts: Deliveries,
    /// Since when every try has had to be repeated.
    failing_since: Option<Instant>,
    /// The service has asked for fewer requests.
    paused_until: Instant,
}

/// Tests that this process could sign and send a notification. It sends none.
pub fn verify(settings: &Notify) -> Result<()> {
    Service::new(settings).map(drop)
}

/// Returns when the import has all of its chunks and nothing more to send.
pub async fn run(app: &App, import: &Import, settings: &Notify, lease: &Lease) -> Result<()> {
    let ledger = Ledger { app, import, holder: lease.holder };
    let mut sender = Sender {
        service: Service::new(settings)?.into(),
        counts: ledger.open().await?.counts,
        requests: JoinSet::new(),
        in_flight: HashSet::new(),
        answered: Vec::new(),
        failing_since: None,
        paused_until: Instant::now(),
        settings,
        ledger,
    };
    let result = sender.send_all(lease).await;
    // What is not recorded now is sent once more.
    let deadline = Instant::now() + DRAIN;
    while !sender.requests.is_empty() && Instant::now() < deadline {
        sender.take_answers(deadline).await?;
    }
    if !sender.answered.is_empty() {
        sender.ledger.exchange(&sender.answered, &sender.in_flight, 0).await?;
    }
    result
}

impl Sender<'_> {
    async fn send_all(&mut self, lease: &Lease) -> Result<()> {
        while self.ledger.earlier_job_is_sending().await? {
            lease.sleep(POLL).await?;
        }
        loop {
            lease.require()?;
            let is_spent = self.failing_since.is_some_and(|since| since.elapsed() >= self.settings.give_up_after);
            // An import fails only once its rows are written, so that timing never decides which of them are.
            let gives_up = is_spent && self.ledger.is_written().await?;
            let room = if gives_up { 0 } else { self.room() };
            let due = self.ledger.exchange(&self.answered, &self.in_flight, room).await?.ok_or(CalledOff)?;
            self.answered.clear();
            due.into_iter().for_each(|due| self.start(due));
            if self.requests.is_empty() && self.ledger.is_written().await? {
                if (Deliveries { pending: self.ledger.has_pending().await?.into(), ..self.counts }).are_settled() {
                    return Ok(());
                } else if gives_up {
                    let Ledger { app, import, .. } = self.ledger;
                    refuse!("{}", Standing::read(app, import.id).await?.abandonment(import));
                }
            }
            self.take_answers(Instant::now() + POLL).await?;
        }
    }

    /// How many more requests may start now.
    fn room(&self) -> usize {
        let most = match self.counts {
            _ if Instant::now() < self.paused_until => 0,
            // Until one is accepted, no more go out than it takes to see that all are refused.
            Deliveries { delivered: 0, failed, .. } => FIRST_TO_JUDGE_BY.saturating_sub(failed) as usize,
            _ => usize::MAX,
        };
        most.min(self.settings.in_flight.get()).saturating_sub(self.in_flight.len())
    }

    fn start(&mut self, Due { id, tries, payload, .. }: Due) {
        let service = self.service.clone();
        self.in_flight.insert(id);
        self.requests.spawn(async move {
            let start = Instant::now();
            let answer = service.post(id, payload).await;
            if matches!(answer, Answer::Later { is_throttled: false, .. }) {
                sleep_until(start + SHORTEST_SETBACK).await;
            }
            Tried { id, tries: tries + 1, answer }
        });
    }

    /// Waits for an answer until `deadline`, and takes all that have come.
    async fn take_answers(&mut self, deadline: Instant) -> Result<()> {
        if self.requests.is_empty() {
            sleep_until(deadline).await;
        }
        let mut next = timeout_at(deadline, self.requests.join_next()).await.ok().flatten();
        while let Some(tried) = next {
            self.note(tried?);
            next = self.requests.try_join_next();
        }
        Ok(())
    }

    fn note(&mut self, tried: Tried) {
        let failing_since = self.failing_since.take();
        match &tried.answer {
            Answer::Accepted => self.counts.delivered += 1,
            Answer::Refused(_) => self.counts.failed += 1,
            Answer::Later { is_throttled, .. } => {
                self.failing_since = failing_since.or(Some(Instant::now()));
                if *is_throttled {
                    self.paused_until = self.paused_until.max(Instant::now() + tried.wait());
                }
            }
        }
        self.in_flight.remove(&tried.id);
        self.answered.push(tried);
    }
}
