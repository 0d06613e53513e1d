//! Each limit is refused by name.

use std::io::Write;

use rowlift_rows::source::{MAX_COLUMNS, MAX_ROW_BYTES, ReadOptions, Record};

use crate::support::{assert_says, gzip, ods, ods_row, open, open_with, raw_xlsx, records, refusal, table};

fn refused(file: impl AsRef<[u8]>) -> String {
    refusal(file, &ReadOptions::default())
}

#[test]
fn a_file_is_limited_also_when_unpacked() {
    let options = ReadOptions { max_bytes: 1 << 20, ..ReadOptions::default() };
    let text = format!("k\n{}", "\n".repeat(2 << 20));
    let repeated = ods_row(&["x".repeat(1000)])
        .replace("<table:table-row>", r#"<table:table-row table:number-rows-repeated="9999">"#);
    for file in [gzip(&text), raw_xlsx(&text), ods(&repeated), text.into_bytes()] {
        assert_says(&refusal(file, &options), &["1 MiB", "file_size"]);
    }
}

#[test]
fn a_gzip_file_without_end_is_refused_long_before_its_rows_reach_the_limit() {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    packer.write_all(format!("{}\n", "x".repeat((1 << 20) - 1)).as_bytes()).unwrap();
    let (row, options) = (packer.finish().unwrap(), ReadOptions { max_bytes: 60 << 20, ..ReadOptions::default() });
    let read = |rows: usize| {
        let mut source = open_with([gzip("k\n"), row.repeat(rows)].concat(), &options, &["k"]).unwrap();
        (0..).take_while(|_| source.read(&mut Record::default()).unwrap_or(false)).count()
    };
    assert_eq!(read(25), 25);
    assert!(read(99) < 25);
}

#[test]
fn a_workbook_that_packs_too_well_is_refused() {
    assert_says(&refused(raw_xlsx(&"<row/>".repeat(9 << 20))), &["200 times"]);
}

#[test]
fn a_row_of_endless_cells_is_rejected_whole() {
    let row = format!("{}x", ",".repeat(99_999));
    let found = records(&mut open(format!("k,v\n{row}"), &["k", "v"]));
    assert!(found[0].fault().is_some() && found[0].len() < 30_000);
    assert_eq!(found[0].texts().collect::<Vec<_>>().join(","), row);
}

#[test]
fn a_row_is_limited() {
    let cell = "x".repeat(MAX_ROW_BYTES + (1 << 20));
    assert_says(&refused(format!("k,v\n\na,\"{cell}")), &["line 3", "16 MiB"]);
    assert_says(&refused(format!("{{\"k\": \"{cell}\"}}")), &["16 MiB"]);
    assert_says(&refused(raw_xlsx(&format!("<row><c t=\"str\"><v>{cell}</v></c></row>"))), &["16 MiB"]);
}

#[test]
fn a_stray_quote_in_a_large_file_is_not_taken_for_a_large_row() {
    let rows = format!("b,{}\n", "x".repeat(1 << 16)).repeat(300);
    let found = records(&mut open(format!("k,v\na,\"open\n{rows}"), &["k", "v"]));
    assert_eq!((found.len(), found.iter().filter(|record| record.fault().is_some()).count()), (301, 1));
}

#[test]
fn only_columns_that_hold_something_are_limited() {
    let names = |count| (0..count).map(|n| format!("c{n}")).collect::<Vec<_>>();
    assert_eq!(open(names(MAX_COLUMNS).join(",") + &",".repeat(14_000), &[]).headers().len(), 16_000);
    assert_says(&refused(names(MAX_COLUMNS + 1).join(",")), &["2,000 columns"]);
    let objects: String = names(MAX_COLUMNS + 1).iter().map(|name| format!("{{\"{name}\": 1}}\n")).collect();
    assert_says(&refused(objects), &["2,000 columns"]);
}

#[test]
fn claimed_empty_rows_cost_nothing() {
    let rows =
        r#"<row><c t="str"><v>k</v></c></row><row r="1048576"><c r="A1048576"><v>1</v></c><c r="XFD1048576"/></row>"#;
    assert_eq!(table(open(raw_xlsx(rows), &[])), ["k", "1048576:1"]);
    let empty = r#"<table:table-row table:number-rows-repeated="1048574">
        <table:table-cell table:number-columns-repeated="16384"/></table:table-row>"#;
    assert_eq!(table(open(ods(&(ods_row(&["k"]) + empty + &ods_row(&["1"]))), &[])), ["k", "1048576:1"]);
}
