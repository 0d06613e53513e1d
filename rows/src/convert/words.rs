//! The kinds that read the same in every file: booleans, enum labels, UUIDs and JSON.

use serde::de::IgnoredAny;
use uuid::Uuid;

use crate::problem::{Flaw, alternatives};
use crate::source::{Cell, Held, MAX_JSON_DEPTH, is_too_deep};

// With what spreadsheets in other languages save for TRUE and FALSE.
const YES: &str = "true yes y t 1 1.0 on ja oui si sí sì sim wahr vrai verdadero vero verdadeiro waar";
const NO: &str = "false no n f 0 0.0 off nein non nee não falsch faux falso onwaar";

#[inline]
pub fn boolean(text: &str) -> Result<&'static str, Flaw> {
    let among = |words: &str| words.split(' ').any(|word| same_word(word, text));
    match text {
        "true" | "TRUE" | "True" | "t" | "1" | "yes" | "Yes" | "Y" => Ok("t"),
        "false" | "FALSE" | "False" | "f" | "0" | "no" | "No" | "N" => Ok("f"),
        _ if among(YES) => Ok("t"),
        _ if among(NO) => Ok("f"),
        _ => Err(Flaw::new("not yes or no (or true or false, or 1 or 0)")),
    }
}

fn same_word(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

/// The label as spelt, or else the only one that differs by case alone.
pub fn label<'a>(text: &str, labels: &'a [String]) -> Result<&'a str, Flaw> {
    let exact = labels.iter().find(|label| *label == text);
    let label = exact.or_else(|| {
        let mut alike = labels.iter().filter(|label| same_word(label, text));
        alike.next().filter(|_| alike.next().is_none())
    });
    label.map(String::as_str).ok_or_else(|| Flaw::new(format!("not one of {}", alternatives(labels))))
}

pub fn write_uuid(text: &str, out: &mut String) -> Result<(), Flaw> {
    let uuid = Uuid::try_parse(text).map_err(|_| Flaw::new("not a UUID"))?;
    out.push_str(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()));
    Ok(())
}

pub fn write_json(cell: Cell<'_>, out: &mut String) -> Result<(), Flaw> {
    let syntax = serde_json::from_str::<IgnoredAny>(cell.text);
    // A string in a JSON file is a JSON value itself, unless it wraps a whole document.
    if cell.held == Held::JsonString && !(syntax.is_ok() && cell.text.starts_with(['{', '['])) {
        out.push_str(&serde_json::Value::from(cell.text).to_string());
        return Ok(());
    }
    syntax.map_err(|error| Flaw::new("not valid JSON").with_detail(error.to_string()))?;
    if is_too_deep(cell.text) {
        return Err(Flaw::new(format!("JSON nested more than {MAX_JSON_DEPTH} levels deep")));
    }
    out.push_str(cell.text);
    Ok(())
}
