//! Text such as `00501` or `1E5`, which a spreadsheet turns into a number as it opens the rejects file. A note in
//! `import_errors`, which it leaves alone, brings the text back.

use std::sync::LazyLock;

use regex::Regex;

use crate::problem::quoted;

/// The digits that a spreadsheet keeps of a number.
const KEPT_DIGITS: usize = 15;
/// From this length on it shows a number with an exponent, and saves a CSV file as it shows it.
const SHORTEST_WITH_EXPONENT: usize = 12;
const LONGEST_CODE: usize = 60;

/// The note for a cell of a text column, if a spreadsheet would change it.
pub fn note(header: &str, cell: &str) -> Option<String> {
    let is_changed = |number: f64| cell.len() >= SHORTEST_WITH_EXPONENT || number.to_string() != cell;
    let is_at_risk = cell.len() <= LONGEST_CODE && cell.starts_with(|first: char| first.is_ascii_digit());
    (is_at_risk && number(cell).is_some_and(is_changed)).then(|| format!("note: \"{cell}\" {}", place(header)))
}

fn place(header: &str) -> String {
    format!("under {} is text", quoted(header))
}

/// What the cell held, if a note in `errors` says so and the cell is now what a spreadsheet makes of that.
pub fn original<'a>(errors: &'a str, header: &str, cell: &str) -> Option<&'a str> {
    static NOTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"; note: "([0-9][0-9.,eE+-]*)" "#).expect("the pattern is valid"));
    number(cell)?;
    let mut notes =
        NOTE.captures_iter(errors).filter(|note| errors[note.get_match().end()..].starts_with(&place(header)));
    notes.find_map(|note| Some(note.get(1)?.as_str()).filter(|text| may_become(text, cell)))
}

fn number(text: &str) -> Option<f64> {
    text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}

fn significant_digits(number: &str) -> usize {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['.', ','], "").trim_matches('0').len()
}

/// As opposed to a change that the user made.
fn may_become(text: &str, saved: &str) -> bool {
    let Some((before, after)) = number(text).zip(number(saved)) else { return false };
    let is_padded = matches!(saved.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let kept = if saved.contains(['e', 'E']) { significant_digits(saved).max(3) } else { KEPT_DIGITS };
    let slack = if significant_digits(text) > kept { before * 10f64.powi(1 - kept as i32) } else { 0.0 };
    !is_padded && significant_digits(saved) <= KEPT_DIGITS && (before - after).abs() <= slack
}
