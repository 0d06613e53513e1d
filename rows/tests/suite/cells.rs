//! Single cells, as people write them.

use rowlift_rows::convert::{Column, Conventions, convert_one};
use rowlift_rows::kind::Kind;

use crate::support::{NUMERIC, TEXT, WHOLE, assert_says, conventions};

/// Each line is `cell => canonical text`, or `cell !! words of the problem`.
#[track_caller]
fn check_under(conventions: &Conventions, kind: Kind, cases: &str) {
    let column = Column::new("c", 0, kind);
    for case in cases.lines().map(str::trim).filter(|case| !case.is_empty()) {
        let convert = |cell| convert_one(&column, conventions, cell).map_err(|problem| problem.to_string());
        match (case.split_once(" => "), case.split_once(" !! ")) {
            (Some((cell, wanted)), _) => assert_eq!(convert(cell), Ok(Some(wanted.to_owned())), "{case}"),
            (_, Some((cell, words))) => assert_says(&convert(cell).expect_err(case), &[words]),
            _ => panic!("{case} is no case"),
        }
    }
}

#[track_caller]
fn check(kind: Kind, cases: &str) {
    check_under(&conventions(), kind, cases);
}

#[test]
fn numbers_are_read_in_their_usual_spellings() {
    check(
        NUMERIC,
        "1,250.00 => 1250.00
        1.250,00 => 1250.00
        1 250 => 1250
        1\u{202f}250,5 => 1250.5
        1'250.00 => 1250.00
        12,34,567.5 => 1234567.5
        1.234.567 => 1234567
        1.250 => 1.250
        0,250 => 0.250
        007.50 => 7.50
        .5 => 0.5
        5. => 5
        +5 => 5
        -0.0 => 0.0
        $5 => 5
        $.5 => 0.5
        -$5 => -5
        $-5 => -5
        ($5.10) => -5.10
        (12.50) => -12.50
        $ - => 0
        -  € => 0
        64.50- => -64.50
        \u{2212}12,5 € => -12.5
        CHF 5.– => 5
        5,- => 5
        Fr.5 => 5
        12 usd => 12
        1.5E+3 => 1500
        1,50e1 => 15.0
        1e-3 => 0.001
        0e5 => 0
        12345678901234567890.123 => 12345678901234567890.123
        1,250 !! --decimal
        1,2,3 !! not a number
        1,25.0 !! not a number
        12 34 !! not a number
        1.2.3 !! not a number
        2024-01-31 !! not a number
        --5 !! not a number
        (-5) !! not a number
        (5 !! not a number
        5 kg !! not a number
        $5€ !! not a number
        1e99999 !! not a number
        NaN !! not a number
        Infinity !! not a number
        - !! not a number
        15% !! percentage",
    );
}

#[test]
fn no_number_is_rounded_or_overflows() {
    let decimal = |precision, scale| Kind::Decimal { precision: Some(precision), scale: Some(scale) };
    check(
        decimal(6, 2),
        "1.500 => 1.50\n 2 => 2.00\n -0 => 0.00\n 9999.99 => 9999.99\n 0.05 => 0.05
        1.005 !! 2 decimals\n 10000 !! more than 9999.99\n -10000 !! less than -9999.99",
    );
    check(decimal(2, -3), "12000 => 12000\n 0 => 0\n 12500 !! multiple of 1000\n 100000 !! 99000");
    check(decimal(2, 4), "0.0099 => 0.0099\n 0 => 0.0000\n 0.01 !! 0.0099");
    check(
        Kind::Integer { min: -32768, max: 32767 },
        "2.0 => 2\n 01 => 1\n -32768 => -32768\n 32768 !! more than 32767\n -40000 !! less than -32768\n 2.5 !! whole",
    );
}

#[test]
fn whole_numbers_have_thousands_and_all_their_digits() {
    check(
        WHOLE,
        "1,250 => 1250\n 1.250 => 1250\n 1.5E+3 => 1500\n 1e+05 => 100000\n 4.006381333931E+12 => 4006381333931
        -9223372036854775808 => -9223372036854775808\n 9223372036854775808 !! more than
        4.00638E+12 !! dropped\n 1.23E+08 !! dropped",
    );
}

#[test]
fn floats_keep_their_digits_or_are_rejected() {
    check(
        Kind::Float { single: false },
        "0.10 => 0.1\n 0.10000000000000001 => 0.1\n 0.30000000000000004 => 0.30000000000000004\n -0 => 0
        1e15 => 1e+15\n 123456789012345 => 123456789012345\n 0.00001 => 1e-05\n 1e23 => 9.999999999999999e+22
        9007199254740993 !! round\n 0.12345678901234567891 !! round\n 1e400 !! round\n 1e-400 !! round",
    );
    check(
        Kind::Float { single: true },
        "0.1 => 0.1\n 0.10000000000000001 => 0.1\n 0.100000001 => 0.1\n 1234567 => 1.234567e+06
        16777217 !! round\n 0.123456789 !! round\n 1e39 !! round",
    );
}

#[test]
fn dates_are_read_in_their_usual_spellings() {
    let spellings = "2024-02-03|2024/2/3|2024.02.03|20240203|03.02.2024|3.2.24|3. 2. 2024|3 Feb 2024|03-Feb-24|03FEB2024|\
        February 3, 2024|Feb. 3rd 2024|Sat, 3 Feb 2024|3. Februar 2024|3 févr. 2024|3 de febrero de 2024|2024-Feb-03|\
        2024年2月3日|2024-02-03 00:00:00|2024-02-03T00:00:00.000Z|3 Feb 2024 12:00 AM";
    for spelling in spellings.split('|') {
        check(Kind::Date, &format!("{spelling} => 2024-02-03"));
    }
    check(
        Kind::Date,
        "12/31/24 => 2024-12-31\n 31-12-2024 => 2024-12-31\n 5/5/2024 => 2024-05-05\n infinity => infinity
        1.1.46 => 2046-01-01\n 1.1.47 => 1947-01-01
        03/04/2024 !! 3 April 2024 or March 4, 2024
        2023-02-29 !! calendar\n 12.31.2024 !! day comes first\n 13/13/2024 !! calendar\n 0000-01-01 !! calendar
        2010-11 !! a day, a month and a year\n Feb 2024 !! a day, a month and a year\n 45325 !! plain number
        2024-02-03 09:30 !! time of day\n 3 jui 2024 !! not a date\n today !! not a date\n -2024-02-03 !! not a date",
    );
}

#[test]
fn times_keep_their_precision() {
    check(
        Kind::Time { precision: 3 },
        "1:30:00 p. m. => 13:30:00\n 10:30:00:250AM => 10:30:00.25\n \
         9:30 => 09:30:00\n 9:30:15.250 => 09:30:15.25\n 12:05 am => 00:05:00\n 9 p.m. => 21:00:00\n 24:00 => 24:00:00
        9:30:15.2501 !! 3 decimals\n 25:00 !! not a time\n 9:60 !! not a time\n 13:00 PM !! not a time
        0930 !! not a time\n 09:30+02 !! zone",
    );
}

#[test]
fn a_time_without_a_zone_is_in_the_users() {
    let berlin = Conventions { timezone: chrono_tz::Europe::Berlin, ..conventions() };
    check_under(
        &berlin,
        Kind::Timestamp { precision: 6, zoned: true },
        "2024-07-01 12:00 => 2024-07-01 10:00:00+00
        2024-01-01 => 2023-12-31 23:00:00+00
        2024-07-01T10:00:00.500Z => 2024-07-01 10:00:00.5+00
        2024-07-01 15:30:00+0530 => 2024-07-01 10:00:00+00
        Mon, 1 Jul 2024 06:00:00 GMT-4 => 2024-07-01 10:00:00+00
        July 1, 2024 at 7:00 PM Asia/Tokyo => 2024-07-01 10:00:00+00
        20240701T100000Z => 2024-07-01 10:00:00+00
        2024-10-27 02:30 => 2024-10-27 01:30:00+00
        2024-03-31 02:30 !! skip
        2024-07-01 12:00 IST !! zone
        2024-07-01 12:00:00.1234567 !! 6 decimals
        0001-01-01 00:00+05 !! years",
    );
    check_under(
        &berlin,
        Kind::Timestamp { precision: 0, zoned: false },
        "2024-03-31 02:30 => 2024-03-31 02:30:00\n 2024-07-01T10:00Z => 2024-07-01 12:00:00
        2024-07-01 10:00:00.5 !! whole seconds",
    );
}

#[test]
fn words_are_read_in_any_case() {
    check(
        Kind::Boolean,
        "yes => t\n N => f\n TRUE => t\n 0 => f\n WAHR => t\n SÍ => t\n maybe !! yes or no\n 2 !! yes",
    );
    let labels = ["Tall", "petite", "aB", "Ab"].map(String::from).into();
    check(Kind::Enum { labels }, "tall => Tall\n aB => aB\n ab !! one of\n huge !! Tall, petite, aB or Ab");
    check(Kind::Uuid, "{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11} => a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11\n a0ee !! UUID");
    check(
        Kind::Json,
        &format!("{{\"a\": 1}} => {{\"a\": 1}}\n {{a !! JSON\n {}{} !! deep", "[".repeat(999), "]".repeat(999)),
    );
}

#[test]
fn lists_are_checked_item_by_item() {
    let of = |kind| Kind::Array(Box::new(kind));
    check(
        of(Kind::Text { max_chars: Some(4), padded: false }),
        r#"{a, b c ,"x,\"y", NULL,"null",""} => {a,"b c","x,\"y",NULL,"null",""}
        ["a", null, 1.50, " \\"] => {a,NULL,1.50," \\"}
        {} => {}
        {short,x} !! longer than 4
        a,b !! not a list
        {a,,b} !! not a list
        {a}b !! not a list
        ["\u0000"] !! not a list"#,
    );
    check(of(WHOLE), "[[1, 2], [3, 4.0]] => {{1,2},{3,4}}\n {1.250} !! whole\n {{{{{{{1}}}}}}} !! not a list");
    check(of(TEXT), "[\"\u{2000}a\"] => {\"\u{2000}a\"}");
    check(of(Kind::Json), r#"[[1], "a"] => {[1],"\"a\""}"#);
}

#[test]
fn text_is_trimmed_and_otherwise_stays_as_typed() {
    check(TEXT, "007 => 007\n NULL => NULL\n \u{200b}\u{a0}a  b\u{feff} => a  b\n a\0b !! NUL");
    check(Kind::Text { max_chars: Some(3), padded: false }, "äöü => äöü\n abcd !! longer than 3 characters (it has 4)");
    let code = Column::new("code", 0, Kind::Text { max_chars: Some(4), padded: true });
    assert_eq!(convert_one(&code, &conventions(), "äb"), Ok(Some("äb  ".into())));
    let with_nulls = Conventions { nulls: vec!["n/a".into()], ..conventions() };
    assert_eq!(convert_one(&code, &with_nulls, " n/a "), Ok(None));
}

#[test]
fn a_secret_is_neither_trimmed_nor_quoted() {
    let column =
        Column { secret: true, ..Column::new("password", 0, Kind::Text { max_chars: Some(6), padded: false }) };
    assert_eq!(convert_one(&column, &conventions(), " abc "), Ok(Some(" abc ".into())));
    let problem = convert_one(&column, &conventions(), "zebra-one").unwrap_err();
    assert_eq!(problem.to_string(), "password is longer than 6 characters");
}

#[test]
fn a_replacement_comes_before_everything_else() {
    let column = Column {
        replace: [("tbd".into(), "7".into()), ("?".into(), String::new())].into(),
        ..Column::new("n", 0, WHOLE)
    };
    assert_eq!(convert_one(&column, &conventions(), " tbd"), Ok(Some("7".into())));
    assert_eq!(convert_one(&column, &conventions(), "?"), Ok(None));
}
