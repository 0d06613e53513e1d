//! JSON Lines and JSON arrays.

use rowlift_rows::kind::Kind;
use rowlift_rows::source::ReadOptions;

use crate::support::{NUMERIC, WHOLE, assert_says, open, refusal, table, values};

#[test]
fn the_columns_are_the_members_of_all_objects() {
    let (first, second) =
        (r#"{"k": "a\u00e9", "n": 12345678901234567890.10}"#, r#"{"doc": {"x": [1]}, "k": "b", "n": null}"#);
    let wanted = ["k|n|doc", "1:aé|12345678901234567890.10|", r#"2:b||{"x": [1]}"#];
    let indented = format!("{{\n{}\n{{\n{}", &first[1..], &second[1..]);
    let (hanging, joined) = (format!("{first}\n{}", second.replace(": {", ":\n{")), format!("[{first}]\n[{second}]"));
    for file in [
        hanging,
        joined,
        format!("{first}\r\n\u{feff}{second}"),
        format!("\u{feff} [\n{first} ,\n\n{second}\n]\n"),
        indented,
    ] {
        assert_eq!(table(open(file, &[])), wanted);
    }
}

#[test]
fn a_broken_line_rejects_only_itself() {
    let deep = format!("{{\"k\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let file = [
        "{\"k\": broken",
        "",
        "{\"k\": 1}",
        "[2]",
        "{\"k\": 3, \"k\": 4}",
        &deep,
        "{\"k\": \"\\ud800\"}",
        "{\"k\": 5}",
    ];
    assert_eq!(values(open(file.join("\n"), &[]), &[WHOLE]), ["!", "1", "!", "!", "!", "!", "5"]);
    assert_eq!(table(open(file[..3].join("\n"), &[])), ["k", "!1:|{\"k\": broken", "3:1"]);
}

#[test]
fn a_comment_above_json_lines_is_one_broken_line() {
    assert_eq!(values(open("// exported today\n{\"k\": 1}", &[]), &[WHOLE]), ["!", "1"]);
}

#[test]
fn a_broken_array_fails_with_its_line() {
    let refused = |file| refusal(file, &ReadOptions::default());
    assert_says(&refused("[{\"k\": 1},\n{\"k\":\nx}]"), &["line 3"]);
    assert_says(&refused("[{\"k\": 1},\n{\"k\": 2}"), &["line 2", "ends"]);
    assert_says(&refused("[{\"k\": 1} {\"k\": 2}]"), &["comma"]);
    assert_says(&refused("[[1, 2], [3, 4]]"), &["object"]);
    assert_says(&refused("[]"), &["empty"]);
}

#[test]
fn numbers_have_a_point_whatever_the_strings_have() {
    let file = "{\"n\": 1.250, \"doc\": \"hi\"}\n{\"n\": \"2,5\", \"doc\": \"[1]\"}\n{\"n\": \"1.250\", \"doc\": true}";
    assert_eq!(values(open(file, &[]), &[NUMERIC, Kind::Json]), ["1.250|\"hi\"", "2.5|[1]", "1250|true"]);
}
