//! Values that reach PostgreSQL in binary are the values that their text would have been.

use fastrand::Rng;

use super::site;
use crate::support::assert_contains;

const ROWS: usize = 400;
const COLUMNS: &str = "a int2, b int4, c int8, d numeric, e numeric(12,3), f bool, g date, h timestamp, i timestamptz,
    j uuid, l text, m varchar(9), n char(9), o jsonb, p whole";
const NAMES: &str = "k,a,b,c,d,e,f,g,h,i,j,l,m,n,o,p";

/// Zeros are common, as they decide how a number is grouped.
fn digits(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(1..=most)).map(|_| if rng.bool() { '0' } else { rng.digit(10) }).collect()
}

fn number(rng: &mut Rng, whole: usize, decimals: usize) -> String {
    let (sign, whole) = (if rng.bool() { "-" } else { "" }, digits(rng, whole));
    let whole = Some(whole.trim_start_matches('0')).filter(|rest| !rest.is_empty()).unwrap_or("0");
    if rng.u8(..4) == 0 { format!("{sign}{whole}") } else { format!("{sign}{whole}.{}", digits(rng, decimals)) }
}

fn day(rng: &mut Rng) -> String {
    let year = if rng.bool() { rng.u32(1999..=2000) } else { rng.u32(1000..=9999) };
    format!("{year}-{:02}-{:02}", rng.u8(1..=12), rng.u8(1..=28))
}

fn moment(rng: &mut Rng) -> String {
    let fraction = if rng.bool() { format!(".{}", digits(rng, 6)) } else { String::new() };
    format!("{} {:02}:{:02}:{:02}{fraction}", day(rng), rng.u8(..24), rng.u8(..60), rng.u8(..60))
}

fn text(rng: &mut Rng) -> String {
    let letters = (0..rng.usize(..8)).map(|_| rng.choice(['\\', 'N', 'D', '\t', '\n', '"', ' ', 'é', '語']).unwrap());
    format!("\"<{}>\"", String::from_iter(letters).replace('"', "\"\""))
}

fn file(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let row = |key: usize| {
        let cells = [
            rng.i16(..).to_string(),
            rng.i32(..).to_string(),
            rng.i64(..).to_string(),
            number(rng, 30, 30),
            number(rng, 9, 3),
            rng.bool().to_string(),
            day(rng),
            moment(rng),
            format!("{}+{:02}", moment(rng), rng.u8(..12)),
            uuid::Uuid::from_u128(rng.u128(..)).to_string(),
            text(rng),
            text(rng),
            text(rng),
            format!("\"{{\"\"a\\\\b\"\": [{}]}}\"", rng.i32(..)),
            rng.i32(..).to_string(),
        ];
        format!("{key},{}\n", cells.map(|cell| if rng.u8(..10) == 0 { String::new() } else { cell }).join(","))
    };
    format!("{NAMES}\n") + &String::from_iter((0..ROWS).map(row))
}

#[test]
fn created_and_updated_rows_equal_those_that_postgres_reads_from_the_same_text() {
    let site = site(&format!(
        "CREATE DOMAIN whole AS int; CREATE TABLE expected (k int, {COLUMNS});
         CREATE TABLE t (k int PRIMARY KEY, {COLUMNS}, sent_by text DEFAULT current_query())"
    ));
    for (seed, outcome) in [(1, "created"), (2, "updated")] {
        let file = file(seed);
        site.import(&file, "--decimal point --blank clear").counts(&format!("{outcome} {ROWS}"));
        site.sql(&format!("TRUNCATE expected; COPY expected FROM STDIN (FORMAT csv, HEADER);\n{file}\\.\n"));
        let all = |table| site.sql(&format!("SELECT {NAMES} FROM {table} ORDER BY k"));
        assert_eq!(all("t"), all("expected"));
    }
    site.gives("SELECT DISTINCT sent_by LIKE 'COPY % (FORMAT binary)%' FROM t", &["t"]);
}

#[test]
fn a_value_without_a_binary_form_goes_as_text() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, day date, at timestamptz, amount numeric)");
    let long = "7".repeat(1200);
    let file = |row: &str| format!("k,day,at,amount\n1,{row}\n2,2024-02-29,2024-02-29 10:00,0.5\n");
    let usual = "2|2024-02-29|2024-02-29 10:00:00+00|0.5";
    site.import(&file(&format!("infinity,-infinity,{long}")), "").counts("created 2");
    site.holds(&[&format!("1|infinity|-infinity|{long}"), usual]);
    site.import(&file(&format!("-infinity,infinity,-{long}")), "").counts("updated 1, unchanged 1");
    site.holds(&[&format!("1|-infinity|infinity|-{long}"), usual]);
}

#[test]
fn a_table_may_have_a_type_without_a_binary_form_that_the_file_leaves_out() {
    let site = site("CREATE EXTENSION isn; CREATE TABLE t (k int PRIMARY KEY, name text, code ean13)");
    site.import("k,name\n1,bolt\n", "").counts("created 1");
    site.holds(&["1|bolt|NULL"]);
}

#[test]
fn no_value_is_written_for_a_type_that_was_altered_as_the_import_began() {
    let site = site("CREATE TABLE t (k int PRIMARY KEY, quantity int)");
    site.write("rows.csv", "k,quantity\n1,5\n");
    let mut migration = site.session();
    migration.sql("BEGIN; ALTER TABLE t ALTER quantity TYPE real");
    let mut import = site.spawn("import rows.csv --into t");
    site.until_sql("SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 't'::regclass AND NOT granted)");
    migration.sql("COMMIT");
    assert_contains(import.wait().exited(1).stderr, "was altered");
    site.holds(&[]);
    site.done(&format!("resume {}", site.sql("SELECT id FROM rowlift.imports"))).counts("created 1");
    site.holds(&["1|5"]);
}
