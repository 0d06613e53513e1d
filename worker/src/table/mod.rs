//! The statements that run on a user's table. Each takes many rows at once, as cells of `rowlift_rows::line`, and
//! passes them as parameters.

pub mod attempt;
pub mod binary;
pub mod change;
pub mod find;
pub mod insert;
pub mod pages;
pub mod planner;
pub mod values;
