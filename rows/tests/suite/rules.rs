//! The rules of `rowlift.toml`.

use rowlift_rows::convert::{Column, convert_one};
use rowlift_rows::kind::Kind;
use rowlift_rows::rules::{Format, Rules};

use crate::support::{NUMERIC, TEXT, WHOLE, assert_says, conventions};

fn apply(settings: &str, kind: Kind, cell: &str) -> String {
    let column = Column { rules: toml::from_str(settings).unwrap(), ..Column::new("c", 0, kind) };
    convert_one(&column, &conventions(), cell)
        .map_or_else(|problem| format!("!{}", problem.message), Option::unwrap_or_default)
}

#[test]
fn bounds_compare_values_and_not_spellings() {
    assert_eq!(apply("min = 18", WHOLE, "18"), "18");
    assert_eq!(apply("min = 18", WHOLE, "9"), "!less than 18");
    assert_eq!(apply("max = 99.5", WHOLE, "100"), "!more than 99.5");
    assert_eq!(apply("min = -1.5", NUMERIC, "-1.50"), "-1.50");
    assert_eq!(apply("min = -1.5", NUMERIC, "-10"), "!less than -1.5");
    assert_eq!(apply("max = 1000", Kind::Float { single: false }, "1e20"), "!more than 1000");
    assert_eq!(apply("min = 2024-01-01", Kind::Date, "31.12.2023"), "!before 2024-01-01");
    let moment = Kind::Timestamp { precision: 6, zoned: true };
    assert_eq!(apply("max = 2024-01-01T00:00:00Z", moment, "2024-01-01 00:00:00.5"), "!after 2024-01-01T00:00:00Z");
}

#[test]
fn values_come_first_then_the_prefix_then_the_checks() {
    let settings = "values = { Gold = 'g', None = '' }\nprefix = 'P-'\none_of = ['P-g', 'P-s']";
    let outcomes = ["Gold", "GOLD", "s", "None", "Tin"].map(|cell| apply(settings, TEXT, cell));
    assert_eq!(outcomes, ["P-g", "P-g", "P-s", "", "!not one of P-g or P-s"]);
    assert_eq!(apply("values = { x = true }", Kind::Boolean, "x"), "t");
    assert_eq!(apply("one_of = [1, 2.5]", NUMERIC, "2,50"), "2.50");
    assert_eq!(apply("max = 5", Kind::Array(Box::new(WHOLE)), "{1,6}"), "!a list with an item that is more than 5");
}

#[test]
fn lengths_count_characters_and_patterns_see_no_padding() {
    assert_eq!(apply("max_length = 2", TEXT, "äö"), "äö");
    assert_eq!(apply("min_length = 3", TEXT, "äö"), "!shorter than 3 characters");
    assert_eq!(apply("pattern = '^[A-Z]+$'", Kind::Text { max_chars: Some(3), padded: true }, "AB"), "AB ");
    assert_eq!(apply("pattern = '^[A-Z]+$'", TEXT, "ab"), "!not of the form ^[A-Z]+$");
}

#[test]
fn formats_catch_slips() {
    let cases = [
        (
            Format::Email,
            "a@x.org|o'neil+tag@mail.x.co.uk|jörg@bücher.de",
            "a@x|a b@x.org|a@@x.org|a..b@x.org|a@x.org,b@x.org",
        ),
        (
            Format::Url,
            "https://x.org|HTTP://localhost:80/a?b#c|http://[::1]/",
            "x.org|javascript:go()|http://|http://a b",
        ),
        (Format::Phone, "+49 (0)30 123456|(555) 123-4567 x12|555.123.4567", "12345|call me|1234567890123456|4.9E+11"),
    ];
    for (format, good, bad) in cases {
        good.split('|').for_each(|text| assert!(format.matches(text), "{text}"));
        bad.split('|').for_each(|text| assert!(!format.matches(text), "{text}"));
    }
}

#[test]
fn senseless_rules_are_refused() {
    let refusal = |settings, kind| toml::from_str::<Rules>(settings).unwrap().verify(&kind).unwrap_err();
    assert_says(&refusal("min = 1", TEXT), &["min_length"]);
    assert_says(&refusal("max = 'soon'", Kind::Date), &["max", "soon", "not a date"]);
    assert_says(&refusal("min = 10\nmax = 9", WHOLE), &["greater"]);
    assert_says(&refusal("pattern = '('", TEXT), &["pattern"]);
    assert_says(&refusal("one_of = ['a']", WHOLE), &["one_of", "not a number"]);
    assert_says(&toml::from_str::<Rules>("maximum = 1").unwrap_err().to_string(), &["maximum"]);
}

#[test]
fn rules_survive_being_stored_and_describe_themselves() {
    let table: toml::Table = toml::from_str("min = 2024-01-01\nformat = 'email'\nvalues = { a = 1 }").unwrap();
    let rules: Rules = table.try_into().unwrap();
    assert_eq!(serde_json::from_str::<Rules>(&serde_json::to_string(&rules).unwrap()).unwrap(), rules);
    assert_eq!(rules.describe(), ["an email address", "at least 2024-01-01", "also takes a for 1"]);
}
