//! Numbers, lists and PostgreSQL's way of putting things, made readable.

use std::borrow::Borrow;
use std::sync::LazyLock;

use num_format::{Locale, ToFormattedString};
use regex::Regex;

/// `1,250`.
pub fn number(count: impl Borrow<u64>) -> String {
    count.borrow().to_formatted_string(&Locale::en)
}

/// `1 row`, `1,250 rows`.
pub fn counted(count: impl Borrow<u64>, noun: &str) -> String {
    rowlift_rows::wording::counted(number(count), noun)
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// `; did you mean x?`, or nothing.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    rowlift_rows::names::closest(name, candidates).map(|near| format!("; did you mean {near}?")).unwrap_or_default()
}

/// A string, which stays as it is, or a cast.
static CAST: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?:"[^"]*"|[\w.]+)(?: varying| precision| with(?:out)? time zone)?(?:\(\d+(?:,\d+)?\))?(?:\[\])?"#;
    Regex::new(&format!("('[^']*')|::{name}")).expect("the pattern is valid")
});

static ANY_OF: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"= ANY \(ARRAY\[(.*?)\]\)").expect("the pattern is valid"));

/// A check's condition without the casts that PostgreSQL adds: `price >= 0`, `size in ('s', 'm')`.
pub fn condition(sql: &str) -> String {
    static OPERATOR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"OPERATOR\([^.()]+\.([^()]+)\)").expect("the pattern is valid"));
    let one_line = OPERATOR.replace_all(sql, "$1").split_whitespace().collect::<Vec<_>>().join(" ");
    ANY_OF.replace_all(&CAST.replace_all(&one_line, "$1"), "in ($1)").into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn casts_go_and_strings_stay() {
        let sql = "price >= 0::numeric AND (size::text = ANY (ARRAY['a::b'::character varying, 'm'::text]::text[]))";
        assert_eq!(super::condition(sql), "price >= 0 AND (size in ('a::b', 'm'))");
        assert_eq!(super::condition("e OPERATOR(ext.<>) 'bad'"), "e <> 'bad'");
    }
}
