//! PostgreSQL's way of putting things, made readable.

use std::sync::LazyLock;

use regex::Regex;

/// A string, which stays as it is, or a cast.
static CAST: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?:"[^"]*"|[\w.]+)(?: varying| precision| with(?:out)? time zone)?(?:\(\d+(?:,\d+)?\))?(?:\[\])?"#;
    Regex::new(&format!("('[^']*')|::{name}")).expect("the pattern is valid")
});

static ANY_OF: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"= ANY \(ARRAY\[(.*?)\]\)").expect("the pattern is valid"));

/// A check's condition without the casts that PostgreSQL adds: `price >= 0`, `size in ('s', 'm')`.
pub fn condition(sql: &str) -> String {
    let one_line = sql.split_whitespace().collect::<Vec<_>>().join(" ");
    ANY_OF.replace_all(&CAST.replace_all(&one_line, "$1"), "in ($1)").into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn casts_go_and_strings_stay() {
        let sql = "price >= 0::numeric AND (size::text = ANY (ARRAY['a::b'::character varying, 'm'::text]::text[]))";
        assert_eq!(super::condition(sql), "price >= 0 AND (size in ('a::b', 'm'))");
    }
}
