//! Text such as `00501` or `1E5`, which a spreadsheet turns into a number as it opens the rejects file. A note in
//! `import_errors`, which it leaves alone, brings the text back.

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

/// The notes in one row's `import_errors`: each code, and the text that follows it.
pub struct Notes<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Notes<'a> {
    pub fn of(errors: &'a str) -> Self {
        Notes(errors.split("; note: \"").skip(1).filter_map(|note| note.split_once("\" ")).collect())
    }

    /// What the cell held, if a note says so and the cell is now what a spreadsheet makes of that.
    pub fn original(&self, header: &str, cell: &str) -> Option<&'a str> {
        let is_its_own = |(code, rest): &&(&str, &str)| may_become(code, cell) && rest.starts_with(&place(header));
        self.0.iter().find(is_its_own).map(|(code, _)| *code)
    }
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
