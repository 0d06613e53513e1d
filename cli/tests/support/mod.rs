//! What the tests stand on: real servers that end with the tests, and the real binary pointed at them.
//!
//! ```text
//! let site = Site::new();
//! site.sql("CREATE TABLE items (sku text PRIMARY KEY)");
//! site.write("items.csv", "sku\na\n");
//! let summary = site.json("import items.csv --into items", 0);
//! assert_eq!(counts(&summary), "total 1, created 1");
//! ```

mod postgres;
#[path = "../../src/demo/postgres.rs"]
mod private_postgres;
mod process;
mod servers;
mod service;
mod site;

use std::{
    net::TcpStream,
    sync::atomic::{AtomicU16, Ordering},
    time::{Duration, Instant},
};

use serde_json::Value;

pub use self::{
    postgres::{Postgres, Session, psql},
    process::{Process, Ran},
    servers::{Certificates, PgBouncer, Redis, S3},
    service::{Reply, SIGNING_SECRET, Service},
    site::Site,
};

/// Generous, because it is reached only by a test that fails, or on a very busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `holds`, and fails the test if it never does.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(200)));
    }
}

/// A port below those that the system hands out, so that it stays free until its server starts, or starts again.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let first = std::process::id() % 44 * 500;
    loop {
        let port = 10_000 + ((first + u32::from(TAKEN.fetch_add(1, Ordering::Relaxed))) % 22_000) as u16;
        if std::net::TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

pub fn listening(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}

/// A summary's row counts that are not zero: `total 3, created 2, rejected 1`.
pub fn counts(summary: &Value) -> String {
    let names = ["total", "created", "updated", "unchanged", "skipped", "rejected"];
    let shown = names.iter().filter(|name| summary["rows"][name] != 0);
    shown.map(|name| format!("{name} {}", summary["rows"][name])).collect::<Vec<_>>().join(", ")
}

/// A summary's import id.
#[track_caller]
pub fn id(summary: &Value) -> String {
    summary["id"].as_str().expect("a summary has an id").to_owned()
}

#[track_caller]
pub fn assert_contains(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}
