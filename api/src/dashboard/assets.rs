//! The style sheet, the script and the icons, built into the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;
use xxhash_rust::xxh3::xxh3_64;

use crate::problem::{Problem, Result};

const STYLES: &str = concat!(include_str!("../../assets/base.css"), include_str!("../../assets/pages.css"));

const ASSETS: [(&str, &str, &str); 4] = [
    ("style.css", "text/css; charset=utf-8", STYLES),
    ("script.js", "text/javascript; charset=utf-8", include_str!("../../assets/script.js")),
    ("icons.svg", "image/svg+xml", include_str!("../../assets/icons.svg")),
    ("logo.svg", "image/svg+xml", include_str!("../../assets/logo.svg")),
];

/// It changes with the content, so browsers may keep what they fetch for good.
pub fn url(name: &str) -> String {
    static VERSION: LazyLock<u64> = LazyLock::new(|| xxh3_64(ASSETS.map(|(.., content)| content).concat().as_bytes()));
    format!("/assets/{name}?{:x}", *VERSION)
}

pub async fn get(Path(name): Path<String>) -> Result<impl IntoResponse> {
    let asset = ASSETS.into_iter().find(|(own, ..)| *own == name);
    let (_, kind, content) = asset.ok_or_else(|| Problem::not_found("there is no such file"))?;
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "public, max-age=31536000, immutable")], content))
}
