//! CSV files to save.

use std::io::{self, BufWriter, Write};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_util::io::{ReaderStream, SyncIoBridge};

const BLOCK: usize = 64 << 10;

/// All but what means nothing in a URL or a header.
const SPECIAL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, SPECIAL).to_string()
}

pub fn csv(name: &str, content: impl Into<Body>) -> Response {
    let kept = |keeps: fn(char) -> bool| name.replace(|c| !keeps(c) && !"-_. ".contains(c), "_");
    let (plain, whole) = (kept(|c| c.is_ascii_alphanumeric()), encoded(&kept(char::is_alphanumeric)));
    let disposition = format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{whole}");
    let headers =
        [(header::CONTENT_TYPE, "text/csv; charset=utf-8".into()), (header::CONTENT_DISPOSITION, disposition)];
    (headers, content.into()).into_response()
}

/// A body that blocking code writes. If that fails, the connection breaks, so that a part never passes for the whole.
pub fn written_by(write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()> + Send + 'static) -> Body {
    let (reader, writer) = tokio::io::duplex(BLOCK);
    let writing =
        tokio::task::spawn_blocking(move || write(&mut BufWriter::with_capacity(BLOCK, SyncIoBridge::new(writer))));
    let ending = stream::once(async { writing.await?.map(|()| Default::default()).map_err(io::Error::other) });
    Body::from_stream(ReaderStream::with_capacity(reader, BLOCK).chain(ending))
}
