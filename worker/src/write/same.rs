//! Cells that differ as text and are equal as values.
//!
//! Every cell is printed as PostgreSQL prints it, which leaves one such case: a number keeps the zeros that it was
//! typed with, alone or inside an array, a range or `jsonb`.

use std::borrow::Cow;
use std::sync::LazyLock;

use bigdecimal::BigDecimal;
use regex::{Captures, Regex};
use rowlift_rows::kind::Kind;
use rowlift_rows::scan::common_start;
use rowlift_shared::catalog::Column;

/// A string of JSON as a cell escapes it, or a number with decimals.
static STRING_OR_DECIMAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:\\\\\\\\|\\\\.|[^"])*"|(\d+\.\d+)"#).expect("the pattern is valid"));

pub fn same_value(column: &Column, a: &str, b: &str) -> bool {
    a == b || has_decimals(column) && differ_only_in_zeros(a, b) && plain(column, a) == plain(column, b)
}

fn differ_only_in_zeros(a: &str, b: &str) -> bool {
    let equal = common_start(a.as_bytes(), b.as_bytes());
    let counts = |byte: &&u8| !matches!(byte, b'0' | b'.');
    a.as_bytes()[equal..].iter().filter(counts).eq(b.as_bytes()[equal..].iter().filter(counts))
}

/// Equal values of the column are equal as text. One with a scale prints every number with it.
pub fn is_printed_one_way(column: &Column) -> bool {
    column.sql_type.ends_with(')') || !has_decimals(column)
}

/// Its cells may hold numbers with more or fewer zeros.
pub fn has_decimals(column: &Column) -> bool {
    matches!(column.type_name(), "numeric" | "numrange" | "nummultirange" | "jsonb")
}

/// The one spelling of the cell's value.
pub fn plain<'a>(column: &Column, cell: &'a str) -> Cow<'a, str> {
    match (column.bare_type.as_str(), column.type_name()) {
        _ if !has_decimals(column) || !cell.contains('.') => cell.into(),
        ("numeric", _) => without_zeros(cell).into(),
        ("jsonb", _) | (_, "numeric" | "numrange" | "nummultirange") => with_plain_numbers(cell),
        _ => cell.into(),
    }
}

/// Of a cell that holds several values, of which only strings are quoted.
pub fn with_plain_numbers(cell: &str) -> Cow<'_, str> {
    STRING_OR_DECIMAL.replace_all(cell, |found: &Captures| {
        found.get(1).map_or(&found[0], |number| without_zeros(number.as_str())).to_owned()
    })
}

/// A number as `column` would print it, if it has more or fewer zeros than that. Any other cell as it is.
pub fn with_scale_of<'a>(column: &Column, cell: &'a str) -> Cow<'a, str> {
    let scale = match column.kind() {
        Kind::Integer { .. } => 0,
        Kind::Decimal { scale: Some(scale), .. } => scale,
        _ => return cell.into(),
    };
    let rescaled = |number: BigDecimal| Some(number.with_scale(scale.into())).filter(|scaled| *scaled == number);
    cell.parse().ok().and_then(rescaled).map_or(cell.into(), |number| number.to_plain_string().into())
}

fn without_zeros(decimal: &str) -> &str {
    decimal.trim_end_matches('0').trim_end_matches('.')
}
