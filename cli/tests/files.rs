//! Files as people save them, from the command line into real tables. The readers' own tests are in `rows/`.

use std::fmt::Write;

use fastrand::Rng;
use rowlift_rows::{
    convert::{Column, Conventions, DecimalMark, convert_one},
    kind::Kind,
};

use crate::support::{Site, assert_contains, counts, id};

const STOCK: [(&str, &[u8]); 3] = [
    ("xlsx", include_bytes!("../../rows/tests/suite/fixtures/stock.xlsx")),
    ("xls", include_bytes!("../../rows/tests/suite/fixtures/stock.xls")),
    ("ods", include_bytes!("../../rows/tests/suite/fixtures/stock.ods")),
];

#[track_caller]
fn error_of(site: &Site, line: &str) -> String {
    site.json(line, 1)["error"].as_str().expect("a failed import says why").to_owned()
}

#[test]
fn a_messy_file_gives_the_result_of_a_clean_one() {
    let site = Site::new();
    site.sql("CREATE TABLE t (city text PRIMARY KEY, amount numeric(8,2), day date, open boolean)");
    site.write("clean.csv", "city,amount,day,open\nBesançon,1250.00,2024-04-03,true\nKöln,-2.50,2024-12-25,false\n");
    site.json("import clean.csv --into t", 0);

    let utf16 = "\u{feff}city\tamount\tday\topen\rBesançon\t\"$1,250\"\t4/3/24\tY\rKöln\t(2.5)\t12/25/24\tN";
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [&[u8]; 3] = [
        b"Bericht, April\r\n\r\nCity;Amount;Day;Open;\r\nBesan\xe7on;1.250;03.04.2024;ja;\r\nK\xf6ln;2,50- \x80;25.12.24;nein;",
        &utf16,
        r#"[{"city": "Besançon", "amount": 1250, "open": true}, {"day": "25 Dec 2024", "city": "Köln"}]"#.as_bytes(),
    ];
    for file in files {
        site.write("saved.dat", file);
        assert_eq!(counts(&site.json("import saved.dat --into t", 0)), "total 2, unchanged 2");
    }
    site.write("saved.dat", files[0]);
    let read_as = &site.json("import saved.dat --into t", 0)["read_as"];
    assert_eq!((&read_as["delimiter"], &read_as["encoding"]), (&";".into(), &"windows-1252".into()));
    assert_eq!(read_as["header_row"], 3);
}

#[test]
fn each_kind_of_workbook_gives_the_same_table() {
    let site = Site::new();
    site.sql(
        "CREATE TABLE t (zip text PRIMARY KEY, barcode bigint, sum numeric, day date, seen timestamp, opens interval)",
    );
    for (format, file) in STOCK {
        site.write("stock", file);
        let summary = site.json("import stock --into t", 3);
        assert_eq!((&summary["read_as"]["format"], &summary["read_as"]["sheet"]), (&format.into(), &"Stock".into()));
        assert_eq!(
            site.sql("DELETE FROM t RETURNING *"),
            "00501|4006381333931|0.3|2024-02-03|2024-02-03 11:30:00.25|09:30:00"
        );
        assert_contains(site.output(&format!("rejects {}", id(&summary)), 0), "6,6,\"sum: \"\"#DIV/0!\"\" is an error");
    }
    assert_contains(error_of(&site, "import stock --into t --sheet Stok"), "Blank, Stock or Other");
    assert_contains(
        error_of(&site, "import stock --into t --sheet Other"),
        "\"k\" on the sheet \"Other\"; if the table is elsewhere",
    );
}

#[test]
fn two_readings_stop_the_import_until_an_option_decides() {
    let site = Site::new();
    site.sql("CREATE TABLE t (k text PRIMARY KEY, amount numeric, at timestamptz)");
    site.write("t.csv", "k;amount;at\na;1.250;03/04/2024 12:00\nb;n/a;n/a\n");
    assert_contains(error_of(&site, "import t.csv --into t"), "--decimal");
    assert_contains(error_of(&site, "import t.csv --into t --decimal comma"), "3 April 2024 or March 4, 2024");
    assert_eq!(site.number("SELECT count(*) FROM t"), 0);
    site.json("import t.csv --into t --decimal comma --date-order dmy --timezone Europe/Berlin --null n/a", 0);
    assert_eq!(
        site.sql("SELECT amount, at AT TIME ZONE 'UTC' FROM t WHERE at IS NOT NULL"),
        "1250|2024-04-03 10:00:00"
    );
}

#[test]
fn the_last_row_can_settle_all_the_others() {
    let site = Site::new();
    site.sql("CREATE TABLE t (k integer PRIMARY KEY, amount numeric, day date)");
    let rows = (1..3000).fold(String::new(), |rows, k| rows + &format!("{k}\t1.250\t03/04/2024\n"));
    site.write("t.tsv", format!("k\tamount\tday\n{rows}0\t2,5\t12/25/2024\n"));
    site.json("import t.tsv --into t", 0);
    assert_eq!(site.sql("SELECT amount, day, count(*) FROM t WHERE k > 0 GROUP BY 1, 2"), "1250|2024-03-04|2999");
}

#[test]
fn a_created_table_loses_nothing_and_takes_the_same_file_again() {
    let site = Site::new();
    site.write("t.csv", "Zip Code;Größe (m²);1960;#;Seen\n01234;1.250,5;7;+4930123;2024-02-03T10:00Z\n99501;2;8;x;\n");
    assert_eq!(counts(&site.json("import t.csv --into towns --create --key zip_code", 0)), "total 2, created 2");
    assert_eq!(
        site.sql("SELECT zip_code, größe_m2 * 2, _1960 + 1, \"#\", pg_typeof(seen) FROM towns ORDER BY 1 LIMIT 1"),
        "01234|2501.0|8|+4930123|timestamp with time zone"
    );
    let again = site.json("import t.csv --into towns", 0);
    assert_eq!((counts(&again).as_str(), &again["ignored_columns"]), ("total 2, unchanged 2", &serde_json::json!([])));
}

#[test]
fn a_create_that_fails_leaves_no_table_in_the_way_of_its_own_advice() {
    let site = Site::new();
    site.write("t.csv", "Day,Amount\n03/04/2024,5\n05/06/2024,6\n");
    for (options, cause) in
        [("", "--date-order"), ("--map Price=x", "does not have"), ("--map Day=amount", "two columns")]
    {
        assert_contains(error_of(&site, &format!("import t.csv --into t --create {options}")), cause);
    }
    site.write("wide.csv", Vec::from_iter((0..1700).map(|n| format!("c{n}"))).join(","));
    assert!(error_of(&site, "import wide.csv --into t --create").starts_with("cannot create the table"));
    site.json("import t.csv --into t --create --date-order dmy", 0);
    assert_eq!(site.sql("SELECT min(day), sum(amount) FROM t"), "2024-04-03|11");
}

#[test]
fn a_file_without_a_header_keeps_its_first_row() {
    let site = Site::new();
    site.sql("CREATE TABLE t (day date, amount numeric CHECK (amount < 0))");
    site.write("t.csv", "01/15/2024,5.00,Ann\n01/16/2024,-6.00,Bo\n");
    let import = "import t.csv --into t --mode append --map '#1=day' --map '#2=amount'";
    for line in [import, "import t.csv --into made --create"] {
        assert_contains(error_of(&site, line), "--header-row 0");
    }
    site.json(&format!("{import} --header-row 0 --rejects bad.csv"), 3);
    site.write("bad.csv", site.read("bad.csv").replace(",5.00,", ",-5.00,"));
    site.json("import bad.csv --into t", 0);
    assert_eq!(site.sql("SELECT min(day), sum(amount) FROM t"), "2024-01-15|-11.00");
    site.json("import t.csv --into made --create --header-row 0", 0);
    assert_eq!(site.sql("SELECT min(column_1), min(column_3) FROM made"), "2024-01-15|Ann");
}

#[test]
fn a_rejects_file_changes_no_value_on_its_way_back() {
    let site = Site::new();
    site.sql("CREATE TABLE t (k int PRIMARY KEY, n numeric, code bigint, v jsonb)");
    let again = |file: &str, mend: fn(String) -> String, status| {
        site.write("t.txt", file);
        site.write("bad.csv", mend(site.output(&format!("rejects {}", id(&site.json("import t.txt --into t", 3))), 0)));
        counts(&site.json("import bad.csv --into t", status))
    };
    let strings = r#"[{"k": 1, "n": "x", "v": "123"}, {"k": 2, "n": "x", "v": "hello"}]"#;
    assert_eq!(again(strings, |file| file.replace(",x,", ",1,"), 0), "total 2, created 2");
    assert_eq!(site.sql("SELECT jsonb_agg(v ORDER BY k) FROM t"), r#"["123", "hello"]"#);
    assert_eq!(again("k,n\n3,$5\n4,$6\n5,€7\n", |file| file, 3), "total 1, rejected 1");
    let with_semicolons = |file: String| file.replace(',', ";").replace(";tbd", ";1,250");
    let held = r#"[{"k": 6, "n": 1.5}, {"k": 7, "n": "tbd"}]"#;
    assert_eq!(again(held, with_semicolons, 3), "total 1, rejected 1");
    assert_eq!(site.sql("SELECT string_agg(k::text, '' ORDER BY k) FROM t"), "12346");
}

#[test]
fn rejects_files_can_be_joined_only_if_their_imports_had_the_same_options() {
    let site = Site::new();
    site.sql("CREATE TABLE t (shop int, k int, n int, PRIMARY KEY (shop, k))");
    let rejects = |k: u8, shop: u8| {
        site.write("t.csv", format!("k,n\n{k},x\n"));
        let import = id(&site.json(&format!("import t.csv --into t --set shop={shop}"), 3));
        site.output(&format!("rejects {import}"), 0).replace(",x", ",5")
    };
    let joined = |shop| site.write("both.csv", rejects(1, 1) + rejects(2, shop).split_once('\n').unwrap().1);
    joined(2);
    assert_contains(error_of(&site, "import both.csv --into t"), "which had other options");
    joined(1);
    site.json("import both.csv --into public.t", 0);
    assert_eq!(site.sql("SELECT * FROM t ORDER BY k"), "1|1|5\n1|2|5");
}

#[test]
fn a_near_miss_is_suggested_and_not_assumed() {
    let site = Site::new();
    site.sql("CREATE TABLE t (sku text PRIMARY KEY, quantity integer NOT NULL)");
    site.write("t.csv", "sku,Qty\na,1\n");
    assert_contains(error_of(&site, "import t.csv --into t"), "--map 'Qty=quantity'");
}

fn digits(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(1..=most)).map(|_| rng.digit(10)).collect()
}

fn random_number(rng: &mut Rng) -> String {
    let sign = if rng.bool() { "-" } else { "" };
    match rng.u8(..7) {
        0 => format!("{sign}{}", digits(rng, 20)),
        1 => format!("{sign}{}.{}", digits(rng, 6), digits(rng, 5)),
        2 => format!("{sign}{}.{}e{}", digits(rng, 2), digits(rng, 3), rng.i32(-45..45)),
        3 => format!("{sign}{}e{}", digits(rng, 3), rng.i32(0..25)),
        4 => format!("{:e}", f32::from_bits(rng.u32(..0x7f80_0000))),
        5 => format!("{}", rng.f32() * 1e9),
        _ => format!("{:.16e}", f64::from_bits(rng.u64(1..0x7ff0 << 48))),
    }
}

fn random_time(rng: &mut Rng) -> String {
    format!("{}:{:02}:{:02}.{}", rng.u8(..24), rng.u8(..60), rng.u8(..60), digits(rng, 6))
}

fn random_moment(rng: &mut Rng) -> String {
    // Most days are in the weeks when the clocks change.
    let (month, zone) = (rng.choice([3, 10, 7]).unwrap(), rng.choice(["", "", "Z", "+05:30", "-08"]).unwrap());
    format!("{}-{month}-{} {}{zone}", rng.u32(1980..2036), rng.u8(24..32), random_time(rng))
}

/// The importer takes equal bytes for an unchanged value, so its text must be exactly PostgreSQL's.
#[test]
fn canonical_text_is_what_postgresql_prints_for_the_same_cell() {
    let site = Site::new();
    let decimal = |precision, scale| Kind::Decimal { precision, scale };
    let list = |rng: &mut Rng| format!("{{ {}, NULL,\"{}\"}}", random_time(rng), random_time(rng));
    type Cells = fn(&mut Rng) -> String;
    let types: [(&str, Kind, Cells); 9] = [
        ("numeric", decimal(None, None), random_number),
        ("numeric(12,5)", decimal(Some(12), Some(5)), random_number),
        ("bigint", Kind::Integer { min: i64::MIN, max: i64::MAX }, |rng| digits(rng, 20)),
        ("real", Kind::Float { single: true }, random_number),
        ("double precision", Kind::Float { single: false }, random_number),
        ("time(4)", Kind::Time { precision: 4 }, random_time),
        ("timestamptz", Kind::Timestamp { precision: 6, zoned: true }, random_moment),
        ("char(6)", Kind::Text { max_chars: Some(6), padded: true }, |rng| digits(rng, 7)),
        ("time[]", Kind::Array(Box::new(Kind::Time { precision: 6 })), list),
    ];
    let conventions = Conventions {
        decimal: Some(DecimalMark::Point),
        timezone: chrono_tz::Europe::Berlin,
        ..Conventions::on(chrono::NaiveDate::MAX)
    };
    let rng = &mut Rng::with_seed(4);
    for (sql_type, kind, random) in types {
        let column = Column::new("c", 0, kind);
        let (mut pairs, mut converted) = (String::new(), 0);
        for cell in (0..3000).map(|_| random(rng)) {
            // PostgreSQL keeps the sign of a float's zero, and rowlift sends none.
            if let Some(ours) = convert_one(&column, &conventions, &cell).ok().flatten().filter(|ours| ours != "0") {
                writeln!(pairs, "{cell}\t{ours}").unwrap();
                converted += 1;
            }
        }
        assert!(converted > 300, "{sql_type}: only {converted} cells were converted");
        let differences = site.sql(&format!(
            "SET timezone = 'Europe/Berlin';
            CREATE TEMPORARY TABLE pairs (theirs {sql_type}, ours text);
            COPY pairs FROM STDIN;\n{pairs}\\.
            SET timezone = 'UTC';
            SELECT * FROM pairs WHERE format('%s', theirs) <> ours LIMIT 9"
        ));
        assert_eq!(differences, "", "{sql_type}");
    }
}
