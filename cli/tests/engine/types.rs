//! Column types: what is stored, what is refused, and that a stored value is recognised again.

use super::site;

const TYPES: &str = "CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE TYPE mood AS ENUM ('calm', 'so so');
    CREATE DOMAIN code AS varchar(3) CHECK (VALUE = upper(VALUE)); CREATE DOMAIN cents AS numeric(5,2);
    CREATE DOMAIN fees AS cents[]; CREATE TYPE offer AS (name text, fee numeric(4,1), day date);";

/// A type, a cell, how it is stored, and a cell that is refused.
const CELLS: &[(&str, &str, &str, &str)] = &[
    ("varchar(3)", "\u{200b} äöü\u{a0}", "äöü", "abcd"),
    ("text", "a\tb\\N\n\\D", "a\tb\\N\n\\D", "\0"),
    ("char(3)", "a", "a  ", "abcd"),
    ("citext", "MiXed", "MiXed", "\0"),
    ("name", "short", "short", "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"),
    ("int2", "-32768", "-32768", "32768"),
    ("numeric(4,2)", "-0.5", "-0.50", "99.999"),
    ("numeric(3)", "12.0", "12", "12.5"),
    ("numeric", "1.5E+3", "1500", "NaN"),
    ("real", "0.1", "0.1", "1e39"),
    ("float8", "1e-7", "1e-07", "1e999"),
    ("money", "12.5", "$12.50", "1.0051"),
    ("bool", "N", "f", "maybe"),
    ("date", "3 Feb 2024", "2024-02-03", "2024-02-03 10:00"),
    ("time(0)", "9:05", "09:05:00", "09:05:00.5"),
    ("timestamptz(1)", "2024-02-03 10:00:00.50+01", "2024-02-03 09:00:00.5+00", "2024-02-03 10:00:00.55"),
    ("timetz", "10:00+02", "10:00:00+02", "25:00"),
    ("interval(0)", "90 minutes", "01:30:00", "1.5 seconds"),
    ("bytea", "\\xC0FFEE", "\\xc0ffee", "\\xZ"),
    ("bit(3)", "101", "101", "1011"),
    ("varbit(3)", "10", "10", "1011"),
    ("json", "{\"a\" : 1}", "{\"a\" : 1}", "{a}"),
    ("jsonb", "{\"b\":1.0,\"a\":\"x\\ty\"}", "{\"a\": \"x\\ty\", \"b\": 1.0}", "\"\\u0000\""),
    ("cidr", "10.1/16", "10.1.0.0/16", "10.1.0.1/16"),
    ("xml", "<a/>", "<a/>", "<a>"),
    ("box", "(0,0),(1,1)", "(1,1),(0,0)", "(0,0)"),
    ("daterange", "[2024-01-01,2024-01-31]", "[2024-01-01,2024-02-01)", "[03/04/2024,05/06/2024)"),
    ("hstore", "a=>1", "\"a\"=>\"1\"", "a"),
    ("mood", "SO SO", "so so", "cross"),
    ("mood[]", "[\"Calm\", \"so so\"]", "{calm,\"so so\"}", "{cross}"),
    ("varchar(2)[]", "{ab,NULL}", "{ab,NULL}", "{abc}"),
    ("int[][]", "{{1,2},{3,4}}", "{{1,2},{3,4}}", "{{1},{2,3}}"),
    ("bit(2)[]", "{10}", "{10}", "{101}"),
    ("money[]", "{1.5}", "{$1.50}", "{1.0051}"),
    ("code", "ABC", "ABC", "abc"),
    ("code[]", "{AB}", "{AB}", "{ABCD}"),
    ("cents", "1.5", "1.50", "1.5051"),
    ("fees", "{1.5}", "{1.50}", "{1.5051}"),
    ("offer", "(x,1.5,)", "(x,1.5,)", "(x,1.5,soon)"),
];

#[test]
fn every_type_is_stored_exactly_or_refused_and_is_unchanged_the_second_time() {
    let each = |part: &dyn Fn(usize) -> String| (0..CELLS.len()).map(part).collect::<Vec<_>>().join(",");
    let site =
        site(&format!("{TYPES} CREATE TABLE t (k int PRIMARY KEY, {})", each(&|n| format!("c{n} {}", CELLS[n].0))));
    let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
    let good = |k: usize| format!("{k},{}\n", each(&|n| quoted(CELLS[n].1)));
    let bad = |at: usize| format!("{},{}\n", at + 10, each(&|n| if n == at { quoted(CELLS[n].3) } else { "".into() }));
    let file = format!("k,{}\n{}{}", each(&|n| format!("c{n}")), good(1), good(2))
        + &String::from_iter((0..CELLS.len()).map(bad));
    site.sql("INSERT INTO t (k) VALUES (2)");

    let import = site.foreseen(&file, "");
    let rejected = import.rejected();
    for (n, (name, .., cell)) in CELLS.iter().enumerate() {
        let is_told =
            rejected.iter().any(|(row, errors)| *row == n as u32 + 4 && errors.starts_with(&format!("c{n}: ")));
        assert!(is_told, "{name} took {cell}: {rejected:?}");
    }
    let stored = CELLS.iter().map(|cell| cell.2).collect::<Vec<_>>().join("|");
    site.holds(&[&format!("1|{stored}"), &format!("2|{stored}")]);
    site.import(&file, "").counts(&format!("unchanged 2, rejected {}", CELLS.len()));

    let cleared = format!("k,{}\n1,{}\n", each(&|n| format!("c{n}")), each(&|_| String::new()));
    site.import(&cleared, "--blank clear").counts("updated 1").undoes("restored 1");
    import.undoes("deleted 1, restored 1");
    site.holds(&[&format!("2{}", "|NULL".repeat(CELLS.len()))]);
}

#[test]
fn a_domains_default_not_null_and_check_count_as_the_columns() {
    let site = site(
        "CREATE DOMAIN rating AS int NOT NULL CHECK (VALUE <= 5); CREATE DOMAIN tier AS text DEFAULT 'basic';
         CREATE TABLE t (k int PRIMARY KEY, stars rating, tier tier)",
    );
    site.import("k\n1\n", "").fails("no column for stars");
    let import = site.foreseen("k,stars,tier\n1,5,\n2,6,\n3,,\n", "");
    import.rejects(&[(3, "\"6\" is not a valid rating, which must meet VALUE <= 5"), (4, "stars is required")]);
    site.holds(&["1|5|basic"]);
}

#[test]
fn timezone_applies_inside_a_range_too() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, stay tstzrange)");
    for counts in ["created 1", "unchanged 1"] {
        site.import("k,stay\n1,\"[2024-07-01 15:00,)\"\n", "--timezone Europe/Rome").counts(counts);
    }
    site.holds(&["1|[\"2024-07-01 13:00:00+00\",)"]);
}

#[test]
fn the_databases_own_settings_change_nothing_but_its_defaults() {
    let site = site(
        "CREATE TABLE t (at timestamptz PRIMARY KEY, x float8, raw bytea, span interval, zone text DEFAULT current_setting('timezone'))",
    );
    for setting in [
        "timezone = 'America/Lima'",
        "datestyle = German",
        "extra_float_digits = -3",
        "bytea_output = escape",
        "intervalstyle = iso_8601",
    ] {
        site.sql(&format!("ALTER DATABASE {} SET {setting}", site.database));
    }
    let file = "at,x,raw,span\n2024-03-04 10:00,0.30000000000000004,\\x00ff,1 day\n";
    let import = site.import(file, "").counts("created 1");
    site.import(file, "").counts("unchanged 1");
    site.gives("SELECT at, zone FROM t", &["04.03.2024 05:00:00 -05|America/Lima"]);
    import.undoes("deleted 1");
}

#[test]
fn a_field_of_a_composite_type_is_not_rounded() {
    let site = site(
        "CREATE TYPE reading AS (low numeric(5,2), high numeric(5,2), at timestamptz(1), note text);
         CREATE TABLE t (k int PRIMARY KEY, one reading, many reading[])",
    );
    let file = "k;one;many
        1;(1.5,-2.250,2024-03-04 10:00:00.5+02,v1.23456);{\"(0.10,,,1.23456)\"}
        2;(1.5,2.255,,);
        3;(,,2024-03-04 10:00:00.25,);
        4;;{\"(1,2,,)\",\"(.001,2,,)\"}";
    let import = site.foreseen(file, "--delimiter ';'").counts("created 1, rejected 3");
    import.rejects(&[(3, "too precise"), (4, "too precise"), (5, "too precise")]);
    site.gives("SELECT (one).high FROM t", &["-2.25"]);
}

#[test]
fn a_dotted_date_with_its_month_first_is_told_that_the_day_comes_first() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, day date, at timestamp)");
    let file = "k,day,at\n1,03.04.2024,\n2,12.31.2024,\n3,,12.31.24 10:00\n4,13.31.2024,\n";
    let advice = "with dots the day comes first; swap the day and the month";
    site.import(file, "--date-order mdy").rejects(&[(3, advice), (4, advice), (5, "that the calendar has")]);
    site.holds(&["1|2024-04-03|NULL"]);
}

#[test]
fn a_date_in_a_range_is_not_guessed_at() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, stay daterange, host inet)");
    let file = "k;stay;host\n1;(01-02-24,03/04/24];\n2;[2024-02-01,2024-04-03);10.1.2.3\n";
    site.import(file, "--date-order dmy").counts("created 1, rejected 1").rejects(&[(2, "written as 2024-12-31")]);
}
