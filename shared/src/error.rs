//! What went wrong, in words for a user, and whether it will pass.

use sqlx::postgres::PgDatabaseError;

use crate::store::StoreError;

/// A request that cannot be met as it stands. Any other error is rowlift's or its services' trouble.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    NotFound(String),
    /// The import's status forbids it.
    #[error("{0}")]
    Conflict(String),
    /// The file, the options, the table and the configuration do not fit together.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Expired(String),
}

/// See [`crate::App::in_time`].
#[derive(Debug, thiserror::Error)]
#[error("PostgreSQL did not answer in time")]
pub struct NoAnswer;

/// Returns a [`Refusal::Invalid`] with a formatted message.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::Refusal::Invalid(format!($($message)*)).into())
    };
}

/// The error and its causes in one line. Of PostgreSQL's report only the message is used, as its detail can
/// quote stored rows.
pub fn describe(error: &anyhow::Error) -> String {
    let mut parts: Vec<String> = Vec::new();
    for cause in error.chain() {
        if let Some(sqlx::Error::Database(refusal)) = cause.downcast_ref() {
            parts.push(refusal.message().to_owned());
            // A publication that forbids the write is named only there.
            let report = refusal.try_downcast_ref::<PgDatabaseError>().filter(|report| report.code() == "42P10");
            parts.extend(report.and_then(PgDatabaseError::detail).map(str::to_owned));
            break;
        }
        let part = cause.to_string();
        if !parts.last().is_some_and(|last| last.contains(&part)) {
            parts.push(part);
        }
    }
    parts.join(": ")
}

pub fn from_postgres(error: &anyhow::Error) -> Option<&PgDatabaseError> {
    error.downcast_ref::<sqlx::Error>()?.as_database_error()?.try_downcast_ref()
}

/// PostgreSQL or the file store cannot be reached for now.
pub fn is_outage(error: &anyhow::Error) -> bool {
    if let Some(refusal) = from_postgres(error) {
        // Connection trouble, too many connections, a shutdown, a session timed out, a primary turned replica.
        let is_trouble = ["08", "53300", "57P", "25P03", "25006"].iter().any(|code| refusal.code().starts_with(code));
        // That one is PostgreSQL's own failure to connect, to the server of a foreign table.
        return is_trouble && refusal.code() != "08001";
    }
    matches!(error.downcast_ref(), Some(sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::PoolTimedOut))
        || matches!(error.downcast_ref(), Some(StoreError::Unreachable { .. }))
}

/// Another session was in the way: a lock time-out, a deadlock or a serialisation failure.
pub fn is_contention(error: &anyhow::Error) -> bool {
    from_postgres(error).is_some_and(|refusal| matches!(refusal.code(), "55P03" | "40P01" | "40001"))
}
