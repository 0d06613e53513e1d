//! What the API, the workers and the scheduler have in common: the life of an import, the tables that it writes to,
//! and the services that it runs on.

pub mod accounts;
pub mod app;
pub mod catalog;
pub mod choices;
pub mod config;
pub mod db;
pub mod destination;
pub mod error;
pub mod imports;
pub mod lookup;
pub mod options;
pub mod queue;
pub mod recipe;
pub mod sql;
pub mod store;
pub mod stored;
pub mod target;
pub mod wording;

pub use app::App;
