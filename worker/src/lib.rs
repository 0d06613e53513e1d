//! The jobs of an import.
//!
//! `plan` turns the file into a prepared file of chunks. `chunk` writes one of them, through `write`, and `undo`
//! takes one back; `whole` runs all of them in one go for a check or an all-or-nothing import. `table` holds the
//! statements that they run on the user's tables. `deliver` tells a target's service of the rows that were created.
//! `worker` takes jobs from the queue and sees to their failures.

mod chunk;
mod cores;
mod deliver;
mod drive;
mod lease;
mod plan;
mod prepared;
mod run;
mod secrets;
mod stored_row;
mod table;
mod trouble;
mod undo;
mod unit;
mod whole;
mod worker;
mod write;

pub use deliver::verify as verify_notify;
pub use drive::drive;
pub use trouble::preview_undo;
pub use worker::serve;
