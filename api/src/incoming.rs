//! Requests on their way in.

use std::io;
use std::time::{Duration, Instant};

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use futures::{StreamExt, TryStreamExt};
use rowlift_shared::App;
use rowlift_shared::store::StoreError;
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;

use crate::problem::{Problem, Result};

/// The waiting that one byte pays for. A body that comes at less than a kilobyte a second runs out of patience.
const TIME_PER_BYTE: Duration = Duration::from_millis(1);

/// How long the rest of a refused body is read and thrown away. Many clients look for the answer only when they
/// have sent everything, and would otherwise see a broken connection instead.
const LINGER: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
#[error("it arrived too slowly")]
pub struct TooSlow;

struct Paced {
    /// None once nothing more will come.
    frames: Option<BodyDataStream>,
    patience: Duration,
    most_patience: Duration,
    /// With `Expect: 100-continue`, nothing is sent until something is read.
    is_sending: bool,
}

/// Cuts off a body that stalls for `timeout`, or trickles.
pub async fn pace(State(timeout): State<Duration>, request: Request) -> Request {
    if request.body().is_end_stream() {
        return request;
    }
    let is_sending = !request.headers().contains_key(header::EXPECT);
    request.map(|body| {
        let paced =
            Paced { frames: Some(body.into_data_stream()), patience: timeout, most_patience: timeout, is_sending };
        Body::from_stream(futures::stream::try_unfold(paced, Paced::next).into_stream().fuse())
    })
}

impl Paced {
    async fn next(mut self) -> Result<Option<(Bytes, Paced)>, axum::BoxError> {
        let Some(mut frames) = self.frames.take() else { return Ok(None) };
        let start = Instant::now();
        let frame = tokio::time::timeout(self.patience, frames.try_next()).await.map_err(|_| TooSlow)??;
        let Some(frame) = frame else { return Ok(None) };
        let earned = TIME_PER_BYTE.saturating_mul(frame.len().try_into()?);
        self.patience = (self.patience.saturating_sub(start.elapsed()) + earned).min(self.most_patience);
        (self.frames, self.is_sending) = (Some(frames), true);
        Ok(Some((frame, self)))
    }
}

impl Drop for Paced {
    fn drop(&mut self) {
        if let Some(frames) = self.frames.take().filter(|_| self.is_sending) {
            tokio::spawn(tokio::time::timeout(LINGER, frames.try_for_each(|_| async { Ok(()) })));
        }
    }
}

/// The body as a file. One that says that it is over the limit is refused unread.
pub fn file(app: &App, headers: &HeaderMap, body: Body) -> Result<impl AsyncRead + Send + Unpin + use<>> {
    let limit = app.config.limits.file_size.as_u64();
    if text(headers, "content-length").and_then(|length| length.parse().ok()) > Some(limit) {
        return Err(StoreError::TooLarge { limit }.into());
    }
    if text(headers, "content-type").is_some_and(|kind| kind.starts_with("multipart/")) {
        let advice = "send the file itself as the body, not a form; with curl, that is --data-binary @FILE";
        return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, advice));
    }
    let as_io = |error: axum::Error| {
        let is_slow = anyhow::Chain::new(&error).any(|cause| cause.is::<TooSlow>());
        io::Error::new(if is_slow { io::ErrorKind::TimedOut } else { io::ErrorKind::Other }, error)
    };
    Ok(StreamReader::new(body.into_data_stream().map_err(as_io)))
}

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// rowlift itself speaks plain HTTP, so only a browser or a proxy can say so.
pub fn is_over_tls(headers: &HeaderMap) -> bool {
    ["origin", "x-forwarded-proto"].iter().any(|name| text(headers, name).is_some_and(|it| it.starts_with("https")))
}

/// PostgreSQL takes no NUL, in whichever parameter.
pub async fn refuse_nul(request: Request, next: Next) -> Result<Response> {
    if request.uri().query().is_some_and(|query| query.contains("%00")) {
        return Err(Problem::new(StatusCode::BAD_REQUEST, "a parameter holds a NUL character"));
    }
    Ok(next.run(request).await)
}
