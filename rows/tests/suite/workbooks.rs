//! xlsx, xls and ods.

use rowlift_rows::kind::Kind;
use rowlift_rows::source::ReadOptions;
use rust_xlsxwriter::{Format, Formula, Workbook};

use crate::support::{
    NUMERIC, TEXT, WHOLE, assert_says, gzip, ods, ods_row, open, open_with, raw_xlsx, refusal, table, values,
};

/// One workbook as LibreOffice saves it in each format. `fixtures/README.md` says what is in it.
const SAVED: [&[u8]; 3] =
    [include_bytes!("fixtures/stock.xlsx"), include_bytes!("fixtures/stock.xls"), include_bytes!("fixtures/stock.ods")];

#[test]
fn a_cell_means_what_the_spreadsheet_shows() {
    let wanted = [
        "Zip|Barcode|Sum|Day|Seen|Opens|Active|Note",
        "4:00501|4006381333931|0.3|2024-02-03|2024-02-03 11:30:00.250|09:30:00|TRUE|a  & b\nc",
        "6:99501|7|#DIV/0!|1999-12-31|2024-02-04|36:00:00|FALSE|",
    ];
    for file in SAVED {
        let source = open(gzip(file), &[]);
        assert_eq!(source.sheets(), ["Blank", "Stock", "Other"]);
        assert_eq!(source.read_as().sheet.as_deref(), Some("Stock"));
        assert_eq!(table(source), wanted, "{}", open(file, &[]).read_as().format);
        assert_eq!(values(open(file, &[]), &[WHOLE, TEXT]), ["501|4006381333931", "99501|7"]);
        assert_eq!(values(open(file, &[]), &[TEXT, TEXT, TEXT])[1], "99501|7|!");
    }
}

#[test]
fn a_sheet_is_chosen_by_name() {
    let sheet = |name: &str| ReadOptions { sheet: Some(name.into()), ..ReadOptions::default() };
    for file in SAVED {
        assert_eq!(table(open_with(file, &sheet("other"), &[]).unwrap()), ["k", "2:1"]);
        assert_says(&refusal(file, &sheet("Stok")), &["Stok", "--sheet", "Blank, Stock or Other"]);
        assert_says(&refusal(file, &sheet("Blank")), &["Blank", "empty"]);
    }
}

#[test]
fn a_workbook_cut_short_is_refused() {
    for file in SAVED {
        assert_says(&refusal(&file[..file.len() / 2], &ReadOptions::default()), &["damaged"]);
    }
}

#[test]
fn numbers_need_no_decimal_mark_but_may_have_lost_digits() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, ["n", "id", "day"]).unwrap();
    sheet.write_row(1, 0, [1.125, 1_234_567_890_123_456_789.0, 45325.0]).unwrap();
    sheet.write(2, 0, "1.125").unwrap().write(2, 1, 1e18).unwrap();
    sheet.write_with_format(2, 2, -1, &Format::new().set_num_format("yyyy-mm-dd")).unwrap();
    sheet.write(3, 0, "2,5").unwrap().write(3, 5, "a note beside the table").unwrap();
    let rows = values(open(book.save_to_buffer().unwrap(), &["n", "id"]), &[NUMERIC, WHOLE, Kind::Date]);
    assert_eq!(rows, ["1.125|!|!", "1125|1000000000000000000|!", "2.5||"]);
}

#[test]
fn a_formula_without_a_result_is_no_blank() {
    let rows = r#"<row><c t="str"><v>a</v></c><c t="str"><v>b</v></c></row>
        <row><c><v>1</v></c><c><f>A2</f><v/></c></row><row><c><v>2</v></c><c t="str"><f>""</f><v></v></c></row>"#;
    assert_eq!(values(open(raw_xlsx(rows), &[]), &[TEXT, TEXT]), ["1|!", "2|"]);
    let formula = r#"<table:table-row><table:table-cell table:formula="of:=1"/></table:table-row>"#;
    assert_eq!(values(open(ods(&(ods_row(&["a"]) + formula)), &[]), &[TEXT]), ["!"]);
}

#[test]
fn nor_is_it_the_zero_that_a_library_saves_in_its_place() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet().write(0, 0, "n").unwrap().write(1, 0, 0).unwrap();
    sheet.write_formula(2, 0, "=1+2").unwrap().write_formula(3, 0, Formula::new("=1+2").set_result("3")).unwrap();
    assert_eq!(values(open(book.save_to_buffer().unwrap(), &[]), &[WHOLE]), ["0", "!", "3"]);
    let calculated = r#"<row><c t="str"><v>n</v></c></row><row><c><f>1-1</f><v>0</v></c></row>"#;
    assert_eq!(values(open(raw_xlsx(calculated), &[]), &[WHOLE]), ["0"]);
    let error = r#"<table:table-row><table:table-cell table:formula="of:=1/0" office:value="0">
        <text:p>#DIV/0!</text:p></table:table-cell></table:table-row>"#;
    assert_eq!(values(open(ods(&(ods_row(&["n"]) + error)), &[]), &[WHOLE]), ["!"]);
}

#[test]
fn a_whole_number_is_not_cut_to_15_digits_unless_for_a_float() {
    let row = |number: &str| format!("<row><c><v>{number}</v></c></row>");
    let file = raw_xlsx(&[r#"<row><c t="str"><v>n</v></c></row>"#, &row("1234567890123457"), &row("1.5E+16")].concat());
    assert_eq!(values(open(&file, &[]), &[TEXT]), ["!", "15000000000000000"]);
    assert_eq!(values(open(&file, &[]), &[NUMERIC]), ["!", "15000000000000000"]);
    assert_eq!(values(open(&file, &[]), &[Kind::Float { single: false }]), ["1.23456789012346e+15", "1.5e+16"]);
}

#[test]
fn repeated_rows_and_cells_of_an_ods_file_all_count() {
    let repeated = r#"<table:table-row table:number-rows-repeated="2">
        <table:table-cell table:number-columns-repeated="2" office:value="7"><office:annotation><text:p>hm</text:p>
        </office:annotation><text:p>7.00</text:p></table:table-cell></table:table-row>"#;
    let file = ods(&(ods_row(&["a", "b"]) + repeated + &ods_row(&["x", "y"])));
    assert_eq!(table(open(file, &[])), ["a|b", "2:7|7", "3:7|7", "4:x|y"]);
}

#[test]
fn a_code_keeps_the_zeros_of_its_format_however_that_is_decorated() {
    let formats = [
        (r"00000\-0000", "000000501"),
        ("000-00-0000", "000000501"),
        ("[$-409]00000_ ", "00501"),
        ("0#\" \"##\" \"##", "000501"),
        ("[>99999]00000-0000;00000", "00501"),
        ("[<=99]0000;[<=501]000000;0", "000501"),
        ("\"0\"#", "0501"),
        ("#,##0", "501"),
        ("0000.00", "501"),
    ];
    let mut book = rust_xlsxwriter::Workbook::new();
    let sheet = book.add_worksheet().write(0, 0, "code").unwrap();
    for (row, (format, _)) in (1..).zip(formats) {
        sheet.write_with_format(row, 0, 501, &rust_xlsxwriter::Format::new().set_num_format(format)).unwrap();
    }
    assert_eq!(values(open(book.save_to_buffer().unwrap(), &[]), &[TEXT]), formats.map(|(_, shown)| shown));
}

#[test]
fn so_does_one_in_an_ods_file() {
    let row = |shown: &str| {
        let cell = r#"<table:table-cell office:value-type="float" office:value="501">"#;
        format!("<table:table-row>{cell}<text:p>{shown}</text:p></table:table-cell></table:table-row>")
    };
    let rows = ods_row(&["code"]) + &["00501", "(000) 05-01", "INV-05.01", "0501.00", "0.501K"].map(row).concat();
    assert_eq!(values(open(ods(&rows), &[]), &[TEXT]), ["00501", "0000501", "0501", "501", "501"]);
}

#[test]
fn a_cell_that_is_merged_down_fills_each_row_that_has_cells_of_its_own() {
    let files: [&[u8]; 3] = [
        include_bytes!("fixtures/merged.xlsx"),
        include_bytes!("fixtures/merged.xls"),
        include_bytes!("fixtures/merged.ods"),
    ];
    let wanted = ["Shelf|Item|Stock", "3:7|hinge|1", "4:7|valve|2", "5:7|pipe|2", "6:|lamp|", "7:Counted in May||"];
    for file in files {
        assert_eq!(table(open(file, &["shelf", "item"])), wanted, "{}", open(file, &[]).read_as().format);
    }
}

#[test]
fn a_merged_cell_makes_no_row_of_a_second_heading_or_a_note() {
    let (mut book, plain) = (Workbook::new(), Format::new());
    let sheet = book.add_worksheet();
    sheet.merge_range(0, 0, 1, 0, "sku", &plain).unwrap().write_column(0, 1, ["price", "net"]).unwrap();
    sheet.merge_range(2, 0, 3, 0, "a", &plain).unwrap().merge_range(2, 1, 3, 1, "5", &plain).unwrap();
    sheet.write(3, 3, "checked").unwrap();
    let rows = table(open(book.save_to_buffer().unwrap(), &["sku", "price"]));
    assert_eq!(rows, ["sku|price||", "2:|net||", "3:a|5||", "4:|||checked"]);
}

#[test]
fn rows_whose_numbers_are_out_of_order_are_read() {
    let row = |(number, text)| format!(r#"<row r="{number}"><c r="A{number}" t="str"><v>{text}</v></c></row>"#);
    let rows = [(8, "title"), (9, "more"), (3, "k"), (4, "a")].map(row).concat();
    assert_eq!(table(open(raw_xlsx(&rows), &["k"])), ["k", "4:a"]);
}
