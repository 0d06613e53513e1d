//! Columns for `--create`.

use rowlift_rows::infer::{self, Inferred};
use rowlift_rows::names::fold;

use crate::support::{conventions, open};

fn inferred(file: &str) -> Vec<Inferred> {
    infer::columns(&mut open(file, &["first"]), &conventions()).unwrap()
}

#[test]
fn a_type_is_chosen_only_if_no_cell_loses_by_it() {
    let cases = [
        ("boolean", "yes|No"),
        ("bigint", "1|0|-7|1,250,000|20240131"),
        ("numeric", "1|2.50|1.5E+3"),
        ("numeric", "99999999999999999999"),
        ("date", "2024-02-03|25/12/2024"),
        ("timestamp", "2024-02-03|2024-02-03 09:30"),
        ("timestamptz", "2024-02-03T09:30:00Z"),
        ("time", "09:30:00"),
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("text", "7|007"),
        ("text", "+4930123456"),
        ("text", "192.168.100.200"),
        ("text", "8E467"),
        ("text", "4.00638E+12|4006381333931"),
        ("numeric", "4.00638E+12|0.25"),
        ("text", "$5"),
        ("text", "1.5|1,5"),
        ("text", "1.2.24"),
        ("text", "13/01/2024|01/13/2024"),
        ("text", "2024-02-03T09:30:00Z|2024-02-03 09:30"),
        ("text", "F|T"),
        ("text", "NO|NO"),
        ("boolean", "NO|YES"),
        ("text", "20-11-12|30-10-05"),
        ("text", "24-01-15 09:30|23-12-31 10:00"),
        ("text", ""),
    ];
    for (wanted, cells) in cases {
        let rows: String = cells.split('|').map(|cell| format!("x\t{cell}\n")).collect();
        assert_eq!(inferred(&format!("first\tsecond\n{rows}"))[1].sql_type, wanted, "{cells}");
    }
    assert_eq!(inferred(r#"{"first": {"a": 1}}"#)[0].sql_type, "jsonb");
}

#[test]
fn a_key_with_separators_is_a_code() {
    for (cells, wanted) in
        [("1.100.200\n1.100.300", "text"), ("1000.1\n1000.10", "text"), ("7\n8", "bigint"), ("9.5\n10", "numeric")]
    {
        let mut key = inferred(&format!("first\n{cells}")).remove(0);
        key.use_as_key();
        assert_eq!(key.sql_type, wanted, "{cells}");
    }
}

#[test]
fn names_are_unique_and_match_their_headers_again() {
    let long = "How satisfied were you with the delivery of your most recent order from our shop";
    let headers = ["First", "Zip Code", "unitPrice (€)", "1960", "xmin", "#", "Größe", long, &format!("{long} again")];
    let names: Vec<_> =
        inferred(&(headers.join(",") + ",,first,First 2")).into_iter().map(|column| column.name).collect();
    assert_eq!(names[..7], ["first", "zip_code", "unit_price", "_1960", "xmin_", "#", "größe"]);
    assert!(names[7].starts_with("how_satisfied_were_you_") && names[7] != names[8]);
    assert_eq!(names[9..], ["first_3", "first_2"]);
    for (header, name) in headers.iter().zip(&names) {
        assert!(fold(header) == fold(name) && name.len() <= 63, "{name}");
    }
}
