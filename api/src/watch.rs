//! Follows imports. However many people watch one, this process polls it once.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};
use rowlift_shared::App;
use rowlift_shared::error::is_outage;
use rowlift_shared::imports::ending;
use rowlift_shared::imports::summary::{self, Progress, Summary};
use tokio::sync::watch;
use uuid::Uuid;

use crate::Web;
use crate::messages::reworded;

/// Polls start out quick, so that a page soon shows some progress, and slow down to the longest rest.
const SHORTEST_REST: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_millis(500);

/// The rate is that of the last few seconds.
const RATE_WINDOW: Duration = Duration::from_secs(10);
const SHORTEST_FOR_A_RATE: Duration = Duration::from_millis(500);

/// An import at one moment, shared by all who watch it.
pub struct Snapshot {
    pub summary: Summary,
    /// As the API gives it.
    pub json: String,
    /// Rows a second.
    pub rate: Option<f64>,
    /// For the dashboard to render once.
    pub html: OnceLock<String>,
}

type Channel = watch::Sender<Arc<Snapshot>>;

#[derive(Clone, Default)]
pub struct Watchers(Arc<Mutex<HashMap<Uuid, Channel>>>);

impl Snapshot {
    pub async fn take(app: &App, id: Uuid) -> Result<Snapshot> {
        let summary = summary::of(app, id).await?;
        Ok(Snapshot {
            json: serde_json::to_string(&reworded(summary.clone()))?,
            summary,
            rate: None,
            html: OnceLock::new(),
        })
    }

    fn has_ended(&self) -> bool {
        self.summary.ended_at.is_some()
    }
}

impl Web {
    /// The import as it is now, and then at each change until it has ended.
    pub async fn follow(&self, id: Uuid) -> Result<impl Stream<Item = Arc<Snapshot>> + use<>> {
        // A running poll's last snapshot may be from before what the caller has just done.
        let now = Arc::new(Snapshot::take(&self.app, id).await?);
        let changes = (!now.has_ended()).then(|| self.watchers.subscribe(&self.app, id, &now));
        let later = stream::unfold(changes, |changes| async {
            let mut changes = changes?;
            changes.changed().await.ok()?;
            let snapshot = changes.borrow_and_update().clone();
            Some((snapshot, Some(changes)))
        });
        Ok(stream::iter([now]).chain(later).take_until(self.stop.clone().cancelled_owned()))
    }

    pub async fn events(&self, id: Uuid, event: fn(&Snapshot) -> Result<Event>) -> Result<Response> {
        let events = Sse::new(self.follow(id).await?.map(move |snapshot| event(&snapshot)));
        // nginx would hold the events back until its buffer is full.
        Ok(([("x-accel-buffering", "no")], events.keep_alive(KeepAlive::default())).into_response())
    }
}

impl Watchers {
    fn channels(&self) -> std::sync::MutexGuard<'_, HashMap<Uuid, Channel>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn subscribe(&self, app: &App, id: Uuid, now: &Arc<Snapshot>) -> watch::Receiver<Arc<Snapshot>> {
        let mut channels = self.channels();
        let channel = channels.entry(id).or_insert_with(|| {
            let channel = Channel::new(now.clone());
            tokio::spawn(self.clone().poll(app.clone(), id, channel.clone()));
            channel
        });
        channel.subscribe()
    }

    async fn poll(self, app: App, id: Uuid, channel: Channel) {
        let (since, mut pace) = (Instant::now(), Pace::default());
        loop {
            ending::rest_until_ended(&app, id, since, (since.elapsed() / 2).clamp(SHORTEST_REST, LONGEST_REST)).await;
            let taken = Snapshot::take(&app, id).await;
            // Held from here on, so that nobody subscribes between the last snapshot and the channel's end.
            let mut channels = self.channels();
            let is_over = match taken {
                Ok(mut snapshot) => {
                    snapshot.rate = pace.rate(snapshot.summary.progress, Instant::now());
                    let has_ended = snapshot.has_ended();
                    if has_ended || snapshot.json != channel.borrow().json {
                        channel.send_replace(snapshot.into());
                    }
                    has_ended
                }
                Err(error) => !is_outage(&error),
            };
            if is_over || channel.is_closed() {
                channels.remove(&id);
                return;
            }
        }
    }
}

#[derive(Default)]
struct Pace(VecDeque<(Instant, Progress)>);

impl Pace {
    fn rate(&mut self, progress: Option<Progress>, now: Instant) -> Option<f64> {
        let progress = progress?;
        self.0.retain(|(time, then)| {
            then.phase == progress.phase && then.done <= progress.done && now - *time < RATE_WINDOW
        });
        self.0.push_back((now, progress));
        let (since, then) = *self.0.front()?;
        let has_moved = now - since >= SHORTEST_FOR_A_RATE && progress.done > then.done;
        has_moved.then(|| (progress.done - then.done) as f64 / (now - since).as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use rowlift_shared::imports::summary::Phase;

    use super::*;

    #[test]
    fn the_rate_starts_anew_with_each_phase() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let mut at = |second, phase, done| {
            pace.rate(Some(Progress { phase, done, total: 9000 }), start + Duration::from_secs(second))
        };
        assert_eq!(at(0, Phase::Reading, 0), None);
        assert_eq!(at(2, Phase::Reading, 8000), Some(4000.0));
        assert_eq!(at(3, Phase::Writing, 100), None);
        assert_eq!(at(4, Phase::Writing, 600), Some(500.0));
    }
}
