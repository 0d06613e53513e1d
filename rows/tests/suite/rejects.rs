//! The rejects file, and its way back in.

use std::collections::BTreeMap;

use rowlift_rows::convert::{Column, Converter};
use rowlift_rows::problem::{Problem, Reject};
use rowlift_rows::rejects_file::{Writer, cells_of, guard};
use rowlift_rows::source::{ReadOptions, Source};

use crate::support::{
    NUMERIC, TEXT, WHOLE, columns, conventions, convert, open, open_with, raw_xlsx, records, table, values, xlsx,
};

/// The rejects file that would hold every row of the source.
fn reject_all(mut source: Source) -> Vec<u8> {
    let mut converter = Converter::new(columns(&[TEXT]), conventions(), source.read_as()).unwrap();
    let mut writer = Writer::new(Vec::new(), "the-id", source.headers(), [(1, "v".into())].into()).unwrap();
    for record in records(&mut source) {
        let problem = converter.row_problem(&record).or_else(|| converter.cell(0, &record).err());
        let problems = vec![problem.unwrap_or_else(|| Problem::of_column("=k", "wrong"))];
        writer
            .write(
                &Reject { row: record.row, line: record.line, problems },
                &cells_of(&record, &BTreeMap::new(), &[].into()),
            )
            .unwrap();
    }
    writer.finish().unwrap()
}

/// As a spreadsheet holds the file: every row as wide as the widest.
fn grid(file: &[u8]) -> Vec<Vec<String>> {
    let rows = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(file).into_deserialize();
    let mut rows: Vec<Vec<String>> = rows.map(Result::unwrap).collect();
    let width = rows.iter().map(Vec::len).max().unwrap();
    rows.iter_mut().for_each(|row| row.resize(width, String::new()));
    rows
}

fn with_semicolons(rows: &[Vec<String>]) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(b';').from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    writer.into_inner().unwrap()
}

#[test]
fn formulas_are_guarded_in_cells_headers_and_errors() {
    let file = String::from_utf8(reject_all(open("k,@v\n-5,=1+2", &["k"]))).unwrap();
    assert_eq!(
        file,
        "\u{feff}import_row,import_line,import_errors,import_id,k,'@v\n2,2,'=k is wrong,the-id,-5,'=1+2\n"
    );
    assert_eq!(["+1", "-1+1", " =x", "\tx", "'=x", "'x"].map(guard), ["'+1", "'-1+1", "' =x", "'\tx", "''=x", "'x"]);
}

#[test]
fn it_comes_back_as_it_was_whatever_saved_it_and_whatever_the_options() {
    let original = "=k,v\n=1+2,\"a \"\"b\"\"\"\n'=x,'-5\n'quoted,-\n";
    let file = reject_all(open(original, &[]));
    let presets = ReadOptions {
        delimiter: Some('\t'),
        header_row: Some(3),
        sheet: Some("Ledger".into()),
        strip_quotes: true,
        ..ReadOptions::default()
    };
    for saved in [with_semicolons(&grid(&file)), xlsx(&grid(&file)), file] {
        let source = open_with(saved, &presets, &[]).unwrap();
        assert_eq!(source.rejects_of(), Some("the-id"));
        assert_eq!(table(source), table(open(original, &[])));
    }
    assert_eq!(open("import_id,import_line,k\n1,2,3", &[]).rejects_of(), None);
}

#[test]
fn an_unmended_row_is_rejected_again() {
    let with_error = raw_xlsx(r#"<row><c t="str"><v>k</v></c></row><row><c t="e"><v>#N/A</v></c></row>"#);
    let bad_byte = ["k,city\nM".as_bytes(), b"\xfcller,", "Köln Straße".as_bytes()].concat();
    let others = [&b"k,city\nLee, Bo,Rome"[..], b"{\"k\": broken\n{\"k\": 1}", b"k,city\n\"open,Rome"];
    for original in others.into_iter().chain([&with_error[..], &bad_byte]) {
        let file = reject_all(open(original, &["k", "city"]));
        for saved in [with_semicolons(&grid(&file)), xlsx(&grid(&file)), file] {
            assert_eq!(values(open(saved, &[]), &[TEXT])[0], "!");
        }
    }
}

#[test]
fn a_row_of_a_second_table_stays_rejected_without_its_header() {
    let file = String::from_utf8(reject_all(open("k,city\ncity,k\nRome,a", &["k"]))).unwrap();
    let without_header = Vec::from_iter(file.lines().filter(|line| !line.ends_with("city,k"))).join("\n");
    assert_eq!(values(open(without_header, &[]), &[TEXT]), ["!"]);
}

#[test]
fn numbers_that_the_file_held_as_numbers_keep_their_meaning() {
    let file = "{\"a\": 1.125, \"b\": 1.125}\n{\"a\": \"2,5\", \"b\": 1}";
    let kinds = [NUMERIC, WHOLE];
    let first = convert(open(file, &[]), columns(&kinds), conventions(), 0).unwrap();
    let readings: BTreeMap<_, _> = first.converter.readings().into_values().enumerate().collect();
    let cells = cells_of(&records(&mut open(file, &[]))[0], &readings, &[].into());
    let again = columns(&kinds).into_iter().map(|column| Column { reading: readings[&column.position], ..column });
    let second = convert(open(format!("a;b\n{}", cells.join(";")), &[]), again.collect(), conventions(), 0).unwrap();
    assert_eq!([&first.rows[0], &second.rows[0]], ["1.125|!", "1.125|!"]);
}

#[test]
fn a_code_comes_back_from_what_a_spreadsheet_makes_of_it_but_not_from_an_edit() {
    for (code, saved, read) in [
        ("00501", "501", "00501"),
        ("1E5", "1.00E+05", "1E5"),
        ("1.10", "1,1", "1.10"),
        ("4006381333931", "4,00638E+12", "4006381333931"),
        ("12345678901234567890", "12345678901234500000", "12345678901234567890"),
        ("00501", "502", "502"),
        ("00501", "0501", "0501"),
        ("012345678901234", "12345678901235", "12345678901235"),
        ("1234567890123456", "1234567890123457", "1234567890123457"),
    ] {
        let mut rows = grid(&reject_all(open(format!("k,v,n\na,{code},{code}"), &["k"])));
        rows[1][5..].fill(saved.into());
        assert_eq!(table(open(with_semicolons(&rows), &[]))[1], format!("2:a|{read}|{saved}"));
    }
    assert_eq!(grid(&reject_all(open("k,v\na,501", &["k"])))[1][2], "'=k is wrong");
}

#[test]
fn a_code_that_is_at_fault_gets_no_note() {
    let mut file = Writer::new(Vec::new(), "the-id", &["a".into(), "b".into()], [(1, "b".into())].into()).unwrap();
    let reject = Reject { row: 2, line: 2, problems: vec![Problem::of_column("a, b", "not in p")] };
    file.write(&reject, &["x".into(), "00501".into()]).unwrap();
    assert_eq!(grid(&file.finish().unwrap())[1][2], "a, b is not in p");
}
