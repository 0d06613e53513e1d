//! The crate's promises, through its public interface.

mod cells;
mod create;
mod delimited;
mod json;
mod limits;
mod problems;
mod rejects;
mod round_trip;
mod rules;
mod settling;
mod support;
mod workbooks;
