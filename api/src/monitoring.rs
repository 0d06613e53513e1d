//! `/healthz` and `/metrics`. Workers are other processes, so the figures come from PostgreSQL, and every API server
//! gives the same ones.

use std::fmt::Write;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use rowlift_shared::error::describe;
use rowlift_shared::imports::status::Status;
use sqlx::Row;
use strum::VariantNames;
use tokio::sync::Mutex;

use crate::Web;
use crate::problem::{Problem, Result};

/// Name, type and help. The samples are the rows of `metrics.sql`.
const METRICS: [(&str, &str, &str); 5] = [
    ("rowlift_rows_total", "counter", "Rows of imports, by outcome"),
    ("rowlift_chunk_seconds", "histogram", "How long a chunk's transaction took"),
    ("rowlift_recoveries_total", "counter", "Times that an import's lost jobs were sent again"),
    (
        "rowlift_oldest_waiting_import_seconds",
        "gauge",
        "The longest that an import has now been without its turn or a worker",
    ),
    ("rowlift_imports", "gauge", "Imports, by status"),
];

/// Whether this server reaches PostgreSQL
#[utoipa::path(get, path = "/healthz", tag = "monitoring", security(()), responses(
    (status = 200, description = "It does", body = String),
    (status = 503, description = "It does not", body = Problem, content_type = "application/problem+json"),
))]
pub async fn health(State(web): State<Web>) -> Result<&'static str> {
    web.app.db.run("").await.map_err(|error| {
        tracing::error!("not healthy: {}", describe(&error));
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the database cannot be used; the server's log has the cause")
    })?;
    Ok("ok\n")
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "monitoring", security(()), responses(
    (status = 200, description = "In the text format", body = String),
))]
pub async fn metrics(State(web): State<Web>) -> Result<impl IntoResponse> {
    // Anyone may ask, so they share one connection.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    let mut tx = web.app.db.begin().await?;
    let samples = sqlx::query(include_str!("metrics.sql")).bind(Status::VARIANTS).fetch_all(tx.ready().await?).await?;
    tx.commit().await?;
    let mut text = String::new();
    for (name, kind, help) in METRICS {
        writeln!(text, "# HELP {name} {help}.\n# TYPE {name} {kind}")?;
        for sample in samples.iter().filter(|sample| sample.get::<&str, _>(0).starts_with(name)) {
            writeln!(text, "{} {}", sample.get::<&str, _>(0), sample.get::<f64, _>(1))?;
        }
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}
