//! The ways in which one cell can be read.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::problem::{alternatives, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

impl fmt::Display for DecimalMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for DecimalMark {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err(format!("{} is not a decimal mark; use point or comma", quoted(text))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

impl DateOrder {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Dmy => "day first",
            Self::Mdy => "month first",
            Self::Ymd => "year first",
        }
    }
}

impl fmt::Display for DateOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for DateOrder {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "dmy" => Ok(Self::Dmy),
            "mdy" => Ok(Self::Mdy),
            "ymd" => Ok(Self::Ymd),
            _ => Err(format!("{} is not a date order; use dmy, mdy or ymd", quoted(text))),
        }
    }
}

/// How one column's numbers and dates are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reading {
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
}

/// A cell with two readings, in a file that does not show which is meant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, ToSchema)]
#[error(
    "{column}: {} on line {line} may be {}, and the file does not show which; {}",
    quoted(.value), self.meanings(), self.remedy()
)]
pub struct Ambiguity {
    pub column: String,
    pub value: String,
    pub line: u64,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Choice {
    /// What the value is under this reading: "3 April 2024".
    pub meaning: String,
    pub reading: Reading,
}

impl Ambiguity {
    /// "3 April 2024 or March 4, 2024"
    pub fn meanings(&self) -> String {
        alternatives(&self.choices.iter().map(|choice| &choice.meaning).collect::<Vec<_>>())
    }

    pub(super) fn remedy(&self) -> String {
        let options = self.choices.iter().flat_map(|Choice { reading, .. }| {
            let decimal = reading.decimal.map(|mark| format!("--decimal {mark}"));
            decimal.or(reading.date_order.map(|order| format!("--date-order {order}")))
        });
        format!("say so with {}", alternatives(&options.collect::<Vec<_>>()))
    }
}
