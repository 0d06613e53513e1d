//! The HTTP API, as a script uses it.

mod access;
pub mod client;
mod imports;
mod monitoring;
mod previews;
mod uploads;
