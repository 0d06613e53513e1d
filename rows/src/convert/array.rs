//! Rewrites a list, given as `{a,b}` or in JSON, as a PostgreSQL array literal.

use serde_json::value::RawValue;

use crate::problem::Flaw;
use crate::source::{Held, json_value};

/// PostgreSQL's own limit.
const MAX_DIMENSIONS: usize = 6;

/// Converts one item and appends it with [`push_item`].
pub type Convert<'a> = &'a mut dyn FnMut(&str, Held, &mut String) -> Result<(), Flaw>;

/// In a list `of_json`, an inner list is an item and not another dimension.
pub fn rewrite(text: &str, of_json: bool, out: &mut String, convert: Convert<'_>) -> Result<(), Flaw> {
    if text.starts_with('[') {
        return from_json(text, of_json, 1, out, convert);
    }
    match from_braces(text, 1, out, convert)? {
        "" => Ok(()),
        _ => Err(not_a_list()),
    }
}

fn not_a_list() -> Flaw {
    Flaw::new(r#"not a list such as {a,b} or ["a", "b"]"#)
}

pub fn push_item(item: Option<&str>, out: &mut String) {
    let Some(item) = item else { return out.push_str("NULL") };
    let special = |c: char| matches!(c, '"' | '\\' | '{' | '}' | ',') || c.is_whitespace();
    if !item.is_empty() && !item.eq_ignore_ascii_case("null") && !item.contains(special) {
        return out.push_str(item);
    }
    out.push('"');
    for c in item.chars() {
        if matches!(c, '"' | '\\') {
            out.push('\\');
        }
        out.push(c);
    }
    out.push('"');
}

fn from_json(text: &str, of_json: bool, dimension: usize, out: &mut String, convert: Convert<'_>) -> Result<(), Flaw> {
    let items: Vec<&RawValue> = serde_json::from_str(text).map_err(|_| not_a_list())?;
    out.push('{');
    for (index, item) in items.into_iter().map(RawValue::get).enumerate() {
        if index > 0 {
            out.push(',');
        }
        match json_value(item).map_err(|_| not_a_list())? {
            None => push_item(None, out),
            Some(_) if of_json => convert(item, Held::Json, out)?,
            Some(_) if item.starts_with('[') && dimension == MAX_DIMENSIONS => return Err(not_a_list()),
            Some(_) if item.starts_with('[') => from_json(item, of_json, dimension + 1, out, convert)?,
            Some((text, _)) if text.contains('\0') => return Err(not_a_list()),
            Some((text, held)) => convert(&text, held, out)?,
        }
    }
    out.push('}');
    Ok(())
}

/// Rewrites the list at the start of the text, and gives what follows it.
fn from_braces<'a>(text: &'a str, dimension: usize, out: &mut String, convert: Convert<'_>) -> Result<&'a str, Flaw> {
    let mut rest = text.strip_prefix('{').filter(|_| dimension <= MAX_DIMENSIONS).ok_or_else(not_a_list)?.trim_start();
    out.push('{');
    let mut more = !rest.starts_with('}');
    while more {
        if rest.starts_with('{') {
            rest = from_braces(rest, dimension + 1, out, convert)?;
        } else {
            let item;
            (item, rest) = next_item(rest).ok_or_else(not_a_list)?;
            match item {
                // This is PostgreSQL's notation, so its numbers have a decimal point.
                Some(item) => convert(&item, Held::Number, out)?,
                None => push_item(None, out),
            }
        }
        rest = rest.trim_start();
        more = rest.starts_with(',');
        if more {
            out.push(',');
            rest = rest[1..].trim_start();
        }
    }
    out.push('}');
    rest.strip_prefix('}').ok_or_else(not_a_list)
}

/// The item at the start of the text (`None` for NULL), and what follows it.
fn next_item(text: &str) -> Option<(Option<String>, &str)> {
    let quoted = text.starts_with('"');
    let mut item = String::new();
    let mut chars = text.char_indices().skip(quoted.into());
    loop {
        match chars.next()? {
            (_, '\\') => item.push(chars.next()?.1),
            (at, '"') if quoted => return Some((Some(item), &text[at + 1..])),
            (at, ',' | '}') if !quoted => {
                let item = Some(item.trim_end()).filter(|item| !item.is_empty())?;
                return Some(((!item.eq_ignore_ascii_case("null")).then(|| item.to_owned()), &text[at..]));
            }
            (_, '"' | '{') if !quoted => return None,
            (_, c) => item.push(c),
        }
    }
}
