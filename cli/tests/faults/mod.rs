//! Whatever is killed, frozen, wiped or altered, an import ends with every row written exactly once.

mod cleanup;
mod failures;
mod neighbours;
mod processes;
pub mod scene;
mod services;
mod soak;
